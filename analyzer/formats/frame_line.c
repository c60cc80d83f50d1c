#include "analyzer/formats/frame_line.h"

#include <stdlib.h>

#define LOWEST_KERNEL_ADDRESS UINT64_C(0xffff000000000000)

static struct span function_in(const char *start, const char *end)
{
	const char *plus = memrchr(start, '+', end - start);
	struct span name = { start, (plus && text_starts_with(plus, "+0x") ? plus : end) - start };
	return span_equals(name, "[unknown]") ? span_of("") : name;
}

/* " => schedule", or from trace-cmd "=> schedule (ffffffff81a3b2c1)". */
static bool parse_kernels(const char *name, struct line_frame *frame_out)
{
	bool is_named = *name != '<' && *name != '?' && !text_starts_with(name, "0x") &&
			!text_starts_with(name, "ffff");
	*frame_out = (struct line_frame){ .function = function_in(
						  name, name + (is_named ? strcspn(name, " ") : 0)),
					  .in_kernel = true };
	return true;
}

/* "ee137 read+0x67 (/lib/libc.so.6)". Both names may hold spaces and parentheses. */
static bool parse_perfs(const char *start, struct line_frame *frame_out)
{
	size_t digits = strspn(start, "0123456789abcdef");
	const char *name = start + digits + 1, *end = start + strlen(start), *open = NULL;
	if (!digits || digits > 16 || start[digits] != ' ')
		return false;
	for (const char *at = name - 1; (at = strstr(at, " (")); at++)
		open = !open || !text_starts_with(at, " (deleted)") ? at : open;
	if (!open || end[-1] != ')')
		return false;
	const char *slash = strrchr(open, '/'), *object = slash ? slash + 1 : open + 2;
	uint64_t address = strtoull(start, NULL, 16);
	*frame_out = (struct line_frame){ address,
					  function_in(name, open < name ? name : open),
					  { object, end - 1 - object },
					  address >= LOWEST_KERNEL_ADDRESS ||
						  text_starts_with(object, "[kernel") };
	return true;
}

bool frame_line_parse(const char *start, struct line_frame *frame_out)
{
	return text_starts_with(start, "=> ") ? parse_kernels(start + strlen("=> "), frame_out)
					      : parse_perfs(start, frame_out);
}
