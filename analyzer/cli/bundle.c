#include "analyzer/cli/commands.h"

struct error *command_bundle(int argc, char **argv)
{
	(void)argc;
	return error_new(ERROR_USAGE, "'%s' is not built yet", argv[0]);
}
