/* Block requests, with the same fields as the kernel's own events give. */
#pragma once

#include "recorder/bpf/programs/ring.h"

enum {
	SECTOR_SHIFT = 9,
	MINOR_BITS = 20,
	OPERATION_MASK = 0xff,
	OPERATION_PASSTHROUGH = 34,
};

#define HAS_FLAG(flags, name) ((flags) >> bpf_core_enum_value(enum req_flag_bits, __REQ_##name) & 1)

/* The "rwbs" letters, the first in the lowest byte. */
static __always_inline uint64_t letters_of(uint32_t flags)
{
	const uint32_t by_operation = 'R' | 'W' << 8 | 'F' << 16 | 'D' << 24;
	uint32_t operation = flags & OPERATION_MASK;
	uint64_t letters = HAS_FLAG(flags, META) ? 'M' : 0;
	letters = HAS_FLAG(flags, SYNC) ? letters << 8 | 'S' : letters;
	letters = HAS_FLAG(flags, RAHEAD) ? letters << 8 | 'A' : letters;
	letters = HAS_FLAG(flags, FUA) ? letters << 8 | 'F' : letters;
	letters = letters << 8 | (operation < 4 ? by_operation >> 8 * operation & 0xff : 'N');
	return HAS_FLAG(flags, PREFLUSH) ? letters << 8 | 'F' : letters;
}

static __always_inline int emit_disk(struct packed_event event, const struct gendisk *disk,
				     uint32_t flags)
{
	struct scene scene;
	if (!scene_open(&scene))
		return 0;
	event.first = disk->major << MINOR_BITS | disk->first_minor;
	const uint64_t text[] = { letters_of(flags), 0, 0 };
	emit_with_text(&scene, &event, text, sizeof(text));
	return 0;
}

/* A request that has no place on the disk is issued at sector 0. */
static __always_inline int emit_request(enum packed_type type, const struct request *request)
{
	bool is_command = (request->cmd_flags & OPERATION_MASK) >= OPERATION_PASSTHROUGH;
	uint64_t sector = request->__sector;
	struct packed_event event = { type,
				      .second =
					      is_command ? 0 : request->__data_len >> SECTOR_SHIFT,
				      .wide = is_command || sector == UINT64_MAX ? 0 : sector };
	return emit_disk(event, request->q->disk, request->cmd_flags);
}

SEC("tp_btf/block_getrq")
int on_disk_submit(uint64_t *arguments)
{
	const struct bio *bio = ARGUMENT(struct bio *, 0);
	struct packed_event event = { PACKED_DISK_SUBMIT,
				      .second = bio->bi_iter.bi_size >> SECTOR_SHIFT,
				      .wide = bio->bi_iter.bi_sector };
	return emit_disk(event, bio->bi_bdev->bd_disk, bio->bi_opf);
}

SEC("tp_btf/block_rq_issue")
int on_disk_issue(uint64_t *arguments)
{
	return emit_request(PACKED_DISK_ISSUE, ARGUMENT(struct request *, 0));
}

SEC("tp_btf/block_rq_requeue")
int on_disk_requeue(uint64_t *arguments)
{
	return emit_request(PACKED_DISK_REQUEUE, ARGUMENT(struct request *, 0));
}

SEC("tp_btf/block_rq_complete")
int on_disk_complete(uint64_t *arguments)
{
	const struct request *request = ARGUMENT(struct request *, 0);
	struct packed_event event = { PACKED_DISK_COMPLETE,
				      .second = ARGUMENT(uint32_t, 2) >> SECTOR_SHIFT,
				      .wide = request->__sector };
	return emit_disk(event, request->q->disk, request->cmd_flags);
}
