#include "analyzer/symbols/fetch.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#include "common/units.h"

/* No download begins once this much has gone on others. The cache keeps them for the next run. */
#define PATIENCE_NS (30 * SECOND)
/* A server that refuses at once costs nothing to ask again, and the cache may have the file. */
#define QUICK_FAILURE_NS (SECOND / 2)

struct fetcher {
	/* libdebuginfod brings thirty other libraries, so it is loaded only when it is needed. */
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_executable) *find_executable;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	typeof(debuginfod_set_user_data) *set_user_data;
	debuginfod_client *client;
	int64_t spent_ns;
	bool has_given_up;
	const char *announcement; /* What to name if the cache lacks the file; or NULL. */
	char *trouble;            /* The first, or NULL. */
};

void fetch_set_default_limits(void)
{
	if (!getenv(DEBUGINFOD_URLS_ENV_VAR))
		return;
	setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, "10", false);
	setenv(DEBUGINFOD_MAXTIME_ENV_VAR, "30", false);
	setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", false);
}

struct fetcher *fetcher_new(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	return urls && urls[strspn(urls, " ")] ? NEW(struct fetcher) : NULL;
}

void fetcher_free(struct fetcher *fetcher)
{
	if (!fetcher)
		return;
	if (fetcher->client)
		fetcher->end(fetcher->client);
	free(fetcher->trouble);
	free(fetcher);
}

static void note_trouble(struct fetcher *fetcher, const char *trouble, bool gives_up)
{
	fetcher->trouble = fetcher->trouble ?: text_copy(trouble);
	fetcher->has_given_up |= gives_up;
}

/* The library calls this only while it asks a server. */
static int announce(debuginfod_client *client, long done, long total)
{
	(void)done;
	(void)total;
	typeof(debuginfod_get_user_data) *get_user_data =
		dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
	struct fetcher *fetcher = get_user_data(client);
	if (fetcher->announcement)
		say("fetching %s from debuginfod", TAKE(fetcher->announcement));
	return 0;
}

#define LOAD(name) (fetcher->name = dlsym(library, "debuginfod_" #name))

/* The library stays loaded: curl and its TLS library leave handlers behind. */
static void start_client(struct fetcher *fetcher)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_GLOBAL);
	if (library && LOAD(begin) && LOAD(end) && LOAD(find_executable) && LOAD(find_debuginfo) &&
	    LOAD(set_progressfn) && LOAD(set_user_data))
		fetcher->client = fetcher->begin();
	if (!fetcher->client) {
		note_trouble(fetcher, DEBUGINFOD_SONAME " cannot be loaded", true);
		return;
	}
	fetcher->set_user_data(fetcher->client, fetcher);
	fetcher->set_progressfn(fetcher->client, announce);
}

char *fetcher_find(struct fetcher *fetcher, enum fetched_kind kind, const char *build_id,
		   const char *binary_path)
{
	if (fetcher->spent_ns > PATIENCE_NS)
		note_trouble(fetcher, "it was taking long; another run will go on", true);
	if (!fetcher->client && !fetcher->has_given_up)
		start_client(fetcher);
	if (fetcher->has_given_up)
		return NULL;
	AUTO(free)
	char *what = text_format("%s'%s'", kind == FETCH_BINARY ? "" : "the debug file of ",
				 binary_path);
	fetcher->announcement = fetcher->trouble ? NULL : what;
	char *path = NULL;
	int64_t start_ns = monotonic_ns();
	int result = (kind == FETCH_BINARY ? fetcher->find_executable : fetcher->find_debuginfo)(
		fetcher->client, (const unsigned char *)build_id, 0, &path);
	int64_t took_ns = monotonic_ns() - start_ns;
	fetcher->spent_ns += took_ns;
	fetcher->announcement = NULL;
	if (result >= 0) {
		close(result);
		return path;
	}
	if (result != -ENOENT)
		note_trouble(fetcher, result == -ETIME ? "timed out" : strerror(-result),
			     took_ns > QUICK_FAILURE_NS);
	return NULL;
}

void fetcher_add_warning(const struct fetcher *fetcher, warning_vector *warnings)
{
	if (fetcher && fetcher->trouble)
		warnings_add(warnings, "fetch_failed",
			     "some files could not be fetched from the servers in DEBUGINFOD_URLS "
			     "(%s), so frames may lack names or lines",
			     fetcher->trouble);
}
