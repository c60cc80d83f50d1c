#include <dwarf.h>

#include "analyzer/formats/spaces.h"
#include "analyzer/symbols/expression.h"
#include "analyzer/symbols/kernel_frames.h"
#include "analyzer/symbols/symbol_table.h"
#include "tests/suite.h"

#define STACK(...) \
	(const char *const[]){ __VA_ARGS__ }, ARRAY_SIZE(((const char *const[]){ __VA_ARGS__ }))
#define ASSERT_CALL(call, ...) CU_ASSERT(span_equals(kernel_call(STACK(__VA_ARGS__)), call))

static void the_outermost_frame_names_the_call(void)
{
	ASSERT_CALL("fdatasync", "do_fsync", "__x64_sys_fdatasync", "x64_sys_call",
		    "do_syscall_64");
	ASSERT_CALL("pread", "vfs_read", "ksys_pread64", "do_syscall_64", "entry_SYSCALL_64");
	ASSERT_CALL("futex", "do_futex", "do_syscall_64");
	ASSERT_CALL("read", "asm_exc_page_fault", "vfs_read", "__arm64_sys_read", "invoke_syscall");
	ASSERT_CALL("page fault", "handle_mm_fault", "asm_exc_page_fault");
	ASSERT_CALL("poll", "do_restart_poll", "__do_sys_restart_syscall", "do_syscall_64");
	ASSERT_CALL("", "ksys_sync", "worker_thread", "kthread", "ret_from_fork");
	ASSERT_CALL("", "do_syscall_64");
}

static void every_way_into_the_kernel_leads_to_the_call(void)
{
	ASSERT_CALL("read", "ksys_read", "do_syscall_64", "asm_fred_entrypoint_user");
	ASSERT_CALL("futex", "do_futex", "do_syscall_64", "fred_entry_from_user",
		    "asm_fred_entrypoint_user");
	ASSERT_CALL("fsync", "do_fsync", "el0_svc_common", "do_el0_svc", "el0_svc",
		    "el0_sync_handler", "el0_sync");
	ASSERT_CALL("write", "ksys_write", "system_call_exception", "system_call_vectored_common");
	ASSERT_CALL("ioctl", "sys_ioctl", "system_call_exception", "system_call_common");
	ASSERT_CALL("fsync", "__s390x_sys_fsync", "__do_syscall", "system_call");
	ASSERT_CALL("connect", "__riscv_sys_connect", "do_trap_ecall_u", "handle_exception");
	ASSERT_CALL("flock", "__x64_sys_flock", "an_entry_of_the_future");
	/* A signal that kills, and a worker of io_uring, make no call. */
	ASSERT_CALL("", "do_group_exit", "get_signal", "exit_to_user_mode_loop", "do_syscall_64");
	ASSERT_CALL("", "do_unlinkat", "io_unlinkat", "io_wq_worker", "ret_from_fork");
}

static void a_32_bit_program_makes_the_same_calls(void)
{
	ASSERT_CALL("read", "ksys_read", "__do_fast_syscall_32", "do_fast_syscall_32",
		    "entry_SYSENTER_compat_after_hwframe");
	ASSERT_CALL("futex", "__ia32_sys_futex_time32", "ia32_sys_call", "do_int80_emulation",
		    "asm_int80_emulation");
	ASSERT_CALL("pread", "__ia32_sys_ia32_pread64");
	ASSERT_CALL("pselect", "__ia32_compat_sys_pselect6_time64");
	ASSERT_CALL("recvfrom", "__sys_recvfrom", "__do_compat_sys_socketcall");
	ASSERT_CALL("fcntl", "__arm64_compat_sys_fcntl64", "invoke_syscall", "do_el0_svc_compat",
		    "el0_svc_compat", "el0t_32_sync_handler", "el0t_32_sync");
}

static void every_machine_has_page_faults(void)
{
	ASSERT_CALL("page fault", "exc_page_fault", "fred_hwexc", "asm_fred_entrypoint_user");
	ASSERT_CALL("page fault", "do_page_fault", "page_fault");
	ASSERT_CALL("page fault", "do_mem_abort", "el0_da", "el0t_64_sync_handler", "el0t_64_sync");
	ASSERT_CALL("page fault", "do_page_fault", "data_access_common_virt");
	ASSERT_CALL("page fault", "do_dat_exception", "__do_pgm_check", "pgm_check_handler");
	ASSERT_CALL("page fault", "handle_page_fault", "do_page_fault", "handle_exception");
}

static void leaving_an_interrupt_is_not_within_it(void)
{
	CU_ASSERT(kernel_in_interrupt(STACK("net_rx_action", "handle_softirqs", "ksys_write")));
	CU_ASSERT(!kernel_in_interrupt(STACK("irqentry_exit", "asm_sysvec_reschedule_ipi")));
	CU_ASSERT(kernel_in_interrupt(STACK("hrtimer_wakeup", "fred_sysvec_apic_timer_interrupt")));
	CU_ASSERT(!kernel_in_interrupt(STACK("vfs_write", "ksys_write")));
}

static void names_are_made_plain(void)
{
	static const char *const pairs[][2] = {
		{ "pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait" },
		{ "flush.isra.0.cold", "flush" },
		{ "main.partition", "main.partition" },
		{ "_ZN4shop4Cart8checkoutEi.constprop.3", "shop::Cart::checkout" },
		{ "_ZN5store6ledger6commit17h0123456789abcdefE.llvm.42", "store::ledger::commit" },
		{ "_RNvNtCs1234_5store6ledger6commit", "store::ledger::commit" },
		{ "_ZN999broken", "_ZN999broken" },
		{ "@", "" },
	};
	SCOPED(names_release) struct names names = { 0 };
	ARRAY_EACH(pair, pairs)
		CU_ASSERT_STRING_EQUAL(symbol_plain_name(&names, (*pair)[0]), (*pair)[1]);
}

