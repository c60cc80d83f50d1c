/* Cases that talk over TCP. */
#include <arpa/inet.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/workloads/cases.h"
#include "tests/workloads/sockets.h"

enum {
	STREAM_PORT = 7070,
	STREAM_CHUNK = 16384,
	CONNECT_TRIES = 200
};

struct sockaddr_in address_of(const char *host, int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	require(inet_pton(AF_INET, host, &address.sin_addr) == 1, host);
	return address;
}

int listen_at(struct sockaddr_in *address, int backlog)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t length = sizeof(*address);
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	require(bind(fd, (struct sockaddr *)address, length) == 0 && listen(fd, backlog) == 0 &&
			getsockname(fd, (struct sockaddr *)address, &length) == 0,
		"listen");
	return fd;
}

int connect_to(struct sockaddr_in address)
{
	for (int tries = 0;; tries++) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);
		if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
			return fd;
		require(tries < CONNECT_TRIES, "connect");
		close(fd);
		sleep_us(10000);
	}
}

static void spawn_on(const char *name, void (*body)(void *fd), int fd)
{
	int *kept = malloc(sizeof(fd));
	require(kept, "malloc");
	*kept = fd;
	spawn(name, body, kept);
}

static void serve_slowly(void *fd)
{
	for (char byte; read(*(int *)fd, &byte, 1) == 1;) {
		compute_us(4000);
		require(write(*(int *)fd, &byte, 1) == 1, "write");
	}
}

static void ask(void *fd)
{
	for (char byte = 0; write(*(int *)fd, &byte, 1) == 1 && read(*(int *)fd, &byte, 1) == 1;)
		compute_us(200);
}

void start_loopback(const struct settings *settings)
{
	(void)settings;
	struct sockaddr_in address = address_of("127.0.0.1", 0);
	int listener = listen_at(&address, 1);
	spawn_on("client", ask, connect_to(address));
	spawn_on("server", serve_slowly, accept(listener, NULL, NULL));
}

static void send_flat_out(void *fd)
{
	static const char chunk[STREAM_CHUNK];
	while (send(*(int *)fd, chunk, sizeof(chunk), MSG_NOSIGNAL) > 0)
		continue;
}

static void discard(void *listener)
{
	int fd = accept(*(int *)listener, NULL, NULL);
	for (char chunk[STREAM_CHUNK]; read(fd, chunk, sizeof(chunk)) > 0;)
		continue;
}

void start_sender(const struct settings *settings)
{
	spawn_on("sender", send_flat_out, connect_to(address_of(settings->argument, STREAM_PORT)));
}

void start_receiver(const struct settings *settings)
{
	struct sockaddr_in address = address_of(settings->argument, STREAM_PORT);
	spawn_on("receiver", discard, listen_at(&address, 1));
}
