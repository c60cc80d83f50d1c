#include "recorder/runtimes/go/x86.h"

#include <string.h>

enum {
	LONGEST = 15,
	REX_BASE = 1,
	REX_INDEX = 2,
	REX_REG = 4,
	REX_WIDE = 8,
};

/*
 * What follows each opcode: '.' nothing; 'b' a byte, 'z' two or four, 'v' up to eight; 'm'
 * operands; 'B' and 'Z' operands and then those; 't' and 'T' the same for a test only; '?' not
 * known.
 */
static const char forms[] = "mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
			    "mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
			    "????????????????................"
			    "???m????zZbB????bbbbbbbbbbbbbbbb"
			    "BZ?Bmmmmmmmmmmmm..........?....."
			    "????....bz......bbbbbbbbvvvvvvvv"
			    "BB?.??BZ?.??.b??mmmm????????????"
			    "????????zz?b????????..tT......mm"
			    /* After 0x0f. */
			    "mm???.?????.?m??mmmmmmmmmmmmmmmm"
			    "????????mmmmmmmm?.??????????????"
			    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmmBBBBmmm.????mmmm"
			    "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm"
			    "??.mBm?????mBmmmmm?m??mmm?Bmmmmm"
			    "mmBmBBBm........mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm?";
_Static_assert(sizeof(forms) == X86_VECTOR + 1, "a form for each opcode");

struct decoder {
	uint8_t bytes[2 * LONGEST + 2]; /* Room to read on before the length is checked. */
	size_t at;
	uint8_t rex;
	bool is_narrow;
};

static int64_t take_signed(struct decoder *decoder, size_t size)
{
	uint64_t number = 0;
	memcpy(&number, decoder->bytes + decoder->at, size);
	decoder->at += size;
	return size ? (int64_t)(number << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

static void take_prefixes(struct decoder *decoder, struct x86_instruction *out)
{
	for (; decoder->at < 8; decoder->at++) {
		uint8_t byte = decoder->bytes[decoder->at];
		if (!byte || !strchr("\x66\xf0\xf2\xf3\x2e\x3e\x64\x65", byte))
			break;
		decoder->is_narrow |= byte == 0x66;
		out->is_locked |= byte == 0xf0;
	}
	if (decoder->bytes[decoder->at] >> 4 == 4)
		decoder->rex = decoder->bytes[decoder->at++];
	out->is_wide = decoder->rex & REX_WIDE;
}

/* Returns its form. */
static char take_opcode(struct decoder *decoder, struct x86_instruction *out)
{
	uint8_t first = decoder->bytes[decoder->at++], second = decoder->bytes[decoder->at];
	out->opcode = X86_VECTOR;
	if (first == 0xc4 || first == 0xc5) {
		int map = first == 0xc5 ? 1 : second & 31;
		decoder->rex = second & 0x80 ? 0 : REX_REG;
		decoder->at += first == 0xc5 ? 2 : 3;
		if (map == 1)
			return forms[X86_TWO_BYTES + decoder->bytes[decoder->at - 1]];
		return map == 3 ? 'B' : 'm';
	}
	if (first == 0x0f && (second == 0x38 || second == 0x3a)) {
		decoder->at += 2;
		return second == 0x3a ? 'B' : 'm';
	}
	out->opcode = first == 0x0f ? X86_TWO_BYTES + decoder->bytes[decoder->at++] : first;
	out->base = (out->opcode & 7) | (decoder->rex & REX_BASE ? 8 : 0);
	return forms[out->opcode];
}

static void take_operands(struct decoder *decoder, struct x86_instruction *out)
{
	uint8_t byte = decoder->bytes[decoder->at++], mode = byte >> 6, base = byte & 7;
	bool has_scale = mode != 3 && base == 4, has_index = false;
	if (has_scale) {
		uint8_t scale = decoder->bytes[decoder->at++];
		has_index = (scale >> 3 & 7) != 4 || decoder->rex & REX_INDEX;
		base = scale & 7;
	}
	bool has_no_base = mode == 0 && base == 5;
	out->has_operands = true;
	out->is_memory = mode != 3;
	out->reg = (byte >> 3 & 7) | (decoder->rex & REX_REG ? 8 : 0);
	out->base = base | (decoder->rex & REX_BASE ? 8 : 0);
	if (has_no_base || has_index)
		out->base = has_scale ? X86_NONE : X86_PC;
	out->displacement = take_signed(decoder, mode == 2 || has_no_base ? 4 : mode == 1);
}

bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *out)
{
	struct decoder decoder = { 0 };
	memcpy(decoder.bytes, code, LESSER(size, LONGEST));
	*out = (struct x86_instruction){ 0 };
	take_prefixes(&decoder, out);
	char form = take_opcode(&decoder, out);
	if (strchr("mBZtT", form))
		take_operands(&decoder, out);
	if (form == 't' || form == 'T')
		form = (char)((out->reg & 7) >= 2 ? '.' : form == 't' ? 'b' : 'z');
	if (form == 'b' || form == 'B')
		out->immediate = take_signed(&decoder, 1);
	else if (form == 'v' && out->is_wide)
		out->immediate = take_signed(&decoder, 8);
	else if (strchr("zZv", form))
		out->immediate = take_signed(&decoder, decoder.is_narrow && !out->is_wide ? 2 : 4);
	out->length = decoder.at;
	return form != '?' && decoder.at <= LESSER(size, LONGEST);
}
