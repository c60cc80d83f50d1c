#include "analyzer/policy/policy.h"

#include "common/text.h"

#define POLICY_ROW(name, value) { #name, offsetof(struct policy, name) },
#define GREATEST_VALUE 1e12

static const struct threshold {
	const char *name;
	size_t offset;
} thresholds[] = { POLICY_EACH(POLICY_ROW) };

struct error *option_policy(const char *text, void *field)
{
	struct span name = { text, strcspn(text, "=") };
	const char *number = text[name.length] ? text + name.length + 1 : "";
	char *end = NULL;
	double value = strtod(number, &end);
	ARRAY_EACH(threshold, thresholds) {
		if (span_equals(name, threshold->name) && !*end && value > 0 &&
		    value < GREATEST_VALUE) {
			*(double *)((char *)field + threshold->offset) = value;
			return NULL;
		}
	}
	return error_hint(
		error_new(ERROR_USAGE, "'%s' is not a threshold with a value above 0", text),
		"'whywait report --list-policy' lists them");
}

void policy_write(const struct policy *policy, FILE *out)
{
	ARRAY_EACH(threshold, thresholds)
		fprintf(out, "%s=%g\n", threshold->name,
			*(const double *)((const char *)policy + threshold->offset));
}
