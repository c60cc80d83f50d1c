#include "analyzer/waits/places.h"

#include <fnmatch.h>

#include "analyzer/symbols/rust.h"

/* A wrapper, the function that called it, and that one's caller. */
enum {
	PLACE_FRAMES = 3
};

#define MATCHES(text, ...) matches(text, (const char *const[]){ __VA_ARGS__, NULL })

static bool matches(const char *text, const char *const *globs)
{
	while (text && *globs && fnmatch(*globs, text, 0) != 0)
		globs++;
	return text && *globs;
}

/* The compiler gives copies of a C function such as sort or log a suffix, too. */
static bool is_go_library(const char *function)
{
	return MATCHES(function, "runtime[./]*", "syscall.*", "internal/*", "vendor/*", "sync[./]*",
		       "os[./]*", "time.*", "net[./]*", "io[./]*", "bufio.*", "bytes.*",
		       "strings.*", "strconv.*", "fmt.*", "sort.*", "slices.*", "reflect.*",
		       "regexp[./]*", "context.*", "log[./]*", "math[./]*", "hash/*", "crypto[./]*",
		       "compress/*", "archive/*", "container/*", "database/*", "encoding/*",
		       "html/*", "text/*", "unicode[./]*") &&
	       !MATCHES(function, "*.isra.*", "*.part.*", "*.constprop.*", "*.cold");
}

bool places_is_own(const struct frame *frame)
{
	if (frame->in_kernel || frame->in_runtime || frame->in_dependency)
		return false;
	return frame->language ||
	       (strcmp(frame->function, "[unknown]") != 0 &&
		!MATCHES(frame->object, "libm.so*", "python[0-9]*", "python", "libpython*",
			 "_*.cpython-*", "select.cpython-*", "fcntl.cpython-*", "java", "libjvm.so",
			 "libjava.so", "libjli.so", "libnio.so", "libnet.so", "node", "libnode.so*",
			 "libuv.so*", "perl", "libperl.so*", "ruby*", "libruby*") &&
		!MATCHES(frame->function, "_start", "std::*", "core::*", "__gnu_cxx::*") &&
		!is_go_library(frame->function) && !rust_is_runtime(frame) &&
		!MATCHES(frame->file, "/usr/include/*"));
}

const struct frame *places_own_frame(const frame_vector *frames)
{
	VECTOR_EACH(frame, frames)
		if (places_is_own(frame))
			return frame;
	return NULL;
}

bool places_pass_through(const frame_vector *frames, const char *const *globs)
{
	for (size_t i = 0; frames && i < frames->count; i++)
		if (matches(frames->items[i].function, globs))
			return true;
	return false;
}

const struct frame *places_innermost_in_language(const frame_vector *frames)
{
	for (size_t i = 0; frames && i < frames->count; i++)
		if (frames->items[i].language)
			return &frames->items[i];
	return NULL;
}

bool places_reach_own_code(const frame_vector *frames)
{
	const struct frame *own = frames ? places_own_frame(frames) : NULL;
	return own && own->language && !own->is_stand_in;
}

bool places_in_event_loop(const frame_vector *frames)
{
	return PASSES_THROUGH(frames, "uv_run", "uv__io_poll", "node::InternalMakeCallback",
			      "event_base_loop", "ev_run", "g_main_context_dispatch",
			      GLOB_OF(FRAME_EVENT_LOOP), "Handle._run",
			      "tokio::runtime::scheduler::*::run_task");
}

bool places_in_python(const frame_vector *frames)
{
	const struct frame *named = places_innermost_in_language(frames);
	return named ? named->language == LANGUAGE_PYTHON
		     : PASSES_THROUGH(frames, "_PyEval_EvalFrame*");
}

bool places_in_ruby(const frame_vector *frames)
{
	return PASSES_THROUGH(frames, "rb_vm_exec");
}

/* A JVM's own threads have nothing but the VM and the C library, all the way out. */
bool places_keep_house(const frame_vector *frames)
{
	if (!frames || !frames->count)
		return false;
	bool in_jvm = false, in_other = !VECTOR_LAST(frames)->in_runtime;
	VECTOR_EACH(frame, frames) {
		bool is_vm = MATCHES(frame->object, "libjvm.so");
		in_jvm |= is_vm;
		in_other |= frame->language || !(is_vm || frame->in_kernel || frame->in_runtime);
	}
	return (in_jvm && !in_other) || PASSES_THROUGH(frames, "runtime.sysmon");
}

bool places_in_pool(const frame_vector *frames)
{
	return PASSES_THROUGH(frames, "java.util.concurrent.ThreadPoolExecutor.runWorker",
			      "_WorkItem.run", "_worker");
}

bool places_await_task(const frame_vector *frames)
{
	return PASSES_THROUGH(frames, "java.util.concurrent.FutureTask.awaitDone",
			      "java.util.concurrent.CompletableFuture.*Get", "Future.result");
}

/*
 * The standard library builds every other wait from such locks, so only the program's own count.
 * SimpleQueue.get has one too, and no frame. Where the interpreter is stripped, the way that it
 * calls the methods of 'with' still tells them apart.
 */
bool places_take_python_lock(const frame_vector *frames)
{
	const struct frame *caller = places_innermost_in_language(frames);
	if (!caller || caller->language != LANGUAGE_PYTHON)
		return false;
	if (caller->in_runtime)
		return MATCHES(caller->function, "Handler.acquire", "Handler.handle",
			       "_acquireLock", "_ModuleLock.acquire", "Condition.__enter__");
	for (const struct frame *frame = frames->items; frame < caller; frame++)
		if (MATCHES(frame->function, "*lock_PyThread_acquire_lock*", "*rlock_acquire*",
			    "_thread_*ock_acquire*", "_thread_*ock___enter__*",
			    "_PyObject_MakeTpCall"))
			return true;
	return false;
}

/* In a stack that a runtime has named, even its standard library says more than native code. */
static int rank_of(const struct frame *frame)
{
	if (frame->language && frame->function[0] != '[')
		return frame->in_runtime ? 5 : 6 + !frame->in_dependency;
	if (frame->in_kernel || frame->in_runtime)
		return 0;
	return 1 + 2 * frame->is_named + places_is_own(frame);
}

size_t places_telling_frames(const frame_vector *frames, const struct frame **telling, size_t most)
{
	size_t count = 0;
	int best = 0;
	VECTOR_EACH(frame, frames) {
		int rank = rank_of(frame);
		if (rank > best)
			count = 0;
		best = GREATER(best, rank);
		bool recurs = false;
		for (size_t i = 0; i < count; i++)
			recurs |= telling[i]->function == frame->function;
		if (rank == best && count < most && !recurs)
			telling[count++] = frame;
		if (strcmp(frame->function, "main") == 0)
			break;
	}
	return count;
}

uint32_t places_number(struct keys *places, struct stacks *stacks, uint32_t stack)
{
	if (stack == NO_INDEX)
		return NO_INDEX;
	const struct frame *frames[PLACE_FRAMES];
	size_t count = places_telling_frames(stacks_detail(stacks, stack), frames, PLACE_FRAMES);
	uint64_t key[2 + PLACE_FRAMES] = { (uintptr_t)stacks_call(stacks, stack),
					   count ? frames[0]->line : 0 };
	for (size_t i = 0; i < count; i++)
		key[2 + i] = (uintptr_t)frames[i]->function;
	return keys_number(places, KEY_OF(key));
}
