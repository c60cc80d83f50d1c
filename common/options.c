#include "common/options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>

#include "common/text.h"
#include "common/units.h"

enum {
	MAX_OPTIONS = 64,
	FIRST_CODE = 256
};

/* The tables in the form that getopt_long takes. */
struct flattened {
	struct option longs[MAX_OPTIONS + 2];
	char letters[2 * MAX_OPTIONS + 4];
	const struct option_spec *specs[MAX_OPTIONS];
	void *fields[MAX_OPTIONS];
	int count;
};

static void flatten(const struct usage *usage, const struct option_table *tables,
		    struct flattened *flat)
{
	char *letter = stpcpy(flat->letters, usage->stop_at_operand ? "+:h" : ":h");
	for (; tables->specs; tables++) {
		for (const struct option_spec *spec = tables->specs; spec->name; spec++) {
			int at = flat->count++;
			flat->specs[at] = spec;
			flat->fields[at] = (char *)tables->values + spec->offset;
			flat->longs[at] = (struct option){ spec->name, spec->value != NULL, NULL,
							   spec->letter ?: FIRST_CODE + at };
			if (spec->letter)
				*letter++ = spec->letter;
			if (spec->letter && spec->value)
				*letter++ = ':';
		}
	}
	flat->longs[flat->count] = (struct option){ "help", 0, NULL, 'h' };
}

static void print_help(const struct usage *usage, const struct flattened *flat)
{
	printf("Usage: %s %s\n\n%s\n\nOptions:\n", usage->command, usage->synopsis, usage->purpose);
	for (int i = 0; i < flat->count; i++) {
		const struct option_spec *spec = flat->specs[i];
		AUTO(free) char *form = text_format("--%s %s", spec->name, spec->value ?: "");
		if (spec->letter)
			printf("  -%c, %-24s %s\n", spec->letter, form, spec->help);
		else
			printf("      %-24s %s\n", form, spec->help);
	}
	printf("  -h, %-24s show this help\n", "--help");
}

static struct error *apply(const struct flattened *flat, int code, const char *word)
{
	for (int i = 0; i < flat->count; i++) {
		if (flat->longs[i].val != code)
			continue;
		struct error *err = flat->specs[i]->parse(optarg, flat->fields[i]);
		return err ? error_wrap(err, "--%s", flat->specs[i]->name) : NULL;
	}
	if (code == ':')
		return error_new(ERROR_USAGE, "option '%s' needs a value", word);
	if (optopt > 0 && optopt < FIRST_CODE && !text_starts_with(word, "--"))
		return error_new(ERROR_USAGE, "unknown option '-%c'", optopt);
	return error_new(ERROR_USAGE, "unknown option '%s'", word);
}

struct error *options_parse(const struct usage *usage, const struct option_table *tables, int argc,
			    char **argv, struct operands *operands_out)
{
	struct flattened flat = { 0 };
	flatten(usage, tables, &flat);
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, flat.letters, flat.longs, NULL)) != -1;) {
		if (code == 'h') {
			print_help(usage, &flat);
			*operands_out = (struct operands){ .words = argv + argc, .helped = true };
			return NULL;
		}
		struct error *err = apply(&flat, code, argv[optind - 1]);
		if (err)
			return error_hint(err, "see '%s --help'", usage->command);
	}
	*operands_out = (struct operands){ .words = argv + optind, .count = argc - optind };
	return NULL;
}

struct error *option_switch(const char *text, void *field)
{
	(void)text;
	*(bool *)field = true;
	return NULL;
}

struct error *option_word(const char *text, void *field)
{
	if (!*text)
		return error_new(ERROR_USAGE, "the value is empty");
	*(const char **)field = text;
	return NULL;
}

struct error *option_words(const char *text, void *field)
{
	const char *word = NULL;
	TRY(option_word(text, &word));
	VECTOR_PUSH((word_vector *)field, word);
	return NULL;
}

struct error *option_pids(const char *text, void *field)
{
	for (const char *at = text;;) {
		char *end;
		long pid = strtol(at, &end, 10);
		if (pid <= 0 || pid > INT32_MAX || (*end && *end != ',' && !isspace(*end)))
			return error_new(ERROR_USAGE, "'%s' is not a list of process ids", text);
		VECTOR_PUSH((pid_vector *)field, (int32_t)pid);
		if (!*end)
			return NULL;
		at = end + 1;
	}
}

/* Reads a number from 0 to most, which only unit may follow. */
static bool read_number(const char *text, const char *unit, double most, double *value_out)
{
	char *end;
	*value_out = strtod(text, &end);
	return end != text && (!*end || strcmp(end, unit) == 0) && *value_out >= 0 &&
	       *value_out <= most;
}

struct error *option_instant(const char *text, void *field)
{
	double seconds;
	if (!read_number(text, "s", 1e9, &seconds))
		return error_new(ERROR_USAGE, "'%s' is not a number of seconds", text);
	*(int64_t *)field = llround(seconds * 1e9);
	return NULL;
}

struct error *option_duration(const char *text, void *field)
{
	TRY(option_instant(text, field));
	return *(int64_t *)field ? NULL : error_new(ERROR_USAGE, "'%s' is no time at all", text);
}

struct error *option_size(const char *text, void *field)
{
	static const char units[] = "KMGT";
	char *end;
	double bytes = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper(*end)) : NULL;
	if (unit) {
		bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
		end += strcasecmp(end + 1, "iB") == 0 ? 3 : strcasecmp(end + 1, "B") == 0 ? 2 : 1;
	}
	if (*end || !(bytes >= 1 && bytes < 1e18))
		return error_new(ERROR_USAGE, "'%s' is not a size such as 512K, 64M or 2G", text);
	*(uint64_t *)field = (uint64_t)bytes;
	return NULL;
}

struct error *option_percent(const char *text, void *field)
{
	double percent;
	if (!read_number(text, "%", 1e6, &percent))
		return error_new(ERROR_USAGE, "'%s' is not a percentage", text);
	*(double *)field = percent / 100;
	return NULL;
}
