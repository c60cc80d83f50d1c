#include "analyzer/report/dump_stacks.h"

#include "analyzer/report/json_findings.h"
#include "analyzer/report/text_stacks.h"
#include "common/units.h"

struct line {
	int64_t time_ns;
	int32_t pid, tid;
	const char *kind;
	uint32_t stack;
	json_t *details;
};

static void write_as_json(const frame_vector *frames, const struct line *line, FILE *out)
{
	json_t *list = json_array();
	VECTOR_EACH(frame, frames)
		json_array_append_new(list, json_of_frame(frame));
	json_t *object =
		json_pack("{so si si ss so}", "time_s", json_of_seconds(line->time_ns), "pid",
			  line->pid, "tid", line->tid, "kind", line->kind, "frames", list);
	json_object_update_new(object, line->details);
	json_emit(object, out);
	fputc('\n', out);
}

static void write_as_text(const frame_vector *frames, const struct line *line, FILE *out)
{
	AUTO(free) char *details = json_dumps(line->details, JSON_COMPACT);
	json_decref(line->details);
	AUTO(free)
	char *text = text_format("%.6f %d/%d %s %s", to_seconds(line->time_ns), line->pid,
				 line->tid, line->kind, details);
	VECTOR_EACH(frame, frames) {
		AUTO(free) char *place = text_of_place(frame);
		text_append(&text, " < %s (%s)", frame->function, place);
	}
	AUTO(free) char *printable = text_printable(text);
	fprintf(out, "%s\n", printable);
}

static void write_line(const struct samples *samples, struct line line, bool as_json, FILE *out)
{
	const frame_vector *frames = line.stack == NO_INDEX
					     ? &(frame_vector){ 0 }
					     : stacks_detail(samples->stacks, line.stack);
	(as_json ? write_as_json : write_as_text)(frames, &line, out);
}

static void write_sample(const struct samples *samples, const struct sample *sample, bool as_json,
			 FILE *out)
{
	static const char *const kinds[] = { "switch", "cpu", "waker", "polled" };
	static const char *const blockers[BLOCKER_KIND_COUNT] = {
		"runtime", "mutex", "abandoned", "join", "file_lock", "reader", "answer", "unread"
	};
	json_t *details =
		json_pack("{si si}", "wakee", sample->wakee, "holder", sample->blocker.id);
	if (blocker_is_known(sample->blocker))
		json_object_set_new(details, "blocker",
				    json_string(blockers[sample->blocker.kind]));
	write_line(samples,
		   (struct line){ sample->time_ns, sample->pid, sample->tid, kinds[sample->kind],
				  sample->stack, details },
		   as_json, out);
}

static void write_dump(const struct samples *samples, const struct task_dump *dump, bool as_json,
		       FILE *out)
{
	for (uint32_t i = dump->first; i < dump->end; i++) {
		const struct task_sample *task = &samples->tasks.items[i];
		json_t *details =
			json_pack("{ss si si si sb sb sb}", "state", task_state_name(task->state),
				  "count", task->count, "queue", task->queue, "holds", task->holds,
				  "presumed", task->flags & TASK_IS_PRESUMED, "in_request",
				  task->flags & TASK_IN_REQUEST, "partial", dump->is_partial);
		write_line(samples,
			   (struct line){ dump->start_ns, dump->pid, task->tid, "task", task->stack,
					  details },
			   as_json, out);
	}
}

static bool is_wanted(const pid_vector *pids, int32_t pid)
{
	VECTOR_EACH(wanted, pids)
		if (*wanted == pid)
			return true;
	return !pids->count;
}

void write_stacks_as_taken(const struct samples *samples, const pid_vector *pids, bool as_json,
			   FILE *out)
{
	for (size_t next = 0, next_dump = 0;
	     next < samples->all.count || next_dump < samples->dumps.count;) {
		const struct sample *sample =
			next < samples->all.count ? &samples->all.items[next] : NULL;
		const struct task_dump *dump =
			next_dump < samples->dumps.count ? &samples->dumps.items[next_dump] : NULL;
		if (sample && (!dump || sample->time_ns < dump->start_ns)) {
			next++;
			if (is_wanted(pids, sample->pid))
				write_sample(samples, sample, as_json, out);
		} else if (dump) {
			next_dump++;
			if (is_wanted(pids, dump->pid))
				write_dump(samples, dump, as_json, out);
		}
	}
}
