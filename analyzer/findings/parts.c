#include "analyzer/findings/parts.h"

/* What is left beyond this is too small to tell from the recorder's own cost. */
#define MOST_FURTHER 0.95

void part_locate(struct part *part, double weight, const struct limit *limit,
		 const struct location *where)
{
	part->largest = weight;
	part->fix.limit = limit;
	part->fix.vertex = limit->item.vertex;
	part->fix.where = *where;
}

struct part *parts_find(struct parts *parts, const char *cause)
{
	VECTOR_EACH(part, &parts->all)
		if (cause_is(cause, part->fix.cause))
			return part;
	return NULL;
}

struct part *parts_add(struct parts *parts, const char *cause, const struct limit *limit,
		       double share, const struct location *where)
{
	struct part *part = parts_find(parts, cause);
	if (!part) {
		VECTOR_PUSH(&parts->all,
			    (struct part){ .fix = { FIX_SETTING, .cause = cause,
						    .grounds = { .other = NO_INDEX,
								 .opener = NO_INDEX } } });
		part = VECTOR_LAST(&parts->all);
	}
	part->fix.share += share;
	if (!part->groups.count || *VECTOR_LAST(&part->groups) != limit->item.vertex)
		VECTOR_PUSH(&part->groups, limit->item.vertex);
	if (share > part->largest || !part->fix.limit)
		part_locate(part, share, limit, where);
	return part;
}

static void estimate(const struct parts *parts, struct part *part)
{
	struct fix *fix = &part->fix;
	bool spares_disk = cause_is(fix->cause, "memory.") || cause_is(fix->cause, CAUSE_REREAD) ||
			   (fix->grounds.syncs && fix->limit->item.resource == RESOURCE_DISK);
	double running = 0, running_share = 0;
	VECTOR_EACH(load, &parts->census->loads)
		running += load->in[USE_RUNNING];
	VECTOR_EACH(cost, &parts->path->costs.items)
		running_share += cost->item.resource == RESOURCE_CPU
					 ? RATIO(cost->time_ns, parts->path->costs.total_ns)
					 : 0;
	struct relief relief = { NO_INDEX, .cause = fix->cause,
				 .device = spares_disk ? fix->limit->item.on : NO_INDEX,
				 .cpus = running * RATIO(part->running_share, running_share),
				 .eased = part->groups };
	struct room room = room_find(parts->census, &relief);
	/* Some of what is read from the disk may be read for the first time. */
	fix->estimate = estimate_within(room, gain_of_saving(fix->share),
					relief.device != NO_INDEX && !part->further_share);
	if (part->further_share > 0)
		fix->estimate.at_most =
			GREATER(fix->estimate.at_most,
				LESSER(gain_of_saving(LESSER(fix->share + part->further_share,
							     MOST_FURTHER)),
				       room.at_most));
	if (cause_is(fix->cause, "memory.writeback"))
		fix->withheld = WITHHELD_DISK_SPEED;
	else if (cause_is(fix->cause, CAUSE_RESTART))
		fix->withheld = WITHHELD_NEVER_STEADY;
	else if (fix->limit->prediction.withheld == WITHHELD_LOST)
		fix->withheld = WITHHELD_LOST;
}

void parts_conclude(struct parts *parts)
{
	VECTOR_EACH(part, &parts->all) {
		if (part->fix.share >= parts->graph->policy->leading_share) {
			estimate(parts, part);
			VECTOR_PUSH(&parts->finding->fixes, part->fix);
		}
		free(part->groups.items);
	}
	free(parts->all.items);
}
