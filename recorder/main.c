#include "recorder/check.h"
#include "recorder/config.h"
#include "recorder/session.h"

int main(int argc, char **argv)
{
	SCOPED(config_release) struct config config = { 0 };
	struct error *err = config_parse(argc, argv, &config);
	if (err || config.helped)
		return error_report(err);
	if (config.version)
		return puts("whywait-record " WHYWAIT_VERSION) < 0;
	return config.check ? check_machine(config.backend) : session_run(&config);
}
