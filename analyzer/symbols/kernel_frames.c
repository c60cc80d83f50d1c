#include "analyzer/symbols/kernel_frames.h"

#include <fnmatch.h>

#define MATCHES_ANY(function, ...) matches_any(function, (const char *const[]){ __VA_ARGS__, NULL })

/* A system call's own function often ends by jumping to one of these, and so leaves no frame. */
static const struct {
	const char *function, *call;
} helpers[] = {
	{ "do_fsync", "fsync" },
	{ "do_futex", "futex" },
	{ "futex_wait_restart", "futex" },
	{ "do_epoll_wait", "epoll_wait" },
	{ "do_epoll_pwait", "epoll_pwait" },
	{ "do_sys_poll", "poll" },
	{ "do_restart_poll", "poll" },
	{ "kern_select", "select" },
	{ "do_pselect", "pselect" },
	{ "hrtimer_nanosleep", "nanosleep" },
	{ "hrtimer_nanosleep_restart", "nanosleep" },
	{ "do_readv", "readv" },
	{ "do_writev", "writev" },
	{ "do_preadv", "preadv" },
	{ "do_pwritev", "pwritev" },
	{ "do_sendfile", "sendfile" },
	{ "do_recvmmsg", "recvmmsg" },
	{ "do_sys_openat2", "openat" },
	{ "do_sys_ftruncate", "ftruncate" },
	{ "do_unlinkat", "unlink" },
	{ "do_renameat2", "rename" },
	{ "do_mkdirat", "mkdir" },
	{ "do_madvise", "madvise" },
	{ "do_mprotect_pkey", "mprotect" },
	{ "vm_mmap_pgoff", "mmap" },
	{ "__vm_munmap", "munmap" },
	{ "do_msgrcv", "msgrcv" },
	{ "do_semtimedop", "semop" },
	{ "kernel_clone", "clone" },
	{ "kernel_wait4", "wait4" },
	{ "do_execveat_common", "execve" },
	{ "do_group_exit", "exit_group" },
};

/* Where the kernel's name for a call is not the manual's. */
static const struct {
	const char *kernel, *manual;
} spellings[] = {
	{ "pread64", "pread" },
	{ "pwrite64", "pwrite" },
	{ "pselect6", "pselect" },
	{ "mmap_pgoff", "mmap" },
	{ "newstat", "stat" },
	{ "newlstat", "lstat" },
	{ "newfstat", "fstat" },
	{ "newfstatat", "fstatat" },
	{ "getdents64", "getdents" },
	{ "fadvise64", "posix_fadvise" },
	{ "fadvise64_64", "posix_fadvise" },
	{ "rt_sigtimedwait", "sigtimedwait" },
	{ "rt_sigsuspend", "sigsuspend" },
	/* Those of 32-bit programs. */
	{ "fcntl64", "fcntl" },
	{ "sendfile64", "sendfile" },
	{ "ftruncate64", "ftruncate" },
	{ "stat64", "stat" },
	{ "lstat64", "lstat" },
	{ "fstat64", "fstat" },
	{ "fstatat64", "fstatat" },
	{ "llseek", "lseek" },
	{ "old_select", "select" },
};

static bool matches_any(const char *function, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, function, 0) == 0)
			return true;
	return false;
}

bool kernel_is_machinery(const char *function)
{
	return MATCHES_ANY(function, "perf_*", "__perf_*", "trace_*", "__traceiter_*",
			   "__switch_to*", "context_switch", "finish_task_switch", "__schedule*",
			   "schedule", "preempt_schedule*", "try_to_wake_up", "ttwu_*");
}

