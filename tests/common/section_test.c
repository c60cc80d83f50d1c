#include "common/section.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "tests/suite.h"

static struct section_writer write_sample(void)
{
	struct section_writer writer = { .fd = memfd_create("sample", 0) };
	SCOPED(vector_release) byte_vector fields = { 0 };
	ASSERT_OK(section_write_header(&writer));
	fields_put_number(&fields, UINT64_MAX);
	fields_put_text(&fields, "vda");
	ASSERT_OK(section_write(&writer, SECTION_DISK, &fields));
	return writer;
}

static void open_sample(struct section_writer *writer, struct section_reader *reader)
{
	AUTO(free) char *path = text_format("/proc/self/fd/%d", writer->fd);
	ASSERT_OK(section_reader_open(reader, AT_FDCWD, path));
	close(writer->fd);
}

static void fields_come_back_as_written(void)
{
	struct section_writer writer = write_sample();
	SCOPED(section_reader_close) struct section_reader reader;
	open_sample(&writer, &reader);
	struct section section;
	ASSERT_OK(section_read(&reader, &section));
	CU_ASSERT_EQUAL(section.type, SECTION_DISK);
	CU_ASSERT_EQUAL(fields_number(&section.fields), UINT64_MAX);
	CU_ASSERT(span_equals(fields_bytes(&section.fields), "vda"));
	CU_ASSERT_FALSE(section.fields.overrun);
	CU_ASSERT_EQUAL(fields_number(&section.fields), 0);
	CU_ASSERT(section.fields.overrun);
}

static void a_torn_section_ends_the_file(void)
{
	struct section_writer writer = write_sample();
	CU_ASSERT_EQUAL(ftruncate(writer.fd, (off_t)writer.size - 1), 0);
	SCOPED(section_reader_close) struct section_reader reader;
	open_sample(&writer, &reader);
	struct section section;
	ASSERT_OK(section_read(&reader, &section));
	CU_ASSERT_EQUAL(section.type, 0);
	CU_ASSERT_EQUAL(reader.offset, FORMAT_FILE_HEADER_SIZE);
}

static void a_changed_byte_is_noticed(void)
{
	struct section_writer writer = write_sample();
	CU_ASSERT_EQUAL(pwrite(writer.fd, "b", 1, (off_t)writer.size - 1), 1);
	SCOPED(section_reader_close) struct section_reader reader;
	open_sample(&writer, &reader);
	struct section section;
	ASSERT_FAILS(section_read(&reader, &section), "byte 12: a section is damaged");
}

int main(void)
{
	return RUN_SUITE(TEST(fields_come_back_as_written), TEST(a_torn_section_ends_the_file),
			 TEST(a_changed_byte_is_noticed));
}
