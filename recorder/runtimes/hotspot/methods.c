#include "recorder/runtimes/hotspot/methods.h"

enum {
	MOST_METHODS = 32 << 10,
	MOST_FRAMES = 128 << 10,
	MOST_LINE_BYTES = 16 << 10,
	LINE_BYTES_A_READ = 256,
	ACCESS_NATIVE = 0x100,
};

/* A hidden class ends in its address, and a lambda's class may have a serial number before that. */
static void make_readable(char *name)
{
	char *address = strstr(name, "+0x"), *lambda = strstr(name, "$$Lambda$");
	if (address)
		*(lambda && lambda < address ? lambda + strlen("$$Lambda") : address) = '\0';
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
}

static bool is_still_there(const struct vm *vm, struct class *class)
{
	if (class->is_gone || vm->now_ns < class->checked_ns + TRUSTED_NS)
		return !class->is_gone;
	class->checked_ns = vm->now_ns;
	class->is_gone = vm_word(vm, class->address + vm->at.class_name) != class->name_symbol ||
			 vm_word(vm, class->address + vm->at.class_pool) != class->pool;
	return !class->is_gone;
}

static uint32_t find_class(struct methods *methods, uint64_t address)
{
	const struct vm *vm = methods->vm;
	uint32_t index = map_get(&methods->class_by_address, address);
	if (index != NO_INDEX && is_still_there(vm, &methods->classes.items[index]))
		return index;
	struct class class = { address, vm_word(vm, address + vm->at.class_name),
			       vm_word(vm, address + vm->at.class_pool), .checked_ns = vm->now_ns };
	char name[LONGEST_RUNTIME_NAME], file[LONGEST_RUNTIME_NAME];
	if (!address || vm_word(vm, class.pool + vm->at.pool_holder) != address ||
	    !vm_symbol(vm, class.name_symbol, name, sizeof(name)))
		return NO_INDEX;
	uint16_t file_index = vm_u16(vm, class.pool + vm->at.pool_source_file);
	vm_symbol(vm, vm_pool_symbol(vm, class.pool, file_index), file, sizeof(file));
	class.origin = origins_of_class(methods->origins, address, name);
	if (remote_is_spent(vm->remote))
		return NO_INDEX;
	make_readable(name);
	class.name = names_keep(&methods->names, span_of(name));
	class.file = names_keep(&methods->names, span_of(file));
	map_set(&methods->class_by_address, address, methods->classes.count);
	VECTOR_PUSH(&methods->classes, class);
	return methods->classes.count - 1;
}

static bool read_method(struct methods *methods, uint64_t address, struct method *method_out)
{
	const struct vm *vm = methods->vm;
	const struct vm_layout *at = &vm->at;
	uint64_t constant = vm_word(vm, address + at->method_const),
		 pool = vm_word(vm, constant + at->const_pool),
		 size = vm_u32(vm, constant + at->const_words) * WORD;
	struct method method = { find_class(methods, vm_word(vm, pool + at->pool_holder)),
				 .code = constant + at->const_method_size,
				 .code_size = vm_u16(vm, constant + at->const_code_size),
				 .is_native =
					 vm_u16(vm, address + at->method_access) & ACCESS_NATIVE };
	uint64_t symbol = vm_pool_symbol(vm, pool, vm_u16(vm, constant + at->const_name)),
		 used = at->const_method_size + method.code_size;
	char name[LONGEST_RUNTIME_NAME];
	if (method.class == NO_INDEX || size < used || !vm_symbol(vm, symbol, name, sizeof(name)))
		return false;
	if (vm_u16(vm, constant + at->const_flags) & at->has_lines)
		method.lines_size = size - used;
	AUTO(free)
	char *whole = text_format("%s.%s", methods->classes.items[method.class].name, name);
	method.name = names_keep(&methods->names, span_of(whole));
	method.selector = 1 + names_number(&methods->names, span_of(name));
	method.enters_continuation =
		strcmp(whole, "jdk.internal.vm.Continuation.enterSpecial") == 0;
	*method_out = method;
	return !remote_is_spent(vm->remote);
}

const struct method *methods_find(struct methods *methods, uint64_t address)
{
	uint32_t index = map_get(&methods->by_address, address);
	if (index != NO_INDEX &&
	    is_still_there(methods->vm, &methods->classes.items[methods->all.items[index].class]))
		return &methods->all.items[index];
	struct method method;
	if (address % WORD || !read_method(methods, address, &method))
		return NULL;
	map_set(&methods->by_address, address, methods->all.count);
	VECTOR_PUSH(&methods->all, method);
	return VECTOR_LAST(&methods->all);
}

static uint32_t next_signed(const struct vm *vm, uint64_t *address)
{
	uint32_t number = vm_next_number(vm, address);
	return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecodes. It has steps of bci and line, mostly both in one byte. */
uint32_t methods_line(const struct methods *methods, const struct method *method, uint32_t bci)
{
	enum {
		LINE_BITS = 3,
		LONG_STEP = 0xff,
	};
	const struct vm *vm = methods->vm;
	if (bci >= method->code_size || remote_is_spent(vm->remote))
		return 0;
	/* Decoding takes time even if the bytes are at hand. */
	vm->remote->reads_left -= LESSER(method->lines_size, MOST_LINE_BYTES) / LINE_BYTES_A_READ;
	uint64_t first = method->code + method->code_size, next = first;
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
	while (next - first < LESSER(method->lines_size, MOST_LINE_BYTES)) {
		uint8_t step = vm_byte(vm, next++);
		if (!step)
			return remote_is_spent(vm->remote) ? 0 : best_line;
		start += step == LONG_STEP ? next_signed(vm, &next) : (uint32_t)step >> LINE_BITS;
		line += step == LONG_STEP ? next_signed(vm, &next) : step % (1U << LINE_BITS);
		if (start == bci)
			return line;
		if (start < bci && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return 0;
}

uint32_t methods_frame(struct methods *methods, const struct method *method, uint32_t bci,
		       bool is_inlined)
{
	uint64_t key = map_pair(method - methods->all.items, LESSER(bci, NO_BCI) << 1 | is_inlined);
	uint32_t frame = map_get(&methods->frames, key);
	if (frame != NO_INDEX)
		return frame;
	const struct class *class = &methods->classes.items[method->class];
	frame = frame_table_add(methods->vm->subject->frames,
				(struct runtime_frame){ method->name, class->file,
							methods_line(methods, method, bci),
							LANGUAGE_JAVA, class->origin,
							is_inlined ? FRAME_IS_INLINED : 0 });
	if (!remote_is_spent(methods->vm->remote))
		map_set(&methods->frames, key, frame);
	return frame;
}

bool methods_is_full(const struct methods *methods)
{
	return methods->all.count + methods->classes.count > MOST_METHODS ||
	       methods->names.texts.count > 2 * (size_t)MOST_METHODS ||
	       methods->frames.count > MOST_FRAMES;
}

void methods_release(struct methods *methods)
{
	names_release(&methods->names);
	free(methods->classes.items);
	free(methods->all.items);
	map_release(&methods->class_by_address);
	map_release(&methods->by_address);
	map_release(&methods->frames);
	*methods = (struct methods){ methods->vm, .origins = methods->origins };
}
