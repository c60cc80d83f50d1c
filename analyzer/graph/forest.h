/*
 * Who is blocked behind whom at one instant. Each node keeps a running
 * integral of the size of its subtree, which is the cascade's weight.
 *
 * A lock convoy makes the forest thousands deep, so this is a link-cut tree:
 * every operation takes logarithmic time, whatever the depth.
 */
#pragma once

#include "common/memory.h"

struct forest;

struct forest *forest_new(size_t nodes);
void forest_free(struct forest *forest);
DEFINE_AUTO(struct forest, forest_free)

/* Puts child, a root, under parent. Refuses, returning false, if that would close a cycle. */
bool forest_link(struct forest *forest, uint32_t child, uint32_t parent, int64_t now_ns);
void forest_cut(struct forest *forest, uint32_t child, uint32_t parent, int64_t now_ns);
/* Only differences between two readings of one node mean anything. Time must not go back. */
uint64_t forest_integral(struct forest *forest, uint32_t node, int64_t now_ns);
