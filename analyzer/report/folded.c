#include <inttypes.h>

#include "analyzer/report/formats.h"
#include "analyzer/report/pictures/flame.h"
#include "common/units.h"

/* The format has no escapes of its own, and a semicolon would make two frames of one. */
static void write_name(const struct flame *flame, const struct flame_node *node, FILE *out)
{
	AUTO(free) char *name = text_printable(flame->names.texts.items[node->name]);
	for (const char *at = name; *at; at++) {
		if (*at == ';')
			fputs("\\x3b", out);
		else
			fputc(*at, out);
	}
	if (node->kind == FLAME_KERNEL)
		fputs("_[k]", out);
}

static void write_line(const struct flame *flame, uint32_t leaf, int64_t microseconds, FILE *out)
{
	SCOPED(vector_release) index_vector inward = { 0 };
	for (uint32_t node = leaf; node; node = flame->nodes.items[node].parent)
		VECTOR_PUSH(&inward, node);
	for (size_t i = inward.count; i--;) {
		write_name(flame, &flame->nodes.items[inward.items[i]], out);
		fputc(i ? ';' : ' ', out);
	}
	fprintf(out, "%" PRId64 "\n", microseconds);
}

struct error *write_folded(const struct report *report, FILE *out)
{
	SCOPED(flame_release) struct flame flame = flame_make(report->result, report->profile);
	for (uint32_t i = 0; i < flame.nodes.count; i++) {
		int64_t microseconds =
			(flame.nodes.items[i].own_ns + MICROSECOND / 2) / MICROSECOND;
		if (microseconds)
			write_line(&flame, i, microseconds, out);
	}
	return NULL;
}
