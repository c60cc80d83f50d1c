#include "analyzer/timeline/disks.h"

enum {
	SECTOR_BYTES = 512,
	SUBMISSION_SLOTS = 1 << 14,
	READ_SLOTS = 1 << 16
};

struct disk {
	uint32_t source;
	uint32_t latest_submitter;
	int64_t latest_completion_ns;
	interval_vector busy; /* Disjoint, in order. */
	struct map in_flight; /* The latest request at each sector. */
};

struct disk_request {
	uint32_t disk;
	uint32_t next; /* The next in flight at the same sector, or the next free one. */
	int64_t issued_ns;
	int64_t sectors; /* -1 while free. */
};

/* Merged submissions are never issued, so these sit in a table where new ones push out old. */
struct submission {
	uint64_t sector;
	uint32_t source; /* The disk's plus 1, or 0 while free. */
	uint32_t thread;
};

struct disks {
	struct builder *builder;
	struct map by_device;
	struct names names; /* Numbered like the disks. */
	VECTOR(struct disk) disks;
	VECTOR(struct disk_request) requests;
	uint32_t first_free;
	struct submission submissions[SUBMISSION_SLOTS];
	uint32_t reads[READ_SLOTS]; /* A hash of where each began. New ones push out old. */
};

struct disks *disks_new(struct builder *builder)
{
	struct disks *disks = NEW(struct disks);
	disks->builder = builder;
	disks->first_free = NO_INDEX;
	return disks;
}

void disks_free(struct disks *disks)
{
	VECTOR_EACH(disk, &disks->disks) {
		free(disk->busy.items);
		map_release(&disk->in_flight);
	}
	free(disks->disks.items);
	free(disks->requests.items);
	map_release(&disks->by_device);
	names_release(&disks->names);
	free(disks);
}

/* Returns its disk's index. The several paths to one NVMe namespace are devices of one name. */
static uint32_t add_device(struct disks *disks, uint32_t device)
{
	struct builder *builder = disks->builder;
	AUTO(free) char *numbers = text_format("%u:%u", device >> 20, device & 0xfffff);
	struct span name = span_of(numbers);
	VECTOR_EACH(known, &builder->metadata->disks)
		if (known->device == device)
			name = span_of(known->name);
	uint32_t index = names_number(&disks->names, name);
	if (index == disks->disks.count)
		VECTOR_PUSH(&disks->disks,
			    (struct disk){ .source = builder_add_source(builder, KIND_DISK, name),
					   .latest_submitter = NO_INDEX });
	map_set(&disks->by_device, device, index);
	return index;
}

/*
 * Requests have no identifier but their sector. One without data, a flush, is issued and
 * completed at different sectors.
 */
static uint64_t sector_of(const struct event *event)
{
	return event->size ? (uint64_t)event->address : UINT64_MAX;
}

static struct submission *slot_of(struct disks *disks, const struct disk *disk, uint64_t sector)
{
	return &disks->submissions[hash_mix(hash_mix(1, disk->source), sector) % SUBMISSION_SLOTS];
}

static bool holds(const struct submission *slot, const struct disk *disk, uint64_t sector)
{
	return slot->source == disk->source + 1 && slot->sector == sector;
}

static void put_in_flight(struct disks *disks, uint64_t sector, struct disk_request request)
{
	struct map *in_flight = &disks->disks.items[request.disk].in_flight;
	uint32_t index = disks->first_free;
	if (index == NO_INDEX) {
		index = disks->requests.count;
		VECTOR_PUSH(&disks->requests, request);
	} else {
		disks->first_free = disks->requests.items[index].next;
	}
	request.next = map_get(in_flight, sector);
	disks->requests.items[index] = request;
	map_set(in_flight, sector, index);
}

static bool take_from_flight(struct disks *disks, struct disk *disk, uint64_t sector,
			     struct disk_request *request_out)
{
	uint32_t index = map_get(&disk->in_flight, sector);
	if (index == NO_INDEX)
		return false;
	*request_out = disks->requests.items[index];
	if (request_out->next == NO_INDEX)
		map_remove(&disk->in_flight, sector);
	else
		map_set(&disk->in_flight, sector, request_out->next);
	disks->requests.items[index] =
		(struct disk_request){ .next = disks->first_free, .sectors = -1 };
	disks->first_free = index;
	return true;
}

/* Only finished requests count, so that one whose completion we miss cannot saturate a disk. */
static void add_busy_time(struct disks *disks, struct disk *disk, int64_t start_ns)
{
	int64_t now_ns = disks->builder->now_ns;
	builder_source(disks->builder, disk->source)->in_flight_ns +=
		builder_clip(disks->builder, start_ns, now_ns);
	for (; disk->busy.count && VECTOR_LAST(&disk->busy)->end_ns >= start_ns; disk->busy.count--)
		start_ns = LESSER(start_ns, VECTOR_LAST(&disk->busy)->start_ns);
	VECTOR_PUSH(&disk->busy, (struct interval){ start_ns, now_ns });
}

