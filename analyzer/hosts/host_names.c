#include "analyzer/hosts/host_names.h"

#include <arpa/inet.h>

static bool is_taken(const struct roster *roster, const struct roster_entry *own, const char *name)
{
	VECTOR_EACH(other, &roster->hosts)
		if (other != own && strcmp(other->name, name) == 0)
			return true;
	return false;
}

/* A colon ends the host in HOST:PID. */
static char *without_colons(char *name)
{
	for (char *colon = name; (colon = strchr(colon, ':'));)
		*colon = '_';
	return name;
}

static char *base_name(const char *path)
{
	size_t end = strlen(path);
	while (end > 1 && path[end - 1] == '/')
		end--;
	const char *slash = memrchr(path, '/', end - !!end);
	const char *start = slash ? slash + 1 : path;
	return without_colons(span_copy((struct span){ start, path + end - start }));
}

static char *short_name(const char *name)
{
	struct in_addr address;
	size_t length = inet_pton(AF_INET, name, &address) == 1 ? 0 : strcspn(name, ".");
	return span_copy((struct span){ name, length ?: strlen(name) });
}

/* Takes the proposals, of which any may be NULL. One is used if no other host has or wants it. */
static void rename_unique(struct roster *roster, char **proposals)
{
	size_t count = roster->hosts.count;
	AUTO(free) bool *is_free = NEW_ARRAY(bool, count);
	for (size_t i = 0; i < count; i++) {
		is_free[i] =
			proposals[i] && !is_taken(roster, &roster->hosts.items[i], proposals[i]);
		for (size_t other = 0; is_free[i] && other < count; other++)
			is_free[i] = other == i || !proposals[other] ||
				     strcmp(proposals[i], proposals[other]) != 0;
	}
	for (size_t i = 0; i < count; i++) {
		char **name = &roster->hosts.items[i].name;
		free(is_free[i] ? *name : proposals[i]);
		*name = is_free[i] ? proposals[i] : *name;
	}
}

static void number_namesakes(struct roster *roster)
{
	VECTOR_EACH(first, &roster->hosts) {
		unsigned number = 1;
		for (struct roster_entry *later = first + 1; later <= VECTOR_LAST(&roster->hosts);
		     later++) {
			while (strcmp(later->name, first->name) == 0) {
				char *name = text_format("%s-%u", first->name, ++number);
				bool is_free = !is_taken(roster, later, name);
				free(is_free ? later->name : name);
				later->name = is_free ? name : later->name;
			}
		}
	}
}

void host_names_settle(struct roster *roster, const bool *is_listed)
{
	struct roster_entry *hosts = roster->hosts.items;
	size_t count = roster->hosts.count;
	AUTO(free) char **proposals = NEW_ARRAY(char *, count);
	for (size_t i = 0; i < count; i++) {
		if (hosts[i].name && !is_listed[i])
			proposals[i] = short_name(without_colons(hosts[i].name));
		hosts[i].name =
			hosts[i].name ? without_colons(hosts[i].name) : base_name(hosts[i].given);
	}
	rename_unique(roster, proposals);
	for (size_t i = 0; i < count; i++)
		proposals[i] = is_taken(roster, &hosts[i], hosts[i].name)
				       ? base_name(hosts[i].given)
				       : NULL;
	rename_unique(roster, proposals);
	number_namesakes(roster);
}
