#include "recorder/sampler/perf.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff01ff)
#elif defined(__aarch64__)
#define USER_REGISTERS (REGISTER_BIT(ARM64_REGISTERS) - 1)
#else
#define USER_REGISTERS UINT64_C(0)
#endif

/* Of each of USER_REGISTERS, in the order in which perf gives them. */
static size_t dwarf_number(size_t position)
{
#ifdef __x86_64__
	static const uint8_t numbers[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
	};
	return numbers[position];
#else
	return position;
#endif
}

struct perf_event_attr perf_plain_event(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.disabled = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

struct perf_event_attr perf_stack_event(uint32_t type, uint64_t config, uint64_t period)
{
	struct perf_event_attr event = perf_plain_event(type, config);
	event.sample_period = period;
	/* With PERF_SAMPLE_PERIOD the kernel would sample every event, whatever the period. */
	event.sample_type =
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
	event.exclude_callchain_user = 1;
	if (USER_REGISTERS) {
		event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		event.sample_regs_user = USER_REGISTERS;
		event.sample_stack_user = USER_STACK_BYTES;
	}
	return event;
}

int perf_open(struct perf_event_attr *event, int32_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct error *ring_open(struct ring *ring, struct perf_event_attr *event, int cpu, size_t size)
{
	size_t page_size = getpagesize();
	size = GREATER(size, page_size);
	event->watermark = 1;
	event->wakeup_watermark = size / 4;
	*ring = (struct ring){ .fd = perf_open(event, -1, cpu), .size = size + page_size };
	if (ring->fd < 0)
		return error_from_errno("cannot open perf events");
	void *page = mmap(NULL, ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (page == MAP_FAILED)
		return error_from_errno("cannot map a buffer for perf events");
	ring->page = page;
	return NULL;
}

void ring_close(struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, ring->size);
	close_on_exit(&ring->fd);
}

uint64_t ring_end(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

int64_t ring_next_time(const struct ring *ring, uint64_t end)
{
	const struct perf_event_mmap_page *page = ring->page;
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	uint64_t tail = page->data_tail, mask = page->data_size - 1;
	if (tail >= end)
		return INT64_MAX;
	size_t size = ((const struct perf_event_header *)(data + (tail & mask)))->size;
	return *(const int64_t *)(data + ((tail + size - sizeof(int64_t)) & mask));
}

const struct perf_event_header *ring_next(struct ring *ring, uint64_t end, byte_vector *buffer)
{
	struct perf_event_mmap_page *page = ring->page;
	uint64_t tail = page->data_tail;
	if (tail >= end)
		return NULL;
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	size_t at = tail & (page->data_size - 1);
	/* Records are aligned to 8 bytes, so a header never wraps. */
	size_t size = ((const struct perf_event_header *)(data + at))->size;
	size_t first = LESSER(size, page->data_size - at);
	VECTOR_RESERVE(buffer, size + 1);
	memcpy(buffer->items, data + at, first);
	memcpy(buffer->items + first, data, size - first);
	buffer->items[size] = '\0';
	__atomic_store_n(&page->data_tail, size ? tail + size : end, __ATOMIC_RELEASE);
	return size ? (const struct perf_event_header *)buffer->items : NULL;
}

static const uint8_t *take_bytes(struct fields *body, uint64_t length)
{
	body->overrun |= length > (uint64_t)(body->end - body->at);
	if (body->overrun)
		return NULL;
	body->at += length;
	return body->at - length;
}

static uint64_t take_word(struct fields *body)
{
	const uint64_t *word = (const uint64_t *)take_bytes(body, sizeof(*word));
	return word ? *word : 0;
}

static void take_callchain(struct fields *body, const struct kernel_names *names,
			   struct sample *sample)
{
	sample->kernel_depth = 0;
	for (uint64_t left = take_word(body); left && !body->overrun; left--) {
		uint64_t address = take_word(body);
		if (address < PERF_CONTEXT_MAX)
			sample_add_kernel_frame(sample, names, address);
	}
}

static void take_wakee(struct fields *body, size_t offset, struct sample *sample)
{
	const uint32_t *size = (const uint32_t *)take_bytes(body, sizeof(*size));
	const uint8_t *raw = size ? take_bytes(body, *size) : NULL;
	if (raw && offset + sizeof(sample->wakee) <= *size)
		memcpy(&sample->wakee, raw + offset, sizeof(sample->wakee));
}

static void take_user_state(struct fields *body, struct sample *sample)
{
	uint64_t abi = take_word(body);
	for (size_t i = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && i < SAMPLE_REGISTERS; i++)
		sample->registers[dwarf_number(i)] = take_word(body);
	uint64_t room = take_word(body);
	const uint8_t *stack = take_bytes(body, room);
	uint64_t filled = room ? take_word(body) : 0;
	/* The kernel's threads for io_uring have registers, but all zero. */
	if (abi != PERF_SAMPLE_REGS_ABI_64 || !sample->registers[REGISTER_PC])
		return;
	sample->known_registers = REGISTER_BIT(SAMPLE_REGISTERS) - 1;
	sample->first_argument = sample->registers[REGISTER_FIRST_ARGUMENT];
	sample->stack = (struct span){ (const char *)stack, LESSER(filled, room) };
}

bool perf_decode(const struct perf_sample_head *head, const struct kernel_names *names,
		 size_t wakee_offset, struct sample *sample)
{
	struct fields body = { (const uint8_t *)(head + 1),
			       (const uint8_t *)head + head->header.size, false };
	sample->time_ns = (int64_t)head->time_ns;
	sample->pid = head->pid;
	sample->tid = head->tid;
	take_callchain(&body, names, sample);
	if (sample->kind == SAMPLE_WAKER)
		take_wakee(&body, wakee_offset, sample);
	if (USER_REGISTERS)
		take_user_state(&body, sample);
	return !body.overrun;
}
