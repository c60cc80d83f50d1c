/*
 * Marks that tell whywait what the kernel cannot see. For C99 and C++11 or later; there is nothing
 * to link. Any thread or signal handler may make a mark: none blocks or changes errno.
 *
 *   whywait_spin_begin(lock)    this thread starts to spin on lock
 *   whywait_spin_end(lock)      it stops
 *   whywait_spin_release(lock)  it is about to release a lock that others may spin on
 *   whywait_false_wakeup()      it woke, found nothing to do, and is about to wait again
 *   whywait_progress(name)      it finished one unit of the work that matters
 *   whywait_scope_begin(name)   name is the cause of its waits, unless it is in a scope already
 *   whywait_scope_end()
 *   WHYWAIT_SCOPE(name);        a scope that ends with the block
 *   whywait_request_begin(id)   a request begins; no other open one of this process has that id
 *   whywait_request_end(id)     it has been answered, by this thread or another
 *
 * A name is copied at once, up to 40 bytes. With -DWHYWAIT_DISABLE, and anywhere but on 64-bit
 * Linux with GCC or Clang, marks compile to nothing and their arguments are not evaluated.
 *
 * SPDX-License-Identifier: MIT
 *
 * Copyright (c) the whywait authors
 *
 * Permission is hereby granted, free of charge, to any person obtaining a copy of this software
 * and associated documentation files (the "Software"), to deal in the Software without
 * restriction, including without limitation the rights to use, copy, modify, merge, publish,
 * distribute, sublicense, and/or sell copies of the Software, and to permit persons to whom the
 * Software is furnished to do so, subject to the following conditions:
 *
 * The above copyright notice and this permission notice shall be included in all copies or
 * substantial portions of the Software.
 *
 * THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING
 * BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND
 * NONINFRINGEMENT. IN NO EVENT SHALL THE AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM,
 * DAMAGES OR OTHER LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
 * OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE SOFTWARE.
 */
#ifndef WHYWAIT_H
#define WHYWAIT_H

#include <stdint.h>

/*
 * The ring that a process shares with recorders. Programs carry this layout with them, so it never
 * changes: another layout would get another version, and other names for the state below.
 */
#define WHYWAIT_RING_NAME "whywait-marks"
#define WHYWAIT_RING_VERSION 1
#define WHYWAIT_RING_SLOTS 32768
#define WHYWAIT_NAME_SIZE 40
#define WHYWAIT_SLOT_BUSY (~(uint64_t)0)
#define WHYWAIT_LEASE_NS 1000000000
/* Each recorder listens at one abstract address: this name, then a digit. */
#define WHYWAIT_ADDRESSES 4

enum whywait_kind {
	WHYWAIT_KIND_SPIN_BEGIN = 1,
	WHYWAIT_KIND_SPIN_END = 2,
	WHYWAIT_KIND_SPIN_RELEASE = 3,
	WHYWAIT_KIND_FALSE_WAKEUP = 4,
	WHYWAIT_KIND_PROGRESS = 5,
	WHYWAIT_KIND_SCOPE_BEGIN = 6,
	WHYWAIT_KIND_SCOPE_END = 7,
	WHYWAIT_KIND_REQUEST_BEGIN = 8,
	WHYWAIT_KIND_REQUEST_END = 9
};

struct whywait_slot {
	uint64_t number; /* Of the mark that it holds, from 1; or WHYWAIT_SLOT_BUSY. */
	int64_t time_ns; /* CLOCK_MONOTONIC. */
	int32_t tid;
	uint32_t kind;
	union {
		uint64_t lock;                /* Or a request's id. */
		char name[WHYWAIT_NAME_SIZE]; /* Not terminated if it fills the array. */
	} about;
};

struct whywait_ring {
	uint32_t version;
	int32_t pid;      /* As the process sees it. */
	int64_t lease_ns; /* Marks are wanted until this time; 0 if not at all. */
	char apart[48];   /* The lease is read often, so it has a cache line of its own. */
	uint64_t count;   /* Marks begun. Number N is in slot N % WHYWAIT_RING_SLOTS. */
	char unused[56];
	struct whywait_slot slots[WHYWAIT_RING_SLOTS];
};

#if defined(WHYWAIT_DISABLE) || !defined(__linux__) || !defined(__GNUC__) || !defined(__LP64__)

