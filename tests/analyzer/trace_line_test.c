#include "analyzer/formats/trace_line.h"

#include "tests/suite.h"

static struct trace_line parse(const char *text)
{
	struct trace_line line = { 0 };
	trace_line_parse(text, &line);
	return line;
}

static void a_name_may_hold_spaces_dashes_and_brackets(void)
{
	struct trace_line line =
		parse("  a-1 [2] b-417  (  400) [003] d.h2. 12.000250: sched_waking: comm=x");
	CU_ASSERT_EQUAL_FATAL(line.kind, LINE_EVENT);
	CU_ASSERT(span_equals(line.task, "a-1 [2] b"));
	CU_ASSERT_EQUAL(line.tid, 417);
	CU_ASSERT_EQUAL(line.pid, 400);
	CU_ASSERT_EQUAL(line.cpu, 3);
	CU_ASSERT(span_equals(line.flags, "d.h2."));
	CU_ASSERT_EQUAL(line.time_ns, 12000250000);
	CU_ASSERT(span_equals(line.event, "sched_waking"));
	CU_ASSERT_STRING_EQUAL(line.body, "comm=x");
}

static void the_process_and_flag_columns_are_optional(void)
{
	struct trace_line line = parse("<idle>-0 (-------) [000] 1.000000001: softirq_exit: vec=1");
	CU_ASSERT_EQUAL_FATAL(line.kind, LINE_EVENT);
	CU_ASSERT_EQUAL(line.pid, -1);
	CU_ASSERT_EQUAL(line.flags.length, 0);
	CU_ASSERT_EQUAL(line.time_ns, 1000000001);
}

static void other_lines_are_told_apart(void)
{
	CU_ASSERT_EQUAL(parse("# tracer: nop").kind, LINE_NOTHING);
	CU_ASSERT_EQUAL(parse(" => schedule").kind, LINE_FRAME);
	CU_ASSERT_EQUAL(parse("CPU:1 [LOST 812 EVENTS]").lost, 812);
	CU_ASSERT_EQUAL(parse("gzip-41 [001] d..2. 12.5").kind, LINE_UNREADABLE);
}

int main(void)
{
	return RUN_SUITE(TEST(a_name_may_hold_spaces_dashes_and_brackets),
			 TEST(the_process_and_flag_columns_are_optional),
			 TEST(other_lines_are_told_apart));
}
