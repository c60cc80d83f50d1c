/* Reads OpenJDK's virtual machine. A Java thread is a kernel thread, so there is nothing to dump.
 */
#include "recorder/runtimes/hotspot/activity.h"
#include "recorder/runtimes/hotspot/holders.h"

#ifdef __x86_64__
#define KNOWS_FRAMES true
#else
#define KNOWS_FRAMES false
#endif

enum {
	MOST_STEPS = 1024,
	BEYOND_ANY_STACK = 1 << 30,
};

struct hotspot {
	struct vm vm;
	struct oops oops;
	struct origins origins;
	struct sites sites;
	struct java_threads threads;
	struct activities activities;
	uint64_t call_stub_return, continuation_return;
};

static bool is_in(const struct image *image)
{
	return image_symbol(image, "gHotSpotVMStructs");
}

static void hotspot_close(void *state)
{
	struct hotspot *hotspot = state;
	sites_release(&hotspot->sites);
	java_threads_release(&hotspot->threads);
	activities_release(&hotspot->activities);
	free(hotspot);
}
DEFINE_AUTO(struct hotspot, hotspot_close)

static enum opening read_version(struct vm *vm)
{
	/* Once the VM has made this stub, its tables are complete. */
	if (!vm_word(vm, vm->at.call_stub_return))
		return OPEN_LATER;
	vm->version = vm_u32(vm, vm->at.major_version);
	snprintf(vm->subject->version, sizeof(vm->subject->version), "%u.%hu.%hu", vm->version,
		 vm_u16(vm, vm->at.minor_version), vm_u16(vm, vm->at.security_version));
	return KNOWS_FRAMES && vm_layout_is_known(&vm->at, vm->version) ? OPENED : OPEN_NEVER;
}

static enum opening hotspot_open(struct subject *subject, const struct image *image,
				 void **state_out)
{
	AUTO(hotspot_close) struct hotspot *hotspot = NEW(struct hotspot);
	struct vm *vm = &hotspot->vm;
	*vm = (struct vm){ subject, .remote = subject->remote };
	vm_layout_read(&vm->at, vm->remote, image);
	enum opening opening = read_version(vm);
	if (opening != OPENED)
		return opening;
	/* The first thread is listed when the heap and the stubs are there. */
	if (!vm_u32(vm, vm_word(vm, vm->at.thread_list) + vm->at.threads_length))
		return OPEN_LATER;
	remote_forget(vm->remote);
	if (!blobs_init(&hotspot->sites.blobs, vm))
		return OPEN_LATER;
	oops_init(&hotspot->oops, vm);
	hotspot->origins.oops = hotspot->threads.oops = &hotspot->oops;
	hotspot->sites.methods = (struct methods){ vm, .origins = &hotspot->origins };
	hotspot->call_stub_return = vm_word(vm, vm->at.call_stub_return);
	hotspot->continuation_return =
		image_symbol(image, "_ZN12StubRoutines19_cont_returnBarrierE");
	hotspot->continuation_return = vm_word(vm, hotspot->continuation_return);
	activities_read(&hotspot->activities, image);
	origins_find_main(&hotspot->origins);
	*state_out = TAKE(hotspot);
	return OPENED;
}

static void push_innermost(struct runtime_stack *stack, uint32_t frame)
{
	stack->depth = LESSER(stack->depth + 1, MOST_RUNTIME_FRAMES);
	memmove(stack->frames + 1, stack->frames, (stack->depth - 1) * sizeof(frame));
	stack->frames[0] = frame;
}

static void name_past_native(struct hotspot *hotspot, struct walk *walk, struct naming *naming)
{
	const struct sample *sample = walk->sample;
	uint64_t thread = sample->kind == SAMPLE_POLLED
				  ? java_threads_find(&hotspot->threads, sample->tid)
				  : 0;
	struct native_frames native;
	if (!search_and_walk(walk, java_threads_anchor(&hotspot->threads, thread), &native))
		return;
	naming->low = LESSER(native.end - walk_bottom(walk), BEYOND_ANY_STACK);
	const char *label = activities_label(&hotspot->activities, sample, &native);
	if (label)
		push_innermost(&naming->stack, vm_frame(&hotspot->vm, label));
	naming->holder = thread ? holder_for(&hotspot->threads, thread) : 0;
}

static void name_sample(void *state, const struct sample *sample, struct naming *naming)
{
	struct hotspot *hotspot = state;
	hotspot->vm.now_ns = monotonic_ns();
	sites_trim(&hotspot->sites);
	struct walk walk = { &hotspot->sites,
			     sample,
			     hotspot->call_stub_return,
			     hotspot->continuation_return,
			     &naming->stack,
			     .steps_left = MOST_STEPS };
	if (blobs_contain(&hotspot->sites.blobs, sample->registers[REGISTER_PC]))
		walk_from_registers(&walk);
	else
		name_past_native(hotspot, &walk, naming);
	/* Further out there is only the VM's start of a thread. */
	naming->high = naming->stack.depth ? BEYOND_ANY_STACK : 0;
}

static void name_threads(void *state, thread_namer *take, void *context)
{
	struct hotspot *hotspot = state;
	java_threads_name(&hotspot->threads, take, context);
}

const struct runtime_reader hotspot_reader = {
	LANGUAGE_JAVA,
	"libjvm.so*",
	.is_in = is_in,
	.open = hotspot_open,
	.close = hotspot_close,
	.name_sample = name_sample,
	.name_threads = name_threads,
};
