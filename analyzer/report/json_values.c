#include "analyzer/report/json_values.h"

#include "common/units.h"

json_t *json_of_text(const char *text)
{
	if (!text)
		return json_null();
	AUTO(free) char *valid = text_valid_utf8(text);
	return json_string(valid);
}

json_t *json_of_words(char *text)
{
	AUTO(free) char *owned = text;
	return json_of_text(owned);
}

json_t *json_of_seconds(int64_t ns)
{
	return json_real(to_seconds(ns));
}

void json_emit(json_t *value, FILE *out)
{
	/* Fifteen digits keep every nanosecond of eleven days, and show no binary noise. */
	json_dumpf(memory_require(value), out,
		   JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	json_decref(value);
}

struct json_list json_list_begin(const char *key, FILE *out)
{
	fprintf(out, ",\n \"%s\": [", key);
	return (struct json_list){ out, 0 };
}

void json_list_add(struct json_list *list, json_t *item)
{
	fputs(list->count++ ? ",\n  " : "\n  ", list->out);
	json_emit(item, list->out);
}

void json_list_end(struct json_list *list)
{
	fputs(list->count ? "\n ]" : "]", list->out);
}

json_t *json_of_rate(double rate)
{
	return rate ? json_real(rate) : json_null();
}

json_t *json_of_warning(const char *code, const char *message)
{
	return json_pack("{so so}", "code", json_of_text(code), "message", json_of_text(message));
}
