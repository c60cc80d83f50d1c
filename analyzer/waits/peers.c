/* Says which unrecorded machine each wait for the outside is for. */
#include "analyzer/waits/waits.h"
#include "common/tally.h"

/* The peers of one group at one site: its clients, or those that it calls. */
struct circle {
	const struct peer *best;
	int64_t best_ns, all_ns;
};

struct survey {
	struct keys circle_keys, peer_keys;
	VECTOR(struct circle) circles;
	struct tally times; /* By a peer's number among the keys. */
};

static void add_peer(struct survey *survey, uint32_t group, uint32_t site, const struct peer *peer)
{
	struct circle *circle = KEYED_ITEM(&survey->circle_keys, &survey->circles,
					   KEY(group, site, !peer->port), (struct circle){ 0 });
	uint32_t number = keys_number(&survey->peer_keys,
				      KEY(group, site, peer->port, (uintptr_t)peer->address));
	tally_add(&survey->times, number, peer->wait_ns);
	circle->all_ns += peer->wait_ns;
	if (tally_sum(&survey->times, number) > circle->best_ns)
		*circle =
			(struct circle){ peer, tally_sum(&survey->times, number), circle->all_ns };
}

static void name_peer(const struct waits *waits, const struct survey *survey, struct activity *wait)
{
	uint32_t number = keys_find(&survey->circle_keys, KEY(wait->group, wait->place.site,
							      wait->trigger == TRIGGER_REQUEST));
	if (number >= survey->circles.count)
		return;
	const struct circle *circle = &survey->circles.items[number];
	wait->peer = circle->best;
	wait->has_other_peers =
		RATIO(circle->best_ns, circle->all_ns) < waits->timeline->policy->saturated_share;
}

void waits_name_peers(struct waits *waits)
{
	const struct sample_index *index = waits->index;
	struct survey survey = { 0 };
	VECTOR_EACH(peer, &waits->timeline->peers) {
		uint32_t visit = index->visit_of_spot[peer->spot];
		add_peer(&survey,
			 waits->groups->of[waits->timeline->spots.items[peer->spot].thread],
			 visit == NO_INDEX ? NO_INDEX : index->visits.items[visit].site, peer);
	}
	/* No data arrives to end a writer's wait, so no event has its address. */
	VECTOR_EACH(seen, &index->waiters)
		if (seen->far && seen->far->host == NO_INDEX && seen->far->peer.port &&
		    seen->blocker.kind == BLOCKER_READER)
			add_peer(&survey, waits->groups->of[seen->thread], seen->site,
				 &seen->far->peer);
	VECTOR_EACH(wait, &waits->activities)
		if (wait->kind == WAIT_EXTERNAL &&
		    timeline_kind_of(waits->timeline, wait->waker) == KIND_NETWORK)
			name_peer(waits, &survey, wait);
	keys_release(&survey.circle_keys);
	keys_release(&survey.peer_keys);
	free(survey.circles.items);
	tally_release(&survey.times);
}
