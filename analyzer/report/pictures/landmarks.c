#include "analyzer/report/pictures/landmarks.h"

#include "analyzer/report/pictures/profile.h"

enum {
	MOST_OF_A_KIND = 10
};

static struct interval instant(int64_t time_ns)
{
	return (struct interval){ time_ns, time_ns };
}

static struct interval middle_of(struct interval period)
{
	return instant(period.start_ns + interval_ns(period) / 2);
}

static void add_changes(const struct result *result, landmark_vector *landmarks)
{
	VECTOR_EACH(finding, &result->findings)
		if (finding->verdict == VERDICT_STOPPED)
			VECTOR_PUSH(landmarks, (struct landmark){ LANDMARK_STOP,
								  instant(finding->span.start_ns),
								  .finding = finding });
	size_t count;
	const struct finding *phases = profile_path_findings(result, &count);
	for (const struct finding *phase = phases; phase < phases + count; phase++)
		if (phase->phase > 1)
			VECTOR_PUSH(landmarks, (struct landmark){ LANDMARK_PHASE_CHANGE,
								  instant(phase->span.start_ns),
								  .finding = phase });
}

index_vector landmarks_longest_stalls(const struct services *services, size_t most)
{
	SCOPED(tally_release) struct tally lengths = { 0 };
	VECTOR_EACH(listed, &services->stalls)
		tally_add(&lengths, listed - services->stalls.items,
			  interval_ns(listed->stall->time));
	tally_sort(&lengths);
	index_vector longest = { 0 };
	for (size_t i = 0; i < LESSER(lengths.entries.count, most); i++)
		VECTOR_PUSH(&longest, lengths.entries.items[i].key);
	return longest;
}

/* They take turns, so that the worst of each kind comes before the second of either. */
static void add_stalls_and_requests(const struct slowest *slowest, landmark_vector *landmarks)
{
	const struct services *services = slowest->result->services;
	SCOPED(vector_release)
	index_vector stalls = landmarks_longest_stalls(services, MOST_OF_A_KIND);
	for (size_t i = 0; i < MOST_OF_A_KIND; i++) {
		if (i < stalls.count) {
			const struct listed_stall *listed =
				&services->stalls.items[stalls.items[i]];
			VECTOR_PUSH(landmarks,
				    (struct landmark){ LANDMARK_STALL, listed->stall->time,
						       .stall = listed });
		}
		if (i >= slowest->examples.count || !slowest->examples.items[i].service->endpoint)
			continue;
		const struct example *example = &slowest->examples.items[i];
		const struct request *request = example->journey.request;
		VECTOR_PUSH(landmarks,
			    (struct landmark){ LANDMARK_REQUEST,
					       { request->arrived_ns, request->answered_ns },
					       .example = example });
	}
}

static void add_middles(const struct result *result, landmark_vector *landmarks)
{
	const struct timeline *timeline = result->graph->timeline;
	size_t count;
	const struct finding *phases = profile_path_findings(result, &count);
	for (const struct finding *phase = phases; phase < phases + count; phase++)
		VECTOR_PUSH(landmarks, (struct landmark){ LANDMARK_MIDDLE, middle_of(phase->span),
							  .finding = phase });
	if (!count)
		VECTOR_PUSH(landmarks,
			    (struct landmark){ LANDMARK_MIDDLE,
					       .time = middle_of((struct interval){
						       timeline->from_ns, timeline->to_ns }) });
}

landmark_vector landmarks_find(const struct slowest *slowest)
{
	landmark_vector landmarks = { 0 };
	add_changes(slowest->result, &landmarks);
	add_stalls_and_requests(slowest, &landmarks);
	add_middles(slowest->result, &landmarks);
	return landmarks;
}
