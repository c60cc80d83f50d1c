/* The remedies for things that a program does again and again, and could do once. */
#include "analyzer/report/words/remedies.h"

struct remedy remedy_for_fork(const struct scene *scene)
{
	return (struct remedy){ text_format("%s is a large process and forks %s times a second, "
					    "and the kernel copies and "
					    "frees its page tables each time",
					    scene->group,
					    show_rate(scene->fix->grounds.per_second).text),
				text_copy("Start programs with posix_spawn or vfork, or from a "
					  "small helper process") };
}

static const char *name_opener(const struct scene *scene)
{
	uint32_t opener = scene->fix->grounds.opener;
	return opener == NO_INDEX ? "the clients" : label_of(scene->graph, opener);
}

struct remedy remedy_for_start(const struct scene *scene)
{
	const struct grounds *grounds = &scene->fix->grounds;
	bool is_named = grounds->other != NO_INDEX && strcmp(scene->other, scene->group) != 0;
	char *trouble = text_format(
		"%s starts %s short %s a second%s%s%s, and each has to be set up and torn down",
		scene->group, show_rate(grounds->per_second).text,
		grounds->starts_threads ? "threads" : "processes", is_named ? ", such as " : "",
		is_named ? scene->other : "",
		grounds->serves_connections ? ", to serve new connections" : "");
	if (grounds->starts_threads)
		return (struct remedy){
			trouble, text_copy("Keep a pool of threads in place of one for each job")
		};
	if (grounds->serves_connections)
		return (struct remedy){
			trouble,
			text_format("Have %s keep and reuse connections (a pool), or serve many "
				    "connections from each process",
				    name_opener(scene))
		};
	return (struct remedy){
		trouble,
		text_copy("Start fewer processes: give each many jobs, or keep one running")
	};
}

struct remedy remedy_for_restart(const struct scene *scene)
{
	return (struct remedy){
		text_format("The workers of %s keep exiting, after at most %.0f requests each, and "
			    "requests queue while it waits to start new ones",
			    scene->group, scene->fix->grounds.lifetime_requests),
		text_copy("Let the workers live: raise their limit on requests, memory or age, or "
			  "see in the log why they crash")
	};
}

struct remedy remedy_for_connecting(const struct scene *scene)
{
	const struct grounds *grounds = &scene->fix->grounds;
	const char *cost = 2 * grounds->tls_share > scene->fix->share
				   ? "a TLS handshake"
				   : "setting up and tearing down";
	return (struct remedy){
		grounds->opener == NO_INDEX
			? text_format("%s keeps making new connections, each with the cost of %s",
				      scene->group, cost)
			: text_format("%s opens %s new connections a second to %s, each with the "
				      "cost of %s",
				      name_opener(scene), show_rate(grounds->per_second).text,
				      scene->other, cost),
		text_format("Have %s keep and reuse connections (keep-alive, a session or a pool)",
			    name_opener(scene))
	};
}

struct remedy remedy_for_round_trips(const struct scene *scene)
{
	const struct grounds *grounds = &scene->fix->grounds;
	char *trouble =
		grounds->per_request
			? text_format("%s makes %s separate calls to %s for each request",
				      scene->group, show_rate(grounds->per_request).text,
				      scene->other)
			: text_format("%s makes %s small calls a second to %s, one at a time",
				      scene->group, show_rate(grounds->per_second).text,
				      scene->other);
	text_append(&trouble, ", and each is a round trip%s",
		    grounds->syncs ? " and a sync to disk" : "");
	return (struct remedy){
		trouble, text_format("Have %s batch or pipeline those calls: many rows, keys or "
				     "commands in each%s",
				     scene->group, grounds->syncs ? ", or in one transaction" : "")
	};
}

struct remedy remedy_for_handoffs(const struct scene *scene)
{
	return (struct remedy){
		text_format(
			"Work passes between %s and %s in tiny pieces, with %s wake-ups a second",
			scene->other, scene->group, show_rate(scene->fix->grounds.per_second).text),
		text_copy("Hand work over in batches: a larger chunk, buffer or queue")
	};
}

struct remedy remedy_for_rereading(const struct scene *scene)
{
	const struct fix *fix = scene->fix;
	AUTO(free) char *file = words_object(&fix->where);
	return (struct remedy){
		text_format("%s reads the same data from %s again and again, so its cache does not "
			    "hold "
			    "it: %.0f%% of its reads repeat an earlier one",
			    scene->group, label_of(scene->graph, fix->limit->item.on),
			    100 * fix->grounds.reread_share),
		text_format(
			"Give %s a cache (a buffer pool) large enough for %s, or have it read less",
			scene->group, file ?: "that data")
	};
}
