/* For each cause that has a name: what is happening, in plain words, and what removes it. */
#include "analyzer/report/words/remedies.h"

#include "analyzer/graph/cgroup_limits.h"
#include "analyzer/waits/places.h"

/* "0.2 CPUs, or 10 ms in each 50 ms", or the setting as it was read; or NULL. */
static char *name_limit(const struct grounds *grounds)
{
	const struct cgroup *quota = grounds->quota;
	if (quota)
		return text_format("%.3g CPUs, or %g ms in each %g ms",
				   RATIO(quota->quota_us, quota->period_us),
				   (double)quota->quota_us / 1e3, (double)quota->period_us / 1e3);
	const struct recorded_limit *limit = grounds->cgroup;
	if (!limit)
		return NULL;
	if (text_starts_with(limit->setting, "memory."))
		return text_format("%s = %s", limit->setting,
				   show_size(strtoull(limit->value, NULL, 10)).text);
	if (text_starts_with(limit->setting, "cpu."))
		return text_format("%.3g CPUs", cgroup_limit_cpus(limit));
	return text_format("%s = %.*s", limit->setting, (int)grounds->line.length,
			   grounds->line.data);
}

static char *name_cgroup(const struct graph *graph, const struct grounds *grounds)
{
	AUTO(free) char *path = NULL;
	const struct cgroup *cgroup = grounds->quota;
	for (int depth = 0; cgroup && cgroup->parent != NO_INDEX && depth < MOST_CGROUP_DEPTH;
	     depth++) {
		AUTO(free) char *inner = path;
		path = text_format("/%s%s", cgroup->name, inner ?: "");
		cgroup = &graph->timeline->cgroups.items[cgroup->parent];
	}
	if (!path && !grounds->cgroup)
		return text_copy("its cgroup");
	return text_format("cgroup %s", path ?: grounds->cgroup->cgroup);
}

static char *name_port(const struct graph *graph, const struct fix *fix)
{
	const struct tcp_stall *stall = fix->grounds.stall;
	char *text = stall && stall->port > 0 ? text_format(" on port %lld", (long long)stall->port)
					      : text_copy("");
	const struct activity *wait = stall ? fix->limit->wait : NULL;
	const struct wire *wire =
		wait ? graph_wire_at(graph, graph_vertex_of_waker(graph, wait->logged_waker))
		     : NULL;
	if (!wire)
		return text;
	const struct tier *ends[] = { timeline_tier_of(graph->timeline, wire->hosts[0]),
				      timeline_tier_of(graph->timeline, wire->hosts[1]) };
	if (stall->trigger == TRIGGER_ACCEPT_QUEUE)
		text_append(&text, " of %s",
			    ends[ends[0] == graph_tier_of(graph, wait->group)]->name);
	else
		text_append(&text, " between %s and %s", ends[0]->name, ends[1]->name);
	return text;
}

static struct remedy for_delayed_ack(const struct scene *scene)
{
	return (struct remedy){
		text_format("TCP stalls%s: Nagle's algorithm holds a small write of %s back until "
			    "the one "
			    "before is acknowledged, and %s delays that acknowledgement by 40 ms",
			    scene->port, scene->other, scene->group),
		text_format(
			"Set TCP_NODELAY on the socket of %s, or send each message in one write",
			scene->other)
	};
}

static struct remedy for_retransmit(const struct scene *scene)
{
	return (struct remedy){
		text_format("Packets%s are lost, and %s waits until TCP sends them again, 200 ms "
			    "or more "
			    "each time",
			    scene->port, scene->group),
		text_copy("Stop the loss: look for drops at a firewall, a queue or a link (nstat, "
			  "tc -s qdisc, ip -s link)")
	};
}

static struct remedy for_accept_queue(const struct scene *scene)
{
	const struct tcp_stall *stall = scene->fix->grounds.stall;
	AUTO(free)
	char *size = stall && stall->backlog >= 0
			     ? text_format(" from %lld", (long long)stall->backlog)
			     : NULL;
	return (struct remedy){ text_format("The server's accept queue%s overflows: new "
					    "connections are dropped, and are "
					    "tried again only after a second",
					    scene->port),
				text_format("Raise the backlog that the server gives listen()%s, "
					    "and net.core.somaxconn if "
					    "that is lower",
					    size ?: "") };
}

