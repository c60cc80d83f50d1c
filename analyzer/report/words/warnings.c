/* What a trace lacks, and how to capture it. */
#include "analyzer/report/words/words.h"

enum {
	MOST_CPUS_NAMED = 4
};

#define EVENTS                                                                                  \
	"-e sched:sched_switch -e sched:sched_waking -e task:task_newtask -e 'irq:*' "          \
	"-e 'timer:*_expire_e*' -e 'block:block_rq_*' -e block:block_getrq -e 'net:net_dev_*' " \
	"-e net:netif_rx -e net:netif_receive_skb"

static char *capture_advice(const struct input_facts *facts)
{
	if (!facts->capture_command)
		return text_copy("Record a second or more while the program is slow; 'whywait "
				 "check' shows what a kernel lacks.");
	return text_format("Capture all that is needed with 'whywait record', or: %s " EVENTS
			   " sleep 5.",
			   facts->capture_command);
}

/* Each follows "12 of 80". */
static const char *const violations[CHECK_COUNT] = {
	[CHECK_TIME_ORDER] = "events go back in time",
	[CHECK_THREAD_IDS] = "switches are not logged under the id of the thread that leaves",
	[CHECK_SWITCH_PAIR] = "context switches are missing",
	[CHECK_WOKEN] = "sleeps end without a wake-up",
	[CHECK_RUNS] = "wake-ups are of threads that have not run since their last",
	[CHECK_CONTEXT] = "timers and interrupt handlers are not flagged as interrupts",
};

static const struct reason {
	const char *words;
	const char *remedy; /* NULL if it is to capture again. */
} reasons[] = {
	[REASON_DISORDER] = { "the lines were sorted or joined, or printed by 'perf script' with "
			      "--deltatime or --show-round-events",
			      "Give the trace as it was captured, in time order." },
	[REASON_NO_THREAD_IDS] = { "it was printed by 'perf script -F' with pid and no tid, or "
				   "perf ran in a container",
				   "Give the perf.data itself, or print it with: perf script -F "
				   "comm,pid,tid,cpu,time,event,trace." },
	[REASON_LOST_EVENTS] = { "that is due to the lost events",
				 "Record again with a larger buffer." },
	[REASON_SOME_THREADS] = { "only some threads were traced, as by 'perf record' without -a",
				  NULL },
	[REASON_SOME_CPUS] = { "only some CPUs were traced, as by 'perf record -C'", NULL },
	[REASON_SOME_EVENTS] = { "only some events were kept, as by 'perf record -F', a filter or "
				 "a buffer that wrapped",
				 NULL },
	[REASON_WRONG_FLAGS] = { "a converter made the flags up", NULL },
};

static char *how_to_capture(const struct trust *trust, const struct input_facts *facts)
{
	const char *remedy = reasons[trust->reason].remedy;
	return remedy ? text_copy(remedy) : capture_advice(facts);
}

char *words_how_to_capture(const struct timeline *timeline)
{
	return how_to_capture(&timeline->trust, timeline->facts);
}

/* A warning has no full stop of its own. Frees the advice. */
static void advise(warning_vector *warnings, char *advice)
{
	text_append(&VECTOR_LAST(warnings)->message, ". %.*s", (int)strlen(advice) - 1, advice);
	free(advice);
}

static void warn_of_violations(const struct host *host, warning_vector *warnings)
{
	const struct trust *trust = &host->trust;
	const struct trust_count *count = &trust->counts[trust->failed];
	warnings_add(warnings, "inconsistent", "%s of %s %s; most likely %s",
		     show_count(count->violated).text, show_count(count->checked).text,
		     violations[trust->failed], reasons[trust->reason].words);
	if (trust->level == TRUST_DOUBTFUL)
		advise(warnings, how_to_capture(trust, host->facts));
}

static void warn_of_missing_events(const struct timeline *timeline, const struct host *host,
				   warning_vector *warnings)
{
	const struct input_facts *facts = host->facts;
	bool has_timers = input_traces(facts, EVENT_TIMER_ENTRY);
	bool has_disks = input_traces(facts, EVENT_DISK_COMPLETE);
	bool has_interrupts =
		input_traces(facts, EVENT_IRQ_ENTRY) || input_traces(facts, EVENT_SOFTIRQ_ENTRY);
	uint64_t unexplained = 0;
	VECTOR_EACH(thread, &timeline->threads)
		unexplained += thread->in_kernel || timeline_host_of(timeline, thread) != host
				       ? 0
				       : thread->waits[KIND_INTERRUPT];
	if (!host->saw_sched_waking)
		warnings_add(warnings, "no_sched_waking",
			     "the trace has sched_wakeup but not sched_waking, so a wake-up from "
			     "another CPU may be credited to the wrong waker");
	if (facts->lacks_context && !(has_interrupts && has_timers))
		warnings_add(
			warnings, "missing_event",
			"the trace does not show interrupts, so a wake-up by %s is credited to "
			"whichever thread was running",
			has_timers ? "a device" : "a timer or a device");
	else if (unexplained && !(has_timers && has_disks))
		warnings_add(warnings, "missing_event",
			     "the trace has no %s events, so it cannot say what lay behind %s "
			     "wake-up%s from interrupts",
			     has_timers  ? "block"
			     : has_disks ? "timer"
					 : "timer or block",
			     show_count(unexplained).text, plural(unexplained));
	else if (host->saw_sched_waking)
		return;
	advise(warnings, capture_advice(facts));
}

