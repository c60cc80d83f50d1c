/* Cases in which TCP itself holds a healthy server and its clients up. */
#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/workloads/cases.h"
#include "tests/workloads/sockets.h"

enum {
	HEAD_BYTES = 20,
	REPLY_BYTES = 100,
	BURST = 16,
	LOST_IN_256 = 8,
	BULK_BYTES = 32768
};

struct service {
	const struct settings *settings;
	struct sockaddr_in address;
	int listener;
	pthread_barrier_t burst;
};

static struct service *service_new(const struct settings *settings, int backlog)
{
	struct service service = { .settings = settings, .address = address_of("127.0.0.1", 0) };
	service.listener = listen_at(&service.address, backlog);
	return KEEP(service);
}

static void set_option(int fd, int level, int option, int value)
{
	require(setsockopt(fd, level, option, &value, sizeof(value)) == 0, "setsockopt");
}

static NAMED_FRAME void fetch_reply(int fd)
{
	char reply[REPLY_BYTES];
	require(write(fd, "?", 1) == 1, "write");
	require(recv(fd, reply, sizeof(reply), MSG_WAITALL) == sizeof(reply), "recv");
}

static void ask_again_and_again(void *argument)
{
	const struct service *service = argument;
	for (int fd = connect_to(service->address);; count_operation(service->settings))
		fetch_reply(fd);
}

static void send_reply(int fd, size_t first_bytes)
{
	static const char reply[REPLY_BYTES];
	require(write(fd, reply, first_bytes) > 0, "write");
	if (first_bytes < sizeof(reply))
		require(write(fd, reply, sizeof(reply) - first_bytes) > 0, "write");
}

static void answer_each(int fd, size_t first_bytes)
{
	for (char request; read(fd, &request, 1) == 1;) {
		compute_us(500);
		send_reply(fd, first_bytes);
	}
}

static void answer_in_two_writes(void *argument)
{
	const struct service *service = argument;
	int fd = accept(service->listener, NULL, NULL);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, service->settings->eased);
	answer_each(fd, HEAD_BYTES);
}

void start_nagle(const struct settings *settings)
{
	struct service *service = service_new(settings, 1);
	spawn("server", answer_in_two_writes, service);
	spawn("client", ask_again_and_again, service);
}

/* A socket's own filter loses packets on any kernel, where netem is optional. */
static void answer_what_arrives(void *argument)
{
	const struct service *service = argument;
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 255),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, service->settings->eased ? 0 : LOST_IN_256, 0,
			 1),
		BPF_STMT(BPF_RET | BPF_K, 0xffffffff),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };
	int fd = accept(service->listener, NULL, NULL);
	require(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0,
		"filter");
	answer_each(fd, REPLY_BYTES);
}

void start_lossy(const struct settings *settings)
{
	struct service *service = service_new(settings, 1);
	spawn("server", answer_what_arrives, service);
	spawn("client", ask_again_and_again, service);
}

static void answer_once_each(void *argument)
{
	const struct service *service = argument;
	for (;;) {
		char request;
		int fd = accept(service->listener, NULL, NULL);
		compute_us(1000);
		if (read(fd, &request, 1) == 1)
			send_reply(fd, REPLY_BYTES);
		close(fd);
	}
}

static void ask_in_bursts(void *argument)
{
	for (struct service *service = argument;; count_operation(service->settings)) {
		int fd = connect_to(service->address);
		fetch_reply(fd);
		close(fd);
		pthread_barrier_wait(&service->burst);
	}
}

void start_backlog(const struct settings *settings)
{
	struct service *service = service_new(settings, settings->eased ? 128 : 4);
	pthread_barrier_init(&service->burst, NULL, BURST);
	spawn("server", answer_once_each, service);
	spawn_pool("client", BURST, ask_in_bursts, service);
}

/* The sender holds back until the window has room for a whole segment, or a timer runs out. */
static void take_through_small_buffer(void *argument)
{
	const struct service *service = argument;
	static char chunk[BULK_BYTES];
	int fd = accept(service->listener, NULL, NULL);
	if (!service->settings->eased)
		set_option(fd, SOL_SOCKET, SO_RCVBUF, 4096);
	while (recv(fd, chunk, sizeof(chunk), MSG_WAITALL) > 0) {
		compute_us(500);
		count_operation(service->settings);
	}
}

static NAMED_FRAME void upload(int fd)
{
	static const char chunk[BULK_BYTES];
	require(write(fd, chunk, sizeof(chunk)) == sizeof(chunk), "write");
}

static void upload_without_end(void *argument)
{
	const struct service *service = argument;
	for (int fd = connect_to(service->address);;)
		upload(fd);
}

void start_small_window(const struct settings *settings)
{
	struct service *service = service_new(settings, 1);
	spawn("receiver", take_through_small_buffer, service);
	spawn("sender", upload_without_end, service);
}
