#include <inttypes.h>

#include "analyzer/report/formats.h"
#include "analyzer/report/pictures/flame.h"
#include "common/units.h"

/* The format has no escapes of its own, and a semicolon would make two frames of one. */
static void add_name(char **line, const struct flame *flame, const struct flame_node *node)
{
	AUTO(free) char *name = text_printable(flame->names.texts.items[node->name]);
	for (char *rest = name; rest;) {
		const char *part = strsep(&rest, ";");
		text_append(line, "%s%s", part, rest ? "\\x3b" : "");
	}
	if (node->kind == FLAME_KERNEL)
		text_append(line, "_[k]");
}

static char *line_of(const struct flame *flame, uint32_t leaf, int64_t microseconds)
{
	SCOPED(vector_release) index_vector inward = { 0 };
	for (uint32_t node = leaf; node; node = flame->nodes.items[node].parent)
		VECTOR_PUSH(&inward, node);
	char *line = text_copy("");
	for (size_t i = inward.count; i--;) {
		add_name(&line, flame, &flame->nodes.items[inward.items[i]]);
		text_append(&line, i ? ";" : " ");
	}
	text_append(&line, "%" PRId64, microseconds);
	return line;
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

struct error *write_folded(const struct report *report, FILE *out)
{
	SCOPED(flame_release) struct flame flame = flame_make(report->result, report->profile);
	SCOPED(vector_release) VECTOR(char *) lines = { 0 };
	for (uint32_t i = 0; i < flame.nodes.count; i++) {
		int64_t microseconds =
			(flame.nodes.items[i].own_ns + MICROSECOND / 2) / MICROSECOND;
		if (microseconds)
			VECTOR_PUSH(&lines, line_of(&flame, i, microseconds));
	}
	/* speedscope draws lines in their order, and joins only neighbours' frames. */
	VECTOR_SORT(&lines, by_text);
	VECTOR_EACH(line, &lines) {
		fprintf(out, "%s\n", *line);
		free(*line);
	}
	return NULL;
}