static struct remedy for_window(const struct scene *scene)
{
	return (struct remedy){ text_format("TCP holds data%s back until a timer runs out: the "
					    "receiver's window is full, "
					    "or the socket is corked. %s waits for that",
					    scene->port, scene->group),
				text_copy("Remove a small SO_RCVBUF or SO_SNDBUF, or raise it; "
					  "with TCP_CORK or MSG_MORE, "
					  "uncork after each message") };
}

static struct remedy for_tcp_timer(const struct scene *scene)
{
	return (struct remedy){ text_format(
					"%s waits for data%s that one of the kernel's timers sends",
					scene->group, scene->port),
				text_copy("See which timer it is with 'ss -tino': look for pacing, "
					  "loss or a small window") };
}

static struct remedy for_lookup(const struct scene *scene)
{
	return (struct remedy){ text_format("%s waits for name lookups (DNS)", scene->group),
				text_copy(PASSES_THROUGH(scene->fix->where.frames, "*getnameinfo*",
							 "*gethostbyaddr*")
						  ? "Stop looking up the names of addresses, as "
						    "for a log, or cache them"
						  : "Look the name up once and keep the address or "
						    "the connection, or mend "
						    "the name server in /etc/resolv.conf") };
}

static const char *change_for_grace_period(const frame_vector *frames)
{
	if (PASSES_THROUGH(frames, "expand_fdtable*", "expand_files*"))
		return "Grow the table of descriptors before any thread starts, by a dup2 to the "
		       "highest "
		       "number needed";
	if (PASSES_THROUGH(frames, "fsnotify_*"))
		return "Keep one inotify instance open and change its watches, or close it in "
		       "another thread";
	if (PASSES_THROUGH(frames, "cgroup_*", "percpu_down_write"))
		return "Start processes in their cgroup (CLONE_INTO_CGROUP), or mount it with "
		       "favordynmods";
	return "Reuse what that call makes or destroys, make it in the background, or write 1 to "
	       "/sys/kernel/rcu_expedited";
}

static struct remedy for_grace_period(const struct scene *scene)
{
	return (struct remedy){
		text_format(
			"%s waits in %s until every CPU has left the old data that the kernel is "
			"replacing (an RCU grace period)",
			scene->group, scene->call),
		text_copy(change_for_grace_period(scene->fix->where.frames))
	};
}

static struct remedy for_quota(const struct scene *scene)
{
	return (struct remedy){
		text_format("%s is ready to run, but %s has used up its CPU quota%s%s",
			    scene->group, scene->cgroup, scene->limit ? " of " : "",
			    scene->limit ?: ""),
		text_format("Raise or remove the CPU quota of %s (cpu.max, CPUQuota=, --cpus)",
			    scene->cgroup)
	};
}

static struct remedy for_affinity(const struct scene *scene)
{
	const struct grounds *grounds = &scene->fix->grounds;
	const struct recorded_limit *limit = grounds->cgroup;
	const char *list = limit ? limit->value : "?";
	bool has_cpuset = limit && strcmp(limit->cgroup, "/") != 0;
	return (struct remedy){
		text_format(
			"%s is pinned to CPU%s %s and queues there, while %.1f other CPUs are idle",
			scene->group, strpbrk(list, ",-") ? "s" : "", list, grounds->idle_cpus),
		text_format(
			"Let %s use more CPUs: widen %s%s%sits affinity (taskset, CPUAffinity=)",
			scene->group, has_cpuset ? "cpuset.cpus of " : "",
			has_cpuset ? scene->cgroup : "", has_cpuset ? " (--cpuset-cpus), or " : "")
	};
}