static void submit(struct disks *disks, struct disk *disk, const struct event *event,
		   uint32_t thread)
{
	uint64_t sector = sector_of(event);
	struct submission *slot = slot_of(disks, disk, sector);
	/* A kworker may do the inserting, so that is only the second-best evidence. */
	if (!is_real_thread(thread) ||
	    (event->type == EVENT_DISK_INSERT && holds(slot, disk, sector)))
		return;
	*slot = (struct submission){ sector, disk->source + 1, thread };
	if ((event->type == EVENT_DISK_SUBMIT || disk->latest_submitter == NO_INDEX) &&
	    !builder_thread(disks->builder, thread)->is_recorder)
		disk->latest_submitter = thread;
}

static bool is_reread(struct disks *disks, const struct disk *disk, const struct event *event)
{
	if (!event->size || !event->label.length || event->label.data[0] != 'R')
		return false;
	uint64_t hash = hash_mix(hash_mix(1, disk->source), event->address);
	uint32_t *slot = &disks->reads[(hash >> 32) % READ_SLOTS], before = *slot;
	*slot = (uint32_t)hash | 1;
	return *slot == before;
}

static void issue(struct disks *disks, struct disk *disk, const struct event *event,
		  uint32_t thread)
{
	uint64_t sector = sector_of(event);
	struct submission *slot = slot_of(disks, disk, sector);
	uint32_t owner = disk->latest_submitter != NO_INDEX ? disk->latest_submitter : thread;
	bool is_sure = holds(slot, disk, sector);
	if (is_sure) {
		owner = slot->thread;
		slot->source = 0;
	}
	/* Unrecorded, the disk would not have this to do. */
	if (is_real_thread(owner) && is_sure && builder_thread(disks->builder, owner)->is_recorder)
		return;
	struct work *work =
		builder_add_work(disks->builder, disk->source, owner, event->size * SECTOR_BYTES);
	if (is_reread(disks, disk, event) && work)
		work->rereads++;
	put_in_flight(disks, sector,
		      (struct disk_request){ .disk = disk - disks->disks.items,
					     .issued_ns = event->time_ns,
					     .sectors = event->size });
}

static void complete(struct disks *disks, struct disk *disk, const struct event *event)
{
	disk->latest_completion_ns = event->time_ns;
	/* After its flush, the request that asked for it completes again, with no data. */
	bool is_echo = !event->size && event->label.length && event->label.data[0] == 'W';
	struct disk_request request;
	if (is_echo || !take_from_flight(disks, disk, sector_of(event), &request))
		return;
	if (event->size && event->size < request.sectors) {
		request.sectors -= event->size;
		put_in_flight(disks, sector_of(event) + event->size, request);
	} else {
		add_busy_time(disks, disk, request.issued_ns);
		builder_source(disks->builder, disk->source)->operations +=
			builder_in_window(disks->builder);
	}
	if (builder_in_window(disks->builder))
		builder_source(disks->builder, disk->source)->bytes += event->size * SECTOR_BYTES;
}

uint32_t disks_feed(struct disks *disks, const struct event *event, uint32_t thread)
{
	uint32_t device = event->number, index = map_get(&disks->by_device, device);
	if (index == NO_INDEX)
		index = add_device(disks, device);
	struct disk *disk = &disks->disks.items[index];
	struct disk_request requeued;
	if (event->type == EVENT_DISK_ISSUE)
		issue(disks, disk, event, thread);
	else if (event->type == EVENT_DISK_COMPLETE)
		complete(disks, disk, event);
	else if (event->type == EVENT_DISK_REQUEUE)
		take_from_flight(disks, disk, sector_of(event), &requeued);
	else
		submit(disks, disk, event, thread);
	return actor_of_source(disk->source);
}

void disks_forget(struct disks *disks)
{
	VECTOR_EACH(request, &disks->requests) {
		struct disk *disk = &disks->disks.items[request->disk];
		/* With no completion since, there is no sign that we missed this one's. */
		if (request->sectors >= 0 && request->issued_ns >= disk->latest_completion_ns)
			add_busy_time(disks, disk, request->issued_ns);
	}
	disks->requests.count = 0;
	disks->first_free = NO_INDEX;
	VECTOR_EACH(disk, &disks->disks)
		map_release(&disk->in_flight);
}

void disks_finish(struct disks *disks)
{
	VECTOR_EACH(disk, &disks->disks) {
		struct source *source = builder_source(disks->builder, disk->source);
		source->busy = disk->busy;
		disk->busy = (interval_vector){ 0 };
		VECTOR_EACH(interval, &source->busy)
			source->busy_ns +=
				builder_clip(disks->builder, interval->start_ns, interval->end_ns);
	}
}
