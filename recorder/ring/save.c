#include "recorder/ring/save.h"

#include <sys/stat.h>

#include "common/keys.h"
#include "common/text.h"
#include "common/units.h"
#include "recorder/ring/shelf.h"

/* Copies leave this much for the sections that end the files. */
#define ENDS_BYTES (64 * KIB)

struct joined_file {
	char *name;
	struct section_writer writer;
};

struct saver {
	struct folder folder;
	struct budget budget;
	uint64_t most_bytes;
	struct joined_file meta, samples, marks;
	VECTOR(struct joined_file) cpus;
	byte_vector fields;
	struct keys notes_written; /* Each is a section's fields, then its type. */
	bool is_first, has_paused; /* Of the volume in hand. */
	bool marks_are_cut_short;
	struct keys inodes;    /* Of the foreign files. */
	VECTOR(char *) copies; /* For each, the name of its copy, or NULL. */
};

/* Decides whether a section of a volume goes into the recording. index counts those of its file. */
typedef bool section_filter(struct saver *saver, struct section section, size_t index);

static void joined_file_release(struct joined_file *file)
{
	free(file->name);
	close_on_exit(&file->writer.fd);
}

static void saver_release(struct saver *saver)
{
	joined_file_release(&saver->meta);
	joined_file_release(&saver->samples);
	joined_file_release(&saver->marks);
	VECTOR_EACH(file, &saver->cpus)
		joined_file_release(file);
	free(saver->cpus.items);
	free(saver->fields.items);
	keys_release(&saver->notes_written);
	keys_release(&saver->inodes);
	VECTOR_EACH(name, &saver->copies)
		free(*name);
	free(saver->copies.items);
	folder_close(&saver->folder);
	close_on_exit(&saver->budget.alarm_fd);
}

static bool has_room(const struct saver *saver, uint64_t bytes)
{
	uint64_t headers = (saver->cpus.count + 3) * FORMAT_FILE_HEADER_SIZE;
	return headers + saver->budget.used_bytes + bytes <= saver->most_bytes;
}

static struct error *write_section(struct saver *saver, struct joined_file *file,
				   enum section_type type)
{
	uint64_t grace_used = 0;
	budget_spend(&saver->budget, saver->fields.count + FORMAT_SECTION_HEADER_SIZE, &grace_used);
	if (!has_room(saver, 0))
		return error_hint(error_new(ERROR_SYSTEM, "it would exceed --save-max-size"),
				  "move or remove earlier saves to make room");
	if (saver->budget.reason != END_REQUESTED)
		return error_new(ERROR_SYSTEM, "%s", end_reason_text(saver->budget.reason));
	return section_write(&file->writer, type, &saver->fields);
}

static struct error *append(struct saver *saver, struct joined_file *file,
			    const struct volume *volume, section_filter *is_wanted)
{
	const struct shelved_file *part = shelf_find(volume->folder.shelf, file->name);
	if (!part)
		return NULL;
	if (file->writer.fd < 0)
		TRY(folder_add_file(&saver->folder, file->name, &file->writer));
	SCOPED(section_reader_close)
	struct section_reader reader = { .fd = dup(part->fd), .offset = FORMAT_FILE_HEADER_SIZE };
	for (size_t index = 0; reader.offset < part->size; index++) {
		struct section section;
		TRY(section_read(&reader, &section));
		if (!section.type)
			return NULL;
		if (!is_wanted(saver, section, index))
			continue;
		size_t length = section.fields.end - section.fields.at;
		VECTOR_RESERVE(&saver->fields, length);
		memcpy(saver->fields.items, section.fields.at, saver->fields.count = length);
		TRY(write_section(saver, file, section.type));
	}
	return NULL;
}

static bool is_news(struct saver *saver, struct section section)
{
	SCOPED(vector_release) byte_vector note = { 0 };
	fields_put_bytes(&note, section.fields.at, section.fields.end - section.fields.at);
	fields_put_number(&note, section.type);
	size_t known = keys_count(&saver->notes_written);
	return keys_number(&saver->notes_written, (struct key){ note.items, note.count }) == known;
}

