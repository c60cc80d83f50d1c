/* Slow requests and stalls, in English. The caller frees each text, and none is escaped. */
#pragma once

#include "analyzer/findings/slowest.h"
#include "analyzer/report/words/words.h"

/* "api, port 8080" */
char *words_service(const struct service *service);
/* "9,000 requests: p50 1.0 ms, p99 48 ms, slowest 60 ms" */
char *words_latencies(const struct service *service);
/* What is to be said of a service besides its causes, or NULL. */
char *words_service_note(const struct service *service);
/* "slow requests", or "stalls" */
const char *words_tail_title(const struct service *service);

/* "redis-server on the CPU" */
char *words_stall(const struct graph *graph, const struct listed_stall *stall);
/* "api waits for db, which is sleeping", and "db" */
char *words_leg(const struct graph *graph, const struct leg *leg);
char *words_leg_holder(const struct graph *graph, const struct leg *leg);

struct tail_words {
	char *summary, *advice;
	sentence_vector places; /* Where they wait, and where the holder is. */
};

struct tail_words words_slow_cause(const struct service *service, const struct slow_cause *cause);
void tail_words_release(struct tail_words *words);

/* For this folder. */
char *tail_advice(const struct service *service, const struct slow_cause *cause);
