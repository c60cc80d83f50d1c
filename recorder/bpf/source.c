#include "recorder/bpf/source.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "common/units.h"
#include "recorder/bpf/calls.h"
#include "recorder/bpf/generated.h"
#include "recorder/bpf/programs.h"
#include "recorder/bpf/ring.h"
#include "recorder/bpf/stacks.h"

enum {
	/* With more than this, each CPU copies fewer stacks. */
	FEW_CPUS = 8,
	STACK_BUFFER_BYTES = 8 << 20,
};

/* An array that the programs and the recorder both see. */
struct shared_array {
	void *items;
	size_t size, item_size;
};

struct bpf_source {
	struct source source;
	struct settings settings;
	const struct kernel_names *kernel_names;
	struct programs programs;
	struct shared_array control, cpus, slots;
	struct copied_stacks stacks;
};

static struct bpf_source *bpf_of(struct source *source)
{
	return (struct bpf_source *)source;
}

static struct ring_state *state_of(const struct bpf_source *bpf, uint32_t cpu)
{
	return (struct ring_state *)((char *)bpf->cpus.items + cpu * bpf->cpus.item_size);
}

static struct error *set_tracing(struct source *source, bool on)
{
	struct control *control = bpf_of(source)->control.items;
	__atomic_store_n(&control->is_tracing, on, __ATOMIC_SEQ_CST);
	return NULL;
}

static void begin_stretch(struct source *source)
{
	struct control *control = bpf_of(source)->control.items;
	__atomic_fetch_add(&control->epoch, 1, __ATOMIC_SEQ_CST);
}

static struct error *open_buffer(struct source *source, uint32_t cpu, struct buffer **buffer_out)
{
	const struct bpf_source *bpf = bpf_of(source);
	const struct slot *slots = bpf->slots.items;
	uint32_t bits = bpf->settings.ring_bits;
	*buffer_out = event_ring_open(state_of(bpf, cpu), slots + ((size_t)cpu << bits), bits,
				      bpf->kernel_names);
	return NULL;
}

static struct dropped count_dropped(struct source *source)
{
	struct dropped dropped = { .events = programs_misses(&bpf_of(source)->programs) };
	VECTOR_EACH(cpu, &source->layout.cpus)
		dropped.stacks += __atomic_load_n(&state_of(bpf_of(source), *cpu)->dropped_stacks,
						  __ATOMIC_RELAXED);
	return dropped;
}

static void unmap(const struct shared_array *array)
{
	if (array->items)
		munmap(array->items, array->size);
}

static void release(struct source *source)
{
	struct bpf_source *bpf = bpf_of(source);
	copied_stacks_release(&bpf->stacks);
	unmap(&bpf->control);
	unmap(&bpf->cpus);
	unmap(&bpf->slots);
	programs_release(&bpf->programs);
}

static struct error *share(struct bpf_source *bpf, const char *name, struct shared_array *array)
{
	const struct bpf_map *map = programs_map(&bpf->programs, name);
	size_t item_size = bpf_map__value_size(map), size = item_size * bpf_map__max_entries(map);
	void *items = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (items == MAP_FAILED)
		return error_from_errno("cannot map the buffers of BPF");
	*array = (struct shared_array){ items, size, item_size };
	return NULL;
}

static struct error *explain_refusal(struct error *err)
{
	if (err->code == ENOMEM || err->code == E2BIG)
		return error_hint(err, "try a smaller --buffer-size");
	if (err->code == EPERM && geteuid() != 0)
		return error_hint(err, "recording needs root: run the same command with sudo");
	if (err->code == EPERM)
		return error_hint(err, "root is confined here: allow the bpf call with CAP_BPF and "
				       "CAP_PERFMON, or use --backend tracefs");
	return error_hint(
		err, "BPF needs Linux 5.17, or 5.18 on arm64; otherwise use --backend tracefs");
}

static struct error *attach(struct bpf_source *bpf, bool takes_stacks)
{
	struct buffer_layout *layout = &bpf->source.layout;
	uint32_t cpus = *VECTOR_LAST(&layout->cpus) + 1;
	uint32_t bits = 64 - __builtin_clzll(layout->buffer_bytes / sizeof(struct slot) - 1);
	layout->buffer_bytes = sizeof(struct slot) << bits;
	if (bits > 30 || (uint64_t)cpus << bits > INT32_MAX)
		return error_hint(error_new(ERROR_USAGE, "BPF cannot have buffers of that size"),
				  "try a smaller --buffer-size");
	bpf->settings = (struct settings){
		.ring_bits = bits,
		.recorder_pid = getpid(),
		.cost_factor = (layout->online.count + FEW_CPUS - 1) / FEW_CPUS,
		.quota_timer = kernel_names_address(bpf->kernel_names, "sched_cfs_period_timer"),
	};
	if (getrandom(&bpf->settings.salt, sizeof(bpf->settings.salt), 0) < 0)
		return error_from_errno("cannot get a random number");
	calls_describe(&bpf->settings);
	struct program_sizes sizes = { cpus,
				       takes_stacks ? STACK_BUFFER_BYTES : layout->page_size };
	struct error *err = programs_attach(&bpf->programs, &bpf->settings, sizes);
	return err ? explain_refusal(err) : NULL;
}

static const char *why_absent(const struct bpf_source *bpf, size_t feature)
{
	enum fact fact = features[feature].fact;
	if (bpf->programs.refusals[feature])
		return bpf->programs.refusals[feature]->message;
	if ((fact == FACT_TIMER_CALLBACKS && !bpf->kernel_names->functions.count) ||
	    (fact == FACT_THROTTLING && !bpf->settings.quota_timer))
		return "/proc/kallsyms does not give the addresses";
	return NULL;
}

static void list_facts(struct bpf_source *bpf)
{
	struct source *source = &bpf->source;
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		const struct feature *feature = &features[i];
		const char *reason = why_absent(bpf, i);
		if (bpf->programs.refusals[i] && feature->needed_for)
			VECTOR_PUSH(&source->missing,
				    text_format("%s, needed for %s", reason, feature->needed_for));
		if (feature->fact != FACT_COUNT && reason)
			source->why_absent[feature->fact] = text_copy(reason);
		else if (feature->fact != FACT_COUNT)
			source->facts |= 1U << feature->fact;
	}
}

struct error *bpf_source_open(const struct source_options *options, struct source **source_out)
{
	struct bpf_source *bpf = NEW(struct bpf_source);
	AUTO(source_close) struct source *source = &bpf->source;
	*source = (struct source){ BACKEND_BPF,
				   .call_names = call_names,
				   .call_count = call_count,
				   .stacks = &bpf->stacks.feed,
				   .set_tracing = set_tracing,
				   .open_buffer = open_buffer,
				   .release = release,
				   .begin_stretch = begin_stretch,
				   .dropped = count_dropped };
	bpf->kernel_names = bpf->stacks.names = options->kernel_names;
	TRY(source_lay_out(source, options->buffer_bytes));
	TRY(attach(bpf, options->takes_stacks));
	TRY(share(bpf, ".data.control", &bpf->control));
	TRY(share(bpf, "cpus", &bpf->cpus));
	TRY(share(bpf, "slots", &bpf->slots));
	bpf->stacks.control = bpf->control.items;
	TRY(copied_stacks_open(&bpf->stacks, bpf_map__fd(programs_map(&bpf->programs, "stacks"))));
	list_facts(bpf);
	*source_out = TAKE(source);
	return NULL;
}
