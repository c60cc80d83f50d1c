/* Cases in which the kernel imposes a wait, or does most of the work. */
#include <fcntl.h>
#include <netdb.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/cases.h"

enum {
	MIB = 1 << 20,
	PAGE = 4096,
	DESCRIPTORS = 600,
	PART_BYTES = 256 << 10
};

static void stand_by(void *unused)
{
	(void)unused;
	pause();
}

static NAMED_FRAME void open_descriptors(void)
{
	for (int i = 0; i < DESCRIPTORS; i++)
		require(socket(AF_UNIX, SOCK_STREAM, 0) >= 0, "socket");
}

/* Only a table that threads share must wait for its readers as it grows. */
static void open_many_in_jobs(void *argument)
{
	for (const struct settings *settings = argument;; count_operation(settings)) {
		pid_t job = fork();
		if (job == 0) {
			prctl(PR_SET_NAME, "job");
			if (settings->eased)
				close(dup2(STDERR_FILENO, 1000));
			spawn("helper", stand_by, NULL);
			open_descriptors();
			_exit(EXIT_SUCCESS);
		}
		require(job > 0 && waitpid(job, NULL, 0) == job, "job");
	}
}

void start_fdtable(const struct settings *settings)
{
	spawn("starter", open_many_in_jobs, (void *)settings);
}

static NAMED_FRAME void watch_briefly(int kept)
{
	int watcher = kept < 0 ? inotify_init() : kept;
	int watch = inotify_add_watch(watcher, "/proc", IN_CREATE);
	compute_us(1000);
	require((kept < 0 ? close(watcher) : inotify_rm_watch(watcher, watch)) == 0, "inotify");
}

static void watch_again_and_again(void *argument)
{
	const struct settings *settings = argument;
	for (int kept = settings->eased ? inotify_init() : -1;; count_operation(settings))
		watch_briefly(kept);
}

void start_watcher(const struct settings *settings)
{
	spawn("watcher", watch_again_and_again, (void *)settings);
}

static char *map_pages(size_t size, int flags)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			   -1, 0);
	require(pages != MAP_FAILED, "mmap");
	return pages;
}

static NAMED_FRAME void launch_job(bool by_spawn)
{
	char *arguments[] = { "/bin/true", NULL };
	pid_t job = -1;
	if (by_spawn) {
		posix_spawn(&job, arguments[0], NULL, NULL, arguments, environ);
	} else if ((job = fork()) == 0) {
		execv(arguments[0], arguments);
		_exit(EXIT_FAILURE);
	}
	require(job > 0 && waitpid(job, NULL, 0) == job, "job");
}

static void launch_jobs(void *argument)
{
	for (const struct settings *settings = argument;; count_operation(settings))
		launch_job(settings->eased);
}

void start_big_fork(const struct settings *settings)
{
	map_pages((size_t)512 * MIB, MAP_POPULATE);
	restart_clock(settings);
	spawn("broker", launch_jobs, (void *)settings);
}

static NAMED_FRAME void fill_buffer(volatile char *buffer, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		buffer[at]++;
}

static void fill_fresh_buffers(void *argument)
{
	const struct settings *settings = argument;
	const size_t size = (size_t)4 * MIB;
	for (char *buffer = map_pages(size, 0);; count_operation(settings)) {
		fill_buffer(buffer, size);
		compute_us(300);
		if (!settings->eased)
			madvise(buffer, size, MADV_DONTNEED);
	}
}

void start_faults(const struct settings *settings)
{
	spawn("filler", fill_fresh_buffers, (void *)settings);
}

/* Under a cgroup's limit, the pages that it touched first are gone when it comes round again. */
static void sweep_memory(void *argument)
{
	const struct settings *settings = argument;
	const size_t size = (size_t)48 * MIB;
	char *pages = map_pages(size, 0);
	for (size_t at = 0;; at = (at + MIB) % size, count_operation(settings)) {
		fill_buffer(pages + at, MIB);
		compute_us(300);
	}
}

void start_sweeper(const struct settings *settings)
{
	spawn("sweeper", sweep_memory, (void *)settings);
}

static NAMED_FRAME void look_up_page(const volatile char *page)
{
	(void)*page;
}

static void read_mapped_file(void *argument)
{
	const struct settings *settings = argument;
	int file = open(settings->argument, O_RDONLY | O_CLOEXEC);
	size_t size = lseek(file, 0, SEEK_END);
	/* Pages that are cached already would not count against the limit. */
	if (!settings->eased)
		posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
	require(pages != MAP_FAILED && madvise(pages, size, MADV_RANDOM) == 0, settings->argument);
	for (size_t at = 0;; at = (at + (size_t)1021 * PAGE) % size, count_operation(settings)) {
		look_up_page(pages + at);
		compute_us(10);
	}
}

void start_mapped(const struct settings *settings)
{
	spawn("reader", read_mapped_file, (void *)settings);
}

static NAMED_FRAME void write_part(int file, off_t at)
{
	static const char part[PART_BYTES];
	require(pwrite(file, part, sizeof(part), at) == sizeof(part), "pwrite");
}

static void overwrite_own_part(void *argument)
{
	const struct settings *settings = argument;
	char path[PAGE];
	snprintf(path, sizeof(path), "%s-%d", settings->argument, settings->eased ? gettid() : 0);
	int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	for (off_t at = (off_t)(gettid() % 64) * MIB;; count_operation(settings))
		write_part(file, at);
}

void start_inode(const struct settings *settings)
{
	spawn_pool("writer", 2, overwrite_own_part, (void *)settings);
}

/* The file is large, since writing to a page that is dirty already is never throttled. */
static void write_without_end(void *argument)
{
	const struct settings *settings = argument;
	int file = open(settings->argument, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	for (off_t at = 0;; at = (at + PART_BYTES) % ((off_t)512 * MIB), count_operation(settings))
		write_part(file, at);
}

void start_dirtier(const struct settings *settings)
{
	spawn("writer", write_without_end, (void *)settings);
}

static NAMED_FRAME void protect_arena(char *arena, size_t size)
{
	require(mprotect(arena, size, PROT_READ) == 0, "mprotect");
	require(mprotect(arena, size, PROT_READ | PROT_WRITE) == 0, "mprotect");
}

static void protect_own_arena(void *argument)
{
	const size_t size = (size_t)16 * MIB;
	for (char *arena = map_pages(size, MAP_POPULATE);; count_operation(argument))
		protect_arena(arena, size);
}

void start_mmap_lock(const struct settings *settings)
{
	spawn_pool("mapper", 2, protect_own_arena, (void *)settings);
}

static NAMED_FRAME void resolve_backend(const char *name)
{
	struct addrinfo *found = NULL;
	require(getaddrinfo(name, NULL, &(struct addrinfo){ .ai_family = AF_INET }, &found) == 0,
		name);
	freeaddrinfo(found);
}

static void resolve_for_each_job(void *argument)
{
	for (const struct settings *settings = argument;; count_operation(settings)) {
		resolve_backend(settings->eased ? "127.0.0.1" : "backend.test");
		compute_us(1000);
	}
}

void start_resolver(const struct settings *settings)
{
	spawn("fetcher", resolve_for_each_job, (void *)settings);
}
