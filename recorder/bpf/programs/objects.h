/* What a thread's system call works on. */
#pragma once

#include "recorder/bpf/programs/keys.h"

enum {
	MOST_PATH_STEPS = 24,
	FILE_TYPE_SHIFT = 12,
	TYPE_PIPE = 1,
	TYPE_FOLDER = 4,
	TYPE_BLOCK_DEVICE = 6,
	TYPE_REGULAR = 8,
	TYPE_SOCKET = 12,
};

struct object {
	enum object_kind kind;
	uint64_t value; /* An address; or a file's or socket's number, over the descriptor. */
};

static __always_inline bool is_root(struct task_struct *task, struct mount *mount,
				    const struct dentry *entry)
{
	return entry == BPF_CORE_READ(task, fs, root.dentry) &&
	       &mount->mnt == BPF_CORE_READ(task, fs, root.mnt);
}

/*
 * Sends the names from the file up to the thread's root, each ended by a zero. The recorder turns
 * them round. small says whether the root was reached.
 */
static __noinline bool describe_file(const struct scene *scene, struct file *file, uint32_t number)
{
	struct packed_event event = { PACKED_FILE, .first = number };
	struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
	struct mount *mount = CONTAINER(BPF_CORE_READ(file, f_path.mnt), struct mount, mnt);
	struct cpu *cpu = scene->cpu;
	__builtin_memset(cpu->path, 0, PACKED_TEXT_BYTES);
	/* It is kept in the map, where the verifier does not try each value in turn. */
	volatile uint64_t *length = &cpu->path_length;
	*length = 0;
	for (int step = 0; step < MOST_PATH_STEPS && !event.small; step++) {
		if (is_root(scene->task, mount, entry)) {
			event.small = true;
			break;
		}
		if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
			event.small = parent == mount;
			entry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = parent;
			continue;
		}
		uint64_t at = *length;
		if (at >= PACKED_TEXT_BYTES)
			break;
		*length += bpf_probe_read_kernel_str(cpu->path + at, 256,
						     BPF_CORE_READ(entry, d_name.name));
		struct dentry *parent = BPF_CORE_READ(entry, d_parent);
		if (parent == entry)
			break;
		entry = parent;
	}
	event.small &= *length <= PACKED_TEXT_BYTES;
	return emit_with_text(scene, &event, cpu->path, *length);
}

static __noinline uint32_t number_file(const struct scene *scene, struct file *file,
				       struct inode *inode)
{
	/* A file may be renamed, and overlayfs gives a new file the numbers of a deleted one. */
	struct key key = { (uint64_t)BPF_CORE_READ(inode, i_sb), BPF_CORE_READ(inode, i_ino),
			   BPF_CORE_READ(inode, i_generation),
			   BPF_CORE_READ(file, f_path.dentry, d_name.hash_len) };
	const struct known *known = key_find(&key);
	if (known)
		return known->number;
	uint32_t number = key_new_number();
	if (!describe_file(scene, file, number))
		return 0;
	key_remember(&key, number);
	return number;
}

static __always_inline struct object object_of_descriptor(const struct scene *scene, uint32_t fd)
{
	struct fdtable *table = scene->task->files->fdt;
	void *file = fd < table->max_fds ? READ(struct list_head, table->fd + fd, next) : NULL;
	if (!file)
		return (struct object){ OBJECT_NONE };
	struct inode *inode = READ(struct file, file, f_inode);
	switch (READ(struct inode, inode, i_mode) >> FILE_TYPE_SHIFT) {
	case TYPE_PIPE:
		return (struct object){ OBJECT_PIPE, fd };
	case TYPE_SOCKET: {
		const struct socket *socket = READ(struct file, file, private_data);
		const struct sock *state = READ(struct socket, socket, sk);
		uint64_t cookie = READ(struct sock, state, __sk_common.skc_cookie.counter);
		return (struct object){ OBJECT_SOCKET, cookie << 32 | fd };
	}
	case TYPE_FOLDER:
	case TYPE_BLOCK_DEVICE:
	case TYPE_REGULAR:
		return (struct object){ OBJECT_FILE,
					(uint64_t)number_file(scene, file, inode) << 32 | fd };
	default:
		return (struct object){ OBJECT_OTHER, fd };
	}
}

static __always_inline struct object object_of_call(const struct scene *scene, uint32_t call,
						    uint64_t argument)
{
	switch (settings.object_of_call[call & MOST_CALLS]) {
	case OBJECT_FUTEX:
		return (struct object){ OBJECT_FUTEX, argument };
	case OBJECT_OTHER:
		return object_of_descriptor(scene, argument);
	default:
		return (struct object){ OBJECT_NONE };
	}
}
