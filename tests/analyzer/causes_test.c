#include "analyzer/waits/causes.h"

#include "tests/suite.h"

/* Functions come innermost first, with the kernel's before a |. */
struct example {
	const char *functions, *call, *cause;
};

static void expect(struct causes *causes, const struct example *example)
{
	AUTO(free) char *copy = text_copy(example->functions);
	SCOPED(vector_release) frame_vector frames = { 0 };
	bool in_kernel = true;
	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, " ");
		if (strcmp(name, "|") == 0)
			in_kernel = false;
		else
			VECTOR_PUSH(&frames, (struct frame){ .function = name,
							     .in_kernel = in_kernel,
							     .is_named = true });
	}
	struct cause cause = causes_match(causes, &frames, example->call);
	AUTO(free) char *found = text_format("%s%s", cause.is_idle ? "idle: " : "", cause.words);
	if (strcmp(found, example->cause) != 0)
		printf("%s gives '%s', not '%s'\n", example->functions, found, example->cause);
	CU_ASSERT_STRING_EQUAL(found, example->cause);
}

static void expect_all(const char *rules, const struct example *examples)
{
	AUTO(fclose) FILE *file = memory_require(tmpfile());
	fputs(rules, file);
	fflush(file);
	AUTO(free) char *path = text_format("/proc/self/fd/%d", fileno(file));
	AUTO(causes_free) struct causes *causes = NULL;
	ASSERT_OK(causes_load(&(word_vector){ &(const char *){ path }, 1, 1 }, &causes));
	for (; examples->functions; examples++)
		expect(causes, examples);
}

#define EXPECT(rules, ...) expect_all(rules, (const struct example[]){ __VA_ARGS__, { 0 } })

static void the_outermost_operation_wins(void)
{
	EXPECT("", { "jbd2_log_wait_commit ext4_sync_fs ksys_sync", NULL, "sync" },
	       { "try_to_free_pages ext4_writepages", "sync", "sync" },
	       { "jbd2_log_wait_commit ext4_sync_file", "fdatasync", "fsync" },
	       /* As with O_SYNC: the sync is what there is to change. */
	       { "ext4_sync_file ext4_buffered_write_iter vfs_write", "write", "fsync" },
	       { "jbd2_log_wait_commit ext4_buffered_write_iter vfs_write", "write",
		 "writing a file" },
	       { "handle_mm_fault filemap_read vfs_read", "read", "reading a file" },
	       { "futex_wait | pthread_cond_timedwait", "futex", "idle: condition variable" },
	       { "futex_wait | __lll_lock_wait ___pthread_mutex_lock", "futex", "user-space lock" },
	       { "futex_wait | syscall main", "futex", "user-space wait (futex)" });
}

static void read_and_write_hide_nothing(void)
{
	EXPECT("", { "pipe_read vfs_read ksys_read | read", "read", "reading a pipe" },
	       { "anon_pipe_read vfs_read ksys_read | read", "read", "reading a pipe" },
	       { "wait_woken tcp_recvmsg sock_read_iter vfs_read", "read", "reading a socket" },
	       { "wait_woken n_tty_read tty_read vfs_read", "read", "idle: reading a terminal" },
	       { "__mutex_lock.constprop.0 fdget_pos ksys_write", "write", "kernel lock" });
}

static void what_befalls_a_thread_wins_over_what_it_was_doing(void)
{
	EXPECT("", { "balance_dirty_pages generic_perform_write", "write", "writeback throttling" },
	       { "do_swap_page handle_mm_fault", "page fault", "swapping" },
	       { "do_signal_stop get_signal | pthread_cond_wait", NULL, "stopped by a signal" });
}

static void a_pattern_can_name_what_is_called(void)
{
	EXPECT("", { "schedule worker_thread kthread", NULL, "idle: idle kernel thread" },
	       { "mutex_lock some_work worker_thread kthread", NULL, "kernel lock" },
	       { "rwsem_down_read_slowpath down_read do_user_addr_fault", NULL, "mmap lock" },
	       { "down_read filemap_fault handle_mm_fault do_user_addr_fault", NULL,
		 "page fault" });
}

static void an_unknown_site_shows_its_function(void)
{
	EXPECT("",
	       { "schedule_timeout wait_for_completion gpu_wait.isra.0 | ioctl", "ioctl",
		 "in gpu_wait" },
	       { "| render main", NULL, "in render" });
	EXPECT("skip gpu_*", { "gpu_wait drm_ioctl", "ioctl", "in drm_ioctl" });
}

static void a_users_rule_wins_from_any_depth(void)
{
	EXPECT("idle my  log # ours\r\n kernel jbd2_*\ncause mine\n user a/b.{lambda()#1}",
	       { "jbd2_log_wait_commit ksys_sync", "sync", "idle: my log" },
	       { "jbd2_log_wait_commit | a/b.{lambda()#1}", "sync", "mine" },
	       { "ksys_sync | jbd2_lookalike", "sync", "sync" });
}

int main(void)
{
	return RUN_SUITE(TEST(the_outermost_operation_wins), TEST(read_and_write_hide_nothing),
			 TEST(what_befalls_a_thread_wins_over_what_it_was_doing),
			 TEST(a_pattern_can_name_what_is_called),
			 TEST(an_unknown_site_shows_its_function),
			 TEST(a_users_rule_wins_from_any_depth));
}
