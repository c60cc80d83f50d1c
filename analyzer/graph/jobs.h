/* Tells apart threads that share a name but not a job, by how they behave. */
#pragma once

#include "analyzer/timeline/timeline.h"

struct member {
	const struct thread *thread;
	uint32_t index;
	uint32_t key;     /* Its number among the keys. Equal within a group. */
	bool takes_turns; /* At a lock. How much it then gets done is luck, and no sign of its job.
			   */
	double measure;
};

typedef VECTOR(struct member) member_vector;

/* Takes members with one key, reorders them, and gives each job a key of its own. */
void jobs_split(struct keys *keys, struct member *members, size_t count);
