/* A profile as a tree, in which samples share the frames that they begin with. */
#pragma once

#include "analyzer/report/pictures/profile.h"

enum flame_kind {
	FLAME_LABEL, /* No code: a phase, a group, or what the time went to. */
	FLAME_USER,
	FLAME_KERNEL,
};

struct flame_node {
	uint32_t parent; /* An earlier node; NO_INDEX for the root, which is the first. */
	uint32_t name;   /* Numbered by the flame's names. */
	enum flame_kind kind;
	int64_t total_ns, own_ns;
};

struct flame {
	VECTOR(struct flame_node) nodes;
	struct map child_by_key;
	struct names names;
};

struct flame flame_make(const struct result *result, enum profile_kind kind);
void flame_release(struct flame *flame);
/* At most most nodes have a greater total than this, and they form a tree. */
int64_t flame_cutoff_ns(const struct flame *flame, size_t most);
