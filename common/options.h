/* Command-line options from tables, which drive both parsing and --help. */
#pragma once

#include "common/error.h"

typedef VECTOR(int32_t) pid_vector;
typedef VECTOR(const char *) word_vector;

/* Process ids, some of which may be those of one host. */
struct host_pids {
	pid_vector plain;
	VECTOR(char *) of_hosts; /* Each as "db:41". */
};

void host_pids_release(struct host_pids *pids);

struct option_spec {
	const char *name;  /* NULL ends a table. */
	char letter;       /* Or 0. */
	const char *value; /* What --help calls the value; NULL for a switch. */
	struct error *(*parse)(const char *text, void *field);
	size_t offset; /* Of the field, within the table's struct. */
	const char *help;
};

struct option_table {
	const struct option_spec *specs; /* NULL ends a list of tables. */
	void *values;
};

struct usage {
	const char *command; /* "whywait report" */
	const char *synopsis;
	const char *purpose;
	int inputs;           /* How many operands may be files. */
	bool stop_at_operand; /* The operands are a command with options of its own. */
};

struct operands {
	char **words; /* Ends with NULL. */
	int count;
	bool helped; /* --help was given and answered: there is nothing more to do. */
};

/* Numbers that follow a list of pids belong to it, as in -p $(pgrep nginx), unless they name an
 * input or a command. */
struct error *options_parse(const struct usage *usage, const struct option_table *tables, int argc,
			    char **argv, struct operands *operands_out) MUST_CHECK;

/* Value parsers, each with the type of its field. */
struct error *option_switch(const char *text, void *field); /* bool */
struct error *option_word(const char *text, void *field);   /* const char * */
struct error *option_words(const char *text, void *field);  /* word_vector; may repeat */
struct error *option_pids(const char *text, void *field);   /* pid_vector; may repeat */
/* struct host_pids, from 7,db:41,42: a host holds for the rest of its list. May repeat. */
struct error *option_host_pids(const char *text, void *field);
struct error *option_instant(const char *text, void *field);  /* int64_t ns, from 2, 500ms, 1m30s */
struct error *option_duration(const char *text, void *field); /* The same, above 0 */
struct error *option_size(const char *text, void *field);     /* uint64_t bytes, from 64K, 2G */
struct error *option_percent(const char *text, void *field);  /* double, as a fraction */
