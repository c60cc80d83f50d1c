#include "recorder/config.h"

#include "common/format.h"
#include "common/thread_name.h"
#include "common/units.h"

#define FIELD(name) offsetof(struct config, name)

static const struct option_spec specs[] = {
	{ "output", 'o', "DIR", option_word, FIELD(output),
	  "where to save (default " FORMAT_DEFAULT_PATH ")" },
	{ "duration", 'd', "TIME", option_duration, FIELD(duration_ns),
	  "stop after this long: 5, 500ms, 1m" },
	{ "pid", 'p', "PID,...", option_host_pids, FIELD(given.pids),
	  "the target is these processes" },
	{ "comm", 0, "GLOB", option_words, FIELD(given.globs),
	  "the target is whatever has this name" },
	{ "cgroup", 0, "PATH", option_words, FIELD(given.cgroups), "the target is this cgroup" },
	{ "hosts", 0, "HOST,...", option_words, FIELD(hosts),
	  "record these through ssh; HOST: may precede a target" },
	{ "copy-recorder", 0, NULL, option_switch, FIELD(copy_recorder),
	  "lend a static recorder to the hosts that lack this one" },
	{ "backend", 0, "auto|bpf|tracefs", option_backend, FIELD(backend),
	  "the source of events (default: BPF where it loads)" },
	{ "paused", 0, NULL, option_switch, FIELD(paused),
	  "wait for SIGUSR1 to start; SIGUSR2 pauses" },
	{ "no-stacks", 0, NULL, option_switch, FIELD(no_stacks), "record no stacks" },
	{ "no-runtimes", 0, NULL, option_switch, FIELD(no_runtimes),
	  "do not read Go, Java, Python or Node.js" },
	{ "bundle", 0, NULL, option_switch, FIELD(bundle),
	  "include binaries, to be read on another machine" },
	{ "counters", 0, NULL, option_switch, FIELD(counters),
	  "count cycles, instructions, cache misses and page faults" },
	{ "rotate", 0, "TIME", option_duration, FIELD(rotate_ns),
	  "begin anew this often; the one before is DIR.old" },
	{ "ring", 0, "SIZE", option_size, FIELD(ring_bytes),
	  "keep only the recent past, in memory; SIGUSR1 saves it" },
	{ "save-slower-than", 0, "TIME", option_duration, FIELD(slow_ns),
	  "save the ring after a request or stall this long" },
	{ "save-interval", 0, "TIME", option_duration, FIELD(save_interval_ns),
	  "least time between such saves (default 1m)" },
	{ "save-max-size", 0, "SIZE", option_size, FIELD(save_max_bytes),
	  "most for all of them (default 1G, or four rings)" },
	{ "max-size", 0, "SIZE", option_size, FIELD(max_bytes),
	  "stop before the recording exceeds this (default 1G)" },
	{ "buffer-size", 0, "SIZE", option_size, FIELD(buffer_bytes),
	  "kernel buffer for each CPU (default 4M to 16M)" },
	{ "check", 0, NULL, option_switch, FIELD(check),
	  "only say whether this machine can record" },
	{ "version", 0, NULL, option_switch, FIELD(version), "show the version" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait record",
	.synopsis = "[OPTION...] [-- COMMAND ARG...]",
	.purpose =
		"Record who waits for whom. The whole machine is recorded, since a waker can be\n"
		"anyone; the target is what 'whywait report' looks at by default.",
	.stop_at_operand = true,
};

static struct error *choose_target(struct config *config)
{
	if (config->given.pids.of_hosts.count)
		return error_new(ERROR_USAGE, "--pid: '%s' names a host, which needs --hosts",
				 config->given.pids.of_hosts.items[0]);
	config->pids = config->given.pids.plain;
	if (config->given.globs.count)
		config->comm = thread_name_cut_glob(*VECTOR_LAST(&config->given.globs));
	if (config->given.cgroups.count)
		config->cgroup = *VECTOR_LAST(&config->given.cgroups);
	return NULL;
}

static struct error *check_hosts(const struct config *config)
{
	const char *option = config->ring_bytes  ? "ring"
			     : config->slow_ns   ? "save-slower-than"
			     : config->rotate_ns ? "rotate"
			     : config->check     ? "check"
						 : NULL;
	if (!option)
		return NULL;
	return error_hint(error_new(ERROR_USAGE, "--hosts and --%s exclude each other", option),
			  "run 'whywait-record --%s' on each host itself", option);
}

static struct error *check_combination(const struct config *config)
{
	if ((config->pids.count > 0) + (config->comm != NULL) + (config->cgroup != NULL) > 1)
		return error_hint(
			error_new(ERROR_USAGE, "-p, --comm and --cgroup exclude each other"),
			"give one; 'whywait report' can choose other threads later");
	if (config->copy_recorder && !config->hosts.count)
		return error_new(ERROR_USAGE, "--copy-recorder needs --hosts");
	if (config->counters && config->no_stacks)
		return error_hint(
			error_new(ERROR_USAGE, "--counters and --no-stacks exclude each other"),
			"threads get their counters when they are first sampled");
	if (config->rotate_ns && config->rotate_ns < 100 * MILLISECOND)
		return error_new(ERROR_USAGE, "--rotate must be at least 0.1 seconds");
	if (config->ring_bytes && config->rotate_ns)
		return error_new(ERROR_USAGE, "--ring and --rotate exclude each other");
	if (config->ring_bytes && config->ring_bytes < MIB)
		return error_new(ERROR_USAGE, "--ring must be at least 1M");
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	if (config->ring_bytes > memory_bytes / 2)
		return error_new(ERROR_USAGE,
				 "--ring must be at most half of the machine's %s of memory",
				 show_size(memory_bytes).text);
	if (config->max_bytes < 64 * KIB)
		return error_new(ERROR_USAGE, "--max-size must be at least 64K");
	if (config->buffer_bytes && config->buffer_bytes < 8 * KIB)
		return error_new(ERROR_USAGE, "--buffer-size must be at least 8K");
	return NULL;
}

static struct error *complete_saving(struct config *config)
{
	if (!config->slow_ns && (config->save_interval_ns || config->save_max_bytes))
		return error_new(ERROR_USAGE, "--%s needs --save-slower-than",
				 config->save_interval_ns ? "save-interval" : "save-max-size");
	if (config->slow_ns && !config->ring_bytes)
		return error_hint(error_new(ERROR_USAGE, "--save-slower-than needs --ring"),
				  "add --ring 64M to keep the recent past in memory");
	config->save_interval_ns = config->save_interval_ns ?: 60 * SECOND;
	config->save_max_bytes = config->save_max_bytes ?: GREATER(GIB, 4 * config->ring_bytes);
	if (config->save_max_bytes < config->ring_bytes)
		return error_new(
			ERROR_USAGE,
			"--save-max-size must be at least the %s of --ring, to hold one save",
			show_size(config->ring_bytes).text);
	return NULL;
}

struct error *config_parse(int argc, char **argv, struct config *config)
{
	*config = (struct config){ .output = FORMAT_DEFAULT_PATH, .max_bytes = GIB };
	TRY(backend_by_default(&config->backend));
	const struct option_table tables[] = { { specs, config }, { 0 } };
	struct operands operands;
	TRY(options_parse(&usage, tables, argc, argv, &operands));
	config->helped = operands.helped;
	config->command = operands.count ? operands.words : NULL;
	TRY(config->hosts.count ? check_hosts(config) : choose_target(config));
	return check_combination(config) ?: complete_saving(config);
}

void config_release(struct config *config)
{
	free(config->hosts.items);
	host_pids_release(&config->given.pids);
	free(config->given.globs.items);
	free(config->given.cgroups.items);
	free(config->comm);
}