#define whywait_spin_begin(lock) ((void)(0 ? (lock) : 0))
#define whywait_spin_end(lock) ((void)(0 ? (lock) : 0))
#define whywait_spin_release(lock) ((void)(0 ? (lock) : 0))
#define whywait_false_wakeup() ((void)0)
#define whywait_progress(name) ((void)(0 ? (name) : 0))
#define whywait_scope_begin(name) ((void)(0 ? (name) : 0))
#define whywait_scope_end() ((void)0)
#define WHYWAIT_SCOPE(name) ((void)(0 ? (name) : 0))
#define whywait_request_begin(id) ((void)(0 ? (id) : 0))
#define whywait_request_end(id) ((void)(0 ? (id) : 0))

#else

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
/* A strict -std= hides these, and the feature macros are the program's to choose. */
#ifndef MADV_WIPEONFORK
#include <asm/mman.h>
#endif
#ifndef SO_PEERCRED
#include <asm/socket.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Names that end in an underscore are private. */
struct timespec;
extern long whywait_syscall_(long number, ...) __asm__("syscall");
extern int whywait_clock_(int clock_id, struct timespec *time_out) __asm__("clock_gettime");

/* Lies in a page that fork wipes, so that a child starts afresh however it was made. */
struct whywait_process_ {
	struct whywait_ring *ring;
	int has_failed;
};

struct whywait_thread_ {
	int32_t pid, tid; /* The tid is good while the pid is the ring's. */
	unsigned depth;
};

/* Weak, so that translation units and shared objects have one copy between them. */
#define WHYWAIT_SHARED_ __attribute__((weak, visibility("default")))
/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a mark has no context. */
extern WHYWAIT_SHARED_ struct whywait_process_ *whywait_process_1_;
extern WHYWAIT_SHARED_ __thread struct whywait_thread_ whywait_thread_1_;
struct whywait_process_ *whywait_process_1_;
__thread struct whywait_thread_ whywait_thread_1_;
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

#define WHYWAIT_INLINE_ static inline __attribute__((unused))
#define WHYWAIT_OUTLINE_ static __attribute__((unused, noinline))
#define WHYWAIT_PUBLISH_(place, expected, value) \
	__atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

WHYWAIT_INLINE_ int64_t whywait_now_(void)
{
	int64_t parts[2] = { 0, 0 };
	whywait_clock_(1 /* CLOCK_MONOTONIC */, (struct timespec *)(void *)parts);
	return parts[0] * 1000000000 + parts[1];
}

