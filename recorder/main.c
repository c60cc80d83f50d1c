#include "recorder/check.h"
#include "recorder/config.h"
#include "recorder/hosts/agent.h"
#include "recorder/hosts/controller.h"
#include "recorder/hosts/protocol.h"
#include "recorder/session.h"

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], AGENT_OPTION) == 0)
		return agent_run();
	SCOPED(config_release) struct config config = { 0 };
	struct error *err = config_parse(argc, argv, &config);
	if (err || config.helped)
		return error_report(err);
	if (config.version)
		return puts("whywait-record " WHYWAIT_VERSION) < 0;
	if (config.hosts.count)
		return controller_run(&config);
	return config.check ? check_machine(config.backend) : session_run(&config, NO_SUPERVISOR);
}
