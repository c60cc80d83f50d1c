/* Cases that wait for a disk. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/workloads/cases.h"

enum {
	BLOCK = 4096,
	BLOCKS = 256,
	READERS = 4,
	SCAN_BYTES = 4 << 20
};
/* A fast disk needs several syncs to take as long as the 5 ms one in the wPerf paper. */
enum {
	SYNCS_A_REQUEST = 8
};

struct journal {
	struct queue *requests;
	int fd;
};

static void produce(void *argument)
{
	for (struct journal *journal = argument;;) {
		compute_us(400);
		queue_put(journal->requests);
	}
}

static void consume(void *argument)
{
	static const char block[BLOCK] = { 1 };
	for (struct journal *journal = argument;;) {
		queue_take(journal->requests);
		compute_us(1000);
		for (int i = 0; i < SYNCS_A_REQUEST; i++) {
			require(pwrite(journal->fd, block, BLOCK, 0) == BLOCK, "pwrite");
			require(fdatasync(journal->fd) == 0, "fdatasync");
		}
	}
}

void start_paper(const struct settings *settings)
{
	struct journal *journal = malloc(sizeof(*journal));
	require(journal, "malloc");
	*journal =
		(struct journal){ queue_new(), open(settings->argument, O_WRONLY | O_CREAT, 0600) };
	require(journal->fd >= 0, settings->argument);
	spawn("A", produce, journal);
	spawn("B", consume, journal);
}

static int open_direct(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECT);
	require(fd >= 0, path);
	return fd;
}

static void read_directly(void *path)
{
	int fd = open_direct(path);
	void *block = aligned_alloc(BLOCK, BLOCK);
	for (off_t next = gettid();; next += 7)
		require(pread(fd, block, BLOCK, next % BLOCKS * BLOCK) == BLOCK, "pread");
}

static void stand_by(void *unused)
{
	(void)unused;
	for (;;)
		compute_us(1000000);
}

void start_reads(const struct settings *settings)
{
	spawn_pool("reader", READERS, read_directly, (void *)settings->argument);
	spawn("bystander", stand_by, NULL);
}

static void look_up(void *argument)
{
	const struct settings *settings = argument;
	int fd = open_direct(settings->argument);
	void *block = aligned_alloc(BLOCK, BLOCK);
	for (off_t next = 0;; next += 7) {
		require(pread(fd, block, BLOCK, next % BLOCKS * BLOCK) == BLOCK, "pread");
		compute_us(100);
		count_operation(settings);
	}
}

void start_lookups(const struct settings *settings)
{
	spawn("lookup", look_up, (void *)settings);
}

static void scan(void *path)
{
	int fd = open_direct(path);
	void *blocks = aligned_alloc(BLOCK, SCAN_BYTES);
	for (;;)
		require(pread(fd, blocks, SCAN_BYTES, 0) == SCAN_BYTES, "pread");
}

void start_scans(const struct settings *settings)
{
	spawn_pool("scanner", READERS, scan, (void *)settings->argument);
}
