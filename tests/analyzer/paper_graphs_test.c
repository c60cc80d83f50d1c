/*
 * The wait-for graphs that wPerf's authors published (OSUSysLab/OSUSysLab.github.io).
 * They carry no licence, so they are read from the folder in PAPER_GRAPHS, if it exists.
 */
#include "analyzer/graph/knots.h"
#include "common/files.h"
#include "common/names.h"
#include "tests/suite.h"

typedef VECTOR(struct arc) arc_vector;

static void read_arcs(const char *file, struct names *names, arc_vector *arcs)
{
	AUTO(free) char *text = file_text("%s/%s", getenv("PAPER_GRAPHS"), file);
	char *rest = text;
	strsep(&rest, "\n");
	for (char *line; (line = strsep(&rest, "\n")) && strchr(line, ',');) {
		struct arc arc = { .from = names_number(names, span_of(strsep(&line, ","))) };
		arc.to = names_number(names, span_of(strsep(&line, ",")));
		arc.weight = strtod(line, NULL);
		VECTOR_PUSH(arcs, arc);
	}
}

static int alphabetical(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void append_knot(char **text, const struct knot *knot, const struct names *names)
{
	SCOPED(vector_release) VECTOR(char *) members = { 0 };
	VECTOR_EACH(vertex, &knot->vertices)
		VECTOR_PUSH(&members,
			    *vertex < names->texts.count ? names->texts.items[*vertex] : "?");
	VECTOR_SORT(&members, alphabetical);
	for (size_t i = 0; i < members.count; i++)
		text_append(text, "%s%s", i ? " " : **text ? "; " : "", members.items[i]);
}

static void expect(const char *file, const char *answer)
{
	SCOPED(names_release) struct names names = { 0 };
	SCOPED(vector_release) arc_vector arcs = { 0 };
	read_arcs(file, &names, &arcs);
	const struct knot_search search = {
		names.texts.count, arcs.items, arcs.count, 0.9, 18, NULL
	};
	SCOPED(knots_release) knot_vector knots = { 0 };
	ASSERT_OK(knots_find(&search, &knots));
	AUTO(free) char *found = text_copy("");
	VECTOR_EACH(knot, &knots)
		if (knot->weight > 0)
			append_knot(&found, knot, &names);
	printf("%s: %s\n", file, found);
	CU_ASSERT_STRING_EQUAL(found, answer);
}

static void the_knots_are_those_of_the_paper(void)
{
	expect("hbase10-part.csv", "Handler NIC RespProc(Log) Streamer(Log)");
	expect("hbase60-part.csv", "Handler");
	expect("hdfs.csv", "Disk Handler; VMThread1");
	expect("mysql-128mb.csv", "Worker");
	expect("mysql-8g.csv", "Worker");
	expect("nfs.csv", "Grep Kworker(Recv) Kworker(Send) KworkerHP(Recv) NIC");
	expect("zk-01write.csv", "Disk JBDThread SyncThread; Kworker(Network)");
	expect("zk-readonly.csv", "NIC");
}

int main(void)
{
	if (access(getenv("PAPER_GRAPHS") ?: "", R_OK) == 0)
		return RUN_SUITE(TEST(the_knots_are_those_of_the_paper));
	puts("skipped: the wPerf authors' graphs are not on this machine");
	return EXIT_SKIPPED;
}
