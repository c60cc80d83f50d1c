/* Decides which sampled waits are at the same site. Private to this folder. */
#pragma once

#include "analyzer/timeline/sightings.h"

/* Makes the sites, and gives each waiter's sighting its own. */
void site_table_fill(struct sightings *sightings);
