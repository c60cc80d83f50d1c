/* Waits for ever in syscall(), which on arm64 keeps its return address off the stack. */
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

/* It leaves return addresses where the waiter's locals will be. */
OWN_FRAME static void announce(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
}

OWN_FRAME static int await_word(void)
{
	int words[100];
	words[0] = getppid();
	syscall(SYS_futex, words, FUTEX_WAIT, words[0], NULL); /* line: wait */
	return words[0];
}

OWN_FRAME static int serve(void)
{
	announce();
	return await_word() + 1;
}

int main(void)
{
	return serve() == 0;
}
