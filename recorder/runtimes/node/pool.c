#include "recorder/runtimes/node/pool.h"

#include "recorder/runtimes/node/waiters.h"

#define OTHER_WORK "work"

enum {
	POOL_NUMBER = 1,
	MOST_JOB_FRAMES = 3,
	/* Node's ThreadPoolWork has a virtual table and an environment before its request. */
	WORK_BEFORE_REQUEST = 16,
	OFFSET_TO_TOP = 16, /* Before a virtual table's functions, in the C++ ABI. */
	LARGEST_WRAP = 4096,
	WRAP_HANDLE = 8,
	WRAP_WORDS = 8, /* These include the number that Node gives each asynchronous call. */
	FIRST_INTERNAL_FIELD = 24,
	MOST_INTERNAL_FIELDS = 4,
	/* What one search may need. */
	READS_TO_SPARE = 512,
};

/* Only these names are used: an add-on's class is the user's text. */
static const struct kind {
	const char *class_name, *name;
} kinds[] = {
	{ "PBKDF2Job", "pbkdf2" },
	{ "ScryptJob", "scrypt" },
	{ "Argon2Job", "argon2" },
	{ "HKDFJob", "hkdf" },
	{ "HashJob", "hash" },
	{ "HmacJob", "hmac" },
	{ "SignJob", "sign" },
	{ "RandomBytesJob", "randomBytes" },
	{ "RsaKeyPairGenJob", "generateKeyPair" },
	{ "EcKeyPairGenJob", "generateKeyPair" },
	{ "NidKeyPairGenJob", "generateKeyPair" },
	{ "AESCipherJob", "cipher" },
	{ "RSACipherJob", "cipher" },
	{ "ReadFileJob", "fs" },
	{ "WriteFileJob", "fs" },
	{ "Zlib", "zlib" },
	{ "BrotliEncoder", "brotli" },
	{ "BrotliDecoder", "brotli" },
	{ "ZstdCompress", "zstd" },
	{ "ZstdDecompress", "zstd" },
};

struct job {
	struct pool_request request;
	uint64_t fingerprint; /* Tells it from a later one at the same address. */
	uint32_t frames[MOST_JOB_FRAMES];
	size_t depth;
	bool is_settled; /* There is no use in searching for its function again. */
	bool is_seen;
};

typedef VECTOR(struct job) job_vector;

struct pool {
	struct functions *functions;
	struct pool_queues queues;
	struct pool_requests queued;
	job_vector jobs; /* As of the last dump. */
};

struct pool *pool_new(struct functions *functions, struct pool_queues queues)
{
	struct pool *pool = NEW(struct pool);
	pool->functions = functions;
	pool->queues = queues;
	return pool;
}

void pool_free(struct pool *pool)
{
	free(pool->jobs.items);
	free(pool);
}

/* Node's C++ object for the request. An add-on's request gives an address that is none. */
static uint64_t wrap_of(struct remote *remote, const struct pool_request *request)
{
	if (request->type != REQUEST_WORK)
		return request->data;
	uint64_t work = request->address - WORK_BEFORE_REQUEST,
		 offset = -remote_word(remote, remote_word(remote, work) - OFFSET_TO_TOP);
	return offset < LARGEST_WRAP ? work - offset : 0;
}

static uint64_t fingerprint(struct remote *remote, const struct pool_request *request)
{
	uint64_t words[WRAP_WORDS];
	remote_read(remote, wrap_of(remote, request), words, sizeof(words));
	return key_hash(KEY_OF(words));
}

/* Its JavaScript object, if that points back to it. */
static uint64_t object_of(const struct v8_heap *heap, uint64_t wrap)
{
	uint64_t object = remote_word(heap->remote, remote_word(heap->remote, wrap + WRAP_HANDLE));
	if (heap_type(heap, object) == NO_TYPE)
		return 0;
	for (uint64_t i = 0; i < MOST_INTERNAL_FIELDS; i++)
		if (heap_field(heap, object, FIRST_INTERNAL_FIELD + i * WORD) == wrap)
			return object;
	return 0;
}

