/*
 * Errors as values, and the messages that go to stderr. A fallible function
 * returns NULL on success; the receiver owns any error.
 */
#pragma once

#include "common/memory.h"

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define MAKES_ERROR __attribute__((warn_unused_result, returns_nonnull))

enum error_kind {
	ERROR_USAGE,
	ERROR_SYSTEM,
	ERROR_BAD_TRACE,
};

struct error {
	enum error_kind kind;
	int code; /* The errno behind it, or 0. */
	char *message;
	char *hint; /* The next step, or NULL. */
};

struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF(2) MAKES_ERROR;
/* Appends the words for the current errno. */
struct error *error_from_errno(const char *format, ...) PRINTF(1) MAKES_ERROR;
/* Prepends context, and returns cause. */
struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF(2) MAKES_ERROR;
/* Sets the next step unless a deeper layer gave one, and returns err. */
struct error *error_hint(struct error *err, const char *format, ...) PRINTF(2) MAKES_ERROR;
void error_free(struct error *err);
DEFINE_AUTO(struct error, error_free)

/* Prints and frees err, and returns the exit status that goes with it: 0 for NULL. */
int error_report(struct error *err);

/* Prints "whywait: " and one line on stderr, with control characters made visible. */
void say(const char *format, ...) PRINTF(1);

#define TRY(call)                               \
	do {                                    \
		struct error *failed_ = (call); \
		if (failed_)                    \
			return failed_;         \
	} while (0)
