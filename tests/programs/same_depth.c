/*
 * Usage: same_depth twins|many ROUNDS
 * twins: two functions with frames of one size wait in the same call; one is rare.
 * many: it waits at so many depths that no recorder could copy all their stacks.
 */
#include <alloca.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct line {
	int there[2], back[2];
};

static void *echo(void *argument)
{
	const struct line *line = argument;
	for (char asked; read(line->there[0], &asked, 1) == 1;) {
		if (asked == 's')
			nanosleep(&(struct timespec){ .tv_nsec = 2000000 }, NULL);
		if (write(line->back[1], &asked, 1) != 1)
			break;
	}
	return NULL;
}

static APART int ask(const struct line *line, char question)
{
	return write(line->there[1], &question, 1) == 1 && read(line->back[0], &question, 1) == 1;
}

static APART int ask_often(const struct line *line)
{
	return 2 * ask(line, 'f');
}

static APART int ask_seldom(const struct line *line)
{
	return 3 * ask(line, 's');
}

static APART int ask_below(const struct line *line, size_t bytes)
{
	volatile char *room = alloca(bytes);
	room[0] = 0;
	return ask_often(line) + room[0];
}

int main(int argc, char **argv)
{
	static struct line line;
	pthread_t thread;
	if (argc != 3 || pipe(line.there) || pipe(line.back) ||
	    pthread_create(&thread, NULL, echo, &line))
		return 1;
	for (long round = 1, last = strtol(argv[2], NULL, 10); round <= last; round++) {
		if (round % 1000 == 0)
			ask_seldom(&line);
		else if (strcmp(argv[1], "many") == 0)
			ask_below(&line, 16 * round);
		else
			ask_often(&line);
	}
	return 0;
}