/* A connection to a recorder that runs as root or as this user, or -1. */
WHYWAIT_INLINE_ long whywait_connect_(int index)
{
	struct sockaddr_un address;
	uint32_t peer[3] = { 0, 0, 0 }; /* pid, uid, gid */
	socklen_t size = sizeof(peer);
	long fd = whywait_syscall_(SYS_socket, (long)AF_UNIX,
				   (long)(SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC), 0L);
	if (fd < 0)
		return -1;
	memset(&address, 0, sizeof(address));
	address.sun_family = AF_UNIX;
	memcpy(address.sun_path + 1, WHYWAIT_RING_NAME, sizeof(WHYWAIT_RING_NAME));
	address.sun_path[sizeof(WHYWAIT_RING_NAME)] = (char)('0' + index);
	if (whywait_syscall_(SYS_connect, fd, &address,
			     sizeof(address.sun_family) + sizeof(WHYWAIT_RING_NAME) + 1) == 0 &&
	    getsockopt((int)fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0 &&
	    (peer[1] == 0 || peer[1] == whywait_syscall_(SYS_geteuid)))
		return fd;
	whywait_syscall_(SYS_close, fd);
	return -1;
}

WHYWAIT_INLINE_ void whywait_send_(long connection, int fd)
{
	struct cmsghdr header;
	size_t control[CMSG_SPACE(sizeof(int)) / sizeof(size_t)];
	struct iovec data;
	struct msghdr message;
	char byte = 0;
	memset(control, 0, sizeof(control));
	memset(&message, 0, sizeof(message));
	memset(&header, 0, sizeof(header));
	header.cmsg_len = CMSG_LEN(sizeof(fd));
	header.cmsg_level = SOL_SOCKET;
	header.cmsg_type = SCM_RIGHTS;
	memcpy(control, &header, sizeof(header));
	memcpy((char *)control + CMSG_LEN(0), &fd, sizeof(fd));
	data.iov_base = &byte;
	data.iov_len = 1;
	message.msg_iov = &data;
	message.msg_iovlen = 1;
	message.msg_control = control;
	message.msg_controllen = CMSG_SPACE(sizeof(fd));
	whywait_syscall_(SYS_sendmsg, connection, &message, (long)MSG_NOSIGNAL);
}

/*
 * Hands the ring to the recorders that are running, since the process may end before they would
 * find it. One that starts later finds it among the process's mappings.
 */
WHYWAIT_INLINE_ void whywait_offer_(struct whywait_process_ *process, struct whywait_ring *ring,
				    int fd)
{
	struct whywait_ring *rival = NULL;
	long connections[WHYWAIT_ADDRESSES];
	int i;
	for (i = 0; i < WHYWAIT_ADDRESSES; i++) {
		connections[i] = whywait_connect_(i);
		if (connections[i] >= 0)
			ring->lease_ns = whywait_now_() + WHYWAIT_LEASE_NS;
	}
	if (!WHYWAIT_PUBLISH_(&process->ring, &rival, ring))
		munmap(ring, sizeof(*ring));
	for (i = 0; i < WHYWAIT_ADDRESSES; i++) {
		if (connections[i] < 0)
			continue;
		if (!rival)
			whywait_send_(connections[i], fd);
		whywait_syscall_(SYS_close, connections[i]);
	}
}

/* Keeps no descriptor, so the program may close them all. */
WHYWAIT_INLINE_ void whywait_make_ring_(struct whywait_process_ *process)
{
	const long close_on_exec_and_allow_seals = 3, add_seals = 1033, seal_size = 7;
	const size_t size = sizeof(struct whywait_ring);
	uint64_t file_limit[2] = { 0, 0 };
	void *memory = MAP_FAILED;
	long fd = -1;
	/* Beyond RLIMIT_FSIZE, ftruncate would kill the program. */
	whywait_syscall_(SYS_prlimit64, 0L, 1L, 0L, file_limit);
	if (file_limit[0] >= size)
		fd = whywait_syscall_(SYS_memfd_create, WHYWAIT_RING_NAME,
				      close_on_exec_and_allow_seals);
	if (fd >= 0 && whywait_syscall_(SYS_ftruncate, fd, size) == 0 &&
	    whywait_syscall_(SYS_fcntl, fd, add_seals, seal_size) == 0)
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd, 0);
	if (memory == MAP_FAILED) {
		__atomic_store_n(&process->has_failed, 1, __ATOMIC_RELAXED);
	} else {
		struct whywait_ring *ring = (struct whywait_ring *)memory;
		whywait_syscall_(SYS_madvise, memory, size, (long)MADV_DONTFORK);
		ring->pid = (int32_t)whywait_syscall_(SYS_getpid);
		__atomic_store_n(&ring->version, WHYWAIT_RING_VERSION, __ATOMIC_RELEASE);
		whywait_offer_(process, ring, (int)fd);
	}
	if (fd >= 0)
		whywait_syscall_(SYS_close, fd);
}

