#include "recorder/hosts/plan.h"

#include <ctype.h>
#include <inttypes.h>

#define URI_START "ssh://"
#define LOCAL_HOST "localhost"

enum {
	NAME_BYTES = 64
};

static const char *without_scheme(const char *destination)
{
	return destination + (text_starts_with(destination, URI_START) ? strlen(URI_START) : 0);
}

static const char *without_user(const char *destination)
{
	const char *at = strrchr(destination, '@');
	return at ? at + 1 : without_scheme(destination);
}

/*
 * A ProxyCommand or Match exec in the user's configuration hands the host's and the user's name to
 * a shell or another ssh. '%' is for an IPv6 zone; in a URI it could encode any character.
 */
static bool is_plain_destination(const char *destination)
{
	const char *rest = without_scheme(destination), *host = without_user(destination);
	for (const char *at = rest; *at; at++)
		if (!isalnum((unsigned char)*at) &&
		    !strchr(rest == destination ? "._-@:%" : "._-@:", *at))
			return false;
	return *host && *host != '-' && *rest != '-' && *rest != '@';
}

static bool name_is_taken(const struct plan *plan, const char *name)
{
	VECTOR_EACH(host, &plan->hosts)
		if (strcasecmp(host->name, name) == 0)
			return true;
	return strcasecmp(name, FORMAT_HOSTS_FILE) == 0 || strcasecmp(name, FORMAT_META_FILE) == 0;
}

static char *choose_name(const struct plan *plan, const char *destination)
{
	AUTO(free) char *stem = text_format("%.*s", NAME_BYTES, without_user(destination));
	for (char *at = stem; *at; at++)
		if (*at == ':' || *at == '%' || (*at == '.' && at == stem))
			*at = '_';
	char *name = text_copy(stem);
	for (int number = 2; name_is_taken(plan, name); number++) {
		free(name);
		name = text_format("%s-%d", stem, number);
	}
	return name;
}

static struct error *add_host(struct plan *plan, const char *destination)
{
	if (!is_plain_destination(destination))
		return error_hint(
			error_new(ERROR_USAGE, "--hosts: '%s' is not a host's name", destination),
			"write HOST, USER@HOST or " URI_START "USER@HOST:PORT; anything else can "
			"get a name in ~/.ssh/config");
	VECTOR_EACH(host, &plan->hosts)
		if (strcmp(host->destination, destination) == 0)
			return error_new(ERROR_USAGE, "--hosts: '%s' is given twice", destination);
	if (plan->hosts.count == MOST_HOSTS)
		return error_new(ERROR_USAGE, "--hosts: the limit is %d hosts", MOST_HOSTS);
	struct planned_host host = { .destination = text_copy(destination),
				     .name = choose_name(plan, destination),
				     .is_local = strcmp(destination, LOCAL_HOST) == 0 };
	VECTOR_PUSH(&plan->hosts, host);
	return NULL;
}

static struct error *add_hosts(struct plan *plan, const char *list)
{
	AUTO(free) char *copy = text_copy(list);
	for (char *rest = copy, *destination; (destination = strsep(&rest, ","));)
		TRY(add_host(plan, destination));
	return NULL;
}

static struct planned_host *find_host(const struct plan *plan, struct span name)
{
	VECTOR_EACH(host, &plan->hosts)
		if (span_equals(name, host->destination))
			return host;
	VECTOR_EACH(host, &plan->hosts)
		if (span_equals(name, host->name))
			return host;
	return NULL;
}

static struct error *choose_option(struct planned_target *target, const char *option)
{
	if (target->option && strcmp(target->option, option) != 0)
		return error_hint(
			error_new(ERROR_USAGE, "-p, --comm and --cgroup exclude each other"),
			"give one for each host, as in -p db:123 --comm web:nginx");
	target->option = option;
	return NULL;
}

static struct error *add_pid(struct planned_target *target, long pid)
{
	TRY(choose_option(target, "--pid"));
	text_append(&target->value, "%s%ld", target->value ? "," : "", pid);
	return NULL;
}

static struct error *add_pids(struct plan *plan, const struct host_pids *given)
{
	VECTOR_EACH(pid, &given->plain)
		TRY(add_pid(&plan->target, *pid));
	VECTOR_EACH(word, &given->of_hosts) {
		struct span name = { *word, strcspn(*word, ":") };
		struct planned_host *host = find_host(plan, name);
		if (!host)
			return error_new(ERROR_USAGE, "--pid: '%.*s' is not among --hosts",
					 (int)name.length, name.data);
		TRY(add_pid(&host->target, strtol(*word + name.length + 1, NULL, 10)));
	}
	return NULL;
}

/* A colon that follows no host's name is part of the text, as in "kworker/0:1". */
static struct error *add_text(struct plan *plan, const char *option, const char *text)
{
	struct planned_target *target = &plan->target;
	const char *value = text;
	for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
		struct planned_host *host = find_host(plan, (struct span){ text, colon - text });
		if (host) {
			target = &host->target;
			value = colon + 1;
		}
	}
	if (!*value)
		return error_new(ERROR_USAGE, "%s: nothing follows '%s'", option, text);
	TRY(choose_option(target, option));
	free(target->value);
	target->value = text_copy(value);
	return NULL;
}

struct error *plan_make(const struct config *config, struct plan *plan)
{
	VECTOR_EACH(list, &config->hosts)
		TRY(add_hosts(plan, *list));
	VECTOR_EACH(host, &plan->hosts)
		host->may_get_copy = config->copy_recorder && !host->is_local;
	TRY(add_pids(plan, &config->given.pids));
	VECTOR_EACH(glob, &config->given.globs)
		TRY(add_text(plan, "--comm", *glob));
	VECTOR_EACH(path, &config->given.cgroups)
		TRY(add_text(plan, "--cgroup", *path));
	VECTOR_EACH(host, &plan->hosts)
		if (!host->target.option)
			return NULL;
	if (!plan->target.option)
		return NULL;
	return error_new(ERROR_USAGE, "%s '%s' is for no host, since each has its own target",
			 plan->target.option, plan->target.value);
}

void plan_release(struct plan *plan)
{
	VECTOR_EACH(host, &plan->hosts) {
		free(host->destination);
		free(host->name);
		free(host->target.value);
	}
	free(plan->hosts.items);
	free(plan->target.value);
}

const struct planned_target *plan_target(const struct plan *plan, const struct planned_host *host)
{
	return host->target.option ? &host->target : &plan->target;
}

PRINTF(2) static void put_argument(byte_vector *fields, const char *format, ...)
{
	AUTO(free) char *argument = TEXT_FORMAT_ARGUMENTS(format);
	fields_put_text(fields, argument);
}

void plan_put_arguments(const struct config *config, const struct planned_target *target,
			byte_vector *fields)
{
	put_argument(fields, "--bundle");
	put_argument(fields, "--max-size=%" PRIu64, config->max_bytes);
	if (target->option)
		put_argument(fields, "%s=%s", target->option, target->value);
	if (config->backend != BACKEND_AUTO)
		put_argument(fields, "--backend=%s", backend_name(config->backend));
	if (config->buffer_bytes)
		put_argument(fields, "--buffer-size=%" PRIu64, config->buffer_bytes);
	if (config->no_stacks)
		put_argument(fields, "--no-stacks");
	if (config->no_runtimes)
		put_argument(fields, "--no-runtimes");
	if (config->counters)
		put_argument(fields, "--counters");
}
