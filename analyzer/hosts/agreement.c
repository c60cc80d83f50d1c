/* Whether two ends belong together, and how many laps lie between their numbers. */
#include "analyzer/hosts/matches.h"

enum {
	MOST_LAPS_TRIED = 64,
	/* Laps that share this much less than the best do not rival it. Little fits any clock. */
	NEGLIGIBLE = 10,
	/* Where one in this many arrivals ends as a send does, that is no chance. */
	TELLING = 4,
	FEWEST_TELLING = 16,
};

/* The arrivals of what the other side was seen to send, and those that end just as a send did. */
struct overlap {
	uint64_t arrivals, exact;
	bool has_common_number;
};

static bool is_boundary(const struct end *sender, int64_t number)
{
	const struct send *send = end_send_of(sender, number);
	return number == sender->sent.low || number == sender->sent.high ||
	       (send && send->end == number);
}

static void count_overlap(const struct link *link, int side, bool in_full, struct overlap *overlap)
{
	const struct end *sender = link->sides[side].end, *receiver = link->sides[!side].end;
	int64_t shift = link->sides[side].shift;
	overlap->has_common_number |= is_boundary(sender, receiver->received.low + shift) ||
				      is_boundary(sender, receiver->received.high + shift);
	VECTOR_EACH(arrival, &receiver->arrivals) {
		int64_t number = arrival->end + shift;
		if (number > sender->sent.high || (overlap->has_common_number && !in_full))
			break;
		if (number < sender->sent.low)
			continue;
		bool is_exact = is_boundary(sender, number);
		overlap->arrivals++;
		overlap->exact += is_exact;
		overlap->has_common_number |= is_exact;
	}
}

static struct overlap overlap_of(const struct link *link, bool in_full)
{
	struct overlap overlap = { 0 };
	count_overlap(link, 0, in_full, &overlap);
	count_overlap(link, 1, in_full, &overlap);
	return overlap;
}

/* Nothing comes before the start of a stream. */
static struct sequence_range laps_of(const struct end *sender, const struct end *receiver)
{
	struct sequence_range laps = sequence_laps(sender->sent, receiver->received);
	int64_t apart = sender->sent.low - receiver->received.low;
	if (sender->is_new)
		laps.low = GREATER(laps.low, -(-apart >> 32));
	if (receiver->is_new)
		laps.high = LESSER(laps.high, apart >> 32);
	return laps;
}

static bool fits_a_clock(const struct link *link)
{
	struct bounds bounds[2] = { 0 };
	link_bound(link, bounds);
	bounds_settle(&bounds[0]);
	bounds_settle(&bounds[1]);
	bool fits = bounds_drifts(&bounds[0], &bounds[1]).room_ns >= 0;
	bounds_release(&bounds[0]);
	bounds_release(&bounds[1]);
	return fits;
}

struct candidate {
	struct link link;
	struct overlap overlap;
};

static bool is_telling(struct overlap overlap)
{
	return overlap.exact >= FEWEST_TELLING && overlap.exact * TELLING >= overlap.arrivals;
}

/* The ends of the sends decide if they can. If those recur with each lap, the times do. */
static enum agreement choose_laps(const struct candidate *candidates, size_t count,
				  struct link *link)
{
	bool any_is_telling = false;
	for (size_t i = 0; i < count; i++)
		any_is_telling |= is_telling(candidates[i].overlap);
	uint64_t best = 0, second = 0;
	for (const struct candidate *each = candidates; each < candidates + count; each++) {
		if ((any_is_telling && !is_telling(each->overlap)) || !fits_a_clock(&each->link))
			continue;
		second = GREATER(second, LESSER(best, each->overlap.arrivals));
		if (each->overlap.arrivals > best) {
			best = each->overlap.arrivals;
			*link = each->link;
		}
	}
	return best > second * NEGLIGIBLE ? AGREE_FULLY : AGREE_ON_SEVERAL_LAPS;
}

enum agreement link_agree(struct link *link)
{
	struct link_side *sides = link->sides;
	struct sequence_range forth = laps_of(sides[0].end, sides[1].end);
	struct sequence_range back = laps_of(sides[1].end, sides[0].end);
	int64_t across = forth.high - forth.low + 1, down = back.high - back.low + 1;
	if (across <= 0 || down <= 0)
		return AGREE_NOT;
	if (across > MOST_LAPS_TRIED || down > MOST_LAPS_TRIED / across)
		return AGREE_ON_SEVERAL_LAPS;
	struct candidate candidates[MOST_LAPS_TRIED];
	size_t count = 0;
	for (int64_t i = 0; i < across * down; i++) {
		sides[0].shift = (forth.low + i % across) * SEQUENCE_LAP;
		sides[1].shift = (back.low + i / across) * SEQUENCE_LAP;
		struct overlap overlap = overlap_of(link, across * down > 1);
		if (overlap.has_common_number)
			candidates[count++] = (struct candidate){ *link, overlap };
	}
	if (count == 1)
		*link = candidates[0].link;
	return count > 1 ? choose_laps(candidates, count, link) : count ? AGREE_FULLY : AGREE_NOT;
}
