#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <zstd.h>

#include "analyzer/convert/convert.h"
#include "analyzer/convert/recording_scrub.h"
#include "analyzer/formats/marks_file.h"
#include "common/files.h"
#include "common/units.h"

static struct error *create(int folder_fd, const char *name, int *fd_out)
{
	*fd_out =
		openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	return *fd_out < 0 ? error_from_errno("cannot make the file '%s'", name) : NULL;
}

static struct error *end_file(int *fd)
{
	return *fd >= 0 && (fsync(*fd) != 0 || close(take_fd(fd)) != 0)
		       ? error_from_errno("cannot write")
		       : NULL;
}

struct error *scrubber_begin_file(struct recording_scrubber *scrubber, const char *name)
{
	TRY(end_file(&scrubber->file.fd));
	scrubber->file.size = 0;
	TRY(create(scrubber->folder_fd, name, &scrubber->file.fd));
	return section_write_header(&scrubber->file);
}

struct error *scrubber_put_packed(struct recording_scrubber *scrubber, byte_vector *data)
{
	size_t room = ZSTD_compressBound(data->count);
	AUTO(free) void *packed = memory_resize(NULL, room, 1);
	size_t size = data->count ? ZSTD_compress(packed, room, data->items, data->count, 1) : 0;
	if (ZSTD_isError(size))
		return error_new(ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(size));
	fields_put_number(&scrubber->fields, data->count);
	fields_put_bytes(&scrubber->fields, packed, size);
	data->count = 0;
	return NULL;
}

struct error *scrubber_write_packed(struct recording_scrubber *scrubber, enum section_type type,
				    byte_vector *data)
{
	TRY(scrubber_put_packed(scrubber, data));
	return section_write(&scrubber->file, type, &scrubber->fields);
}

static void put_mark(struct aliases *aliases, const struct recorded_mark *mark, int64_t previous_ns,
		     byte_vector *records)
{
	fields_put_number(records, mark->kind);
	fields_put_signed(records, mark->time_ns - previous_ns);
	fields_put_number(records, mark->pid);
	fields_put_number(records, mark->tid);
	fields_put_number(records, mark->kind == MARK_LOSS
					   ? mark->number
					   : alias_of_address(aliases, mark->number));
	fields_put_text(records, alias_of_text(aliases, "mark", mark->name));
}

static struct error *scrub_marks(struct recording_scrubber *scrubber)
{
	SCOPED(marks_file_close) struct marks_file file;
	TRY(marks_file_open(&file, scrubber->recording));
	if (!file.is_open)
		return NULL;
	TRY(scrubber_begin_file(scrubber, FORMAT_MARKS_FILE));
	SCOPED(vector_release) byte_vector records = { 0 };
	const struct recorded_mark *mark;
	TRY(marks_file_next(&file, &mark));
	for (int64_t previous_ns = 0; mark;) {
		put_mark(&scrubber->aliases, mark, records.count ? previous_ns : 0, &records);
		previous_ns = mark->time_ns;
		TRY(marks_file_next(&file, &mark));
		if (!mark || records.count >= MIB)
			TRY(scrubber_write_packed(scrubber, SECTION_MARKS, &records));
	}
	fields_put_number(&scrubber->fields, file.is_cut_short);
	return section_write(&scrubber->file, SECTION_MARKS_END, &scrubber->fields);
}

static void scrubber_release(struct recording_scrubber *scrubber)
{
	close_on_exit(&scrubber->file.fd);
	aliases_release(&scrubber->aliases);
	ZSTD_freeDCtx(scrubber->decompressor);
	free(scrubber->file_sizes);
	free(scrubber->fields.items);
}

static struct error *scrub(const struct input *input, const struct convert_options *options,
			   int folder_fd)
{
	const struct recording *recording = input->facts.recording;
	SCOPED(scrubber_release)
	struct recording_scrubber scrubber = {
		.input = input,
		.recording = recording,
		.folder_fd = folder_fd,
		.file.fd = -1,
		.decompressor = memory_require(ZSTD_createDCtx()),
		.aliases = { .keeps_names = options->keeps_names,
			     .glob = recording->target_kind == TARGET_COMM ? recording->target_text
									   : NULL },
		.file_sizes = NEW_ARRAY(uint64_t, recording->cpus.count)
	};
	VECTOR_EACH(stretch, &recording->stretches)
		VECTOR_EACH(task, &stretch->tasks)
			aliases_note_task(&scrubber.aliases, task->tid, task->in_kernel);
	TRY(recording->backend == BACKEND_BPF ? scrub_events(&scrubber) : scrub_pages(&scrubber));
	TRY(scrub_samples(&scrubber, &options->symbols));
	TRY(scrub_marks(&scrubber));
	TRY(scrub_meta(&scrubber));
	return end_file(&scrubber.file.fd);
}

static struct error *copy_file(int from_fd, const char *name, int to_fd)
{
	AUTO(close)
	int original = openat(from_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (original < 0)
		return error_from_errno("cannot read the file '%s'", name);
	AUTO(close) int copy = -1;
	TRY(create(to_fd, name, &copy));
	off_t size;
	return file_copy(original, copy, &size)
		       ? end_file(&copy)
		       : error_from_errno("cannot copy the file '%s'", name);
}

struct error *convert_recording(const char *path, const struct convert_options *options,
				int folder_fd)
{
	AUTO(input_close) struct input *input = NULL;
	TRY(input_open(path, false, &input));
	if (options->scrubs)
		return scrub(input, options, folder_fd);
	AUTO(closedir) DIR *files = opendir(path);
	if (!files)
		return error_from_errno("cannot list '%s'", path);
	for (const char *name; (name = folder_next(files));)
		TRY(copy_file(dirfd(files), name, folder_fd));
	return NULL;
}
