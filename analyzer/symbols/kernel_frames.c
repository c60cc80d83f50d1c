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
	{ "asm_exc_page_fault", "page fault" },
	{ "exc_page_fault", "page fault" },
	{ "do_page_fault", "page fault" },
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
	return MATCHES_ANY(function, "entry_SYSCALL_64*", "do_syscall_64", "x64_sys_call",
			   "el0t_64_sync*", "el0_svc*", "do_el0_svc", "invoke_syscall");
}

static const char *call_of(const char *function)
{
	static const char *const prefixes[] = { "__x64_sys_", "__arm64_sys_", "__se_sys_",
						"__do_sys_",  "__sys_",       "ksys_" };
	ARRAY_EACH(prefix, prefixes) {
		if (!text_starts_with(function, *prefix))
			continue;
		const char *call = function + strlen(*prefix);
		ARRAY_EACH(spelling, spellings)
			if (strcmp(spelling->kernel, call) == 0)
				return spelling->manual;
		return call;
	}
	ARRAY_EACH(helper, helpers)
		if (strcmp(helper->function, function) == 0)
			return helper->call;
	return NULL;
}

struct span kernel_call(const char *const *functions, size_t count)
{
	while (count && kernel_is_entry_glue(functions[count - 1]))
		count--;
	const char *call = count ? call_of(functions[--count]) : NULL;
	/* After a stop or a freeze, the call that goes on is the one that matters. */
	while (call && count && strcmp(call, "restart_syscall") == 0)
		call = call_of(functions[--count]) ?: call;
	return span_of(call ?: "");
}

bool kernel_in_interrupt(const char *const *functions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		/* What is done on the way back from an interrupt is the thread's own work. */
		if (MATCHES_ANY(functions[i], "irqentry_exit*", "exit_to_user_mode*"))
			return false;
		if (MATCHES_ANY(functions[i], "asm_sysvec_*", "sysvec_*", "*common_interrupt",
				"handle_softirqs", "__do_softirq", "do_interrupt_handler"))
			return true;
	}
	return false;
}

bool call_takes_descriptor(const char *call)
{
	return MATCHES_ANY(call, "read", "write", "readv", "writev", "pread*", "pwrite*", "fsync",
			   "fdatasync", "syncfs", "sync_file_range", "fallocate", "ftruncate",
			   "flock", "fcntl", "ioctl", "fstat", "lseek", "getdents", "readahead",
			   "posix_fadvise", "send*", "recv*", "accept*", "connect", "splice",
			   "copy_file_range", "epoll_*wait*", "io_uring_enter");
}
