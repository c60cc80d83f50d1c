#include "recorder/runtimes/hotspot/activity.h"

enum {
	MOST_FUNCTIONS = 256
};

static const struct {
	const char *start, *label;
} markers[] = {
	{ "_ZN20SafepointSynchronize5blockE", FRAME_SAFEPOINT },
	{ "_ZN18SafepointMechanism7processE", FRAME_SAFEPOINT },
	{ "_ZN18SafepointMechanism25process_if_requested_slowE", FRAME_SAFEPOINT },
	/* These are the ways in from Java code. Object.wait takes its monitor again by another. */
	{ "_ZN18InterpreterRuntime12monitorenterE", FRAME_MONITOR },
	{ "_ZN18InterpreterRuntime16monitorenter_objE", FRAME_MONITOR },
	{ "_ZN8Runtime112monitorenterE", FRAME_MONITOR },
	{ "_ZN13SharedRuntime20monitor_enter_helperE", FRAME_MONITOR },
	{ "_ZN13SharedRuntime26complete_monitor_locking_CE", FRAME_MONITOR },
	/* The heap's lock is held throughout a collection, so waits for it count too. */
	{ "_ZNK12MemAllocator8allocateE", FRAME_COLLECTOR },
	{ "_ZN13CollectedHeap34satisfy_failed_metadata_allocationE", FRAME_COLLECTOR },
	{ "JVM_GC", FRAME_COLLECTOR },
};

static void take_function(void *context, const char *name, uint64_t address, uint64_t size)
{
	struct activities *activities = context;
	ARRAY_EACH(marker, markers)
		if (text_starts_with(name, marker->start) &&
		    activities->functions.count < MOST_FUNCTIONS)
			VECTOR_PUSH(&activities->functions,
				    (struct vm_function){ address, size, marker->label });
}

void activities_read(struct activities *activities, const struct image *image)
{
	image_visit_symbols(image, "", take_function, activities);
}

void activities_release(struct activities *activities)
{
	free(activities->functions.items);
}

/* In the same functions a thread may also be preempted, or wait for a page. */
static bool waits_at_futex(const struct sample *sample)
{
	if (sample->kind != SAMPLE_SWITCH && sample->kind != SAMPLE_POLLED)
		return false;
	for (size_t i = 0; i < sample->kernel_depth; i++)
		if (strstr(sample->kernel_functions[i], "futex"))
			return true;
	return !sample->kernel_depth;
}

const char *activities_label(const struct activities *activities, const struct sample *sample,
			     const struct native_frames *native)
{
	for (size_t i = 0; i < native->count; i++)
		VECTOR_EACH(function, &activities->functions)
			if (native->returns[i] - 1 - function->start < function->size)
				return waits_at_futex(sample) ? function->label : NULL;
	return NULL;
}
