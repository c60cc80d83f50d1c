#include "analyzer/report/json_values.h"
#include "analyzer/report/latency.h"

enum {
	SCHEMA = 1
};

static json_t *row_of(const struct latency_row *row)
{
	json_t *wakers = json_array();
	ARRAY_EACH(waker, row->wakers)
		if (waker->label)
			json_array_append_new(wakers, json_pack("{so sf}", "label",
								json_of_text(waker->label), "share",
								waker->share));
	return json_pack("{so sb sI so so so sI sb sf sf so}", "cause", json_of_text(row->cause),
			 "idle", row->is_idle, "count", (json_int_t)row->count, "max_s",
			 json_of_seconds(row->max_ns), "avg_s", json_of_seconds(row->avg_ns),
			 "total_s", json_of_seconds(row->total_ns), "open",
			 (json_int_t)row->open_count, "max_is_open", row->max_is_open, "sampled",
			 row->sampled_share, "inferred", row->inferred_share, "waited_for", wakers);
}

static json_t *process_of(const struct latency_process *process)
{
	json_t *rows = json_array();
	VECTOR_EACH(row, &process->rows)
		json_array_append_new(rows, row_of(row));
	return json_pack("{si so so so}", "pid", process->pid, "host", json_of_text(process->host),
			 "name", json_of_text(process->name), "causes", rows);
}

static void write_member(const char *key, json_t *value, FILE *out)
{
	fprintf(out, ",\n \"%s\": ", key);
	json_emit(value, out);
}

void write_latency_json(const struct latency *latency, const struct result *result, FILE *out)
{
	fprintf(out, "{\"schema\": %d", SCHEMA);
	write_member("observed_s", json_of_seconds(latency->observed_ns), out);
	write_member("undecided",
		     json_of_words(latency->is_refused
					   ? words_summary(result, result->findings.items)
					   : NULL),
		     out);
	write_member("advice",
		     json_of_words(latency->is_refused
					   ? words_advice(result, result->findings.items)
					   : NULL),
		     out);
	write_member("has_stacks", json_boolean(latency->has_stacks), out);
	write_member("sampled", json_real(latency->sampled_share), out);
	write_member("inferred", json_real(latency->inferred_share), out);

	struct json_list list = json_list_begin("warnings", out);
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, NULL);
	words_add_latency_warnings(latency, &warnings);
	VECTOR_EACH(warning, &warnings)
		json_list_add(&list, json_of_warning(warning->code, warning->message));
	json_list_end(&list);

	list = json_list_begin("causes", out);
	VECTOR_EACH(row, &latency->rows)
		json_list_add(&list, row_of(row));
	json_list_end(&list);

	list = json_list_begin("processes", out);
	VECTOR_EACH(process, &latency->processes)
		json_list_add(&list, process_of(process));
	json_list_end(&list);
	fputs("\n}\n", out);
}