static struct remedy for_io_limit(const struct scene *scene)
{
	/* A user's rule may give any wait this cause. */
	if (!scene->limit)
		return (struct remedy){ text_format("%s waits under an I/O limit", scene->group),
					text_copy("Raise or remove io.max of its cgroup") };
	return (struct remedy){
		text_format(
			"%s waits for its turn at %s, which is mostly idle: %s limits its I/O (%s)",
			scene->group, label_of(scene->graph, scene->fix->limit->item.on),
			scene->cgroup, scene->limit),
		text_format("Raise or remove %s of %s", scene->fix->grounds.cgroup->setting,
			    scene->cgroup)
	};
}

static char *change_for_memory(const struct scene *scene)
{
	if (!scene->limit)
		return text_copy("Add memory, or have the programs here use less of it");
	return text_format("Raise %s of %s, or use less memory",
			   scene->fix->grounds.cgroup->setting, scene->cgroup);
}

static char *name_shortage(const struct scene *scene)
{
	return scene->limit
		       ? text_format("%s is at its memory limit (%s)", scene->cgroup, scene->limit)
		       : text_copy("Memory is short");
}

static struct remedy for_reclaim(const struct scene *scene)
{
	AUTO(free) char *shortage = name_shortage(scene);
	return (struct remedy){
		text_format("%s, so %s %s", shortage, scene->group,
			    scene->fix->limit->item.resource == RESOURCE_DISK
				    ? "reads files from the disk that no longer fit in the cache"
				    : "is held up while the kernel frees pages"),
		change_for_memory(scene)
	};
}

static struct remedy for_compaction(const struct scene *scene)
{
	return (struct remedy){
		text_format("%s is held up while the kernel moves pages about to make huge ones",
			    scene->group),
		text_copy("Write defer to /sys/kernel/mm/transparent_hugepage/defrag")
	};
}

static struct remedy for_swap(const struct scene *scene)
{
	AUTO(free) char *shortage = name_shortage(scene);
	return (struct remedy){ text_format(
					"%s, so %s waits for its own pages to come back from swap",
					shortage, scene->group),
				change_for_memory(scene) };
}

static struct remedy for_writeback(const struct scene *scene)
{
	return (struct remedy){
		text_format("The kernel pauses %s in %s, since it writes faster than the disk "
			    "takes the data",
			    scene->group, scene->call),
		scene->limit ? text_format("Raise the I/O limit of %s (%s), or write less",
					   scene->cgroup, scene->limit)
			     : text_copy("Write less, or use a faster disk; for bursts, raise "
					 "vm.dirty_bytes "
					 "or the cgroup's memory limit")
	};
}

static struct remedy for_fault(const struct scene *scene)
{
	if (scene->fix->limit->item.resource != RESOURCE_DISK)
		return (struct remedy){
			text_format("%s keeps touching fresh memory, and the kernel has "
				    "to fault each page in",
				    scene->group),
			text_copy(
				"Reuse the buffers; with malloc, raise MALLOC_MMAP_THRESHOLD_ and "
				"MALLOC_TRIM_THRESHOLD_, or use huge pages")
		};
	return (struct remedy){ text_format("%s waits for pages of a mapped file to come from the "
					    "disk (major page faults)",
					    scene->group),
				scene->limit ? text_format("Keep the file in memory: %s allows %s",
							   scene->cgroup, scene->limit)
					     : text_copy("Read the file ahead (MAP_POPULATE, "
							 "MADV_WILLNEED), or give it more "
							 "memory to stay in") };
}

