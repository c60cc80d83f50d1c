#include "recorder/sampler/build_id.h"

#include <elf.h>
#include <string.h>

#include "common/memory.h"

enum {
	MAX_SEGMENTS = 64,
	MAX_NOTE_BYTES = 4096,
};

static size_t round_up(size_t size, size_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static void search_notes(int fd, const Elf64_Phdr *segment, struct build_id *id)
{
	uint8_t notes[MAX_NOTE_BYTES];
	ssize_t got = pread(fd, notes, LESSER(segment->p_filesz, sizeof(notes)),
			    (off_t)segment->p_offset);
	size_t size = GREATER(got, 0), alignment = segment->p_align == 8 ? 8 : 4;
	Elf64_Nhdr note;
	for (size_t at = 0; at + sizeof(note) <= size;) {
		memcpy(&note, notes + at, sizeof(note));
		if (note.n_namesz > size || note.n_descsz > size)
			return;
		size_t name = at + sizeof(note), value = round_up(name + note.n_namesz, alignment);
		if (value + note.n_descsz > size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0 &&
		    note.n_descsz <= sizeof(id->text) / 2)
			for (size_t i = 0; i < note.n_descsz; i++)
				snprintf(id->text + 2 * i, 3, "%02x", notes[value + i]);
		at = round_up(value + note.n_descsz, alignment);
	}
}

bool build_id_read(int fd, struct build_id *id_out)
{
	id_out->text[0] = '\0';
	Elf64_Ehdr header;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	Elf64_Phdr segments[MAX_SEGMENTS];
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phentsize != sizeof(segments[0]))
		return true;
	ssize_t got =
		pread(fd, segments, LESSER(header.e_phnum, MAX_SEGMENTS) * sizeof(segments[0]),
		      (off_t)header.e_phoff);
	for (ssize_t i = 0; i < got / (ssize_t)sizeof(segments[0]) && !id_out->text[0]; i++)
		if (segments[i].p_type == PT_NOTE)
			search_notes(fd, &segments[i], id_out);
	return true;
}
