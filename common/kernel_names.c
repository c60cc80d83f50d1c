#include "common/kernel_names.h"

#include "common/text.h"

/* Symbols have no sizes. Code farther than this from one was loaded after we looked. */
enum {
	LARGEST_FUNCTION = 64 << 10
};

static int by_address(const void *left, const void *right)
{
	const struct kernel_function *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

static void add_line(struct kernel_names *names, const char *line)
{
	char *rest = NULL;
	uint64_t address = strtoull(line, &rest, 16);
	if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
		return;
	const char *name = rest + 3;
	/* The padding before each function has a symbol of its own. */
	if (text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_"))
		return;
	size_t length = strcspn(name, " \t\n");
	VECTOR_PUSH(&names->functions, (struct kernel_function){ address, names->text.count });
	VECTOR_RESERVE(&names->text, length + 1);
	memcpy(names->text.items + names->text.count, name, length);
	names->text.count += length;
	names->text.items[names->text.count++] = '\0';
}

bool kernel_names_load(struct kernel_names *names)
{
	AUTO(fclose) FILE *file = fopen("/proc/kallsyms", "re");
	for (char line[1024]; file && fgets(line, sizeof(line), file);)
		add_line(names, line);
	VECTOR_SORT(&names->functions, by_address);
	return names->functions.count > 0;
}

const struct kernel_function *kernel_names_function(const struct kernel_names *names,
						    uint64_t address)
{
	const struct kernel_function *functions = names->functions.items;
	size_t next = FIRST_WHERE(i, 0, names->functions.count, functions[i].address > address);
	return next && address - functions[next - 1].address <= LARGEST_FUNCTION
		       ? &functions[next - 1]
		       : NULL;
}

const char *kernel_names_find(const struct kernel_names *names, uint64_t address)
{
	const struct kernel_function *function = kernel_names_function(names, address);
	return function ? names->text.items + function->name : NULL;
}

uint64_t kernel_names_address(const struct kernel_names *names, const char *name)
{
	VECTOR_EACH(function, &names->functions)
		if (strcmp(names->text.items + function->name, name) == 0)
			return function->address;
	return 0;
}

void kernel_names_release(struct kernel_names *names)
{
	free(names->functions.items);
	free(names->text.items);
}
