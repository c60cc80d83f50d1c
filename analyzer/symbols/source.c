#include "analyzer/symbols/source.h"

#include <dwarf.h>

#include "analyzer/symbols/symbol_table.h"

enum {
	MAX_NESTING = 128
};

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit_out)
{
	if (dwarf_addrdie(dwarf, address, unit_out))
		return true;
	/* Clang and Go write no index of addresses. */
	size_t header_size;
	for (Dwarf_Off at = 0, next;
	     dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0; at = next)
		if (dwarf_offdie(dwarf, at + header_size, unit_out) &&
		    dwarf_haspc(unit_out, address) > 0)
			return true;
	return false;
}

/* A function may be within a namespace, a class or, as a lambda is, another function. */
static bool find_function(Dwarf_Die *unit, uint64_t address, Dwarf_Die *function_out)
{
	Dwarf_Die path[MAX_NESTING];
	size_t depth = dwarf_child(unit, &path[0]) == 0;
	while (depth) {
		Dwarf_Die *die = &path[depth - 1];
		if (dwarf_tag(die) == DW_TAG_subprogram && dwarf_haspc(die, address) > 0) {
			*function_out = *die;
			return true;
		}
		if (depth < MAX_NESTING && dwarf_child(die, &path[depth]) == 0) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
			depth--;
	}
	return false;
}

/* Outermost first. Returns how many. */
static size_t find_inlined(Dwarf_Die *unit, uint64_t address, Dwarf_Die inlined_out[MAX_NESTING])
{
	Dwarf_Die die;
	size_t count = 0;
	bool more = find_function(unit, address, &die) && dwarf_child(&die, &die) == 0;
	while (more && count < MAX_NESTING) {
		if (dwarf_haspc(&die, address) <= 0) {
			more = dwarf_siblingof(&die, &die) == 0;
			continue;
		}
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			inlined_out[count++] = die;
		more = dwarf_child(&die, &die) == 0;
	}
	return count;
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute room;
	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &room))
		       ?: dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &room));
}

static void place_at_address(struct frame *frame, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number = 0;
	if (!line || dwarf_lineno(line, &number) != 0)
		return;
	frame->file = dwarf_linesrc(line, NULL, NULL);
	frame->line = GREATER(number, 0);
}

static void place_at_call(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute room;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	bool is_known = dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &room), &file) == 0 &&
			dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &room), &line) == 0 &&
			dwarf_getsrcfiles(unit, &files, NULL) == 0;
	frame->file = is_known ? dwarf_filesrc(files, file, NULL, NULL) : NULL;
	frame->line = is_known ? line : 0;
}

/* Cargo compiles each crate in its own folder, which alone tells whose src/lib.rs it is. */
static struct frame with_whole_path(struct frame frame, Dwarf_Die *unit, struct names *names)
{
	if (!frame.file || *frame.file == '/' || dwarf_srclang(unit) != DW_LANG_Rust)
		return frame;
	Dwarf_Attribute room;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &room));
	if (folder) {
		AUTO(free) char *path = text_format("%s/%s", folder, frame.file);
		frame.file = names_keep(names, span_of(path));
	}
	return frame;
}

void source_add_frames(Dwarf *dwarf, uint64_t address, struct frame outer, struct names *names,
		       frame_vector *frames)
{
	Dwarf_Die unit, inlined[MAX_NESTING];
	size_t count = 0;
	bool is_described = dwarf && find_unit(dwarf, address, &unit);
	if (is_described) {
		place_at_address(&outer, &unit, address);
		count = find_inlined(&unit, address, inlined);
	}
	while (count--) {
		const char *name = name_of(&inlined[count]);
		if (name) {
			struct frame frame = outer;
			frame.function = symbol_plain_name(names, name);
			frame.is_inlined = frame.is_named = true;
			VECTOR_PUSH(frames, with_whole_path(frame, &unit, names));
		}
		place_at_call(&outer, &unit, &inlined[count]);
	}
	VECTOR_PUSH(frames, is_described ? with_whole_path(outer, &unit, names) : outer);
}
