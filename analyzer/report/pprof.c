#include <zlib.h>

#include "analyzer/report/formats.h"
#include <analyzer/pprof.pb-c.h>

enum {
	ONLY_MAPPING = 1,
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
	DEFLATE_MEMORY_LEVEL = 8
};

/* Messages that follow each other merge into one, so each part is packed as soon as it is known. */
struct exporter {
	byte_vector packed;
	struct names strings;
	struct map function_by_key, location_by_key;
};

static void emit(struct exporter *exporter, const Pprof__Profile *part)
{
	VECTOR_RESERVE(&exporter->packed, pprof__profile__get_packed_size(part));
	exporter->packed.count +=
		pprof__profile__pack(part, exporter->packed.items + exporter->packed.count);
}

/* For a repeated field of the profile. */
#define EMIT_ONE(exporter, field, item)                      \
	do {                                                 \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		typeof(item) items_[] = { item };            \
		part_.field = items_;                        \
		part_.n_##field = 1;                         \
		emit(exporter, &part_);                      \
	} while (0)

static uint32_t string_of(struct exporter *exporter, const char *text)
{
	AUTO(free) char *printable = text_printable(text ?: "");
	return names_number(&exporter->strings, span_of(printable));
}

static uint32_t function_of(struct exporter *exporter, const struct frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.name = string_of(exporter, frame->function);
	function.file = string_of(exporter, frame->file);
	uint32_t fresh = exporter->function_by_key.count + 1;
	function.id = map_intern(&exporter->function_by_key, map_pair(function.name, function.file),
				 fresh);
	if (function.id == fresh)
		EMIT_ONE(exporter, functions, &function);
	return function.id;
}

static uint64_t location_id_of(struct exporter *exporter, const struct frame *frame)
{
	Pprof__Line line = PPROF__LINE__INIT;
	line.function = function_of(exporter, frame);
	line.number = frame->line;
	Pprof__Location location = PPROF__LOCATION__INIT;
	uint32_t fresh = exporter->location_by_key.count + 1;
	location.id =
		map_intern(&exporter->location_by_key, map_pair(line.function, frame->line), fresh);
	location.mapping = ONLY_MAPPING;
	location.line = &line;
	if (location.id == fresh)
		EMIT_ONE(exporter, locations, &location);
	return location.id;
}

/* As the innermost frame, what the time went to would hide the code from pprof's flat view. */
static void emit_sample(struct exporter *exporter, const struct profile *profile,
			const struct profile_sample *from, enum profile_kind kind)
{
	SCOPED(vector_release) VECTOR(uint64_t) locations = { 0 };
	if (from->stack != NO_INDEX)
		VECTOR_EACH(frame, stacks_detail(profile->stacks, from->stack))
			VECTOR_PUSH(&locations, location_id_of(exporter, frame));
	if (!locations.count)
		VECTOR_PUSH(&locations,
			    location_id_of(exporter, &(struct frame){ .function = from->leaf }));
	for (size_t i = ARRAY_SIZE(from->roots); i--;)
		if (from->roots[i])
			VECTOR_PUSH(&locations,
				    location_id_of(exporter,
						   &(struct frame){ .function = from->roots[i] }));
	int64_t values[PROFILE_KINDS] = { 0 };
	values[kind] = from->time_ns;
	Pprof__Label label = PPROF__LABEL__INIT;
	label.key = string_of(exporter, "state");
	label.text = string_of(exporter, from->leaf);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	sample.locations = locations.items;
	sample.n_locations = locations.count;
	sample.values = values;
	sample.n_values = PROFILE_KINDS;
	sample.labels = (Pprof__Label *[]){ &label };
	sample.n_labels = 1;
	EMIT_ONE(exporter, samples, &sample);
}

static int64_t emit_measure(struct exporter *exporter, const struct result *result,
			    enum profile_kind kind)
{
	Pprof__Measure measure = PPROF__MEASURE__INIT;
	measure.name = string_of(exporter, kind == PROFILE_PATH ? "path" : "waits");
	measure.unit = string_of(exporter, "nanoseconds");
	EMIT_ONE(exporter, measures, &measure);
	SCOPED(profile_release) struct profile profile = profile_make(result, kind);
	VECTOR_EACH(sample, &profile.samples)
		emit_sample(exporter, &profile, sample, kind);
	return measure.name;
}

static void emit_profile(struct exporter *exporter, const struct report *report)
{
	const struct result *result = report->result;
	string_of(exporter, "");
	/* This keeps pprof from looking for binaries to name the code with. */
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	mapping.id = ONLY_MAPPING;
	mapping.has_functions = true;
	EMIT_ONE(exporter, mappings, &mapping);

	Pprof__Profile rest = PPROF__PROFILE__INIT;
	for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++) {
		int64_t name = emit_measure(exporter, result, kind);
		if (kind == report->profile)
			rest.default_measure = name;
	}
	SCOPED(vector_release) VECTOR(int64_t) comments = { 0 };
	AUTO(free) char *summary = words_summary(result, result->findings.items);
	VECTOR_PUSH(&comments, string_of(exporter, summary));
	SCOPED(warnings_release) warning_vector all = words_warnings(result, NULL);
	VECTOR_EACH(warning, &all) {
		AUTO(free) char *text = text_format("Warning: %s.", warning->message);
		VECTOR_PUSH(&comments, string_of(exporter, text));
	}
	rest.comments = comments.items;
	rest.n_comments = comments.count;
	rest.duration_ns = result->graph->timeline->observed_ns;
	rest.strings = exporter->strings.texts.items;
	rest.n_strings = exporter->strings.texts.count;
	emit(exporter, &rest);
}

static struct error *write_gzip(const byte_vector *bytes, FILE *out)
{
	z_stream stream = { .next_in = bytes->items, .avail_in = bytes->count };
	if (bytes->count > UINT32_MAX ||
	    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return error_new(ERROR_SYSTEM, "cannot compress the profile");
	for (int status = Z_OK; status == Z_OK;) {
		uint8_t block[BUFSIZ];
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, Z_FINISH);
		fwrite(block, 1, sizeof(block) - stream.avail_out, out);
	}
	deflateEnd(&stream);
	return NULL;
}

static void exporter_release(struct exporter *exporter)
{
	free(exporter->packed.items);
	names_release(&exporter->strings);
	map_release(&exporter->function_by_key);
	map_release(&exporter->location_by_key);
}

struct error *write_pprof(const struct report *report, FILE *out)
{
	SCOPED(exporter_release) struct exporter exporter = { 0 };
	emit_profile(&exporter, report);
	return write_gzip(&exporter.packed, out);
}