static void the_public_alias_wins(void)
{
	struct symbol symbols[] = {
		{ 32, 8, "__GI_fdatasync", true },
		{ 16, 8, "__read", false },
		{ 32, 8, "fdatasync", false },
		{ 16, 8, "read@@GLIBC_2.2.5", false },
		{ 16, 8, "rd", true },
	};
	symbol_table table = { symbols, ARRAY_SIZE(symbols), ARRAY_SIZE(symbols) };
	symbol_table_sort(&table);
	CU_ASSERT_PTR_NULL(symbol_table_below(&table, 15));
	CU_ASSERT_STRING_EQUAL(symbol_table_below(&table, 31)->name, "read@@GLIBC_2.2.5");
	CU_ASSERT_STRING_EQUAL(symbol_table_below(&table, 32)->name, "fdatasync");
}

static uint32_t object_at(const struct spaces *spaces, int32_t pid, int64_t time_ns,
			  uint64_t address)
{
	const struct recorded_change *found =
		view_mapping(spaces_view(spaces, pid, time_ns), address);
	return found ? found->object : NO_INDEX;
}

static void mappings_follow_forks_and_execs(void)
{
	struct samples_file file = { 0 };
	VECTOR_PUSH(&file.changes, (struct recorded_change){ 10, CHANGE_MAP, 1, .start = 100,
							     .length = 50, .object = 0 });
	VECTOR_PUSH(&file.changes, (struct recorded_change){ 20, CHANGE_FORK, 2, .parent_pid = 1 });
	VECTOR_PUSH(&file.changes, (struct recorded_change){ 30, CHANGE_MAP, 1, .start = 100,
							     .length = 20, .object = 1 });
	VECTOR_PUSH(&file.changes, (struct recorded_change){ 40, CHANGE_EXEC, .pid = 2 });
	VECTOR_PUSH(&file.changes, (struct recorded_change){ 50, CHANGE_FORK, 2, .parent_pid = 1 });
	SCOPED(spaces_release) struct spaces spaces;
	spaces_init(&spaces, &file);
	CU_ASSERT_EQUAL(object_at(&spaces, 1, 25, 110), 0);
	CU_ASSERT_EQUAL(object_at(&spaces, 1, 35, 110), 1);
	CU_ASSERT_EQUAL(object_at(&spaces, 1, 35, 120), 0);
	CU_ASSERT_EQUAL(object_at(&spaces, 1, 35, 150), NO_INDEX);
	CU_ASSERT_EQUAL(object_at(&spaces, 2, 15, 110), NO_INDEX);
	CU_ASSERT_EQUAL(object_at(&spaces, 2, 35, 110), 0);
	CU_ASSERT_EQUAL(object_at(&spaces, 2, 45, 110), NO_INDEX);
	CU_ASSERT_EQUAL(object_at(&spaces, 2, 55, 110), 1);
	free(file.changes.items);
}

static void a_linker_stub_is_unwound(void)
{
	/* The stub has pushed a word once it is 11 bytes into its 16. */
	const Dwarf_Op ops[] = {
		{ DW_OP_breg7, .number = 8 }, { .atom = DW_OP_breg16 }, { .atom = DW_OP_lit15 },
		{ .atom = DW_OP_and },        { .atom = DW_OP_lit11 },  { .atom = DW_OP_ge },
		{ .atom = DW_OP_lit3 },       { .atom = DW_OP_shl },    { .atom = DW_OP_plus },
	};
	struct machine machine = { 0 };
	uint64_t address = 0;
	machine_set(&machine, X86_64_STACK, 1000);
	CU_ASSERT(!expression_frame_address(ops, ARRAY_SIZE(ops), &machine, &address));
	for (unsigned within = 0; within < 16; within++) {
		machine_set(&machine, X86_64_PC, 0x4000 + within);
		CU_ASSERT(expression_frame_address(ops, ARRAY_SIZE(ops), &machine, &address));
		CU_ASSERT_EQUAL(address, within < 11 ? 1008 : 1016);
	}
	CU_ASSERT(!expression_frame_address(ops + 2, 2, &machine, &address));
}

static void only_the_copied_stack_is_read(void)
{
	const uint64_t words[] = { 5, 6 };
	struct machine machine = { .stack_start = 1000,
				   .stack = { (const char *)words, sizeof(words) } };
	const Dwarf_Op at_frame = { .atom = DW_OP_call_frame_cfa };
	uint64_t value = 0;
	CU_ASSERT(expression_saved_value(&at_frame, 1, &machine, 1008, &value));
	CU_ASSERT_EQUAL(value, 6);
	CU_ASSERT(!expression_saved_value(&at_frame, 1, &machine, 1009, &value));
	CU_ASSERT(!expression_saved_value(&at_frame, 1, &machine, 999, &value));
}

int main(void)
{
	return RUN_SUITE(TEST(the_outermost_frame_names_the_call),
			 TEST(every_way_into_the_kernel_leads_to_the_call),
			 TEST(a_32_bit_program_makes_the_same_calls),
			 TEST(every_machine_has_page_faults),
			 TEST(leaving_an_interrupt_is_not_within_it), TEST(names_are_made_plain),
			 TEST(the_public_alias_wins), TEST(mappings_follow_forks_and_execs),
			 TEST(a_linker_stub_is_unwound), TEST(only_the_copied_stack_is_read));
}