static void warn_of_gaps(const struct timeline *timeline, const struct host *host,
			 warning_vector *warnings)
{
	const struct trust *trust = &host->trust;
	if (trust->whole_from_ns)
		warnings_add(warnings, "wrapped_buffer",
			     "the buffer had wrapped, so the first %s, for which some CPUs have no "
			     "events, is left out; a larger buffer keeps more",
			     show_duration(trust->whole_from_ns).text);
	if (trust->level != TRUST_WHOLE && trust->reason != REASON_NO_SWITCHES)
		warn_of_violations(host, warnings);
	if (trust->level != TRUST_UNUSABLE && host->facts->wakeups &&
	    !input_can(host->facts, CAN_NAME_MISSING_EVENTS))
		warn_of_missing_events(timeline, host, warnings);
}

unsigned long long words_better_buffer_mib(const struct input_facts *facts)
{
	return facts->metadata->buffer_bytes
		       ? GREATER(4 * (facts->metadata->buffer_bytes / MIB), 16)
		       : 0;
}

static void warn_of_loss(const struct host *host, warning_vector *warnings)
{
	const struct input_facts *facts = host->facts;
	AUTO(free) char *where = NULL;
	size_t cpus = 0;
	for (size_t cpu = 0; cpu < facts->lost_by_cpu.count; cpu++)
		if (facts->lost_by_cpu.items[cpu] && cpus++ < MOST_CPUS_NAMED)
			text_append(&where, "%s%s on CPU %zu", where ? ", " : "",
				    show_count(facts->lost_by_cpu.items[cpu]).text, cpu);
	AUTO(free)
	char *remedy = words_better_buffer_mib(facts)
			       ? text_format("record with --buffer-size %lluM",
					     words_better_buffer_mib(facts))
			       : text_copy("record with a larger buffer");
	warnings_add(warnings, "lost_events",
		     "events were lost (%s%s), and %s counts as unknown; %s", where,
		     cpus > MOST_CPUS_NAMED ? ", and more" : "", show_duration(host->lost_ns).text,
		     remedy);
}

static bool is_in_scope(const struct result *result, uint32_t host, int32_t pid)
{
	const struct timeline *timeline = result->graph->timeline;
	VECTOR_EACH(thread, &timeline->threads) {
		uint32_t vertex = result->graph->vertex_of_thread[thread - timeline->threads.items];
		if (thread->host == host && timeline_pid_of(timeline, thread) == pid &&
		    vertex != NO_INDEX && result->in_scope[vertex])
			return true;
	}
	return false;
}

static void warn_of_runtimes(const struct result *result, uint32_t host,
			     const struct samples_file *file, warning_vector *warnings)
{
	static const char *const names[LANGUAGE_COUNT] = { NULL, "Go", "Java", "Python",
							   "Node.js" };
	SCOPED(keys_release) struct keys told = { 0 };
	/* One that is slow to start is given up on, and then read after all. */
	SCOPED(map_release) struct map read = { 0 };
	VECTOR_EACH(runtime, &file->runtimes)
		if (!runtime->status)
			map_set(&read, runtime->pid, 0);
	VECTOR_EACH(runtime, &file->runtimes) {
		uint64_t kind[] = { runtime->language, runtime->status,
				    (uintptr_t)runtime->version };
		if (!runtime->status || map_get(&read, runtime->pid) != NO_INDEX ||
		    keys_find(&told, KEY_OF(kind)) != NO_INDEX ||
		    !is_in_scope(result, host, runtime->pid))
			continue;
		keys_add(&told, KEY_OF(kind));
		if (runtime->status == RUNTIME_REFUSED)
			warnings_add(
				warnings, "unread_runtime",
				"reading %s needs CAP_SYS_PTRACE, so pid %d has only native frames",
				names[runtime->language], runtime->pid);
		else
			warnings_add(
				warnings, "unknown_runtime",
				"whywait cannot read this %s%s%s, so pid %d has only native frames",
				names[runtime->language], *runtime->version ? " " : "",
				runtime->version, runtime->pid);
	}
}

