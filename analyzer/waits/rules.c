#include "analyzer/waits/rules.h"

#include "analyzer/formats/text_lines.h"
#include "common/units.h"

#define BLANKS " \t\r"
#define NO_BREAK_SPACE "\xc2\xa0"
#define MOST_BYTES MIB
#define FORMAT_HINT "'whywait latency --list-causes' prints rules to go by"

struct parser {
	struct cause_rules *rules;
	unsigned rank;
	struct cause cause; /* The one that the lines now belong to. */
};

static const char *keep(struct parser *parser, const char *text)
{
	return names_keep(&parser->rules->names, span_of(text));
}

static struct error *parse_heading(struct parser *parser, const char *keyword, char **rest)
{
	AUTO(free) char *words = NULL;
	for (const char *word; (word = strtok_r(NULL, BLANKS, rest));)
		text_append(&words, "%s%s", words ? " " : "", word);
	if (!words)
		return error_new(ERROR_USAGE, "'%s' needs the words for the cause", keyword);
	parser->cause = (struct cause){ .words = keep(parser, words),
					.is_idle = strcmp(keyword, "idle") == 0,
					.has_rule = true };
	return NULL;
}

static struct error *parse_meaning(struct parser *parser, char **rest)
{
	static const char *const kinds[] = {
		[WAIT_ANY] = "any",     [WAIT_HANDOFF] = "handoff",
		[WAIT_LOCK] = "lock",   [WAIT_DEVICE] = "device",
		[WAIT_SLEEP] = "sleep", [WAIT_KERNEL_TIMER] = "kernel-timer",
		[WAIT_POLL] = "poll"
	};
	const char *name = strtok_r(NULL, BLANKS, rest), *kind = strtok_r(NULL, BLANKS, rest);
	ARRAY_EACH(known, kinds) {
		if (kind && parser->cause.words && strcmp(*known, kind) == 0) {
			parser->cause.name = keep(parser, name);
			parser->cause.kind = known - kinds;
			return NULL;
		}
	}
	return error_new(ERROR_USAGE, "'is' follows a cause, and needs a name and one of any, "
				      "handoff, lock, device, sleep, kernel-timer and poll");
}

static struct error *add_rule(struct parser *parser, struct cause_rule rule, char *pattern)
{
	/* Only the kernel's names never have a slash of their own. */
	char *slash = rule.target == TARGET_KERNEL_FRAME ? strchr(pattern, '/') : NULL;
	if (slash && (slash == pattern || strchr(slash + 1, '/')))
		return error_new(ERROR_USAGE, "'%s' is not of the form CALLER/CALLEE", pattern);
	if (slash) {
		*slash = '\0';
		rule.callee = keep(parser, slash + 1);
	}
	rule.glob = keep(parser, pattern);
	VECTOR_PUSH(&parser->rules->all, rule);
	return NULL;
}

static struct error *parse_patterns(struct parser *parser, const char *keyword, char **rest)
{
	static const char *const targets[] = {
		[TARGET_KERNEL_FRAME] = "kernel",
		[TARGET_USER_FRAME] = "user",
		[TARGET_CALL] = "call",
	};
	bool is_strong = strcmp(keyword, "strong") == 0;
	if (is_strong && !(keyword = strtok_r(NULL, BLANKS, rest)))
		return error_new(ERROR_USAGE, "'strong' needs kernel, user or call after it");
	struct cause_rule rule = { .rank = parser->rank + is_strong, .cause = parser->cause };
	while (rule.target < ARRAY_SIZE(targets) && strcmp(targets[rule.target], keyword) != 0)
		rule.target++;
	if (rule.target == ARRAY_SIZE(targets))
		return error_new(ERROR_USAGE, "expected %s, not '%.40s'",
				 is_strong ? "kernel, user or call"
					   : "cause, idle, is, kernel, user, call, strong or skip",
				 keyword);
	if (!rule.cause.words)
		return error_new(ERROR_USAGE, "'%s' comes before any cause or idle line", keyword);
	char *pattern = strtok_r(NULL, BLANKS, rest);
	if (!pattern)
		return error_new(ERROR_USAGE, "'%s' needs a pattern", keyword);
	for (; pattern; pattern = strtok_r(NULL, BLANKS, rest))
		TRY(add_rule(parser, rule, pattern));
	return NULL;
}

