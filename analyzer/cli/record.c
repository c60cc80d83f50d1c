#include "analyzer/cli/record.h"

#include "analyzer/cli/commands.h"
#include "common/options.h"
#include "common/text.h"

#define RECORDER "whywait-record"

/* The recorder is looked for beside this program only: under sudo, PATH is not the user's. */
struct error *become_recorder(char **argv)
{
	AUTO(free) char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return error_from_errno("cannot find out where whywait is installed");
	AUTO(free)
	char *path = text_format("%.*s/" RECORDER, (int)(strrchr(self, '/') - self), self);
	argv[0] = path;
	execv(path, argv);
	return error_hint(error_from_errno("cannot run %s", path),
			  "install " RECORDER " in the same folder as whywait");
}

struct error *command_record(int argc, char **argv)
{
	(void)argc;
	return become_recorder(argv);
}

struct error *command_check(int argc, char **argv)
{
	static const struct usage usage = {
		.command = "whywait check",
		.synopsis = "",
		.purpose = "Say whether this machine can record, and if not, how to mend that.",
	};
	struct operands operands;
	TRY(options_parse(&usage, (struct option_table[]){ { 0 } }, argc, argv, &operands));
	if (operands.count)
		return error_new(ERROR_USAGE, "'whywait check' takes no argument");
	return operands.helped ? NULL : become_recorder((char *[]){ NULL, "--check", NULL });
}
