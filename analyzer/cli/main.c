#include "analyzer/cli/commands.h"
#include "analyzer/symbols/fetch.h"
#include "common/text.h"

static const struct command {
	const char *name;
	const char *help;
	struct error *(*run)(int argc, char **argv);
} commands[] = {
	{ "record", "record a command, a process or the whole machine (needs root)",
	  command_record },
	{ "report", "say which wait limits it", command_report },
	{ "requests", "list the slowest requests, step by step", command_requests },
	{ "latency", "list the causes of waiting, with count, maximum and average",
	  command_latency },
	{ "top", "the same, live (needs root)", command_top },
	{ "diff", "compare two recordings: what did a change do?", command_diff },
	{ "bundle", "add symbols to a recording, to read it on another machine", command_bundle },
	{ "dump", "list the events in time order", command_dump },
	{ "convert", "normalise perf.data, or make it or a recording safe to share",
	  command_convert },
	{ "check", "say whether this machine can record, and if not, why", command_check },
};

static void print_help(FILE *out)
{
	fputs("whywait tells you which wait limits a program.\n\n"
	      "  sudo whywait record -- COMMAND     or: sudo whywait record -p PID -d 5\n"
	      "  whywait report\n\nCommands:\n",
	      out);
	ARRAY_EACH(command, commands)
		fprintf(out, "  %-8s %s\n", command->name, command->help);
	fputs("\n'whywait COMMAND --help' lists a command's options.\n", out);
}

static struct error *dispatch(int argc, char **argv)
{
	const char *name = argv[0];
	ARRAY_EACH(command, commands)
		if (strcmp(command->name, name) == 0)
			return command->run(argc, argv);
	if (strcmp(name, "--version") == 0)
		puts("whywait " WHYWAIT_VERSION);
	else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 ||
		 strcmp(name, "help") == 0)
		print_help(stdout);
	else
		return error_hint(error_new(ERROR_USAGE, "unknown command '%s'", name),
				  "'whywait --help' lists the commands");
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return 2;
	}
	fetch_set_default_limits();
	struct error *err = dispatch(argc - 1, argv + 1);
	if (!err && (fflush(stdout) != 0 || ferror(stdout)))
		err = error_from_errno("cannot write to standard output");
	return error_report(err);
}
