#include "recorder/bpf/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "common/text.h"

enum {
	HARDIRQ_MASK = 0x00ff0000,
	/* Where the count of disabled interrupts has taken those bits. */
	MOVED_HARDIRQ_MASK = 0x7f000000,
};

#define TRACEPOINT_PREFIX "btf_trace_"

/* Elsewhere each thread has its own. */
#ifdef __x86_64__
#define PREEMPT_COUNT_IS_PER_CPU true
#else
#define PREEMPT_COUNT_IS_PER_CPU false
#endif

struct error *kernel_open(struct kernel *kernel)
{
	kernel->types = btf__parse_raw("/sys/kernel/btf/vmlinux");
	if (!kernel->types)
		return error_hint(error_from_errno("cannot read /sys/kernel/btf/vmlinux"),
				  "the kernel needs CONFIG_DEBUG_INFO_BTF");
	for (uint32_t id = 1, end = btf__type_cnt(kernel->types); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(kernel->types, id);
		const char *name = btf_is_typedef(type)
					   ? btf__name_by_offset(kernel->types, type->name_off)
					   : "";
		if (!text_starts_with(name, TRACEPOINT_PREFIX))
			continue;
		name += strlen(TRACEPOINT_PREFIX);
		(void)KEYED_ITEM(&kernel->tracepoints, &kernel->typedefs,
				 ((struct key){ name, strlen(name) }), id);
	}
	return NULL;
}

void kernel_release(struct kernel *kernel)
{
	btf__free(kernel->types);
	keys_release(&kernel->tracepoints);
	free(kernel->typedefs.items);
}

static const struct btf_type *find_type(const struct btf *kernel, const char *name, uint32_t kind)
{
	int id = btf__find_by_name_kind(kernel, name, kind);
	return id > 0 ? btf__type_by_id(kernel, id) : NULL;
}

/* -1 if it lacks that tracepoint. */
static int count_arguments(const struct kernel *kernel, const char *tracepoint)
{
	uint32_t number =
		keys_find(&kernel->tracepoints, (struct key){ tracepoint, strlen(tracepoint) });
	const struct btf_type *type =
		number == NO_INDEX ? NULL
				   : btf__type_by_id(kernel->types, kernel->typedefs.items[number]);
	while (type && !btf_is_func_proto(type))
		type = btf__type_by_id(kernel->types, type->type);
	/* The first is the tracepoint's own. */
	return type ? btf_vlen(type) - 1 : -1;
}

/* Within each CPU's variables; -1 if there is none. */
static int64_t variable_offset(const struct btf *kernel, const char *name)
{
	const struct btf_type *section = find_type(kernel, ".data..percpu", BTF_KIND_DATASEC);
	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];
		uint32_t name_offset = btf__type_by_id(kernel, variable->type)->name_off;
		if (strcmp(btf__name_by_offset(kernel, name_offset), name) == 0)
			return variable->offset;
	}
	return -1;
}

/* In bytes, also within members that have no name; -1 if there is none. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes as deep as the kernel's own type. */
static int64_t member_offset(const struct btf *kernel, const struct btf_type *type,
			     const char *name)
{
	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *own = btf__name_by_offset(kernel, member->name_off);
		int64_t within = strcmp(own, name) == 0 ? 0 : -1;
		if (!*own)
			within = member_offset(kernel, btf__type_by_id(kernel, member->type), name);
		if (within >= 0)
			return btf_member_bit_offset(type, i) / 8 + within;
	}
	return -1;
}

/* From Linux 6.2 to 6.14 it is a member of pcpu_hot. */
static int64_t preempt_count_offset(const struct btf *kernel)
{
	int64_t hot = variable_offset(kernel, "pcpu_hot");
	if (hot < 0)
		return variable_offset(kernel, "__preempt_count");
	int64_t within = member_offset(kernel, find_type(kernel, "pcpu_hot", BTF_KIND_STRUCT),
				       "preempt_count");
	return within < 0 ? -1 : hot + within;
}

struct error *kernel_describe(const struct kernel *kernel, struct settings *settings)
{
	int64_t count = preempt_count_offset(kernel->types),
		queue = variable_offset(kernel->types, "runqueues");
	if (PREEMPT_COUNT_IS_PER_CPU && (count < 0 || queue < 0))
		return error_new(
			ERROR_SYSTEM,
			"the kernel's BTF does not show how to tell an interrupt from a thread");
	settings->preempt_count_offset = count - queue;
	settings->hardirq_mask = variable_offset(kernel->types, "local_interrupt_disable_state") < 0
					 ? HARDIRQ_MASK
					 : MOVED_HARDIRQ_MASK;
	settings->switch_has_state = count_arguments(kernel, "sched_switch") > 3;
	settings->writeback_has_control = count_arguments(kernel, "balance_dirty_pages") < 12;
	settings->has_casts = find_type(kernel->types, "bpf_rdonly_cast", BTF_KIND_FUNC) != NULL;
	return NULL;
}

static struct error *try_function(int id, const char *name)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
		    .attach_btf_id = id);
	AUTO(close)
	int fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", nothing, ARRAY_SIZE(nothing),
			       &options);
	return fd < 0 ? error_from_errno("the kernel refuses a hook on its function %s", name)
		      : NULL;
}

struct error *kernel_check_hook(const struct kernel *kernel, const char *section)
{
	const char *name = strchr(section, '/') + 1;
	if (text_starts_with(section, "tp_btf/"))
		return count_arguments(kernel, name) < 0
			       ? error_new(ERROR_SYSTEM, "this kernel lacks the event %s", name)
			       : NULL;
	int id = btf__find_by_name_kind(kernel->types, name, BTF_KIND_FUNC);
	return id > 0 ? try_function(id, name)
		      : error_new(ERROR_SYSTEM, "this kernel lacks the function %s", name);
}
