#include "analyzer/timeline/disks.h"

enum {
	SECTOR_BYTES = 512,
	SUBMISSION_SLOTS = 1 << 14
};

struct disk {
	uint32_t source;
	uint32_t latest_submitter;
	int64_t latest_completion_ns;
	interval_vector busy; /* Disjoint, in order. */
};

struct request {
	uint32_t disk;
	uint32_t next; /* The next in flight with the same key, or the next free one. */
	int64_t issued_ns;
	int64_t sectors; /* -1 while free. */
};

/* Merged submissions are never issued, so these sit in a table where new ones push out old. */
struct submission {
	uint64_t key;
	uint32_t thread;
};

struct disks {
	struct builder *builder;
	struct map by_device, in_flight;
	VECTOR(struct disk) disks;
	VECTOR(struct request) requests;
	uint32_t first_free;
	struct submission submissions[SUBMISSION_SLOTS];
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
	VECTOR_EACH(disk, &disks->disks)
		free(disk->busy.items);
	free(disks->disks.items);
	free(disks->requests.items);
	map_release(&disks->by_device);
	map_release(&disks->in_flight);
	free(disks);
}

static struct disk add_disk(struct builder *builder, uint32_t device)
{
	AUTO(free) char *numbers = text_format("%u:%u", device >> 20, device & 0xfffff);
	const char *name = numbers;
	if (builder->recording)
		VECTOR_EACH(known, &builder->recording->disks)
			if (known->device == device)
				name = known->name;
	return (struct disk){ .source = builder_add_source(builder, KIND_DISK, span_of(name)),
			      .latest_submitter = NO_INDEX };
}

/* Requests have no identifier. One without data, a flush, is issued and completed at different
 * sectors. */
static uint64_t key_of(const struct event *event, int64_t sector)
{
	return hash_mix(hash_mix(1, event->number), event->size ? sector : -1) | 1;
}

static void put_in_flight(struct disks *disks, uint64_t key, struct request request)
{
	uint32_t index = disks->first_free;
	if (index == NO_INDEX) {
		index = disks->requests.count;
		VECTOR_PUSH(&disks->requests, request);
	} else {
		disks->first_free = disks->requests.items[index].next;
	}
	request.next = map_get(&disks->in_flight, key);
	disks->requests.items[index] = request;
	map_set(&disks->in_flight, key, index);
}

static bool take_from_flight(struct disks *disks, uint64_t key, struct request *request_out)
{
	uint32_t index = map_get(&disks->in_flight, key);
	if (index == NO_INDEX)
		return false;
	*request_out = disks->requests.items[index];
	if (request_out->next == NO_INDEX)
		map_remove(&disks->in_flight, key);
	else
		map_set(&disks->in_flight, key, request_out->next);
	disks->requests.items[index] = (struct request){ .next = disks->first_free, .sectors = -1 };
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
	uint64_t key = key_of(event, event->address);
	struct submission *slot = &disks->submissions[(key >> 1) % SUBMISSION_SLOTS];
	/* A kworker may do the inserting, so that is only the second-best evidence. */
	if (!is_real_thread(thread) || (event->type == EVENT_DISK_INSERT && slot->key == key))
		return;
	*slot = (struct submission){ key, thread };
	if ((event->type == EVENT_DISK_SUBMIT || disk->latest_submitter == NO_INDEX) &&
	    !builder_thread(disks->builder, thread)->is_recorder)
		disk->latest_submitter = thread;
}

static void issue(struct disks *disks, struct disk *disk, const struct event *event,
		  uint32_t thread)
{
	uint64_t key = key_of(event, event->address);
	struct submission *slot = &disks->submissions[(key >> 1) % SUBMISSION_SLOTS];
	uint32_t owner = disk->latest_submitter != NO_INDEX ? disk->latest_submitter : thread;
	bool is_sure = slot->key == key;
	if (is_sure) {
		owner = slot->thread;
		slot->key = 0;
	}
	/* Unrecorded, the disk would not have this to do. */
	if (is_real_thread(owner) && is_sure && builder_thread(disks->builder, owner)->is_recorder)
		return;
	builder_add_work(disks->builder, disk->source, owner, event->size * SECTOR_BYTES);
	put_in_flight(disks, key,
		      (struct request){ .disk = disk - disks->disks.items,
					.issued_ns = event->time_ns,
					.sectors = event->size });
}

static void complete(struct disks *disks, struct disk *disk, const struct event *event)
{
	disk->latest_completion_ns = event->time_ns;
	/* After its flush, the request that asked for it completes again, with no data. */
	bool is_echo = !event->size && event->label.length && event->label.data[0] == 'W';
	struct request request;
	if (is_echo || !take_from_flight(disks, key_of(event, event->address), &request))
		return;
	if (event->size && event->size < request.sectors) {
		request.sectors -= event->size;
		put_in_flight(disks,
			      key_of(event, (int64_t)((uint64_t)event->address + event->size)),
			      request);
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
	uint32_t device = event->number;
	struct disk *disk = MAP_ITEM(&disks->by_device, &disks->disks, device,
				     add_disk(disks->builder, device));
	struct request requeued;
	if (event->type == EVENT_DISK_ISSUE)
		issue(disks, disk, event, thread);
	else if (event->type == EVENT_DISK_COMPLETE)
		complete(disks, disk, event);
	else if (event->type == EVENT_DISK_REQUEUE)
		take_from_flight(disks, key_of(event, event->address), &requeued);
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
	map_release(&disks->in_flight);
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