static const char *setting_for_heap(const struct fix *fix)
{
	static const char *const settings[LANGUAGE_COUNT] = {
		[LANGUAGE_NONE] = "see the runtime's options",
		[LANGUAGE_GO] = "GOGC, GOMEMLIMIT",
		[LANGUAGE_JAVA] = "-Xmx, -Xmn",
		[LANGUAGE_PYTHON] = "gc.freeze, gc.set_threshold",
		[LANGUAGE_JAVASCRIPT] = "--max-semi-space-size, --max-old-space-size",
	};
	const frame_vector *frames = fix->where.frames;
	const struct frame *own =
		fix->grounds.allocating.own_frame ?: fix->grounds.busiest.own_frame;
	return settings[own                                   ? own->language
			: PASSES_THROUGH(frames, "runtime.*") ? LANGUAGE_GO
			: PASSES_THROUGH(frames, "v8::*")     ? LANGUAGE_JAVASCRIPT
			: places_in_python(frames) || PASSES_THROUGH(frames, "gc_collect_main")
				? LANGUAGE_PYTHON
			: frames ? LANGUAGE_JAVA
				 : LANGUAGE_NONE];
}

static struct remedy for_garbage(const struct scene *scene)
{
	if (PASSES_THROUGH(scene->fix->grounds.allocating.frames, "java.lang.Runtime.gc",
			   "runtime.GC", "runtime/debug.FreeOSMemory", "gc_collect"))
		return (struct remedy){ text_copy("The program asks for a whole garbage "
						  "collection, and is held up by it"),
					text_copy("Remove that explicit call of the collector") };
	return (struct remedy){ text_format("The garbage collector holds the program up, in %s",
					    scene->group),
				text_format("Give the heap more room (%s), or allocate less",
					    setting_for_heap(scene->fix)) };
}

static struct remedy remedy_for(const struct graph *graph, const struct fix *fix)
{
	static const struct {
		const char *cause;
		struct remedy (*write)(const struct scene *scene);
	} writers[] = {
		{ "tcp.delayed_ack", for_delayed_ack },
		{ "tcp.retransmit", for_retransmit },
		{ "tcp.accept_queue", for_accept_queue },
		{ "tcp.window", for_window },
		{ "tcp.", for_tcp_timer },
		{ "net.name_lookup", for_lookup },
		{ "kernel.grace_period", for_grace_period },
		{ "cgroup.cpu", for_quota },
		{ "cpu.affinity", for_affinity },
		{ "cgroup.io", for_io_limit },
		{ "memory.reclaim", for_reclaim },
		{ "memory.compaction", for_compaction },
		{ "memory.swap", for_swap },
		{ "memory.writeback", for_writeback },
		{ "memory.fault", for_fault },
		{ "process.fork", remedy_for_fork },
		{ "process.start", remedy_for_start },
		{ "process.restart", remedy_for_restart },
		{ "runtime.gc", for_garbage },
		{ "net.connect", remedy_for_connecting },
		{ "net.round_trips", remedy_for_round_trips },
		{ "sync.handoffs", remedy_for_handoffs },
		{ "disk.reread", remedy_for_rereading },
	};
	const struct grounds *grounds = &fix->grounds;
	AUTO(free) char *cgroup = name_cgroup(graph, grounds);
	AUTO(free) char *limit = name_limit(grounds);
	AUTO(free) char *port = name_port(graph, fix);
	struct scene scene = { graph,
			       fix,
			       label_of(graph, fix->vertex),
			       fix->where.call ?: "the kernel",
			       cgroup,
			       limit,
			       port,
			       grounds->other == NO_INDEX ? "the other end"
							  : label_of(graph, grounds->other) };
	ARRAY_EACH(writer, writers)
		if (cause_is(fix->cause, writer->cause))
			return writer->write(&scene);
	return (struct remedy){ text_format("%s is held up by %s", scene.group, fix->cause),
				text_format("Remove the cause, %s", fix->cause) };
}

char *remedy_story(const struct graph *graph, const struct fix *fix)
{
	struct remedy remedy = remedy_for(graph, fix);
	free(remedy.change);
	return remedy.trouble;
}

char *remedy_trouble(const struct graph *graph, const struct fix *fix)
{
	char *trouble = remedy_story(graph, fix);
	text_append(&trouble, ". That takes %.0f%% of the time.", 100 * fix->share);
	return trouble;
}

char *remedy_change(const struct graph *graph, const struct fix *fix)
{
	struct remedy remedy = remedy_for(graph, fix);
	free(remedy.trouble);
	return remedy.change;
}
