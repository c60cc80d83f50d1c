#include "recorder/runtimes/go/layout.h"

enum {
	KIND_MASK = 31,
	KIND_POINTER = 22,
	KIND_STRUCT = 25,
	HAS_EXTRA_STAR = 2,
	MOST_FIELDS = 128,
	MOST_LINKS = 1 << 24,
	LARGEST_STRUCT = 1 << 20,
	NAME_BYTES = 64,
};

struct descriptor {
	uint64_t size, pointer_bytes;
	uint32_t hash;
	uint8_t flags, alignment, field_alignment, kind;
	uint64_t equal, collector_data;
	uint32_t name, pointer_to_it;
	uint64_t element; /* Of a pointer. */
	struct go_slice fields;
};

struct field {
	uint64_t name, type, offset;
};

static struct descriptor descriptor_at(const struct go_types *types, uint64_t address)
{
	struct descriptor type;
	remote_read(types->remote, address, &type, sizeof(type));
	type.kind &= KIND_MASK;
	return type;
}

/* A name is a byte of flags, its length in LEB128, and the text. This cuts it to NAME_BYTES. */
static void read_name(const struct go_types *types, uint64_t address, char *out)
{
	size_t length = remote_number(types->remote, address + 1, 1);
	uint64_t text = address + (length < 0x80 ? 2 : 3);
	length = LESSER(length, NAME_BYTES - 1);
	remote_read(types->remote, text, out, length);
	out[length] = '\0';
}

static uint64_t linked_type(const struct go_types *types, size_t index)
{
	return types->base + remote_number(types->remote, types->links.address + index * 4, 4);
}

static int compare_link(const struct go_types *types, size_t index, const char *wanted)
{
	struct descriptor type = descriptor_at(types, linked_type(types, index));
	char name[NAME_BYTES] = "";
	read_name(types, types->base + type.name, name);
	return strcmp(name + (type.flags & HAS_EXTRA_STAR ? 1 : 0), wanted);
}

/* The type that a pointer type of this name points to, or 0. */
static uint64_t find_type(const struct go_types *types, const char *pointer)
{
	size_t count = LESSER(types->links.length, MOST_LINKS);
	size_t index = FIRST_WHERE(i, 0, count, compare_link(types, i, pointer) >= 0);
	if (index == count || compare_link(types, index, pointer) != 0)
		return 0;
	struct descriptor type = descriptor_at(types, linked_type(types, index));
	return type.kind == KIND_POINTER ? type.element : 0;
}

/* Its type is 0 if there is none. */
static struct field find_field(const struct go_types *types, uint64_t owner, const char *wanted)
{
	struct descriptor type = descriptor_at(types, owner);
	if (type.kind != KIND_STRUCT || type.size > LARGEST_STRUCT)
		return (struct field){ 0 };
	for (size_t i = 0; i < LESSER(type.fields.length, MOST_FIELDS); i++) {
		struct field field;
		char name[NAME_BYTES];
		remote_read(types->remote, type.fields.address + i * sizeof(field), &field,
			    sizeof(field));
		read_name(types, field.name, name);
		if (strcmp(name, wanted) == 0 && field.offset < type.size)
			return field;
	}
	return (struct field){ 0 };
}

static bool read_g(struct go_layout *layout, const struct go_types *types, uint64_t g)
{
	const struct {
		const char *name, *inner;
		uint32_t *offset;
	} wanted[] = {
		{ "stack", "lo", &layout->g.stack_low },
		{ "stack", "hi", &layout->g.stack_high },
		{ "m", NULL, &layout->g.m },
		{ "sched", "sp", &layout->g.sp },
		{ "sched", "pc", &layout->g.pc },
		{ "sched", "g", &layout->g.self },
		{ "syscallsp", NULL, &layout->g.syscall_sp },
		{ "syscallpc", NULL, &layout->g.syscall_pc },
		{ "stktopsp", NULL, &layout->g.top_sp },
		{ "atomicstatus", NULL, &layout->g.status },
		{ "goid", NULL, &layout->g.id },
		{ "trackingSeq", NULL, &layout->g.runs },
		{ "startpc", NULL, &layout->g.start_pc },
	};
	ARRAY_EACH(row, wanted) {
		struct field field = find_field(types, g, row->name), inner = { .type = 1 };
		if (row->inner)
			inner = find_field(types, field.type, row->inner);
		if (!field.type || !inner.type)
			return false;
		*row->offset = field.offset + inner.offset;
		layout->g_size = GREATER(layout->g_size, *row->offset + sizeof(uint64_t));
	}
	layout->g.parent_id = find_field(types, g, "parentGoid").offset;
	layout->g_size = GREATER(layout->g_size, layout->g.parent_id + sizeof(uint64_t));
	return layout->g_size <= GO_LARGEST_G;
}

bool go_layout_read(struct go_layout *layout, const struct go_types *types)
{
	uint64_t g = find_type(types, "*runtime.g"), p = find_type(types, "*runtime.p");
	uint64_t m = descriptor_at(types, find_field(types, g, "m").type).element;
	layout->m_thread = find_field(types, m, "procid").offset;
	layout->p.queue_tail = find_field(types, p, "runqtail").offset;
	layout->p.queue = find_field(types, p, "runq").offset;
	layout->p.next = find_field(types, p, "runnext").offset;
	layout->p.sudogs = find_field(types, p, "sudogcache").offset;
	layout->p.sudog_buffer = find_field(types, p, "sudogbuf").offset;
	layout->connections_limit =
		find_field(types, find_type(types, "*http.Transport"), "MaxConnsPerHost").offset;
	return layout->m_thread && read_g(layout, types, g);
}
