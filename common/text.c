#include "common/text.h"

char *span_copy(struct span span)
{
	return memory_require(strndup(span.length ? span.data : "", span.length));
}

char *text_copy(const char *text)
{
	return memory_require(strdup(text));
}

char *text_format_list(const char *format, va_list arguments)
{
	char *text = NULL;
	return memory_require(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
	return TEXT_FORMAT_ARGUMENTS(format);
}

void text_append(char **text, const char *format, ...)
{
	AUTO(free) char *tail = TEXT_FORMAT_ARGUMENTS(format);
	size_t kept = *text ? strlen(*text) : 0, added = strlen(tail) + 1;
	*text = memory_resize(*text, kept + added, 1);
	memcpy(*text + kept, tail, added);
}

/* Returns the length of the character at text, or 0 if it is not valid UTF-8. */
static size_t decode_utf8(const unsigned char *text, uint32_t *point_out)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	if (text[0] < 0x80) {
		*point_out = text[0];
		return 1;
	}
	if (text[0] < 0xc0 || text[0] > 0xf4)
		return 0;
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t point = text[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (text[i] & 0x3f);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		return 0;
	*point_out = point;
	return length;
}

static bool steers_terminal(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
	       (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* XML forbids U+FFFE and U+FFFF, and some libraries that draw text refuse all of these. */
static bool is_noncharacter(uint32_t point)
{
	return (point & 0xfffe) == 0xfffe || (point >= 0xfdd0 && point <= 0xfdef);
}

static char *rewrite(const char *text, bool for_terminal)
{
	char *result = NEW_ARRAY(char, 4 * strlen(text) + 1);
	char *out = result;
	for (const unsigned char *in = (const unsigned char *)text; *in;) {
		uint32_t point = 0;
		size_t length = decode_utf8(in, &point);
		if (length &&
		    !(for_terminal && (steers_terminal(point) || is_noncharacter(point)))) {
			out = mempcpy(out, in, length);
			in += length;
		} else {
			out += for_terminal ? snprintf(out, 5, "\\x%02x", *in)
					    : snprintf(out, 5, "\xef\xbf\xbd");
			in++;
		}
	}
	return result;
}

char *text_printable(const char *text)
{
	return rewrite(text, true);
}

char *text_valid_utf8(const char *text)
{
	return rewrite(text, false);
}

char *text_for_shell(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=,+@";
	if (*text && !text[strspn(text, plain)])
		return text_copy(text);
	AUTO(free) char *printable = text_printable(text);
	if (strcmp(printable, text) == 0 && !strchr(text, '\''))
		return text_format("'%s'", text);
	char *word = text_copy("$'");
	for (const char *at = text; *at; at++)
		text_append(&word, strchr(plain, *at) ? "%c" : "\\x%02x", (unsigned char)*at);
	text_append(&word, "'");
	return word;
}

size_t text_width(const char *text)
{
	size_t width = 0;
	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}
