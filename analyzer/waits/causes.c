#include "analyzer/waits/causes.h"

#include <fnmatch.h>

#include "analyzer/waits/rules.h"

struct causes {
	struct cause_rules rules;
	struct map by_stack;
	VECTOR(struct cause) answers;
	struct names words; /* For sites without a rule. */
};

/* The function names of one stack, innermost first. */
struct functions {
	word_vector kernel, user;
	size_t skipped; /* How many of the innermost in the kernel say nothing about the wait. */
};

static void functions_release(struct functions *functions)
{
	free(functions->kernel.items);
	free(functions->user.items);
}

struct error *causes_load(const word_vector *files, struct causes **causes_out)
{
	AUTO(causes_free) struct causes *causes = NEW(struct causes);
	TRY(cause_rules_parse(&causes->rules, "the built-in rules", causes_built_in()));
	VECTOR_EACH(path, files)
		TRY(cause_rules_read(&causes->rules, *path));
	*causes_out = TAKE(causes);
	return NULL;
}

void causes_forget(struct causes *causes)
{
	map_release(&causes->by_stack);
	causes->answers.count = 0;
	names_release(&causes->words);
	causes->words = (struct names){ 0 };
}

void causes_free(struct causes *causes)
{
	if (!causes)
		return;
	causes_forget(causes);
	cause_rules_release(&causes->rules);
	free(causes->answers.items);
	free(causes);
}

/* Most globs differ from a name in their first letter, and fnmatch is slow to start. */
static bool fits(const char *glob, const char *name)
{
	return (*glob == *name || strchr("*?[\\", *glob)) && fnmatch(glob, name, 0) == 0;
}

static bool is_skipped(const struct cause_rules *rules, const char *name)
{
	VECTOR_EACH(glob, &rules->skipped)
		if (fits(*glob, name))
			return true;
	return false;
}

static void list_functions(struct causes *causes, const frame_vector *frames,
			   struct functions *functions)
{
	VECTOR_EACH(frame, frames) {
		if (!frame->in_kernel) {
			VECTOR_PUSH(&functions->user, frame->function);
			continue;
		}
		/* Compilers name their copies of a function like do_wait.isra.0. */
		struct span stem = { frame->function, strcspn(frame->function, ".") };
		const char *name = names_keep(&causes->words, stem);
		if (functions->skipped == functions->kernel.count &&
		    is_skipped(&causes->rules, name))
			functions->skipped++;
		VECTOR_PUSH(&functions->kernel, name);
	}
}

static bool has_callee(const struct cause_rule *rule, const word_vector *names, size_t skipped,
		       size_t at)
{
	if (!rule->callee)
		return true;
	if (!*rule->callee)
		return at <= skipped;
	return at && fits(rule->callee, names->items[at - 1]);
}

/* How far out the rule fits, from 1 for the innermost frame; 0 if it does not. */
static size_t reach_of(const struct cause_rule *rule, const struct functions *functions,
		       const char *call)
{
	size_t call_reach = functions->kernel.count + 1;
	if (rule->target == TARGET_CALL)
		return call && fits(rule->glob, call) ? call_reach : 0;
	bool in_kernel = rule->target == TARGET_KERNEL_FRAME;
	const word_vector *names = in_kernel ? &functions->kernel : &functions->user;
	for (size_t at = names->count; at--;)
		if (fits(rule->glob, names->items[at]) &&
		    has_callee(rule, names, functions->skipped, at))
			return (in_kernel ? 0 : call_reach) + at + 1;
	return 0;
}

static const char *telling_function(const struct functions *functions, const frame_vector *frames)
{
	if (functions->skipped < functions->kernel.count)
		return functions->kernel.items[functions->skipped];
	VECTOR_EACH(frame, frames)
		if (!frame->in_kernel && frame->is_named)
			return frame->function;
	return frames->count ? frames->items[0].function : NULL;
}

struct match {
	const struct cause_rule *rule; /* Or NULL. */
	size_t reach;
};

static struct match better_of(struct match old, struct match new)
{
	bool wins = new.reach && (!old.rule || (COMPARE(new.rule->rank, old.rule->rank)
							?: COMPARE(new.reach, old.reach)) > 0);
	return wins ? new : old;
}

struct cause causes_match(struct causes *causes, const frame_vector *frames, const char *call)
{
	SCOPED(functions_release) struct functions functions = { 0 };
	list_functions(causes, frames, &functions);
	/* A rule that only gives words leaves the name and the kind to one that has them. */
	struct match best = { 0 }, named = { 0 };
	VECTOR_EACH(rule, &causes->rules.all) {
		struct match match = { rule, reach_of(rule, &functions, call) };
		best = better_of(best, match);
		named = rule->cause.name ? better_of(named, match) : named;
	}
	if (best.rule) {
		struct cause cause = best.rule->cause;
		cause.name = named.rule ? named.rule->cause.name : NULL;
		cause.kind = named.rule ? named.rule->cause.kind : WAIT_ANY;
		return cause;
	}
	const char *function = telling_function(&functions, frames) ?: call;
	if (!function)
		return (struct cause){ 0 };
	AUTO(free) char *words = text_format("in %s", function);
	return (struct cause){ .words = names_keep(&causes->words, span_of(words)) };
}

struct cause causes_of(struct causes *causes, struct stacks *stacks, uint32_t stack)
{
	return *MAP_ITEM(
		&causes->by_stack, &causes->answers, stack,
		causes_match(causes, stacks_outline(stacks, stack), stacks_call(stacks, stack)));
}
