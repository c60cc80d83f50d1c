#include "analyzer/timeline/lives.h"

struct life_start {
	int64_t time_ns;  /* INT64_MAX if it lived outside the window. */
	uint32_t earlier; /* The thread that had its tid before. */
};

struct lives lives_list(const struct timeline *timeline)
{
	struct lives lives = { 0 };
	VECTOR_EACH(thread, &timeline->threads) {
		uint32_t *latest =
			&map_claim(&lives.latest, map_pair(thread->host, thread->tid), NO_INDEX)
				 ->value;
		VECTOR_PUSH(&lives.all,
			    (struct life_start){ thread->track.count ? thread->track.start_ns
								     : INT64_MAX,
						 *latest });
		*latest = lives.all.count - 1;
	}
	return lives;
}

uint32_t lives_find(const struct lives *lives, uint32_t host, int32_t tid, int64_t time_ns)
{
	uint32_t index = map_get(&lives->latest, map_pair(host, tid));
	while (index != NO_INDEX && lives->all.items[index].time_ns >= time_ns)
		index = lives->all.items[index].earlier;
	return index;
}

void lives_release(struct lives *lives)
{
	map_release(&lives->latest);
	free(lives->all.items);
}
