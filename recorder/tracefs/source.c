#include "recorder/tracefs/source.h"

#include "recorder/tracefs/pages.h"

struct tracefs_source {
	struct source source;
	struct instance *instance;
};

static struct instance *instance_of(struct source *source)
{
	return ((struct tracefs_source *)source)->instance;
}

static struct error *set_tracing(struct source *source, bool on)
{
	return instance_set_tracing(instance_of(source), on);
}

static struct error *open_buffer(struct source *source, uint32_t cpu, struct buffer **buffer_out)
{
	return pages_open(source, instance_of(source), cpu, buffer_out);
}

static void release(struct source *source)
{
	instance_close(instance_of(source));
}

static struct error *enable_probe(struct source *source, const struct probe *probe)
{
	AUTO(error_free) struct error *err = instance_enable(instance_of(source), probe);
	if (err && !probe->needed_for)
		return error_hint(TAKE(err), KERNEL_HINT);
	if (err) {
		VECTOR_PUSH(&source->missing,
			    text_format("%s, needed for %s", err->message, probe->needed_for));
		return NULL;
	}
	struct event_format format = { probe->system, probe->name,
				       instance_event_format(instance_of(source), probe) };
	if (!format.text)
		return error_from_errno("cannot read the format of %s", probe->name);
	VECTOR_PUSH(&source->formats, format);
	return NULL;
}

struct error *tracefs_source_open(const struct source_options *options, struct source **source_out)
{
	struct tracefs_source *tracefs = NEW(struct tracefs_source);
	AUTO(source_close) struct source *source = &tracefs->source;
	*source = (struct source){ BACKEND_TRACEFS, .set_tracing = set_tracing,
				   .open_buffer = open_buffer, .release = release };
	TRY(source_lay_out(source, options->buffer_bytes));
	TRY(instance_open(&source->layout, &tracefs->instance));
	for (const struct probe *probe = probes; probe->system; probe++)
		TRY(enable_probe(source, probe));
	*source_out = TAKE(source);
	return NULL;
}