static const char *kind_of(const struct v8_heap *heap, enum request_type type, uint64_t object)
{
	switch (type) {
	case REQUEST_FS:
		return "fs";
	case REQUEST_GETADDRINFO:
		return "getaddrinfo";
	case REQUEST_GETNAMEINFO:
		return "getnameinfo";
	case REQUEST_WORK:
		break;
	}
	char name[LONGEST_RUNTIME_NAME];
	if (object_class(heap, object, name))
		ARRAY_EACH(kind, kinds)
			if (strcmp(kind->class_name, name) == 0)
				return kind->name;
	return OTHER_WORK;
}

/* Returns whether it found a function. */
static bool name_job(struct pool *pool, struct job *job)
{
	const struct v8_heap *heap = &pool->functions->heap;
	uint64_t object = object_of(heap, wrap_of(heap->remote, &job->request));
	struct runtime_frame kind = { kind_of(heap, job->request.type, object),
				      .language = LANGUAGE_JAVASCRIPT, .origin = ORIGIN_STANDARD };
	struct runtime_stack stack = { { frame_table_add(pool->functions->frames, kind) }, 1 };
	if (object)
		waiters_push(pool->functions, object, &stack);
	job->depth = LESSER(stack.depth, MOST_JOB_FRAMES);
	memcpy(job->frames, stack.frames, job->depth * sizeof(*job->frames));
	return job->depth > 1;
}

static struct job *known_job(struct pool *pool, const struct job *job)
{
	VECTOR_EACH(known, &pool->jobs)
		if (known->request.node == job->request.node) {
			known->is_seen = true;
			return known->fingerprint == job->fingerprint ? known : NULL;
		}
	return NULL;
}

static void add_task(struct dump *dump, const struct job *job, struct dumped_task task)
{
	struct runtime_stack stack;
	stack.depth = job->depth;
	memcpy(stack.frames, job->frames, sizeof(job->frames));
	dump_add(dump, task, &stack);
}

/* A new job gets two searches: it is queued before its promise is awaited. */
static void add_queued(struct pool *pool, struct dump *dump, job_vector *jobs)
{
	struct remote *remote = pool->functions->heap.remote;
	for (size_t i = 0; i < pool->queued.count; i++) {
		struct job job = { pool->queued.items[i],
				   .fingerprint = fingerprint(remote, &pool->queued.items[i]) };
		const struct job *known = known_job(pool, &job);
		if (known && known->is_settled) {
			job = *known;
		} else if (remote->reads_left < READS_TO_SPARE) {
			dump->is_partial = true;
			continue;
		} else {
			job.is_settled = name_job(pool, &job) || known;
		}
		job.is_seen = false;
		VECTOR_PUSH(jobs, job);
		add_task(dump, &job,
			 (struct dumped_task){ .state = TASK_POOL,
					       .queue = POOL_NUMBER,
					       .flags = TASK_IN_REQUEST });
	}
}

/* Only a thread's registers say what it runs, so this knows just the jobs that were seen queued. */
static void add_running(struct pool *pool, struct dump *dump, job_vector *jobs)
{
	struct remote *remote = pool->functions->heap.remote;
	VECTOR_EACH(job, &pool->jobs) {
		if (job->is_seen || jobs->count == 2 * (size_t)MOST_QUEUED ||
		    !libuv_is_running(remote, &job->request) ||
		    fingerprint(remote, &job->request) != job->fingerprint)
			continue;
		VECTOR_PUSH(jobs, *job);
		add_task(dump, job,
			 (struct dumped_task){ .state = TASK_ON_THREAD, .holds = POOL_NUMBER });
	}
}

void pool_dump(struct pool *pool, struct dump *dump)
{
	libuv_list_queued(pool->functions->heap.remote, pool->queues, &pool->queued);
	dump->is_partial = pool->queued.is_partial;
	job_vector jobs = { 0 };
	add_queued(pool, dump, &jobs);
	if (jobs.count)
		add_running(pool, dump, &jobs);
	free(pool->jobs.items);
	pool->jobs = jobs;
}
