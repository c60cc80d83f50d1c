#include "recorder/marks/log.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "common/units.h"
#include "common/whywait.h"

enum {
	CHUNK_BYTES = 1 << 20,
	/* Anyone may make marks, and must not be able to end the recording with them. */
	SHARES_OF_MAX_SIZE = 4
};

void mark_log_init(struct mark_log *log, const struct folder *folder, struct budget *budget)
{
	*log = (struct mark_log){ .folder = folder, .budget = budget, .file.fd = -1 };
}

void mark_log_release(struct mark_log *log)
{
	close_on_exit(&log->file.fd);
	error_free(log->failure);
	free(log->records.items);
	mark_log_init(log, NULL, NULL);
}

static struct error *save(struct mark_log *log)
{
	size_t room = ZSTD_compressBound(log->records.count);
	AUTO(free) void *packed = memory_resize(NULL, room, 1);
	size_t size = ZSTD_compress(packed, room, log->records.items, log->records.count, 1);
	if (ZSTD_isError(size))
		return error_new(ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(size));
	SCOPED(vector_release) byte_vector fields = { 0 };
	fields_put_number(&fields, log->records.count);
	fields_put_bytes(&fields, packed, size);
	if (log->file.fd < 0)
		TRY(folder_add_file(log->folder, FORMAT_MARKS_FILE, &log->file));
	size = fields.count + FORMAT_SECTION_HEADER_SIZE;
	bool is_over_share = log->file.size + size > log->budget->max_bytes / SHARES_OF_MAX_SIZE;
	log->stopped = is_over_share || !budget_spend(log->budget, size, &log->grace_used);
	return log->stopped ? NULL : section_write(&log->file, SECTION_MARKS, &fields);
}

void mark_log_flush(struct mark_log *log)
{
	if (log->records.count && !log->stopped && (log->failure = save(log))) {
		budget_fail(log->budget, log->failure);
		log->stopped = true;
	}
	log->records.count = 0;
	log->previous_ns = 0;
}

static void put_head(struct mark_log *log, uint32_t kind, int64_t time_ns, int32_t pid, int32_t tid)
{
	if (log->records.count >= CHUNK_BYTES)
		mark_log_flush(log);
	fields_put_number(&log->records, kind);
	fields_put_signed(&log->records, time_ns - log->previous_ns);
	fields_put_number(&log->records, pid);
	fields_put_number(&log->records, tid);
	log->previous_ns = log->latest_ns = time_ns;
}

static void add_sign(struct trail *trail, int32_t pid, const struct whywait_slot *slot)
{
	bool is_begin = slot->kind == WHYWAIT_KIND_REQUEST_BEGIN;
	if (trail && slot->time_ns > 0 && (is_begin || slot->kind == WHYWAIT_KIND_REQUEST_END))
		trail_add(trail, (struct sign){ slot->time_ns,
						is_begin ? SIGN_REQUEST_BEGIN : SIGN_REQUEST_END,
						slot->tid, slot->about.lock, pid });
}

bool mark_log_add(struct mark_log *log, int32_t pid, const struct whywait_slot *slot)
{
	if (slot->tid <= 0 || slot->time_ns > log->read_ns ||
	    slot->kind < WHYWAIT_KIND_SPIN_BEGIN || slot->kind > WHYWAIT_KIND_REQUEST_END)
		return false;
	/* An end that is too early for this file must still close its request. */
	add_sign(log->trail, pid, slot);
	if (slot->time_ns < log->from_ns)
		return true;
	bool is_named =
		slot->kind == WHYWAIT_KIND_PROGRESS || slot->kind == WHYWAIT_KIND_SCOPE_BEGIN;
	put_head(log, slot->kind, slot->time_ns, pid, slot->tid);
	fields_put_number(&log->records, is_named ? 0 : slot->about.lock);
	fields_put_bytes(&log->records, slot->about.name,
			 is_named ? strnlen(slot->about.name, WHYWAIT_NAME_SIZE) : 0);
	return true;
}

void mark_log_add_loss(struct mark_log *log, int32_t pid, uint64_t count)
{
	put_head(log, MARK_LOSS, GREATER(log->latest_ns, log->from_ns), pid, 0);
	fields_put_number(&log->records, count);
	fields_put_text(&log->records, "");
	if (log->trail)
		trail_add(log->trail,
			  (struct sign){ log->latest_ns, SIGN_MARKS_LOST, .detail = pid });
}

struct error *mark_log_finish(struct mark_log *log)
{
	mark_log_flush(log);
	if (log->failure || log->file.fd < 0)
		return TAKE(log->failure);
	fields_put_number(&log->records, log->stopped);
	TRY(section_write(&log->file, SECTION_MARKS_END, &log->records));
	if (close(take_fd(&log->file.fd)) != 0)
		return error_from_errno("cannot write the recording");
	return NULL;
}
