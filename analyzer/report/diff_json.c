#include "analyzer/report/diff.h"
#include "analyzer/report/json_services.h"

enum {
	SCHEMA = 1
};

static json_t *pair_of(const double *values)
{
	return json_pack("{sf sf}", "before", values[BEFORE], "after", values[AFTER]);
}

static json_t *side_of(const struct result *result)
{
	const struct finding *finding = &result->findings.items[0];
	json_t *warnings = json_array();
	SCOPED(warnings_release) warning_vector all = words_warnings(result, NULL);
	VECTOR_EACH(warning, &all)
		json_array_append_new(warnings, json_of_warning(warning->code, warning->message));
	return json_pack("{so ss so so}", "observed_s",
			 json_of_seconds(result->graph->timeline->observed_ns), "verdict",
			 verdict_name(finding->verdict), "summary",
			 json_of_words(words_summary(result, finding)), "warnings", warnings);
}

static double ratio_of(const struct throughput_change *change)
{
	return change->per_second[AFTER] / change->per_second[BEFORE];
}

static json_t *limit_of(const struct limit_change *change)
{
	const struct limit *limit = change->limit;
	return json_pack("{so ss so so so sb so}", "group", json_of_text(change->group), "resource",
			 resource_name(limit->item.resource), "on", json_of_text(change->on),
			 "call", json_of_text(limit->item.call), "scope",
			 json_of_text(limit->item.scope), "interrupts",
			 limit->item.is_interrupts != 0, "share", pair_of(change->share));
}

static json_t *group_of(const struct group_change *change)
{
	return json_pack("{so s{sI sI} so so so}", "name", json_of_text(change->name), "threads",
			 "before", (json_int_t)change->threads[BEFORE], "after",
			 (json_int_t)change->threads[AFTER], "running", pair_of(change->running),
			 "runnable", pair_of(change->runnable), "blocked",
			 pair_of(change->blocked));
}

static void write_lists(const struct comparison *comparison, FILE *out)
{
	struct json_list list = json_list_begin("progress", out);
	VECTOR_EACH(change, &comparison->throughputs)
		json_list_add(&list,
			      json_pack("{so so sf}", "name", json_of_text(change->name), "per_s",
					pair_of(change->per_second), "ratio", ratio_of(change)));
	json_list_end(&list);
	list = json_list_begin("services", out);
	VECTOR_EACH(change, &comparison->services)
		json_list_add(&list,
			      json_pack("{so so}", "before",
					json_of_service_figures(change->services[BEFORE]), "after",
					json_of_service_figures(change->services[AFTER])));
	json_list_end(&list);
	list = json_list_begin("limits", out);
	VECTOR_EACH(change, &comparison->limits)
		json_list_add(&list, limit_of(change));
	json_list_end(&list);
	list = json_list_begin("groups", out);
	VECTOR_EACH(change, &comparison->groups)
		json_list_add(&list, group_of(change));
	json_list_end(&list);
	list = json_list_begin("waits", out);
	VECTOR_EACH(change, &comparison->waits)
		json_list_add(&list, json_pack("{so so so so}", "from", json_of_text(change->from),
					       "to", json_of_text(change->to), "waiting",
					       pair_of(change->waiting), "per_s",
					       pair_of(change->per_second)));
	json_list_end(&list);
}

static void write_member(const char *key, json_t *value, FILE *out)
{
	fprintf(out, ",\n \"%s\": ", key);
	json_emit(value, out);
}

void write_diff_json(const struct comparison *comparison, FILE *out)
{
	fprintf(out, "{\"schema\": %d", SCHEMA);
	write_member("summary", json_of_words(words_comparison(comparison)), out);
	write_member("bottleneck_changed",
		     comparison->shift == SHIFT_UNKNOWN
			     ? json_null()
			     : json_boolean(comparison->shift == SHIFT_MOVED),
		     out);
	double ratio = comparison->yardstick ? ratio_of(&comparison->throughput) : 0;
	write_member("throughput_ratio",
		     json_of_rate(comparison->yardstick == YARDSTICK_PROGRESS ? ratio : 0), out);
	write_member("throughput_estimate", json_of_rate(ratio), out);
	static const char *const yardsticks[] = { NULL, "progress", "requests", "handoffs" };
	write_member("throughput_by", json_of_text(yardsticks[comparison->yardstick]), out);
	write_member("before", side_of(comparison->results[BEFORE]), out);
	write_member("after", side_of(comparison->results[AFTER]), out);
	write_lists(comparison, out);
	fputs("\n}\n", out);
}
