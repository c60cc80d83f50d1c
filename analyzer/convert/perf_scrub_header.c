#include "analyzer/convert/perf_scrub.h"
#include "analyzer/formats/tracing_data.h"

enum {
	/* Where attributes may hold addresses: those of a breakpoint or a probe, and a signal's
	 * data. */
	CONFIG_1_OFFSET = 56,
	CONFIG_BYTES = 16,
	SIGNAL_DATA_OFFSET = 120,
	STRING_ALIGNMENT = 64,
};

struct span perf_scrub_attr(struct perf_scrubber *scrubber, const struct perf_attr *attr)
{
	byte_vector *bytes = &scrubber->body.bytes;
	bytes->count = 0;
	pack_span(&scrubber->body, attr->raw);
	for (size_t i = CONFIG_1_OFFSET; i < bytes->count; i++)
		if (i < CONFIG_1_OFFSET + CONFIG_BYTES || i >= SIGNAL_DATA_OFFSET)
			bytes->items[i] = 0;
	return packed_span(&scrubber->body);
}

static void pack_string(struct packer *packer, const char *text)
{
	size_t length = strlen(text), size = (length / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;
	pack_number(packer, 4, size);
	for (size_t i = 0; i < size; i++)
		pack_number(packer, 1, i < length ? (unsigned char)text[i] : 0);
}

/* After the formats come the kernel's symbols, the addresses of its strings, and threads' names. */
static void pack_tracing_data(struct perf_scrubber *scrubber, struct span feature,
			      struct packer *packer)
{
	SCOPED(tracing_data_release) struct tracing_data tracing = { 0 };
	struct bytes bytes = bytes_of(feature, false);
	tracing_read_preamble(&tracing, &bytes);
	tracing_read_formats(&tracing, &bytes);
	if (bytes.overrun)
		return;
	scrubber->raw = raw_scrubber_new(&scrubber->aliases, &tracing.layout);
	VECTOR_EACH(format, &tracing.formats)
		raw_scrubber_add_format(scrubber->raw, format->text);
	pack_span(packer, (struct span){ feature.data, feature.length - bytes_left(&bytes) });
	pack_number(packer, 8, 0);
	pack_number(packer, 8, 0);
}

static void pack_event_names(struct perf_scrubber *scrubber, struct packer *packer)
{
	size_t size = scrubber->file->attrs.items[0].raw.length;
	pack_number(packer, 4, scrubber->file->attrs.count);
	pack_number(packer, 4, size);
	VECTOR_EACH(attr, &scrubber->file->attrs) {
		struct span raw = perf_scrub_attr(scrubber, attr);
		for (size_t i = 0; i < size; i++)
			pack_number(packer, 1, i < raw.length ? (unsigned char)raw.data[i] : 0);
		pack_number(packer, 4, attr->ids.length / 8);
		pack_string(packer, attr->type == PERF_TYPE_BREAKPOINT ? "breakpoint" : attr->name);
		pack_span(packer, attr->ids);
	}
}

struct span perf_scrub_feature(struct perf_scrubber *scrubber, enum perf_feature feature)
{
	struct span original = scrubber->file->features[feature];
	struct packer *packer = &scrubber->features[feature];
	packer->big_endian = scrubber->file->big_endian;
	bool is_name = feature == FEATURE_BUILD_ID || feature == FEATURE_HOSTNAME ||
		       feature == FEATURE_COMMAND_LINE;
	bool is_harmless = (feature >= FEATURE_OS_RELEASE && feature <= FEATURE_MEMORY_SIZE) ||
			   (feature > FEATURE_EVENT_NAMES && feature <= FEATURE_GROUPS) ||
			   feature == FEATURE_SAMPLE_TIME || feature == FEATURE_CLOCK_ID;
	if (is_harmless || (is_name && scrubber->aliases.keeps_names))
		return original;
	if (feature == FEATURE_TRACING_DATA)
		pack_tracing_data(scrubber, original, packer);
	if (feature == FEATURE_EVENT_NAMES)
		pack_event_names(scrubber, packer);
	if (feature == FEATURE_COMMAND_LINE)
		pack_number(packer, 4, 1);
	if (feature == FEATURE_HOSTNAME || feature == FEATURE_COMMAND_LINE)
		pack_string(packer, feature == FEATURE_HOSTNAME ? "scrubbed" : "perf");
	return packed_span(packer);
}