static struct error *parse_skipped(struct parser *parser, char **rest)
{
	const char *glob = strtok_r(NULL, BLANKS, rest);
	if (!glob)
		return error_new(ERROR_USAGE, "'skip' needs a pattern");
	for (; glob; glob = strtok_r(NULL, BLANKS, rest))
		VECTOR_PUSH(&parser->rules->skipped, keep(parser, glob));
	return NULL;
}

/* A # within a word is no comment: C++ has names such as {lambda()#1}. */
static void cut_comment(char *line)
{
	char *mark = strchr(line, '#');
	while (mark && mark != line && !strchr(BLANKS, mark[-1]))
		mark = strchr(mark + 1, '#');
	if (mark)
		*mark = '\0';
}

static struct error *parse_line(struct parser *parser, char *line)
{
	cut_comment(line);
	char *rest = NULL;
	const char *keyword = strtok_r(line, BLANKS, &rest);
	if (!keyword)
		return NULL;
	if (strcmp(keyword, "cause") == 0 || strcmp(keyword, "idle") == 0)
		return parse_heading(parser, keyword, &rest);
	if (strcmp(keyword, "is") == 0)
		return parse_meaning(parser, &rest);
	if (strcmp(keyword, "skip") == 0)
		return parse_skipped(parser, &rest);
	return parse_patterns(parser, keyword, &rest);
}

struct error *cause_rules_parse(struct cause_rules *rules, const char *source, const char *text)
{
	struct parser parser = { .rules = rules };
	VECTOR_EACH(rule, &rules->all)
		parser.rank = GREATER(parser.rank, rule->rank + 1);
	AUTO(free) char *copy = text_copy(text);
	char *rest = copy;
	for (size_t number = 1; rest; number++) {
		struct error *err = parse_line(&parser, strsep(&rest, "\n"));
		if (err)
			return error_hint(error_wrap(err, "%s:%zu", source, number), FORMAT_HINT);
	}
	return NULL;
}

/* Rules that were copied from a web page have no-break spaces for blanks. */
static void append_line(byte_vector *text, const char *line)
{
	while (*line) {
		bool is_blank = text_starts_with(line, NO_BREAK_SPACE);
		VECTOR_PUSH(text, is_blank ? ' ' : *line);
		line += is_blank ? strlen(NO_BREAK_SPACE) : 1;
	}
	VECTOR_PUSH(text, '\n');
}

static struct error *read_text(const char *path, byte_vector *text)
{
	AUTO(stream_close) struct stream *stream = NULL;
	struct error *err = stream_open(path, &stream);
	AUTO(free) struct text_lines *lines = NEW(struct text_lines);
	if (!err)
		text_lines_start(lines, stream);
	for (const char *line; !err && (line = text_lines_next(lines));) {
		append_line(text, line);
		if (text->count > MOST_BYTES || lines->is_overlong || strlen(line) != lines->length)
			return error_hint(error_new(ERROR_USAGE,
						    "'%s' is not a text file of at most %s", path,
						    show_size(MOST_BYTES).text),
					  FORMAT_HINT);
	}
	VECTOR_PUSH(text, '\0');
	err = err ?: stream_take_failure(stream);
	return err ? error_wrap(err, "cannot read the rules in '%s'", path) : NULL;
}

struct error *cause_rules_read(struct cause_rules *rules, const char *path)
{
	SCOPED(vector_release) byte_vector text = { 0 };
	TRY(read_text(path, &text));
	return cause_rules_parse(rules, path, (const char *)text.items);
}

void cause_rules_release(struct cause_rules *rules)
{
	free(rules->all.items);
	free(rules->skipped.items);
	names_release(&rules->names);
}
