/*
 * The readers of runtimes, on the live process WHYWAIT_FUZZ_PID. The input says how to damage what
 * they read of its memory, and the stacks that they are given.
 */
#include "common/files.h"
#include "recorder/runtimes/detect.h"
#include "recorder/sampler/snapshot.h"
#include "recorder/tasks.h"
#include "tests/fuzz/targets.h"

enum {
	ROUNDS = 40, /* Opening takes as long as many rounds do. */
	MOST_THREADS = 24,
};

enum harm {
	HARM_BYTE,
	HARM_WORD,
	HARM_LOOP,  /* A word points to where the read began. */
	HARM_SHIFT, /* A word grows a little. */
	HARM_SWAP,  /* A word takes the value of another. */
	HARM_FAIL,
	HARM_COUNT,
};

struct damage {
	uint16_t read; /* Counted from the start, and again after each period. */
	uint16_t place;
	uint8_t harm, period_bits;
	uint16_t value;
};

struct damager {
	struct span input;
	uint32_t reads;
};

static bool harm(struct damage damage, uint64_t address, uint8_t *bytes, size_t size)
{
	uint64_t word, other;
	size_t words = size / sizeof(word), at = words ? damage.place % words * sizeof(word) : 0;
	if (!words || damage.harm % HARM_COUNT == HARM_BYTE) {
		bytes[damage.place % size] = (uint8_t)damage.value;
		return true;
	}
	memcpy(&word, bytes + at, sizeof(word));
	memcpy(&other, bytes + damage.value % words * sizeof(word), sizeof(word));
	const uint64_t results[HARM_COUNT] = {
		[HARM_WORD] = (uint64_t)(int64_t)(int8_t)damage.value << (damage.value >> 8 & 63),
		[HARM_LOOP] = address + damage.value % size,
		[HARM_SHIFT] = word + (int8_t)damage.value,
		[HARM_SWAP] = other,
	};
	memcpy(bytes + at, &results[damage.harm % HARM_COUNT], sizeof(word));
	return damage.harm % HARM_COUNT != HARM_FAIL;
}

static bool damage_bytes(struct damager *damager, uint64_t address, void *bytes, size_t size)
{
	bool is_read = true;
	struct damage damage;
	for (size_t at = 0; size && at + sizeof(damage) <= damager->input.length;
	     at += sizeof(damage)) {
		memcpy(&damage, damager->input.data + at, sizeof(damage));
		uint32_t period = 1U << damage.period_bits % 17;
		if (damager->reads % period == damage.read % period)
			is_read &= harm(damage, address, bytes, size);
	}
	damager->reads++;
	return is_read;
}

static size_t read_damaged(void *context, int32_t tid, uint64_t address, void *out, size_t size)
{
	size_t got = remote_from_kernel(NULL, tid, address, out, size);
	return damage_bytes(context, address, out, got) ? got : 0;
}

static void check_frames(const struct subject *subject, const uint32_t *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (frames[i] >= subject->frames->all.count)
			abort();
}

static void take_name(void *context, int32_t tid, const char *name)
{
	*(size_t *)context += (size_t)tid + strlen(name);
}

static void name_threads_stacks(const struct runtime_reader *reader, struct subject *subject,
				void *state)
{
	SCOPED(vector_release) task_vector threads = { 0 };
	tasks_of_process(subject->pid, &threads);
	for (size_t i = 0; i < LESSER(threads.count, MOST_THREADS); i++) {
		SCOPED(snapshot_release) struct snapshot snapshot;
		struct sample *sample = &snapshot.sample;
		if (!snapshot_take(&snapshot, subject->pid, threads.items[i].tid))
			continue;
		struct damager *damager = subject->remote->context;
		damage_bytes(damager, sample->registers[REGISTER_STACK], snapshot.stack,
			     sample->stack.length);
		/* Any word of the stack may turn up in a register. */
		sample->kind = damager->reads % (SAMPLE_POLLED + 1);
		if (sample->kind != SAMPLE_POLLED && sample->stack.length > 2048) {
			sample->known_registers |= 1U << REGISTER_FRAME;
			memcpy(&sample->registers[REGISTER_FRAME],
			       snapshot.stack + (size_t)damager->reads % 256 * 8, 8);
			if (sample->kind == SAMPLE_CPU)
				memcpy(&sample->registers[REGISTER_PC],
				       snapshot.stack + (size_t)damager->reads / 4 % 256 * 8, 8);
		}
		struct naming naming = { 0 };
		remote_begin(subject->remote, subject->pid, READS_TO_NAME);
		reader->name_sample(state, sample, &naming);
		check_frames(subject, naming.stack.frames, naming.stack.depth);
	}
}

static void exercise(const struct runtime_reader *reader, struct subject *subject, void *state)
{
	if (reader->name_sample)
		name_threads_stacks(reader, subject, state);
	remote_begin(subject->remote, subject->pid, READS_TO_DUMP);
	size_t sum = 0;
	if (reader->name_threads)
		reader->name_threads(state, take_name, &sum);
	remote_begin(subject->remote, subject->pid, READS_TO_DUMP);
	SCOPED(dump_release) struct dump dump = { .pid = subject->pid };
	if (reader->dump)
		reader->dump(state, &dump);
	check_frames(subject, dump.frames.items, dump.frames.count);
}

static void read_process(const struct runtime_reader *reader, const struct mapping *mapping,
			 struct span input)
{
	struct damager damager = { .input = input };
	AUTO(free) struct remote *remote = remote_new();
	remote->source = read_damaged;
	remote->context = &damager;
	SCOPED(frame_table_release) struct frame_table frames = { 0 };
	struct subject subject = { mapping->pid, remote, .frames = &frames };
	/* Most damage to its tables would only end in a refusal, so half of the inputs spare them.
	 */
	if (input.length % 2 == 0)
		damager.input.length = 0;
	void *state = NULL;
	if (reader_open(reader, mapping, &subject, &state) == OPENED) {
		damager = (struct damager){ .input = input };
		for (int round = 0; round < ROUNDS; round++)
			exercise(reader, &subject, state);
		reader->close(state);
		puts("opened");
	}
	map_release(&subject.outer_tids);
}

void fuzz_runtime(struct span input)
{
	struct mapping mapping = { .pid = (int32_t)strtol(getenv("WHYWAIT_FUZZ_PID") ?: "", NULL,
							  10) };
	AUTO(free) char *maps = file_text("/proc/%d/maps", mapping.pid);
	SCOPED(detector_release) struct detector detector = { 0 };
	for (char *rest = maps; rest;) {
		const struct runtime_reader *reader =
			mapping_parse(strsep(&rest, "\n"), &mapping)
				? detector_examine(&detector, &mapping)
				: NULL;
		if (reader) {
			read_process(reader, &mapping, input);
			return;
		}
	}
	abort();
}
