#include "analyzer/symbols/mini_debug.h"

#include <lzma.h>

#include "common/units.h"

/* Room for a million functions. A few kilobytes of xz can hold gigabytes of zeros. */
#define MAX_UNPACKED_SIZE (128 * MIB)
/* The dictionary of xz -9 takes 64 MiB. */
#define MAX_DECODER_SIZE (80 * MIB)

static const Elf_Data *packed_section(const struct binary *binary)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (strcmp(binary_section_name(binary, section, &header), ".gnu_debugdata") == 0)
			return elf_rawdata(section, NULL);
	return NULL;
}

static char *unpack(const Elf_Data *packed, size_t *size_out)
{
	SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_SIZE, 0);
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	AUTO(free) char *image = NULL;
	for (size_t room = 64 * KIB; status == LZMA_OK && room <= MAX_UNPACKED_SIZE; room *= 2) {
		image = memory_require(realloc(image, room));
		stream.next_out = (uint8_t *)image + stream.total_out;
		stream.avail_out = room - stream.total_out;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	if (status != LZMA_STREAM_END)
		return NULL;
	*size_out = stream.total_out;
	return TAKE(image);
}

struct binary *mini_debug_open(const struct binary *binary)
{
	const Elf_Data *packed = packed_section(binary);
	size_t size = 0;
	char *image = packed && packed->d_buf ? unpack(packed, &size) : NULL;
	return image ? binary_of_image(image, size) : NULL;
}
