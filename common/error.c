#include "common/error.h"

#include <errno.h>
#include <string.h>

#include "common/text.h"

struct error *error_new(enum error_kind kind, const char *format, ...)
{
	struct error *err = NEW(struct error);
	err->kind = kind;
	err->message = TEXT_FORMAT_ARGUMENTS(format);
	return err;
}

struct error *error_from_errno(const char *format, ...)
{
	int code = errno;
	AUTO(free) char *what = TEXT_FORMAT_ARGUMENTS(format);
	struct error *err = error_new(ERROR_SYSTEM, "%s: %s", what, strerror(code));
	err->code = code;
	return err;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	AUTO(free) char *context = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *inner = cause->message;
	cause->message = text_format("%s: %s", context, inner);
	return cause;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	if (!err->hint)
		err->hint = TEXT_FORMAT_ARGUMENTS(format);
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}

int error_report(struct error *err)
{
	if (!err)
		return 0;
	int status = err->kind == ERROR_USAGE ? 2 : 1;
	say("error: %s", err->message);
	if (err->hint)
		say("hint: %s", err->hint);
	error_free(err);
	return status;
}

void say(const char *format, ...)
{
	AUTO(free) char *raw = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *line = text_printable(raw);
	fprintf(stderr, "whywait: %s\n", line);
}
