/* The phrases that sentences are made of: names of programs, items and places in the code. */
#include <inttypes.h>

#include "analyzer/report/words/hosts.h"
#include "analyzer/waits/places.h"

enum {
	MOST_PROGRAMS = 3,
	COMING_AND_GOING = 10, /* Lives for each that is under way. */
	MOST_HOT = 4,
	LONGEST_PATH = 24,
	UNNAMED_TRAIL_FRAMES = 2
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "limited",     "serialised", "outside",
					     "unsaturated", "stopped",    "undecided" };
	return names[verdict];
}

const char *kind_name(enum kind kind)
{
	static const char *const names[KIND_COUNT] = { "threads", "disk",      "network",
						       "timer",   "interrupt", "unknown" };
	return names[kind];
}

const char *language_name(enum language language)
{
	static const char *const names[LANGUAGE_COUNT] = { NULL, "go", "java", "python",
							   "javascript" };
	return names[language];
}

const char *task_state_name(enum task_state state)
{
	static const char *const names[TASK_STATE_COUNT] = { "on_thread", "runnable", "lock",
							     "send",      "receive",  "pool",
							     "network",   "sleep",    "collector",
							     "other" };
	return names[state];
}

char *words_list(const struct graph *graph, const index_vector *vertices, size_t most)
{
	SCOPED(names_release) struct names seen = { 0 };
	SCOPED(vector_release) index_vector distinct = { 0 };
	VECTOR_EACH(vertex, vertices)
		if (names_number(&seen, span_of(label_of(graph, *vertex))) == distinct.count)
			VECTOR_PUSH(&distinct, *vertex);
	char *text = text_copy("");
	for (size_t i = 0; i < LESSER(distinct.count, most); i++) {
		const char *joint = i + 1 == distinct.count ? " and " : ", ";
		text_append(&text, "%s%s", i ? joint : "", label_of(graph, distinct.items[i]));
	}
	if (distinct.count > most)
		text_append(&text, " and %zu more", distinct.count - most);
	return text;
}

bool words_list_is_one(const struct graph *graph, const index_vector *vertices)
{
	VECTOR_EACH(vertex, vertices)
		if (strcmp(label_of(graph, *vertex), label_of(graph, vertices->items[0])) != 0)
			return false;
	return true;
}

static void add_count(char **text, int64_t count, const char *noun, double at_a_time)
{
	if (count < 2)
		return;
	text_append(text, " (%s %s", show_count(count).text, noun);
	if ((double)count >= COMING_AND_GOING * GREATER(at_a_time, 1))
		text_append(text, ", %.0f at a time", GREATER(at_a_time, 1));
	text_append(text, ")");
}

char *words_subject(const struct result *result)
{
	if (result->is_everything)
		return text_copy("everything");
	const struct timeline *timeline = result->graph->timeline;
	SCOPED(names_release) struct names names = { 0 };
	SCOPED(tally_release) struct tally running = { 0 };
	SCOPED(tally_release) struct tally lives = { 0 };
	SCOPED(tally_release)
	struct tally counts = { 0 }; /* By name, and whether it leads a process. */
	VECTOR_EACH(thread, &timeline->threads) {
		uint32_t vertex = result->graph->vertex_of_thread[thread - timeline->threads.items];
		if (vertex == NO_INDEX || !result->in_scope[vertex] || thread->in_kernel)
			continue;
		AUTO(free)
		char *program = timeline_name_in_tier(timeline, thread->host,
						      timeline_program_of(timeline, thread)
							      ?: thread->name);
		uint32_t name = names_number(&names, span_of(program));
		tally_add(&running, name, thread->state_ns[STATE_RUNNING]);
		tally_add(&lives, name, thread_observed_ns(thread));
		tally_add(&counts, map_pair(name, timeline_pid_of(timeline, thread) == thread->tid),
			  1);
	}
	tally_sort(&running);
	char *text = text_copy(running.entries.count ? "" : "the target");
	for (size_t i = 0; i < LESSER(running.entries.count, MOST_PROGRAMS); i++) {
		uint32_t name = running.entries.items[i].key;
		int64_t others = tally_sum(&counts, map_pair(name, false)),
			count = others + tally_sum(&counts, map_pair(name, true));
		text_append(&text, "%s%s", i ? ", " : "",
			    names.texts.items ? names.texts.items[name] : "");
		add_count(&text, count, others ? "threads" : "processes",
			  RATIO(tally_sum(&lives, name), timeline->observed_ns));
	}
	if (running.entries.count > MOST_PROGRAMS)
		text_append(&text, " and %zu more", running.entries.count - MOST_PROGRAMS);
	return text;
}

static char *words_for_timer(const struct activity *wait, bool has_call)
{
	if (!wait || wait->cause.kind != WAIT_KERNEL_TIMER)
		return text_copy(wait && (wait->kind == WAIT_KERNEL_TIMER ||
					  wait->flags & SEGMENT_UNINTERRUPTIBLE)
					 ? "waiting for a kernel timer"
				 : has_call ? "sleeping"
					    : "sleeping on a timer");
	return text_format("waiting for the kernel (%s)", wait->cause.words);
}

