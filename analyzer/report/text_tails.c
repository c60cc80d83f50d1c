#include "analyzer/report/text_tails.h"

#include <ctype.h>

#include "analyzer/report/prose.h"
#include "analyzer/report/text_stacks.h"

enum {
	MOST_SERVICES = 8
};

void write_service_line(const struct service *service, FILE *out)
{
	AUTO(free) char *name = words_service(service);
	AUTO(free) char *latencies = words_latencies(service);
	AUTO(free) char *note = words_service_note(service);
	AUTO(free) char *line = text_format("%s      %s", name, latencies);
	if (text_width(line) <= prose_width(out)) {
		prose_paragraph(out, "", "%s", line);
	} else {
		prose_paragraph(out, "", "%s", name);
		prose_paragraph(out, "   ", "%s", latencies);
	}
	if (note)
		prose_paragraph(out, "   ", "%s", note);
}

static void write_cause(const struct service *service, size_t index, FILE *out)
{
	SCOPED(tail_words_release)
	struct tail_words words = words_slow_cause(service, &service->causes.items[index]);
	AUTO(free) char *title = text_copy(index ? "also" : words_tail_title(service));
	for (char *letter = title; *letter; letter++)
		*letter = (char)toupper(*letter);
	prose_style(out, index ? STYLE_PLAIN : STYLE_STRONG);
	prose_paragraph(out, "   ", "%s: %s", title, words.summary);
	prose_style(out, STYLE_PLAIN);
	VECTOR_EACH(place, &words.places)
		prose_paragraph(out, "     ", "%s", *place);
	prose_paragraph(out, "   Try: ", "%s", words.advice);
}

static void write_causes(const struct service *service, size_t first, size_t end, FILE *out)
{
	for (size_t i = first; i < LESSER(end, service->tail.reported); i++) {
		if (i)
			fputc('\n', out);
		write_cause(service, i, out);
	}
}

void write_tail(const struct services *services, size_t most_causes, FILE *out)
{
	const struct service *first = services->all.count ? services->all.items : NULL;
	if (!first && !services->news)
		return;
	fputc('\n', out);
	if (first)
		write_service_line(first, out);
	if (services->news)
		write_causes(services->news, 0, most_causes, out);
}

/* A backend's tail is mostly that of the server in front of it, which has been told. */
static bool is_retold(const struct services *services, const struct service *service)
{
	for (size_t i = 0; i < services->news->tail.reported; i++)
		if (holder_key(services->news->tail.causes.items[i].holder) ==
		    holder_key(service->tail.causes.items[0].holder))
			return true;
	return false;
}

void write_other_services(const struct services *services, size_t shown_causes, FILE *out)
{
	if (services->news)
		write_causes(services->news, shown_causes, SIZE_MAX, out);
	if (services->all.count > 1)
		text_write_title("Other services", out);
	for (size_t i = 1; i < LESSER(services->all.count, MOST_SERVICES); i++) {
		const struct service *service = &services->all.items[i];
		write_service_line(service, out);
		if (service->tail.reported && services->news && !is_retold(services, service))
			write_causes(service, 0, 1, out);
	}
	if (services->all.count > MOST_SERVICES)
		prose_paragraph(out, "", "%zu more are in --format json.",
				services->all.count - MOST_SERVICES);
}
