/* What each event that BPF records is called, and the fields that it has beyond the kernel's. */
#pragma once

#include "analyzer/input/catalog.h"

enum {
	MAX_EXTRA_FIELDS = 7
};

struct packed_spec {
	const char *name; /* NULL for a type that has no event. */
	enum event_type type;
	struct field_spec extras[MAX_EXTRA_FIELDS + 1];
};

extern const struct packed_spec packed_catalog[PACKED_TYPE_END];

/* The extras of the event of that name. Those that an event lacks are -1, or empty. */
const struct field_spec *packed_catalog_extras(const char *name);