static bool is_not_an_end(struct saver *saver, struct section section, size_t index)
{
	(void)index;
	if (section.type == SECTION_MARKS_END)
		saver->marks_are_cut_short |= fields_number(&section.fields) != 0;
	return section.type != SECTION_END && section.type != SECTION_SAMPLES_END &&
	       section.type != SECTION_MARKS_END;
}

/* A CPU's file begins with a section of events that the volume before it also has. */
static bool is_past_the_seam(struct saver *saver, struct section section, size_t index)
{
	(void)saver;
	(void)section;
	return index > 0;
}

/* The resume that begins a later volume is none, and would cut every wait in two. */
static bool is_wanted_in_meta(struct saver *saver, struct section section, size_t index)
{
	if (index == 0)
		saver->has_paused = false;
	saver->has_paused |= section.type == SECTION_PAUSE;
	switch (section.type) {
	case SECTION_END:
		return false;
	case SECTION_MACHINE:
	case SECTION_PAUSE:
	case SECTION_RESUME:
	case SECTION_TASKS:
		return saver->is_first || saver->has_paused;
	default:
		return is_news(saver, section);
	}
}

/* Volumes hold the same binaries under different numbers, and links save the room. */
static void copy_foreign(struct saver *saver, const struct shelved_file *file, const char *name)
{
	struct stat status;
	if (fstat(file->fd, &status) != 0)
		return;
	char **earlier =
		KEYED_ITEM(&saver->inodes, &saver->copies, KEY(status.st_dev, status.st_ino), NULL);
	int folder_fd = saver->folder.fd;
	if (*earlier && linkat(folder_fd, *earlier, folder_fd, name, 0) == 0)
		return;
	if (has_room(saver, file->size + ENDS_BYTES) &&
	    budget_has_room_for_copy(&saver->budget, file->size) &&
	    folder_add_copy(&saver->folder, name, file->fd, file->size)) {
		saver->budget.used_bytes += file->size;
		*earlier = *earlier ?: text_copy(name);
	}
}

/* The latest volume comes first, since it has the longest version of a JIT's map. */
static void copy_all_foreign(struct saver *saver, const volume_vector *volumes)
{
	uint32_t first_object = 0;
	VECTOR_EACH(volume, volumes)
		first_object += (*volume)->objects;
	for (size_t i = volumes->count; i--;) {
		const struct volume *volume = volumes->items[i];
		first_object -= volume->objects;
		VECTOR_EACH(file, &volume->folder.shelf->files) {
			if (!file->is_foreign)
				continue;
			uint32_t number = strtoul(strchr(file->name, '-') + 1, NULL, 10);
			AUTO(free)
			char *name = text_format(text_starts_with(file->name, "debug")
							 ? FORMAT_DEBUG_FILE
							 : FORMAT_OBJECT_FILE,
						 first_object + number);
			copy_foreign(saver, file,
				     text_starts_with(file->name, "jit") ? file->name : name);
		}
	}
}

static struct error *append_volume(struct saver *saver, const struct volume *volume)
{
	TRY(append(saver, &saver->meta, volume, is_wanted_in_meta));
	if (saver->samples.writer.fd >= 0)
		TRY(write_section(saver, &saver->samples, SECTION_SAMPLES_RESTART));
	TRY(append(saver, &saver->samples, volume, is_not_an_end));
	TRY(append(saver, &saver->marks, volume, is_not_an_end));
	saver->marks_are_cut_short |= volume->marks_are_cut_short;
	VECTOR_EACH(file, &saver->cpus)
		TRY(append(saver, file, volume,
			   saver->is_first ? is_not_an_end : is_past_the_seam));
	return NULL;
}

static struct error *add_reason(struct saver *saver, const struct save_order *order,
				int64_t from_ns)
{
	if (!order->reason)
		return NULL;
	AUTO(free) char *message = text_format("saved because %s", order->reason);
	if (order->reason_ns > from_ns)
		text_append(&message, ", up to %.3f s into the recording",
			    to_seconds(order->reason_ns - from_ns));
	fields_put_text(&saver->fields, "saved_when_slow");
	fields_put_text(&saver->fields, message);
	return write_section(saver, &saver->meta, SECTION_WARNING);
}