static void warn_of_host(const struct result *result, uint32_t number, warning_vector *warnings)
{
	const struct timeline *timeline = result->graph->timeline;
	const struct host *host = &timeline->hosts.items[number];
	const struct samples *samples =
		samples_of_host(result->graph->waits->index->samples, number);
	VECTOR_EACH(warning, &samples->warnings)
		warnings_add(warnings, warning->code, "%s", warning->message);
	VECTOR_EACH(warning, &host->facts->warnings)
		warnings_add(warnings, warning->code, "%s", warning->message);
	if (host->facts->lost)
		warn_of_loss(host, warnings);
	if (host->withheld_ns > host->lost_ns + timeline->observed_ns / 100)
		warnings_add(warnings, "shared_gap",
			     "%s was not recorded, and is left out on all hosts",
			     show_duration(host->withheld_ns).text);
	double stolen = result_stolen_share(timeline, host);
	if (stolen)
		warnings_add(warnings, "stolen_time",
			     "the hypervisor withheld %.0f%% of the CPU time, which can make a "
			     "paced program look limited",
			     100 * stolen);
	uint64_t lost_marks = 0;
	VECTOR_EACH(process, &timeline->processes)
		if (process->lost_marks && timeline->threads.items[process->leader].host == number)
			lost_marks += process->lost_marks;
	if (lost_marks)
		warnings_add(warnings, "lost_marks",
			     "%s mark%s could not be read; a process made them faster than they "
			     "could be taken",
			     show_count(lost_marks).text, plural(lost_marks));
	warn_of_gaps(timeline, host, warnings);
	if (samples->file)
		warn_of_runtimes(result, number, samples->file, warnings);
}

static void warn_of_names(const struct result *result, uint32_t host, warning_vector *warnings)
{
	const struct samples *samples = samples_of_host(result->graph->waits->index->samples, host);
	if (samples->stacks)
		stacks_add_warnings(samples->stacks, warnings);
}

struct shared_warning {
	char *code;
	uint32_t first, others; /* The hosts that have it. */
};

/* A warning that many hosts have is given once. */
static void warn_of_each(const struct result *result,
			 void (*warn)(const struct result *, uint32_t, warning_vector *),
			 warning_vector *warnings)
{
	const struct timeline *timeline = result->graph->timeline;
	if (!timeline_is_joined(timeline)) {
		warn(result, 0, warnings);
		return;
	}
	SCOPED(names_release) struct names messages = { 0 };
	SCOPED(vector_release) VECTOR(struct shared_warning) shared = { 0 };
	for (uint32_t host = 0; host < timeline->hosts.count; host++) {
		SCOPED(warnings_release) warning_vector own = { 0 };
		warn(result, host, &own);
		VECTOR_EACH(warning, &own) {
			uint32_t number = names_number(&messages, span_of(warning->message));
			if (number == shared.count)
				VECTOR_PUSH(&shared, (struct shared_warning){ TAKE(warning->code),
									      .first = host });
			else if (shared.items)
				shared.items[number].others++;
		}
	}
	VECTOR_EACH(warning, &shared) {
		AUTO(free) char *hosts = text_copy(timeline->hosts.items[warning->first].name);
		if (warning->others)
			text_append(&hosts, " and %u more", warning->others);
		warnings_add(warnings, warning->code, "on %s, %s", hosts,
			     messages.texts.items[warning - shared.items]);
		free(warning->code);
	}
}

warning_vector words_warnings(const struct result *result, size_t *grave_out)
{
	const struct timeline *timeline = result->graph->timeline;
	warning_vector warnings = { 0 };
	if (timeline_is_joined(timeline))
		VECTOR_EACH(warning, &timeline->facts->warnings)
			warnings_add(&warnings, warning->code, "%s", warning->message);
	warn_of_each(result, warn_of_host, &warnings);
	if (grave_out)
		*grave_out = warnings.count;
	warn_of_each(result, warn_of_names, &warnings);
	return warnings;
}

void words_add_latency_warnings(const struct latency *latency, warning_vector *warnings)
{
	if (latency->is_refused)
		return;
	if (!latency->has_stacks)
		warnings_add(warnings, "causes_without_stacks",
			     "without stacks, a cause says only what ended the wait: a lock, a "
			     "pipe and an idle worker all wait for another thread");
	else if (latency->unplaced_share > NOTABLE_SHARE)
		warnings_add(warnings, "causes_without_stacks",
			     "%.0f%% of the blocked time, idling aside, has no stack: its causes "
			     "say only what ended the wait",
			     100 * latency->unplaced_share);
}
