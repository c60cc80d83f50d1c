#include "analyzer/symbols/rust.h"

#include <ctype.h>
#include <libiberty/demangle.h>

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || (unsigned char)letter > 0x7f;
}

/* Past the bracket that closes the one at the start of the text. */
static const char *skip_brackets(const char *text)
{
	size_t depth = 0;
	const char *at = text;
	do {
		depth += *at == '<';
		depth -= *at == '>' && at[-1] != '-';
	} while (*++at && depth);
	return at;
}

/* Past the generic arguments or the closure that the name has at this place, if it has any. */
static const char *skip_noise(const char *name, const char *at)
{
	if (*at == '<' && at > name && is_in_word(at[-1]))
		return skip_brackets(at);
	if (text_starts_with(at, "::<") && !text_starts_with(at, "::<impl "))
		return skip_brackets(at + strlen("::"));
	if (!text_starts_with(at, "::{{closure}}") && !text_starts_with(at, "::{closure"))
		return at;
	at += strcspn(at, "}");
	return at + strspn(at, "}");
}

/* The newer mangling writes a method as <shop::Stock>::reserve, and the older has no brackets. */
static void unwrap_type(char *name)
{
	size_t length = strcspn(name + 1, "<> &*[(");
	if (name[0] != '<' || name[1 + length] != '>')
		return;
	memmove(name, name + 1, length);
	memmove(name + length, name + length + 2, strlen(name + length + 2) + 1);
}

char *rust_plain_name(const char *symbol)
{
	AUTO(free) char *full = rust_demangle(symbol, DMGL_NO_OPTS);
	if (!full || !*full)
		return NULL;
	char *name = NEW_ARRAY(char, strlen(full) + 1), *end = name;
	for (const char *at = full; *at;) {
		const char *next = skip_noise(full, at);
		if (next == at)
			*end++ = *next++;
		at = next;
	}
	if (*name)
		unwrap_type(name);
	return name;
}

static bool is_runtime_path(const char *path)
{
	static const char *const starts[] = { "std::",   "core::", "alloc::", "hashbrown::",
					      "tokio::", "mio::",  "__rust" };
	ARRAY_EACH(start, starts)
		if (text_starts_with(path, *start))
			return true;
	return false;
}

/* In <Type as Trait>::method, the code is in the crate of one or the other. */
static bool names_only_runtime(const char *name)
{
	const char *end = skip_brackets(name);
	for (const char *at = name + 1; at < end; at++) {
		if (is_in_word(at[-1]) || at[-1] == ':')
			continue;
		const char *after = at;
		while (is_in_word(*after))
			after++;
		if (after > at && *after == ':' && !is_runtime_path(at))
			return false;
	}
	return strstr(name, ">::") != NULL;
}

static bool has_rust_source(const struct frame *frame)
{
	return frame->file && strcmp(strrchr(frame->file, '.') ?: "", ".rs") == 0;
}

static bool is_standard_source(const char *file)
{
	return text_starts_with(file, "/rustc/") || text_starts_with(file, "/rust/deps/") ||
	       strstr(file, "library/std/src/") || strstr(file, "library/core/src/") ||
	       strstr(file, "library/alloc/src/");
}

bool rust_is_runtime(const struct frame *frame)
{
	if (has_rust_source(frame) && is_standard_source(frame->file))
		return true;
	return *frame->function == '<' ? names_only_runtime(frame->function)
				       : is_runtime_path(frame->function);
}

static bool is_downloaded(const struct frame *frame)
{
	return has_rust_source(frame) && (strstr(frame->file, "cargo/registry/") ||
					  strstr(frame->file, "cargo/git/checkouts/"));
}

/* What 'cargo install' has built comes wholly from the registry. */
void rust_mark_dependencies(frame_vector *frames)
{
	bool has_own = false;
	VECTOR_EACH(frame, frames)
		has_own |=
			has_rust_source(frame) && !is_downloaded(frame) && !rust_is_runtime(frame);
	VECTOR_EACH(frame, frames)
		frame->in_dependency |= has_own && is_downloaded(frame);
}
