/* Keeps one copy of each distinct string. Zeroed, it is empty. */
#pragma once

#include "common/keys.h"
#include "common/text.h"

struct names {
	struct keys keys;
	VECTOR(char *) texts;
};

/* Equal strings get equal numbers, counted from 0 in order of first sight. */
uint32_t names_number(struct names *names, struct span text);
/* Equal strings get equal pointers, good until the table is released. */
const char *names_keep(struct names *names, struct span text);
void names_release(struct names *names);
