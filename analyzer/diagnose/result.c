#include "analyzer/diagnose/result.h"

const char *resource_name(enum resource resource)
{
	static const char *const names[] = {
		[RESOURCE_CPU] = "cpu",
		[RESOURCE_RUNQUEUE] = "runqueue",
		[RESOURCE_THROTTLED] = "throttled",
		[RESOURCE_WAKEUP] = "wakeup",
		[RESOURCE_DISK] = "disk",
		[RESOURCE_NETWORK] = "network",
		[RESOURCE_TIMER] = "timer",
		[RESOURCE_UNKNOWN] = "unknown",
	};
	return names[resource];
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_LIMITED] = "limited",     [VERDICT_SERIALISED] = "serialised",
		[VERDICT_OUTSIDE] = "outside",     [VERDICT_UNSATURATED] = "unsaturated",
		[VERDICT_UNDECIDED] = "undecided", [VERDICT_STOPPED] = "stopped",
	};
	return names[verdict];
}

const char *kind_name(enum kind kind)
{
	static const char *const names[] = {
		[KIND_THREADS] = "threads",     [KIND_DISK] = "disk",
		[KIND_NETWORK] = "network",     [KIND_TIMER] = "timer",
		[KIND_INTERRUPT] = "interrupt", [KIND_UNKNOWN] = "unknown",
	};
	return names[kind];
}

void location_release(struct location *location)
{
	free(location->object);
	free(location->trail);
}

void finding_release(struct finding *finding)
{
	VECTOR_EACH(limit, &finding->limits) {
		free(limit->words);
		free(limit->hot.items);
		location_release(&limit->where);
	}
	VECTOR_EACH(wait, &finding->waits) {
		location_release(&wait->where);
		location_release(&wait->waker);
	}
	route_release(&finding->route);
	free(finding->edges.items);
	free(finding->counts.items);
	VECTOR_EACH(note, &finding->notes)
		free(*note);
	free(finding->summary);
	free(finding->advice);
	free(finding->outlook);
	free(finding->members.items);
	free(finding->knot.items);
	free(finding->waits.items);
	free(finding->limits.items);
	free(finding->notes.items);
}

void result_free(struct result *result)
{
	if (!result)
		return;
	VECTOR_EACH(finding, &result->findings)
		finding_release(finding);
	warnings_release(&result->warnings);
	free(result->findings.items);
	VECTOR_EACH(idler, &result->idlers)
		location_release(&idler->where);
	free(result->idlers.items);
	free(result->idle.items);
	free(result->progress.items);
	free(result->in_scope);
	free(result->subject);
	free(result);
}
