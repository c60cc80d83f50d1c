/* Puts a result into English. The caller frees each text, and none is escaped. */
#pragma once

#include "analyzer/findings/comparison.h"
#include "analyzer/findings/latency.h"

/* What is worth a mention, as a share of the path. */
#define NOTABLE_SHARE 0.10

typedef VECTOR(char *) sentence_vector;

struct next_step {
	const char *purpose; /* "To see it drawn" */
	char *command;       /* For a shell. */
};

/* "postgres (8 processes) + pgbench" */
char *words_subject(const struct result *result);
char *words_summary(const struct result *result, const struct finding *finding);
/* Evidence and caveats. The first *doubts_out give another reading; doubts_out may be NULL. */
sentence_vector words_notes(const struct result *result, const struct finding *finding,
			    size_t *doubts_out);
void sentences_release(sentence_vector *sentences);
/* These two may give NULL. The outlook is the first limit's prediction, or the asked one. */
char *words_advice(const struct result *result, const struct finding *finding);
char *words_outlook(const struct result *result, const struct finding *finding);
char *words_fix(const struct result *result, const struct finding *finding, const struct fix *fix);
/* Within the phase: "x1.7", "up to x2.0", "x3.9 to x11" or "unknown". */
char *words_gain(const struct fix *fix);
/* These three may give NULL: "at commit (log.c:80) < main", "nginx -> api" and "321 requests/s". */
char *words_place(const struct finding *finding);
/* That line, and any others that lead to the program's own code. */
sentence_vector words_places(const struct finding *finding);
char *words_chain(const struct graph *graph, const struct finding *finding);
char *words_throughput(const struct finding *finding);
char *words_throughput_change(enum yardstick yardstick, const struct throughput_change *change);
char *words_latency_change(const struct service_change *change);
char *words_comparison(const struct comparison *comparison);
/* same is the input and the scope of this report, as shell words, each after a space. */
struct next_step words_next_step(const struct result *result, const char *same);
void next_step_release(struct next_step *step);

/* The first *grave_out bear on the answer, and the rest only on names. grave_out may be NULL. */
warning_vector words_warnings(const struct result *result, size_t *grave_out);
void words_add_latency_warnings(const struct latency *latency, warning_vector *warnings);
char *words_how_to_capture(const struct timeline *timeline);
/* The --buffer-size to record with after a loss; 0 if the input does not say what it had. */
unsigned long long words_better_buffer_mib(const struct input_facts *facts);

/* "waiting for disk vda in fsync" */
char *words_limit(const struct graph *graph, const struct limit *limit);
/* "data.log, at commit (log.c:80) < main", or the hot code; NULL if neither is known. */
char *words_place_of(const struct limit *limit);
char *words_location(const struct location *where);
/* "futex on table_lock (mutex)", or NULL. */
char *words_wait(const struct activity *wait, const struct location *where);
/* "crc32 40%, write (kernel) 20%", or NULL. */
char *words_hot(const struct limit *limit);
/* "a", "a and b", "a, b and 3 more": names at most most vertices. */
char *words_list(const struct graph *graph, const index_vector *vertices, size_t most);
/* Namesakes are listed once. */
bool words_list_is_one(const struct graph *graph, const index_vector *vertices);
/* These three give NULL for what is not known: "commit (log.c:80) < main", with most frames; */
char *words_trail(const struct location *where, size_t most);
/* the lock or the file; */
char *words_object(const struct location *where);
/* and "futex on table_lock". */
char *words_call(const struct location *where);

/* These are not to be freed. */
const char *words_withheld(enum withheld withheld);
const char *verdict_name(enum verdict verdict);
const char *fix_kind_name(enum fix_kind kind);
/* NULL for none. */
const char *language_name(enum language language);
const char *task_state_name(enum task_state state);
const char *kind_name(enum kind kind);

enum {
	TRAIL_FRAMES = 6
};

static inline const char *label_of(const struct graph *graph, uint32_t vertex)
{
	return vertex == NO_INDEX ? "" : graph_vertex(graph, vertex)->title;
}