static char *words_for_network(const struct graph *graph, const struct limit *limit)
{
	const struct wire *wire = graph_wire_at(graph, limit->item.on);
	const char *on = label_of(graph, limit->item.on);
	if (!wire && !(limit->wait && limit->wait->peer))
		return text_format("waiting for %s%s", *on ? "network interface " : "the network",
				   on);
	AUTO(free) char *name = wire ? words_wire(graph->timeline, wire) : words_peer(limit->wait);
	return text_format("waiting for %s", name);
}

static char *words_for_resource(const struct graph *graph, const struct limit *limit)
{
	const char *on = label_of(graph, limit->item.on);
	switch (limit->item.resource) {
	case RESOURCE_CPU:
		return text_copy(limit->item.is_interrupts ? "interrupted by the kernel"
							   : "on the CPU");
	case RESOURCE_RUNQUEUE:
		return text_format("waiting for a CPU%s%s", *on ? " held by " : "", on);
	case RESOURCE_THROTTLED:
		return text_copy("held back by a CPU quota");
	case RESOURCE_WAKEUP:
		return text_copy("waking up");
	case RESOURCE_DISK:
		return text_format("waiting for %s%s", *on ? "disk " : "the disk", on);
	case RESOURCE_NETWORK:
		return words_for_network(graph, limit);
	case RESOURCE_TIMER:
		return words_for_timer(limit->wait, limit->where.call);
	case RESOURCE_UNKNOWN:
		break;
	}
	return text_format("waiting for %s", *on ? on : "something that the trace does not show");
}

char *words_limit(const struct graph *graph, const struct limit *limit)
{
	char *words = words_for_resource(graph, limit);
	if (limit->where.call && limit->item.resource != RESOURCE_CPU)
		text_append(&words, " in %s", limit->where.call);
	if (limit->item.scope)
		text_append(&words, " within '%s'", limit->item.scope);
	return words;
}

char *words_hot(const struct limit *limit)
{
	char *text = NULL;
	for (size_t i = 0; i < LESSER(limit->hot.count, MOST_HOT); i++) {
		const struct hot_function *hot = &limit->hot.items[i];
		text_append(&text, "%s%s%s %.0f%%", i ? ", " : "", hot->name,
			    hot->in_kernel ? " (kernel)" : "", 100 * hot->share);
	}
	return text;
}

/* A Go or Java function is known without the path of its package, and a line has little room. */
static const char *short_name(const struct frame *frame)
{
	const char *name = frame->function;
	for (const char *at = name; frame->language == LANGUAGE_GO && *at && !strchr("([", *at);
	     at++)
		name = *at == '/' ? at + 1 : name;
	for (const char *dot;
	     frame->language == LANGUAGE_JAVA && (dot = strchr(name, '.')) && strchr(dot + 1, '.');)
		name = dot + 1;
	return name;
}

char *words_trail(const struct location *where, size_t most)
{
	const struct frame *frames[TRAIL_FRAMES];
	size_t count = where->frames ? places_telling_frames(where->frames, frames, most) : 0;
	if (!count)
		return NULL;
	char *trail = NULL;
	/* "futex" says less than the library function that called it. */
	const struct frame *callee = frames[0] - 1;
	if (most == TRAIL_FRAMES && frames[0] != where->frames->items && callee->is_named &&
	    callee->function[0] != '_' &&
	    (callee->language ||
	     (callee->in_runtime && (!where->call || strcmp(where->call, "futex") == 0))))
		text_append(&trail, "%s < ", short_name(callee));
	text_append(&trail, "%s", short_name(frames[0]));
	if (frames[0]->file && frames[0]->line)
		text_append(&trail, " (%s:%u)", basename(frames[0]->file), frames[0]->line);
	for (size_t i = 1; i < (frames[0]->is_named ? count : LESSER(count, UNNAMED_TRAIL_FRAMES));
	     i++)
		text_append(&trail, " < %s", short_name(frames[i]));
	return trail;
}

char *words_object(const struct location *where)
{
	const struct site *site = where->site;
	if (PASSES_THROUGH(where->frames, GLOB_OF(FRAME_GIL)))
		return NULL;
	if (site && site->symbol)
		return text_copy(site->symbol);
	/* A long path would crowd the code out of its line. */
	if (site && site->file)
		return strlen(site->file) > LONGEST_PATH && strchr(site->file, '/')
			       ? text_format(".../%s", basename(site->file))
			       : text_copy(site->file);
	return site && site->futex ? text_format("0x%" PRIx64, site->futex) : NULL;
}

char *words_call(const struct location *where)
{
	AUTO(free) char *object = words_object(where);
	return where->call ? text_format("%s%s%s", where->call, object ? " on " : "", object ?: "")
			   : NULL;
}