WHYWAIT_INLINE_ struct whywait_process_ *whywait_make_process_(void)
{
	struct whywait_process_ *process, *rival = NULL;
	void *page = mmap(NULL, sizeof(*process), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return NULL;
	process = (struct whywait_process_ *)page;
	process->has_failed =
		whywait_syscall_(SYS_madvise, page, sizeof(*process), (long)MADV_WIPEONFORK) != 0;
	if (WHYWAIT_PUBLISH_(&whywait_process_1_, &rival, process))
		return process;
	munmap(page, sizeof(*process));
	return rival;
}

/* Runs at a process's first mark. Threads that race each do it all, so that none waits. */
WHYWAIT_OUTLINE_ struct whywait_ring *whywait_start_(struct whywait_process_ *process)
{
	int saved_errno = errno;
	if (!process)
		process = whywait_make_process_();
	if (process && !__atomic_load_n(&process->has_failed, __ATOMIC_RELAXED))
		whywait_make_ring_(process);
	errno = saved_errno;
	return process ? __atomic_load_n(&process->ring, __ATOMIC_ACQUIRE) : NULL;
}

WHYWAIT_OUTLINE_ void whywait_write_(struct whywait_ring *ring, enum whywait_kind kind,
				     uintptr_t lock, const char *name)
{
	struct whywait_thread_ *thread = &whywait_thread_1_;
	int64_t lease_ns = __atomic_load_n(&ring->lease_ns, __ATOMIC_RELAXED);
	int64_t now_ns = whywait_now_();
	struct whywait_slot *slot;
	uint64_t number;
	int i;
	if (now_ns > lease_ns) {
		WHYWAIT_PUBLISH_(&ring->lease_ns, &lease_ns, 0);
		return;
	}
	if (thread->pid != ring->pid) {
		thread->tid = (int32_t)whywait_syscall_(SYS_gettid);
		__atomic_store_n(&thread->pid, ring->pid, __ATOMIC_RELEASE);
	}
	number = __atomic_add_fetch(&ring->count, 1, __ATOMIC_RELAXED);
	slot = &ring->slots[number % WHYWAIT_RING_SLOTS];
	/* A writer from the last lap is still there. The recorder will count this mark as lost. */
	if (__atomic_exchange_n(&slot->number, WHYWAIT_SLOT_BUSY, __ATOMIC_SEQ_CST) ==
	    WHYWAIT_SLOT_BUSY)
		return;
	slot->time_ns = now_ns;
	slot->tid = thread->tid;
	slot->kind = (uint32_t)kind;
	memset(&slot->about, 0, sizeof(slot->about));
	slot->about.lock = lock;
	for (i = 0; name && i < WHYWAIT_NAME_SIZE && name[i]; i++)
		slot->about.name[i] = name[i];
	__atomic_store_n(&slot->number, number, __ATOMIC_RELEASE);
}

WHYWAIT_INLINE_ void whywait_mark_(enum whywait_kind kind, uintptr_t lock, const char *name)
{
	struct whywait_process_ *process = __atomic_load_n(&whywait_process_1_, __ATOMIC_ACQUIRE);
	struct whywait_ring *ring =
		process ? __atomic_load_n(&process->ring, __ATOMIC_ACQUIRE) : NULL;
	if (__builtin_expect(!ring, 0))
		ring = whywait_start_(process);
	if (__builtin_expect(ring && __atomic_load_n(&ring->lease_ns, __ATOMIC_RELAXED), 0))
		whywait_write_(ring, kind, lock, name);
}

WHYWAIT_INLINE_ void whywait_spin_begin(const volatile void *lock)
{
	whywait_mark_(WHYWAIT_KIND_SPIN_BEGIN, (uintptr_t)lock, NULL);
}

WHYWAIT_INLINE_ void whywait_spin_end(const volatile void *lock)
{
	whywait_mark_(WHYWAIT_KIND_SPIN_END, (uintptr_t)lock, NULL);
}

WHYWAIT_INLINE_ void whywait_spin_release(const volatile void *lock)
{
	whywait_mark_(WHYWAIT_KIND_SPIN_RELEASE, (uintptr_t)lock, NULL);
}

WHYWAIT_INLINE_ void whywait_false_wakeup(void)
{
	whywait_mark_(WHYWAIT_KIND_FALSE_WAKEUP, 0, NULL);
}

WHYWAIT_INLINE_ void whywait_progress(const char *name)
{
	whywait_mark_(WHYWAIT_KIND_PROGRESS, 0, name);
}

WHYWAIT_INLINE_ void whywait_scope_begin(const char *name)
{
	if (whywait_thread_1_.depth++ == 0)
		whywait_mark_(WHYWAIT_KIND_SCOPE_BEGIN, 0, name);
}

WHYWAIT_INLINE_ void whywait_scope_end(void)
{
	if (whywait_thread_1_.depth && --whywait_thread_1_.depth == 0)
		whywait_mark_(WHYWAIT_KIND_SCOPE_END, 0, NULL);
}

WHYWAIT_INLINE_ void whywait_request_begin(uint64_t id)
{
	whywait_mark_(WHYWAIT_KIND_REQUEST_BEGIN, id, NULL);
}

WHYWAIT_INLINE_ void whywait_request_end(uint64_t id)
{
	whywait_mark_(WHYWAIT_KIND_REQUEST_END, id, NULL);
}

WHYWAIT_INLINE_ void whywait_leave_(const int *guard)
{
	(void)guard;
	whywait_scope_end();
}

#define WHYWAIT_JOIN_(a, b) a##b
#define WHYWAIT_GUARD_(number) WHYWAIT_JOIN_(whywait_guard_, number)
#define WHYWAIT_SCOPE(name)                                                                      \
	__attribute__((cleanup(whywait_leave_), unused)) const int WHYWAIT_GUARD_(__COUNTER__) = \
		(whywait_scope_begin(name), 0)

#ifdef __cplusplus
}
#endif

#endif
#endif