bool kernel_is_entry_glue(const char *function)
{
	return MATCHES_ANY(function,
			   /* x86 */
			   "entry_SYS*", "entry_INT80_*", "*int80_emulation", "do_int80_syscall_32",
			   "do_syscall*", "*do_fast_syscall_32", "do_SYSENTER_32", "x64_sys_call",
			   "x32_sys_call", "ia32_sys_call", "asm_fred_entrypoint_user",
			   "fred_entry_from_user", "fred_other", "fred_intx", "fred_hwexc",
			   /* Arm */
			   "el0t_[36][24]_sync*", "el0_sync*", "el0_svc*", "do_el0_svc*",
			   "*invoke_syscall", "ret_fast_syscall", "__sys_trace_return",
			   /* POWER and s390 */
			   "system_call*", "__do_syscall", "*pgm_check*", "data_access_common*",
			   "instruction_access_common*",
			   /* RISC-V and LoongArch */
			   "handle_exception", "_new_vmalloc_restore_context_a0",
			   "ret_from_exception", "ret_from_syscall", "do_trap_ecall_u",
			   "syscall_handler", "handle_syscall");
}

static bool begins_page_fault(const char *function)
{
	return MATCHES_ANY(function, "*exc_page_fault", "page_fault", "async_page_fault",
			   "do_page_fault", "handle_page_fault", "el0_[di]a", "do_mem_abort",
			   "do_hash_fault", "do_dat_exception", "do_protection_exception");
}

/* Only a system call leads to one of these, whatever code the machine enters by. */
static bool is_wrapper(const char *function)
{
	return MATCHES_ANY(function, "__x64_*sys_*", "__x32_*sys_*", "__ia32_*sys_*",
			   "__arm64_*sys_*", "__riscv_*sys_*", "__s390*_sys_*", "__se_sys_*",
			   "__do_sys_*", "__se_compat_sys_*", "__do_compat_sys_*");
}

static struct span manual_spelling(const char *kernel)
{
	if (MATCHES_ANY(kernel, "ia32_*", "aarch32_*", "ppc_*"))
		kernel = strchr(kernel, '_') + 1;
	struct span call = span_of(kernel);
	if (MATCHES_ANY(kernel, "*_time32", "*_time64"))
		call.length -= strlen("_time32");
	ARRAY_EACH(spelling, spellings)
		if (span_equals(call, spelling->kernel))
			return span_of(spelling->manual);
	return call;
}

/* Empty for a function that is not where a call begins. */
static struct span call_of(const char *function)
{
	if (is_wrapper(function) ||
	    MATCHES_ANY(function, "sys_*", "__sys_*", "ksys_*", "compat_sys_*", "compat_ksys_*"))
		return manual_spelling(strstr(function, "sys_") + strlen("sys_"));
	ARRAY_EACH(helper, helpers)
		if (strcmp(helper->function, function) == 0)
			return span_of(helper->call);
	return span_of(begins_page_fault(function) ? "page fault" : "");
}

/* These only pass on to the call that matters: one that was stopped, or one of several. */
static bool is_dispatcher(struct span call)
{
	return span_equals(call, "restart_syscall") || span_equals(call, "socketcall") ||
	       span_equals(call, "ipc");
}

struct span kernel_call(const char *const *functions, size_t count)
{
	while (count && kernel_is_entry_glue(functions[count - 1]))
		count--;
	struct span call = count ? call_of(functions[--count]) : span_of("");
	/* Further in, any other function may be at work for a kernel thread or a signal. */
	while (!call.length && count)
		if (is_wrapper(functions[--count]))
			call = call_of(functions[count]);
	while (count && is_dispatcher(call)) {
		struct span inner = call_of(functions[--count]);
		call = inner.length ? inner : call;
	}
	return call;
}

bool kernel_in_interrupt(const char *const *functions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		/* What is done on the way back from an interrupt is the thread's own work. */
		if (MATCHES_ANY(functions[i], "irqentry_exit*", "exit_to_user_mode*"))
			return false;
		if (MATCHES_ANY(functions[i], "asm_sysvec_*", "sysvec_*", "fred_sysvec_*",
				"*common_interrupt", "handle_softirqs", "__do_softirq",
				"do_interrupt_handler", "gic_handle_irq", "handle_riscv_irq"))
			return true;
	}
	return false;
}
