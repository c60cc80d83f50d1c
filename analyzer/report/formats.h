/* The report's formats. They render a result and compute nothing. */
#pragma once

#include "analyzer/findings/latency.h"
#include "analyzer/findings/slowest.h"
#include "analyzer/report/pictures/profile.h"
#include "analyzer/report/words/words.h"

struct report {
	const struct result *result;
	struct next_step next_step;
	enum profile_kind profile;
	const struct latency *latency; /* Only for html. */
	const struct slowest *slowest; /* Only for html and perfetto. */
};

/* A failure to write is not returned: it shows in the stream's error flag. */
struct error *write_text(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_json(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_dot(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_svg(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_png(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_pdf(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_html(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_folded(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_pprof(const struct report *report, FILE *out) MUST_CHECK;
struct error *write_perfetto(const struct report *report, FILE *out) MUST_CHECK;
