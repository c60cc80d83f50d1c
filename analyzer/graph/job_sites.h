/* Tells apart threads that share a name but not a job, by where they block. */
#pragma once

#include "analyzer/graph/jobs.h"
#include "analyzer/waits/sample_index.h"

/* Takes members with one key, and gives each job a key of its own. */
void job_sites_split(const struct sample_index *index, struct keys *keys, struct member *members,
		     size_t count);
