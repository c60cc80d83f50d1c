#include <fcntl.h>
#include <ftw.h>

#include "common/options.h"
#include "tests/fuzz/targets.h"

static const struct target {
	const char *name;
	void (*run)(struct span input);
} targets[] = {
	{ "text", fuzz_trace },        { "dat", fuzz_trace },           { "perf", fuzz_perf },
	{ "proto", fuzz_perf },        { "recording", fuzz_recording }, { "binary", fuzz_binary },
	{ "settings", fuzz_settings }, { "marks", fuzz_marks },         { "archive", fuzz_trace },
	{ "packed", fuzz_recording },  { "runtime", fuzz_runtime },     { "hosts", fuzz_hosts },
};

void save_file(const char *path, struct span content)
{
	AUTO(fclose) FILE *file = fopen(path, "we");
	if (!file || (content.length && fwrite(content.data, content.length, 1, file) != 1))
		abort();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	return remove(path);
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void run_command(struct error *(*command)(int argc, char **argv), const char *words)
{
	AUTO(free) char *copy = text_copy(words);
	SCOPED(vector_release) VECTOR(char *) argv = { 0 };
	for (char *rest = copy; rest;)
		VECTOR_PUSH(&argv, strsep(&rest, " "));
	VECTOR_PUSH(&argv, NULL);
	error_free(command((int)argv.count - 1, argv.items));
}

static const struct target *chosen_target(void)
{
	ARRAY_EACH(target, targets)
		if (strcmp(target->name, getenv("WHYWAIT_FUZZ") ?: "") == 0)
			return target;
	fputs("set WHYWAIT_FUZZ to the name of a target\n", stderr);
	exit(2);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	if (!chosen_target() || chdir(getenv("WHYWAIT_FUZZ_SCRATCH") ?: "") != 0) {
		fputs("set WHYWAIT_FUZZ_SCRATCH to an empty folder\n", stderr);
		exit(2);
	}
	/* Starting Graphviz for every input would take most of the time. */
	setenv("PATH", "/nonexistent", true);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	chosen_target()->run((struct span){ (const char *)data, size });
	return 0;
}
