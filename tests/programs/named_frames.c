/*
 * Two threads take turns to sleep under a lock, at the end of a chain of calls whose names
 * a test knows. The argument adds a signal handler or generated code to the chain. With
 * "no-main" after it, the main thread exits and one other goes on for ever.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
/* After a call, keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

#ifndef STRETCH
#define STRETCH 1
#endif

enum {
	TURNS = 40,
	NAP_US = 2000 * STRETCH,
};

typedef void step(void);

void cxx_method(void) __asm__("_ZN4shop4Cart8checkoutEi");
void rust_function(void) __asm__("_ZN5store6ledger6commit17h0123456789abcdefE");

static inline __attribute__((always_inline)) void inlined_nap(void)
{
	usleep(NAP_US); /* line: nap */
	STAY();
}

OWN_FRAME static void napper(void)
{
	inlined_nap(); /* line: inlined call */
	STAY();
}

OWN_FRAME void cxx_method(void)
{
	napper(); /* line: plain call */
	STAY();
}

OWN_FRAME void rust_function(void)
{
	cxx_method();
	STAY();
}

OWN_FRAME static void handler(int number)
{
	(void)number;
	rust_function();
	STAY();
}

OWN_FRAME static void raiser(void)
{
	raise(SIGUSR1);
	STAY();
}

static step *generate(void)
{
	uintptr_t target = (uintptr_t)rust_function;
#ifdef __aarch64__
	/* stp x29, x30, [sp, #-16]!; mov x29, sp; ldr x0, TARGET; blr x0; ldp x29, x30, [sp], #16;
	 * ret */
	uint32_t code[8] = {
		0xa9bf7bfd, 0x910003fd, 0x58000080, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0
	};
#else
	/* push %rbp; mov %rsp, %rbp; movabs $TARGET, %rax; call *%rax; pop %rbp; ret */
	uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xb8, [14] = 0xff, 0xd0, 0x5d, 0xc3 };
#endif
	memcpy(code + 6, &target, sizeof(target));
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	if (page == MAP_FAILED || !map)
		exit(EXIT_FAILURE);
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, (char *)page + sizeof(code));
	fprintf(map, "%jx %zx replaced\nnot a line\n", (uintmax_t)(uintptr_t)page, sizeof(code));
	fprintf(map, "%jx %zx JS:*render app.js:7\n", (uintmax_t)(uintptr_t)page, sizeof(code));
	fclose(map);
	puts(path);
	return (step *)page;
}

static pthread_mutex_t *the_lock(void)
{
	static struct {
		long before[5];
		pthread_mutex_t lock;
	} shelf __asm__("shelf") __attribute__((used));
	return &shelf.lock;
}

OWN_FRAME static void *take_turns(void *first_step)
{
	for (int turn = 0; turn < TURNS; turn++) {
		pthread_mutex_lock(the_lock());
		((step *)first_step)();
		pthread_mutex_unlock(the_lock());
		usleep(NAP_US / 10);
	}
	return NULL;
}

static void *take_turns_forever(void *first_step)
{
	while (!take_turns(first_step))
		STAY();
	return NULL;
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	step *first_step = strcmp(way, "signal") == 0 ? raiser
			   : strcmp(way, "jit") == 0  ? generate()
						      : rust_function;
	pthread_t other;
	if (argc > 2 && strcmp(argv[2], "no-main") == 0) {
		fflush(stdout);
		if (pthread_create(&other, NULL, take_turns_forever, first_step) != 0)
			return EXIT_FAILURE;
		pthread_exit(NULL);
	}
	if (pthread_create(&other, NULL, take_turns, first_step) != 0)
		return EXIT_FAILURE;
	take_turns(first_step);
	return pthread_join(other, NULL);
}
