#include "common/go_table.h"

#include <string.h>

#define OLDER_MAGIC 0xfffffff0
#define NEWER_MAGIC 0xfffffff1

/* In the moduledata. A slice is an address, a length and a capacity. */
enum {
	HEADER = 0,
	NAMES = 1,
	UNITS = 4,
	FILES = 7,
	VALUES = 10,
	RECORDS = 13,
	INDEX = 16,
	TEXT = 22,
};

enum {
	LONGEST_HEADER = 256,
	MOST_STEPS = 64 << 10,
	INLINING_TABLE = 2,
	INLINING_DATA = 3,
};

static bool read_within(const struct go_table *table, struct go_range range, uint64_t offset,
			void *out, size_t size)
{
	return offset <= range.size && size <= range.size - offset &&
	       table->read(table->context, range.address + offset, out, size);
}

static bool take_module(struct go_table *table, const uint64_t *module)
{
	struct {
		uint32_t magic;
		uint8_t padding[2], instruction_unit, word_size;
		uint64_t function_count, file_count, text, names;
	} header;
	if (module[NAMES] - module[HEADER] - 1 >= LONGEST_HEADER ||
	    module[INDEX] != module[RECORDS] || module[RECORDS] <= module[NAMES] ||
	    !table->read(table->context, module[HEADER], &header, sizeof(header)) ||
	    (header.magic != OLDER_MAGIC && header.magic != NEWER_MAGIC) || header.word_size != 8 ||
	    module[HEADER] + header.names != module[NAMES] || header.function_count > INT32_MAX ||
	    header.function_count + 1 != module[INDEX + 1] ||
	    module[TEXT + 1] - module[TEXT] > UINT32_MAX)
		return false;
	table->is_newer = header.magic == NEWER_MAGIC;
	table->instruction_unit = header.instruction_unit;
	table->function_count = header.function_count;
	table->text = module[TEXT];
	table->text_end = module[TEXT + 1];
	table->names = (struct go_range){ module[NAMES], module[NAMES + 1] };
	table->units = (struct go_range){ module[UNITS], module[UNITS + 1] * sizeof(uint32_t) };
	table->files = (struct go_range){ module[FILES], module[FILES + 1] };
	table->values = (struct go_range){ module[VALUES], module[VALUES + 1] };
	table->records = (struct go_range){ module[RECORDS], module[RECORDS + 1] };
	return true;
}

size_t go_table_find(struct go_table *table, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i + GO_MODULE_LEAST_WORDS <= count; i++)
		if (take_module(table, words + i))
			return i;
	return count;
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *out)
{
	struct {
		uint32_t start, record, end;
	} row;
	struct {
		uint32_t start, name, arguments, defer_return, frame_sizes, files, lines,
			table_count, unit;
		uint8_t rest[8]; /* The newer record has its first line here. */
	} record;
	size_t size = sizeof(record) - (table->is_newer ? 0 : 4);
	if (index >= table->function_count ||
	    !read_within(table, table->records, index * UINT64_C(8), &row, sizeof(row)) ||
	    !read_within(table, table->records, row.record, &record, size) ||
	    record.start != row.start || row.end <= row.start)
		return false;
	const uint8_t *rest = record.rest + (table->is_newer ? 4 : 0);
	*out = (struct go_function){ .entry = table->text + row.start,
				     .end = table->text + row.end,
				     .lists = row.record + size,
				     .name = record.name,
				     .unit = record.unit,
				     .frame_sizes = record.frame_sizes,
				     .files = record.files,
				     .lines = record.lines,
				     .table_count = record.table_count,
				     .id = rest[0],
				     .flags = rest[1],
				     .data_count = rest[3],
				     .has_defer = record.defer_return != 0 };
	return true;
}

static bool starts_above(const struct go_table *table, size_t index, uint64_t pc)
{
	uint32_t start;
	return !read_within(table, table->records, index * 8, &start, sizeof(start)) ||
	       table->text + start > pc;
}