static struct error *end_files(struct saver *saver, const volume_vector *volumes)
{
	if (saver->samples.writer.fd >= 0)
		TRY(write_section(saver, &saver->samples, SECTION_SAMPLES_END));
	if (saver->marks.writer.fd >= 0) {
		fields_put_number(&saver->fields, saver->marks_are_cut_short);
		TRY(write_section(saver, &saver->marks, SECTION_MARKS_END));
	}
	const struct volume *last = *VECTOR_LAST(volumes);
	fields_put_number(&saver->fields, last->to_ns);
	fields_put_number(&saver->fields, last->budget.reason);
	for (size_t i = 0; i < saver->cpus.count; i++) {
		uint64_t lost = 0;
		VECTOR_EACH(volume, volumes)
			lost += (*volume)->outcomes.items[i].counts.lost;
		fields_put_number(&saver->fields, saver->cpus.items[i].writer.size);
		fields_put_number(&saver->fields, lost);
	}
	return write_section(saver, &saver->meta, SECTION_END);
}

/* A file system on the network may report a full disk only now. */
static struct error *close_file(struct joined_file *file)
{
	if (file->writer.fd >= 0 && close(take_fd(&file->writer.fd)) != 0)
		return error_from_errno("cannot write the recording");
	return NULL;
}

static struct error *close_files(struct saver *saver)
{
	VECTOR_EACH(file, &saver->cpus)
		TRY(close_file(file));
	return close_file(&saver->samples) ?: close_file(&saver->marks) ?: close_file(&saver->meta);
}

static struct joined_file joined_file_named(char *name)
{
	return (struct joined_file){ .name = name, .writer.fd = -1 };
}

struct error *save_volumes(const volume_vector *volumes, const struct save_order *order,
			   const struct config *config, const struct owner *owner,
			   const index_vector *cpus, struct saved *saved_out)
{
	SCOPED(saver_release)
	struct saver saver = { .folder = NO_FOLDER,
			       .budget.alarm_fd = -1,
			       .most_bytes = order->most_bytes,
			       .meta = joined_file_named(text_copy(FORMAT_META_FILE)),
			       .samples = joined_file_named(text_copy(FORMAT_SAMPLES_FILE)),
			       .marks = joined_file_named(text_copy(FORMAT_MARKS_FILE)) };
	VECTOR_EACH(cpu, cpus)
		VECTOR_PUSH(&saver.cpus, joined_file_named(text_format(FORMAT_CPU_FILE, *cpu)));
	TRY(folder_create(order->path, owner, &saver.folder));
	/* The ring bounds the events, so --max-size is left to bound the copies of binaries. */
	TRY(budget_init(&saver.budget, saver.folder.fd, 2 * config->ring_bytes + config->max_bytes,
			1));
	/* With all its files there, a save that is killed can still be read. */
	TRY(folder_add_file(&saver.folder, saver.meta.name, &saver.meta.writer));
	VECTOR_EACH(file, &saver.cpus)
		TRY(folder_add_file(&saver.folder, file->name, &file->writer));
	int64_t from_ns = volumes->items[0]->from_ns;
	*saved_out =
		(struct saved){ from_ns, .length_ns = (*VECTOR_LAST(volumes))->to_ns - from_ns };
	VECTOR_EACH(volume, volumes) {
		saver.is_first = volume == volumes->items;
		TRY(append_volume(&saver, *volume));
		saved_out->events.saved += (*volume)->events.saved;
		saved_out->events.lost += (*volume)->events.lost;
	}
	TRY(add_reason(&saver, order, from_ns));
	copy_all_foreign(&saver, volumes);
	TRY(end_files(&saver, volumes));
	saved_out->bytes = saver.budget.used_bytes;
	TRY(close_files(&saver));
	TRY(folder_verify(&saver.folder));
	return folder_publish(&saver.folder);
}
