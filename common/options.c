#include "common/options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <sys/stat.h>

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
	word_vector numbers;       /* The words that came straight after a list of pids, */
	pid_vector *pids;          /* and that list. */
	struct host_pids *of_host; /* The same list, if it ended with a host's pid. */
};

static void flattened_release(struct flattened *flat)
{
	free(flat->numbers.items);
}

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

static bool is_number(const char *word)
{
	return word && *word && !word[strspn(word, "0123456789")];
}

static bool is_program(const char *name)
{
	AUTO(free) char *folders = text_copy(getenv("PATH") ?: "");
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO(free) char *path = text_format("%s/%s", *folder ? folder : ".", name);
		struct stat status;
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return true;
	}
	return false;
}

/* In -p db:$(ssh db pgrep nginx), all the numbers are that host's. */
static struct error *add_pid(const struct flattened *flat, const char *number)
{
	if (!flat->of_host)
		return option_pids(number, flat->pids);
	const char *last = *VECTOR_LAST(&flat->of_host->of_hosts);
	AUTO(free) char *word = text_format("%.*s:%s", (int)strcspn(last, ":"), last, number);
	return option_host_pids(word, flat->of_host);
}

/* Where the first operand ends the options, they cannot wait until the rest has been seen. */
static struct error *note_more_pids(const struct usage *usage, struct flattened *flat, char **argv)
{
	while (usage->stop_at_operand && is_number(argv[optind]) && !is_program(argv[optind]))
		TRY(add_pid(flat, argv[optind++]));
	for (int i = optind; !usage->stop_at_operand && is_number(argv[i]); i++)
		VECTOR_PUSH(&flat->numbers, argv[i]);
	return NULL;
}

static bool follows_pids(const struct flattened *flat, const char *word)
{
	VECTOR_EACH(number, &flat->numbers)
		if (*number == word)
			return true;
	return false;
}

/* A number is an input only if the command lacks one, and there is a file of that name. */
static struct error *take_more_pids(const struct usage *usage, const struct flattened *flat,
				    struct operands *operands)
{
	int lacking = usage->inputs - (operands->count - (int)flat->numbers.count), kept = 0;
	for (int i = 0; i < operands->count; i++) {
		char *word = operands->words[i];
		if (!follows_pids(flat, word) || (access(word, F_OK) == 0 && lacking-- > 0))
			operands->words[kept++] = word;
		else
			TRY(add_pid(flat, word));
	}
	operands->words[operands->count = kept] = NULL;
	return NULL;
}

static struct error *apply(const struct usage *usage, struct flattened *flat, int code, char **argv)
{
	for (int i = 0; i < flat->count; i++) {
		if (flat->longs[i].val != code)
			continue;
		struct error *err = flat->specs[i]->parse(optarg, flat->fields[i]);
		if (!err && (flat->specs[i]->parse == option_pids ||
			     flat->specs[i]->parse == option_host_pids)) {
			flat->pids = flat->fields[i];
			flat->of_host = strchr(optarg, ':') ? flat->fields[i] : NULL;
			err = note_more_pids(usage, flat, argv);
		}
		return err ? error_wrap(err, "--%s", flat->specs[i]->name) : NULL;
	}
	const char *word = argv[optind - 1];
	if (code == ':')
		return error_new(ERROR_USAGE, "option '%s' needs a value", word);
	if (optopt > 0 && optopt < FIRST_CODE && !text_starts_with(word, "--"))
		return error_new(ERROR_USAGE, "unknown option '-%c'", optopt);
	return error_new(ERROR_USAGE, "unknown option '%s'", word);
}

struct error *options_parse(const struct usage *usage, const struct option_table *tables, int argc,
			    char **argv, struct operands *operands_out)
{
	SCOPED(flattened_release) struct flattened flat = { 0 };
	flatten(usage, tables, &flat);
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, flat.letters, flat.longs, NULL)) != -1;) {
		if (code == 'h') {
			print_help(usage, &flat);
			*operands_out = (struct operands){ .words = argv + argc, .helped = true };
			return NULL;
		}
		struct error *err = apply(usage, &flat, code, argv);
		if (err)
			return error_hint(err, "see '%s --help'", usage->command);
	}
	*operands_out = (struct operands){ .words = argv + optind, .count = argc - optind };
	return take_more_pids(usage, &flat, operands_out);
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
	static const char separators[] = ", \t\r\n";
	if (!*text || (*text == '-' && !isdigit(text[1])))
		return error_hint(error_new(ERROR_USAGE, "no process id was given"),
				  "if it was to come from pgrep or pidof, that found no process");
	for (const char *at = text;;) {
		char *end;
		long pid = strtol(at, &end, 10);
		if (pid <= 0 || pid > INT32_MAX || !strchr(separators, *end))
			return error_new(ERROR_USAGE, "'%s' is not a list of process ids", text);
		VECTOR_PUSH((pid_vector *)field, (int32_t)pid);
		at = end + strspn(end, separators);
		if (!*at)
			return NULL;
	}
}

struct error *option_host_pids(const char *text, void *field)
{
	struct host_pids *pids = field;
	if (!strchr(text, ':'))
		return option_pids(text, &pids->plain);
	AUTO(free) char *copy = text_copy(text);
	const char *host = NULL;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		char *numbers = word;
		if (strchr(word, ':'))
			host = strsep(&numbers, ":");
		SCOPED(vector_release) pid_vector own = { 0 };
		TRY(option_pids(numbers, host ? &own : &pids->plain));
		VECTOR_EACH(pid, &own)
			VECTOR_PUSH(&pids->of_hosts, text_format("%s:%d", host, *pid));
	}
	return NULL;
}

void host_pids_release(struct host_pids *pids)
{
	free(pids->plain.items);
	VECTOR_EACH(word, &pids->of_hosts)
		free(*word);
	free(pids->of_hosts.items);
}

/* In nanoseconds, or 0 for no unit of time. */
static int64_t time_unit(struct span word)
{
	static const struct {
		const char *name;
		int64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", MICROSECOND },
		{ "ms", MILLISECOND },
		{ "s", SECOND },
		{ "sec", SECOND },
		{ "m", 60 * SECOND },
		{ "min", 60 * SECOND },
		{ "h", 3600 * SECOND },
	};
	ARRAY_EACH(unit, units)
		if (strlen(unit->name) == word.length &&
		    strncasecmp(unit->name, word.data, word.length) == 0)
			return unit->ns;
	return 0;
}

struct error *option_instant(const char *text, void *field)
{
	double total_ns = 0;
	const char *at = text;
	do {
		char *end;
		double number = strtod(at, &end);
		struct span unit = { end + strspn(end, " "), 0 };
		while (isalpha(unit.data[unit.length]))
			unit.length++;
		/* Only a number that stands alone may go without a unit. */
		int64_t unit_ns = at == text && !*end ? SECOND : time_unit(unit);
		total_ns += number * (double)unit_ns;
		if (end == at || !unit_ns || !(number >= 0 && total_ns <= 1e18))
			return error_new(ERROR_USAGE,
					 "'%s' is not a number of seconds, or a time such as "
					 "500ms, 2s, 1m or 1h",
					 text);
		at = unit.data + unit.length;
	} while (*at);
	*(int64_t *)field = llround(total_ns);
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
	char *end;
	double percent = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 1e6))
		return error_new(ERROR_USAGE, "'%s' is not a percentage", text);
	*(double *)field = percent / 100;
	return NULL;
}
