#include "recorder/runtimes/hotspot/sites.h"

#include "recorder/runtimes/hotspot/scopes.h"

enum {
	MOST_SITES = 64 << 10,
	MOST_FRAMES = 512 << 10,
	MOST_BLOBS = 16 << 10,
};

static bool add_frames(struct sites *sites, const struct scopes *scopes, struct site *site)
{
	for (size_t i = 0; i < scopes->count; i++) {
		const struct method *method = methods_find(&sites->methods, scopes->all[i].method);
		if (!method)
			return false;
		site->selector = method->selector;
		site->enters_continuation = method->enters_continuation;
		uint32_t frame = methods_frame(&sites->methods, method, scopes->all[i].bci,
					       i + 1 < scopes->count);
		VECTOR_PUSH(&sites->frames, frame);
	}
	return true;
}

/* A call to Java code gets bound anew at times, but always to a method of the same name. */
static void describe_call(struct sites *sites, uint64_t pc, struct site *site)
{
	uint64_t target = x86_call_target(sites->blobs.vm, pc);
	site->calls_stub = target == ABSENT;
	site->calls_native = target && !blobs_contain(&sites->blobs, target);
	uint32_t index =
		blobs_contain(&sites->blobs, target) ? blobs_find(&sites->blobs, target) : NO_INDEX;
	if (index == NO_INDEX)
		return;
	const struct blob *callee = &sites->blobs.all.items[index];
	site->calls_stub = callee->kind == BLOB_STUB;
	/* The caller's own stubs lead to the interpreter. */
	if ((callee->kind == BLOB_COMPILED && target < callee->stubs) ||
	    callee->kind == BLOB_WRAPPER) {
		const struct method *method = methods_find(&sites->methods, callee->method);
		site->callee_selector = method ? method->selector : 0;
	}
}

static bool describe_compiled(struct sites *sites, const struct blob *blob, uint64_t pc,
			      bool is_stopped, struct site *site)
{
	if (!is_stopped && (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1])) {
		site->is_deoptimized = true;
		site->original_pc_offset = blob->original_pc_offset;
		return true;
	}
	struct scopes scopes;
	site->is_described = !is_stopped && scopes_at(sites->blobs.vm, blob, pc, &scopes);
	if (!is_stopped)
		describe_call(sites, pc, site);
	if (!is_stopped && !site->is_described && !site->calls_native && !site->calls_stub)
		return false;

	if (!site->is_described)
		scopes_near(&sites->methods, blob, pc, &scopes);
	return add_frames(sites, &scopes, site);
}

static bool describe(struct sites *sites, uint64_t pc, bool is_stopped, struct site *site)
{
	/* A copy, since finding other blobs moves them. */
	struct blob blob = sites->blobs.all.items[site->blob];
	site->kind = blob.kind;
	site->extent = is_stopped ? x86_extent(sites->blobs.vm, &blob, pc)
				  : (struct extent){ blob.frame_bytes, true };
	if (blob.kind == BLOB_STUB || blob.kind == BLOB_TRAMPOLINE) {
		site->is_routine = !blob.frame_bytes;
		VECTOR_PUSH(&sites->frames, blob.stub_frame);
		return true;
	}
	if (is_stopped && blob.kind == BLOB_COMPILED && pc >= blob.stubs) {
		site->kind = BLOB_TRAMPOLINE;
		return true;
	}

	if (blob.kind == BLOB_COMPILED)
		return describe_compiled(sites, &blob, pc, is_stopped, site);
	return add_frames(sites, &(struct scopes){ { { blob.method, NO_BCI } }, 1 }, site);
}

static bool is_current(struct sites *sites, const struct site *site)
{
	return site->kind == BLOB_NONE ? sites->blobs.vm->now_ns < site->found_ns + TRUSTED_NS
				       : blobs_is_current(&sites->blobs, site->blob);
}

struct site sites_find(struct sites *sites, uint64_t pc, bool is_stopped)
{
	struct blobs *blobs = &sites->blobs;
	if (!blobs_contain(blobs, pc))
		return (struct site){ .kind = BLOB_NONE };
	if (pc - blobs->interpreter < blobs->interpreter_size)
		return (struct site){ .kind = BLOB_INTERPRETER };
	uint64_t key = pc << 1 | is_stopped;
	uint32_t known = map_get(&sites->by_pc, key);
	if (known != NO_INDEX && is_current(sites, &sites->all.items[known]))
		return sites->all.items[known];
	struct site site = { .blob = blobs_find(blobs, pc),
			     .found_ns = blobs->vm->now_ns,
			     .first_frame = sites->frames.count };
	if (site.blob == NO_INDEX || !describe(sites, pc, is_stopped, &site) ||
	    remote_is_spent(blobs->vm->remote)) {
		site.kind = BLOB_NONE;
		sites->frames.count = site.first_frame;
	}
	site.depth = sites->frames.count - site.first_frame;
	if (!remote_is_spent(blobs->vm->remote))
		*MAP_ITEM(&sites->by_pc, &sites->all, key, site) = site;
	return site;
}

void sites_trim(struct sites *sites)
{
	if (sites->all.count > MOST_SITES || sites->frames.count > MOST_FRAMES ||
	    sites->blobs.all.count > MOST_BLOBS || methods_is_full(&sites->methods))
		sites_release(sites);
}

void sites_release(struct sites *sites)
{
	blobs_release(&sites->blobs);
	methods_release(&sites->methods);
	free(sites->all.items);
	free(sites->frames.items);
	map_release(&sites->by_pc);
	*sites = (struct sites){ sites->blobs, .methods = sites->methods };
}
