/* Whole inputs, through the commands that users run on them. */
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "analyzer/cli/commands.h"
#include "common/map.h"
#include "common/section.h"
#include "tests/fuzz/targets.h"

/* One of these for each input, so that a run is quick. Its length chooses. */
static void analyse(struct span input)
{
	static const char *const reports[] = {
		"report input",
		"report input --salvage --format json",
		"report input --salvage --format html --all",
		"report input --salvage --format perfetto -o /dev/null --group none",
		"report input --salvage --format pprof -o /dev/null",
		"report input --salvage --from 0.01 --to 0.1 --what-if *=0.5",
	};
	size_t choice = input.length % (ARRAY_SIZE(reports) + 2);
	if (choice < ARRAY_SIZE(reports))
		run_command(command_report, reports[choice]);
	else if (choice == ARRAY_SIZE(reports))
		run_command(command_dump, "dump input --salvage --format json");
	else
		run_command(command_diff, "diff input input --salvage");
}

void fuzz_trace(struct span input)
{
	save_file("input", input);
	analyse(input);
}

void fuzz_perf(struct span input)
{
	fuzz_trace(input);
	run_command(command_convert, input.length / 8 % 2
					     ? "convert input -o output --salvage --scrub --to perf"
					     : "convert input -o output --salvage --to proto");
	remove_tree("output");
}

static void put_packed(byte_vector *fields, struct span content)
{
	size_t room = ZSTD_compressBound(content.length);
	AUTO(free) void *packed = memory_resize(NULL, room, 1);
	fields_put_number(fields, content.length);
	fields_put_bytes(
		fields, packed,
		ZSTD_compress(packed, room, content.data, content.length, ZSTD_minCLevel()));
}

/* The content is the first time and the steps from there, then the events, which are returned. */
static struct span put_times(byte_vector *fields, struct span content)
{
	const uint8_t *bytes = (const uint8_t *)content.data;
	struct fields rest = { bytes, bytes + content.length, false };
	fields_put_number(fields, fields_number(&rest));
	put_packed(fields, fields_bytes(&rest));
	return (struct span){ (const char *)rest.at, rest.end - rest.at };
}

static void add_section(struct section_writer *file, uint32_t type, bool packs, struct span content)
{
	SCOPED(vector_release) byte_vector fields = { 0 };
	VECTOR_RESERVE(&fields, content.length);
	if (packs && (type == SECTION_PAGES || type == SECTION_EVENTS))
		fields_put_number(&fields, UINT64_C(1) << 50);
	if (packs && type == SECTION_EVENTS)
		content = put_times(&fields, content);
	if (packs)
		put_packed(&fields, content);
	else if (content.length)
		memcpy(fields.items, content.data, fields.count = content.length);
	error_free(section_write(file, type, &fields));
}

/*
 * Checksums and compression would turn nearly every mutation away at the door. So the input is a
 * row of parts, each a file's number, a section's type, 1 if it is to be compressed, and its
 * content.
 */
static void write_parts(struct span input, const char *const *names, size_t count)
{
	AUTO(free) struct section_writer *files = NEW_ARRAY(struct section_writer, count);
	const uint8_t *bytes = (const uint8_t *)input.data;
	for (struct fields parts = { bytes, bytes + input.length, false }; fields_remain(&parts);) {
		size_t index = fields_number(&parts) % count;
		uint32_t type = fields_number(&parts);
		bool packs = fields_number(&parts);
		struct span content = fields_bytes(&parts);
		if (parts.overrun)
			break;
		if (!files[index].fd) {
			files[index].fd = creat(names[index], S_IRUSR | S_IWUSR);
			error_free(section_write_header(&files[index]));
		}
		add_section(&files[index], type, packs, content);
	}
	for (size_t index = 0; index < count; index++)
		if (files[index].fd)
			close(files[index].fd);
}

void fuzz_recording(struct span input)
{
	static const char *const names[] = { "input/meta", "input/cpu0", "input/cpu1",
					     "input/samples", "input/marks" };
	mkdir("input", S_IRWXU);
	write_parts(input, names, ARRAY_SIZE(names));
	analyse(input);
	if (input.length / 8 % 4 == 0)
		run_command(command_convert, "convert input -o output --scrub");
	remove_tree("input");
	remove_tree("output");
}

/* The list of hosts up to the first '|', and then the parts of three recordings. */
void fuzz_hosts(struct span input)
{
	static const char *const folders[] = { "input", "input/a", "input/b", "input/c" };
	static const char *const names[] = { "input/a/meta", "input/a/cpu0", "input/b/meta",
					     "input/b/cpu0", "input/c/meta", "input/c/cpu0" };
	const char *bar = input.length ? memchr(input.data, '|', input.length) : NULL;
	if (!bar)
		return;
	ARRAY_EACH(folder, folders)
		mkdir(*folder, S_IRWXU);
	size_t length = bar - input.data;
	save_file("input/" FORMAT_HOSTS_FILE, (struct span){ input.data, length });
	write_parts((struct span){ bar + 1, input.length - length - 1 }, names, ARRAY_SIZE(names));
	analyse(input);
	remove_tree("input");
}
