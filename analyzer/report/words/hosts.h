/* Other machines: those that were recorded, the network between them, and those that were not. */
#pragma once

#include "analyzer/report/words/words.h"

/* "2 hosts (web 12% busy, db 80%)" */
char *words_hosts(const struct timeline *timeline);
/* Which hosts the tier has, in a sentence or two. */
char *words_tier_note(const struct timeline *timeline, const struct tier *tier);
/* How well the hosts' clocks agree; NULL for one host. */
char *words_clocks(const struct timeline *timeline);
/* "the network between web and db" */
char *words_wire(const struct timeline *timeline, const struct wire *wire);
/* What the wire's messages take, in a sentence or two. */
char *words_wire_note(const struct timeline *timeline, const struct wire *wire);
/* How to halve the time on a wire. */
char *words_wire_change(const struct timeline *timeline, const struct wire *wire);
/* "10.0.0.7:5432", or "its clients, such as 10.0.0.9". The wait must have a peer. */
char *words_peer(const struct activity *wait);
/* "10.0.0.7:5432", or "another machine" after a scrub. */
char *words_far_end(const struct far_end *far);
/* The wait for an unrecorded server that the finding rests on, or NULL. */
const struct activity *words_wait_for_peer(const struct finding *finding);
/* "Record that machine too: COMMAND" */
char *words_record_peer(const struct timeline *timeline, const struct peer *peer);
/* The command that records the same hosts, and that one too. */
char *words_command_with_peer(const struct timeline *timeline, const struct peer *peer);
