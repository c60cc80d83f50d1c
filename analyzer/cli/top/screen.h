/* What is where on the screen, and what the keys do. */
#pragma once

#include "analyzer/report/top.h"

/* Zeroed, it shows the causes of the whole scope. */
struct screen {
	enum latency_order order;
	bool is_frozen, is_picking;
	int32_t shown_pid;   /* Whose causes are shown; 0 for the whole scope. */
	int32_t pointed_pid; /* In the picker. A pid, so that it stays with its process. */
	int first_line;      /* How far the table is scrolled. */
	int page_lines;
};

/* The view's latency must be sorted in the screen's order. */
void screen_draw(struct screen *screen, const struct top_view *view);
/* Acts on the keys pressed so far. Returns false for the one that quits. */
bool screen_take_keys(struct screen *screen, struct top_view *view);
