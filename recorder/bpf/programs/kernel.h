/*
 * The members of the kernel's types that we read. libbpf finds each one's offset in the running
 * kernel, so order and padding do not matter. A name with three underscores is another version.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define CONTAINER(pointer, type, member) \
	((type *)((char *)(pointer)-__builtin_preserve_field_info(((type *)0)->member, 0)))
/* A hook's arguments come as an array of words. */
#define ARGUMENT(type, index) ((type)arguments[index])

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

/* This and list_head also serve to read a bare number, or a bare pointer. */
struct seqcount {
	unsigned int sequence;
};

#ifdef FOR_ARM64
struct pt_regs {
	uint64_t regs[31], sp, pc, pstate, orig_x0;
	int32_t syscallno;
};

struct thread_info {
	unsigned long flags;
	uint64_t preempt_count;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#else
struct pt_regs {
	unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15, ip;
	unsigned long orig_ax;
};

struct thread_info {
	unsigned long flags;
	uint32_t status;
};

struct thread_struct {
	unsigned long fsbase;
};
#endif

struct kernfs_node {
	const char *name;
	uint64_t id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct hrtimer {
	void *function;
};

struct timer_list {
	void *function;
};

struct cfs_bandwidth {
	int64_t period;
	uint64_t quota;
	struct hrtimer period_timer;
	struct list_head throttled_cfs_rq;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct rq {
	int cpu;
};

struct cfs_rq {
	struct rq *rq;
	struct list_head throttled_list;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct qstr {
	uint64_t hash_len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	uint32_t i_generation;
	void *i_sb;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fs_struct {
	struct path root;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct mm_struct {
	unsigned long start_code, end_code, start_brk, start_stack;
	struct file *exe_file;
};

struct task_io_accounting {
	uint64_t syscr, syscw;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, flags;
	int exit_state, pid, tgid, softirq_disable_cnt;
	char comm[16];
	struct sched_entity se;
	struct task_group *sched_task_group;
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct files_struct *files;
	struct task_io_accounting ioac;
	struct thread_struct thread;
};

struct linux_binprm {
	const char *filename;
};

struct irqaction {
	const char *name;
};

struct gendisk {
	int major, first_minor;
};

struct request_queue {
	struct gendisk *disk;
};

struct request {
	struct request_queue *q;
	unsigned int cmd_flags, __data_len;
	uint64_t __sector;
};

struct block_device {
	struct gendisk *bd_disk;
};

struct bvec_iter {
	uint64_t bi_sector;
	unsigned int bi_size;
};

struct bio {
	struct block_device *bi_bdev;
	unsigned int bi_opf;
	struct bvec_iter bi_iter;
};

struct Qdisc {
	void *enqueue;
};

struct net_device {
	char name[16];
	struct Qdisc *qdisc;
};

struct sk_buff {
	struct net_device *dev;
	unsigned int len;
	char cb[48];
};

struct in6_addr {
	uint8_t bytes[16];
};

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	int64_t counter;
} atomic64_t;

struct sock_common {
	uint32_t skc_daddr, skc_rcv_saddr;
	uint16_t skc_dport, skc_num, skc_family;
	unsigned char skc_state;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	atomic64_t skc_cookie;
};

struct sk_buff_head {
	uint32_t qlen;
};

struct sock {
	struct sock_common __sk_common;
	uint16_t sk_type, sk_protocol;
	uint32_t sk_ack_backlog, sk_max_ack_backlog;
	atomic_t sk_drops;
	struct sk_buff_head sk_receive_queue;
};

struct socket {
	struct sock *sk;
};

struct tcp_sock {
	uint32_t rcv_nxt, copied_seq, snd_una, snd_nxt, write_seq;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	int len;
	struct sockaddr_un name[];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

#pragma clang attribute pop

enum req_flag_bits {
	__REQ_SYNC,
	__REQ_META,
	__REQ_FUA,
	__REQ_PREFLUSH,
	__REQ_RAHEAD,
};