bool go_table_function_at(const struct go_table *table, uint64_t pc, struct go_function *out)
{
	if (pc < table->text || pc >= table->text_end)
		return false;
	size_t next = FIRST_WHERE(i, 0, table->function_count, starts_above(table, i, pc));
	return next && go_table_function(table, next - 1, out) && pc >= out->entry && pc < out->end;
}

struct cursor {
	const struct go_table *table;
	uint64_t offset; /* Of the bytes after these. */
	uint8_t bytes[128];
	size_t at, count;
};

/* 0 at a fault, which also ends a table. */
static uint32_t next_number(struct cursor *cursor)
{
	const struct go_table *table = cursor->table;
	uint32_t number = 0;
	for (int shift = 0; shift < 32; shift += 7) {
		if (cursor->at == cursor->count) {
			size_t count =
				LESSER(sizeof(cursor->bytes), table->values.size - cursor->offset);
			if (!count || !read_within(table, table->values, cursor->offset,
						   cursor->bytes, count))
				return 0;
			cursor->offset += count;
			cursor->at = 0;
			cursor->count = count;
		}
		uint8_t byte = cursor->bytes[cursor->at++];
		number |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	return 0;
}

/* Each step is a change of the value, zigzag-encoded, and the length of code that has it. */
int32_t go_table_value(const struct go_table *table, const struct go_function *function,
		       uint32_t values, uint64_t pc)
{
	struct cursor cursor = { table, .offset = values };
	uint32_t value = UINT32_MAX;
	uint64_t end = function->entry;
	for (int step = 0; values && step < MOST_STEPS; step++) {
		uint32_t change = next_number(&cursor);
		if (!change && step)
			break;
		value += (change >> 1) ^ -(change & 1);
		end += (uint64_t)next_number(&cursor) * table->instruction_unit;
		if (pc < end)
			return (int32_t)value;
	}
	return -1;
}

bool go_table_inlined(const struct go_table *table, const struct go_function *function,
		      uint64_t data, uint64_t pc, struct go_inlined_call *out)
{
	uint32_t values, tree, call[5];
	uint64_t data_list = function->lists + function->table_count * UINT64_C(4);
	if (function->table_count <= INLINING_TABLE || function->data_count <= INLINING_DATA ||
	    !read_within(table, table->records, function->lists + INLINING_TABLE * sizeof(values),
			 &values, sizeof(values)) ||
	    !read_within(table, table->records, data_list + INLINING_DATA * sizeof(tree), &tree,
			 sizeof(tree)))
		return false;
	int32_t index = go_table_value(table, function, values, pc);
	size_t size = table->is_newer ? 16 : 20;
	if (index < 0 || tree == UINT32_MAX ||
	    !table->read(table->context, data + tree + index * size, call, size))
		return false;
	*out = table->is_newer
		       ? (struct go_inlined_call){ call[1], call[0], function->entry + call[2] }
		       : (struct go_inlined_call){ call[3], call[0] >> 16,
						   function->entry + call[4] };
	return true;
}

static bool read_text(const struct go_table *table, struct go_range range, uint64_t offset,
		      char *out, size_t size)
{
	size_t length = LESSER(size - 1, range.size - offset);
	out[length] = '\0';
	return read_within(table, range, offset, out, length) && *out;
}

bool go_table_name(const struct go_table *table, uint32_t name, char *out, size_t size)
{
	return read_text(table, table->names, name, out, size);
}

bool go_table_file(const struct go_table *table, const struct go_function *function, uint64_t pc,
		   char *out, size_t size)
{
	int32_t index = go_table_value(table, function, function->files, pc);
	uint32_t offset;
	return index >= 0 &&
	       read_within(table, table->units, ((uint64_t)function->unit + index) * sizeof(offset),
			   &offset, sizeof(offset)) &&
	       read_text(table, table->files, offset, out, size);
}
