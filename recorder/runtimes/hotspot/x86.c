#include "recorder/runtimes/hotspot/x86.h"

#define BEGINS(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define RET "\xc3"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define SUB_RSP_BYTE "\x48\x83\xec"
#define SUB_RSP_LONG "\x48\x81\xec"
#define STORE_RBP_NEAR "\x48\x89\x6c\x24"
#define STORE_RBP_FAR "\x48\x89\xac\x24"
#define CMP_RSP_THREAD_NEAR "\x49\x3b\x67"
#define CMP_RSP_THREAD_FAR "\x49\x3b\xa7"
#define CMP_THREAD_EXCEPTION "\x49\x83\x7f\x08\x00"
#define CMP_THREAD_EXCEPTION_LONG "\x49\x81\x7f\x08\x00\x00\x00\x00"
#define JA "\x0f\x87"
#define JNE "\x0f\x85"
#define CALL "\xe8"
#define MOV_R10 "\x49\xba"
#define CALL_R10 "\x41\xff\xd2"
#define CALL_RAX "\xff\xd0"

enum {
	LOOKAHEAD = 128,
	JUMP_BYTES = 6,
};

static const struct extent only_return = { WORD, false }, with_fp = { 2 * WORD, true };

/* It is "push rbp; sub rsp", or "sub rsp" and a store of rbp. Checks come before and after. */
static struct extent in_prologue(const struct blob *blob, const uint8_t *code, size_t left)
{
	uint32_t amount = code[3];
	if (BEGINS(code, SUB_RSP_LONG))
		memcpy(&amount, code + 3, sizeof(amount));
	if (BEGINS(code, SUB_RSP_BYTE) || BEGINS(code, SUB_RSP_LONG))
		return amount + WORD == blob->frame_bytes ? only_return : with_fp;
	if (BEGINS(code, MOV_RBP_RSP))
		return with_fp;
	if (BEGINS(code, PUSH_RBP) || memmem(code, left, SUB_RSP_BYTE, strlen(SUB_RSP_BYTE)) ||
	    memmem(code, left, SUB_RSP_LONG, strlen(SUB_RSP_LONG)))
		return only_return;
	return (struct extent){ blob->frame_bytes,
				!BEGINS(code, STORE_RBP_NEAR) && !BEGINS(code, STORE_RBP_FAR) };
}

static bool jumps_or_returns(const uint8_t *code)
{
	return (BEGINS(code, JA) || BEGINS(code, JNE)) && BEGINS(code + JUMP_BYTES, RET);
}

/* With its frame gone, a method checks for a safepoint and a wrapper for an exception. */
static bool is_about_to_return(const struct blob *blob, const uint8_t *code)
{
	if (BEGINS(code, RET) || BEGINS(code, CMP_RSP_THREAD_NEAR) ||
	    BEGINS(code, CMP_RSP_THREAD_FAR) || jumps_or_returns(code))
		return true;
	return blob->kind == BLOB_WRAPPER &&
	       ((BEGINS(code, CMP_THREAD_EXCEPTION) &&
		 jumps_or_returns(code + sizeof(CMP_THREAD_EXCEPTION) - 1)) ||
		(BEGINS(code, CMP_THREAD_EXCEPTION_LONG) &&
		 jumps_or_returns(code + sizeof(CMP_THREAD_EXCEPTION_LONG) - 1)));
}

static struct extent in_stub(const struct blob *blob, const uint8_t *code, uint64_t pc)
{
	if (pc == blob->code || BEGINS(code, PUSH_RBP) || BEGINS(code, RET))
		return only_return;
	if (BEGINS(code, MOV_RBP_RSP) || BEGINS(code, POP_RBP))
		return with_fp;
	return (struct extent){ blob->frame_bytes, true };
}

struct extent x86_extent(const struct vm *vm, const struct blob *blob, uint64_t pc)
{
	uint8_t code[LOOKAHEAD] = { 0 };
	remote_read(vm->remote, pc, code, LESSER(sizeof(code), blob->code_end - pc));
	if (blob->kind == BLOB_STUB && pc >= blob->frame_complete)
		return in_stub(blob, code, pc);
	if (pc < blob->frame_complete)
		return in_prologue(blob, code, LESSER(sizeof(code), blob->frame_complete - pc));
	if (is_about_to_return(blob, code))
		return only_return;
	return BEGINS(code, POP_RBP) ? with_fp : (struct extent){ blob->frame_bytes, true };
}

/* It is "test [register], eax". */
bool x86_is_poll(const struct vm *vm, uint64_t pc)
{
	enum {
		REX_B = 0x41,
		TEST = 0x85,
		REGISTER_BITS = 0x07,
		HAS_OFFSET = 0x40,
	};
	pc += vm_byte(vm, pc) == REX_B;
	return vm_byte(vm, pc) == TEST && !(vm_byte(vm, pc + 1) & ~(REGISTER_BITS | HAS_OFFSET));
}

uint64_t x86_call_target(const struct vm *vm, uint64_t pc)
{
	uint8_t code[13];
	const uint8_t *end = code + sizeof(code);
	remote_read(vm->remote, pc - sizeof(code), code, sizeof(code));
	uint64_t target = ABSENT;
	if (BEGINS(code, MOV_R10) && BEGINS(end - 3, CALL_R10))
		memcpy(&target, code + 2, sizeof(target));
	if (BEGINS(end - 3, CALL_R10) || BEGINS(end - 2, CALL_RAX))
		return target;
	int32_t distance;
	memcpy(&distance, end - sizeof(distance), sizeof(distance));
	return BEGINS(end - 5, CALL) ? pc + (uint64_t)distance : 0;
}
