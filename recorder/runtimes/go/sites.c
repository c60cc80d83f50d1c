#include "recorder/runtimes/go/sites.h"

#include "recorder/runtimes/go/x86.h"

enum {
	MOST_SITES = 64 << 10,
	MOST_INLINED = 32,
	/* The runtime comes early, and has wrappers. */
	FUNCTIONS_FOR_IDS = 2048,
	NAME_BYTES = 1024,
};

#define MAIN_FILE "runtime/proc.go"

bool go_code_calibrate(struct go_code *code, uint64_t main_pc)
{
	struct go_function function;
	char name[32], *root = code->build.root;
	if (!go_table_function_at(&code->table, main_pc, &function) ||
	    !go_table_name(&code->table, function.name, name, sizeof(name)) ||
	    strcmp(name, "runtime.main") != 0 ||
	    !go_table_file(&code->table, &function, main_pc, root, sizeof(code->build.root)))
		return false;
	size_t length = strlen(root), tail = strlen(MAIN_FILE);
	if (length < tail || strcmp(root + length - tail, MAIN_FILE) != 0)
		return false;
	root[length - tail] = '\0';
	/* The ids change between versions, but the wrappers' is always the highest. */
	for (uint32_t i = 0; i < FUNCTIONS_FOR_IDS; i++)
		if (go_table_function(&code->table, i, &function))
			code->wrapper_id = GREATER(code->wrapper_id, function.id);
	return code->wrapper_id && !remote_is_spent(code->subject->remote);
}

/* As tracebacks do. The arguments may also name the user's types in a library's function. */
static void shorten_type_arguments(char *name, size_t size)
{
	char *open = strchr(name, '['), *close = strrchr(name, ']');
	if (!open)
		return;
	char rest[LONGEST_RUNTIME_NAME];
	bool is_cut = strlen(name) == size - 1;
	snprintf(rest, sizeof(rest), "%s", close && close > open && !is_cut ? close + 1 : "");
	snprintf(open, size - (open - name), "[...]%s", rest);
}

static bool add_frame(struct go_code *code, const struct go_function *function, uint64_t pc,
		      const struct go_inlined_call *call, struct go_site *site)
{
	char name[NAME_BYTES], file[LONGEST_RUNTIME_NAME];
	if (!go_table_name(&code->table, call ? call->name : function->name, name, sizeof(name)))
		return false;
	if (!go_table_file(&code->table, function, pc, file, sizeof(file)))
		*file = '\0';
	shorten_type_arguments(name, sizeof(name));
	int32_t line = go_table_value(&code->table, function, function->lines, pc);
	enum origin origin = go_build_origin(&code->build, name, file);
	go_roles roles = origin == ORIGIN_STANDARD ? go_roles_of(name) : 0;
	*(call ? &site->inlined_roles : &site->own_roles) |= roles;
	site->is_standard = origin == ORIGIN_STANDARD;
	if ((call ? call->id : function->id) == code->wrapper_id || roles & ROLE(EXIT))
		return true;
	struct runtime_frame frame = { name,        file,   GREATER(line, 0),
				       LANGUAGE_GO, origin, call ? FRAME_IS_INLINED : 0 };
	if (remote_is_spent(code->subject->remote))
		return false;
	VECTOR_PUSH(&code->frames, frame_table_add(code->subject->frames, frame));
	site->depth++;
	return true;
}

static uint64_t callee_at(const struct go_code *code, uint64_t last_byte)
{
	uint8_t bytes[X86_CALL_BYTES];
	struct x86_instruction call;
	struct go_function callee;
	if (!remote_read(code->subject->remote, last_byte + 1 - sizeof(bytes), bytes,
			 sizeof(bytes)) ||
	    bytes[0] != X86_CALL || !x86_decode(bytes, sizeof(bytes), &call))
		return 0;
	uint64_t target = last_byte + 1 + call.immediate;
	return go_table_function_at(&code->table, target, &callee) && callee.entry == target
		       ? target
		       : 0;
}

static bool describe(struct go_code *code, uint64_t pc, struct go_site *site)
{
	struct go_function function;
	if (!go_table_function_at(&code->table, pc, &function))
		return false;
	int32_t frame_size = go_table_value(&code->table, &function, function.frame_sizes, pc);
	if (frame_size < 0 || frame_size % sizeof(uint64_t))
		return false;
	*site = (struct go_site){ pc,
				  function.entry,
				  callee_at(code, pc),
				  .frame_size = frame_size,
				  .first_frame = code->frames.count,
				  .flags = function.flags };
	struct go_inlined_call call;
	for (int i = 0; go_table_inlined(&code->table, &function, code->function_data, pc, &call);
	     i++) {
		if (i == MOST_INLINED || !add_frame(code, &function, pc, &call, site))
			return false;
		pc = call.parent_pc;
	}
	return add_frame(code, &function, pc, NULL, site);
}

bool go_code_site(struct go_code *code, uint64_t pc, struct go_site *out)
{
	if (pc < code->table.text || pc >= code->table.text_end)
		return false;
	uint32_t known = map_get(&code->by_pc, pc);
	if (known != NO_INDEX) {
		*out = code->sites.items[known];
		return out->entry;
	}
	if (go_code_is_full(code))
		return false;
	size_t frame_count = code->frames.count;
	bool is_known = describe(code, pc, out), is_spent = remote_is_spent(code->subject->remote);
	if (!is_known || is_spent) {
		code->frames.count = frame_count;
		*out = (struct go_site){ 0 };
	}
	if (!is_spent) {
		map_set(&code->by_pc, pc, code->sites.count);
		VECTOR_PUSH(&code->sites, *out);
	}
	return out->entry;
}

bool go_code_is_full(const struct go_code *code)
{
	return code->sites.count >= MOST_SITES;
}

void go_code_forget(struct go_code *code)
{
	map_release(&code->by_pc);
	free(code->sites.items);
	free(code->frames.items);
	code->sites = (typeof(code->sites)){ 0 };
	code->frames = (index_vector){ 0 };
}
