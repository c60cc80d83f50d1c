#include "recorder/source.h"

#include "common/units.h"
#include "recorder/bpf/source.h"
#include "recorder/cpus.h"
#include "recorder/tracefs/source.h"

struct error *source_open(enum backend backend, const struct source_options *options,
			  struct source **source_out, struct error **why_not_bpf_out)
{
	if (backend != BACKEND_TRACEFS) {
		struct error *err = bpf_source_open(options, source_out);
		if (!err || backend == BACKEND_BPF)
			return err;
		*why_not_bpf_out = err;
	}
	return tracefs_source_open(options, source_out);
}

void source_close(struct source *source)
{
	if (!source)
		return;
	source->release(source);
	ARRAY_EACH(reason, source->why_absent)
		free(*reason);
	VECTOR_EACH(warning, &source->missing)
		free(*warning);
	VECTOR_EACH(format, &source->formats)
		free(format->text);
	free(source->missing.items);
	free(source->formats.items);
	free(source->layout.cpus.items);
	free(source->layout.online.items);
	free(source);
}

void source_begin_stretch(struct source *source)
{
	if (source->begin_stretch)
		source->begin_stretch(source);
}

struct dropped source_dropped(struct source *source)
{
	return source->dropped ? source->dropped(source) : (struct dropped){ 0 };
}

const char *source_format(const struct source *source, const char *name)
{
	VECTOR_EACH(format, &source->formats)
		if (strcmp(format->name, name) == 0)
			return format->text;
	return NULL;
}

struct error *source_lay_out(struct source *source, uint64_t buffer_bytes)
{
	struct buffer_layout *layout = &source->layout;
	TRY(cpus_list("present", &layout->cpus));
	TRY(cpus_list("online", &layout->online));
	uint64_t fair_bytes = 256 * MIB / GREATER(layout->online.count, 1);
	layout->buffer_bytes = buffer_bytes ?: GREATER(4 * MIB, LESSER(16 * MIB, fair_bytes));
	layout->page_size = getpagesize();
	layout->long_size = sizeof(long);
	return NULL;
}
