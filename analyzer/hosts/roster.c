#include "analyzer/hosts/roster.h"

#include <sys/stat.h>

#include "analyzer/hosts/host_names.h"
#include "analyzer/hosts/roster_file.h"
#include "common/files.h"
#include "common/keys.h"

enum {
	/* Beside one for each CPU: the folder, the marks, the samples, and two for an archive. */
	FILES_A_HOST = 5,
	SPARE_FILES = 64,
};

struct listing {
	struct roster *roster;
	bool salvage;
	bool is_listed[MOST_HOSTS];
	struct keys identities;
	index_vector first_with_identity;
	uint64_t files;
	uint32_t batches;
};

static void listing_release(struct listing *listing)
{
	keys_release(&listing->identities);
	free(listing->first_with_identity.items);
}

static const char *folder_of(const struct input_source *source)
{
	return source->unpacked.path ?: source->stream ? NULL : source->path;
}

bool roster_is_needed(char *const *operands, size_t count)
{
	if (count != 1)
		return count > 1;
	/* What comes through a pipe can be read only once. */
	struct stat status;
	if (strcmp(operands[0], "-") == 0 || stat(operands[0], &status) != 0 ||
	    !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
		return false;
	AUTO(input_source_close) struct input_source *source = NULL;
	AUTO(error_free) struct error *err = input_source_unpack(operands[0], true, &source);
	if (err || !folder_of(source))
		return false;
	SCOPED(roster_file_release) struct roster_file file = roster_file_find(folder_of(source));
	return file.folder;
}

/* A copy has the same. Another tool's trace is known only by its file. */
static uint32_t identity_of(struct listing *listing, const struct input *input)
{
	const struct recording *recording = input->facts.recording;
	struct stat status = { 0 };
	if (!recording && stat(input->path, &status) != 0)
		return keys_number(&listing->identities, KEY(listing->roster->hosts.count));
	if (!recording)
		return keys_number(&listing->identities, KEY(status.st_dev, status.st_ino));
	AUTO(free)
	char *traits = text_format(
		"%jd %jd %d %ju %s", (intmax_t)input->facts.origin_ns, (intmax_t)recording->end_ns,
		recording->recorder_pid,
		(uintmax_t)(recording->cpus.count ? recording->cpus.items[0].file_size : 0),
		recording->boot_id ?: "");
	return keys_number(&listing->identities, (struct key){ traits, strlen(traits) });
}

static struct error *refuse_repeat(struct listing *listing, const struct input *input,
				   const char *given)
{
	uint32_t identity = identity_of(listing, input);
	if (identity == listing->first_with_identity.count) {
		VECTOR_PUSH(&listing->first_with_identity, listing->roster->hosts.count);
		return NULL;
	}
	const char *first =
		listing->roster->hosts.items[listing->first_with_identity.items[identity]].given;
	return error_hint(strcmp(first, given) == 0
				  ? error_new(ERROR_USAGE, "'%s' is given twice", given)
				  : error_new(ERROR_USAGE,
					      "'%s' and '%s' are the same recording, given twice",
					      first, given),
			  "give one recording of each host");
}

/* listed_name is NULL for an input that was given by itself. */
static struct error *add_input(struct listing *listing, const struct input *input,
			       const char *given, const char *listed_name)
{
	struct roster *roster = listing->roster;
	if (roster->hosts.count == MOST_HOSTS)
		return error_hint(error_new(ERROR_USAGE,
					    "at most %d hosts can be joined, and '%s' is one more",
					    MOST_HOSTS, given),
				  "give only the hosts that serve the requests in question");
	TRY(refuse_repeat(listing, input, given));
	const struct recording *metadata = input->facts.metadata;
	const char *name = listed_name ?: metadata->host;
	listing->is_listed[roster->hosts.count] = listed_name;
	listing->files += metadata->cpus.count + FILES_A_HOST;
	VECTOR_PUSH(&roster->hosts,
		    (struct roster_entry){
			    .given = text_copy(given),
			    .path = text_copy(input->path),
			    .name = name ? text_copy(name) : NULL,
			    .is_recording = input->facts.recording,
			    .is_bpf = metadata->backend == BACKEND_BPF,
			    .has_sockets = input_tells(&input->facts, FACT_SOCKET_DATA),
			    .has_target = metadata->target_kind != TARGET_EVERYTHING,
			    .batch = listed_name ? listing->batches : 0,
			    .boot_id = metadata->boot_id ? text_copy(metadata->boot_id) : NULL,
			    .from_ns = input->facts.origin_ns,
			    .to_ns = metadata->complete ? metadata->end_ns : INT64_MAX,
		    });
	return NULL;
}

/* A host that failed may have left nothing, or too little to read. The others still count. */
static struct error *add_listed(struct listing *listing, const struct roster_file *file,
				const char *operand, const char *name)
{
	AUTO(free) char *path = text_format("%s/%s", file->folder, name);
	AUTO(free)
	char *given = text_format("%s%s%s", operand, operand[strlen(operand) - 1] == '/' ? "" : "/",
				  name);
	warning_vector *warnings = &listing->roster->warnings;
	struct stat status;
	if (!roster_file_is_plain(name) || stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
		warnings_add(warnings, "host_left_out",
			     "'%s' is left out: the file '" FORMAT_HOSTS_FILE
			     "' lists it, but '%s' has no such subfolder",
			     name, operand);
		return NULL;
	}
	AUTO(input_close) struct input *input = NULL;
	AUTO(error_free) struct error *err = input_open(path, listing->salvage, &input);
	if (!err)
		return add_input(listing, input, given, name);
	warnings_add(warnings, "host_left_out", "'%s' is left out: %s; %s", name, err->message,
		     err->hint);
	return NULL;
}

static struct error *add_all_listed(struct listing *listing, const struct roster_file *file,
				    const char *operand)
{
	struct roster *roster = listing->roster;
	if (file->names.count > MOST_HOSTS)
		return error_hint(error_new(ERROR_USAGE,
					    "at most %d hosts can be joined, and '%s' lists %zu",
					    MOST_HOSTS, operand, file->names.count),
				  "give only the hosts that serve the requests in question");
	size_t before = roster->hosts.count;
	listing->batches++;
	VECTOR_EACH(name, &file->names)
		TRY(add_listed(listing, file, operand, *name));
	if (roster->hosts.count > before)
		return NULL;
	return error_hint(error_new(ERROR_BAD_TRACE, "no recording in '%s' can be read: %s",
				    operand, VECTOR_LAST(&roster->warnings)->message),
			  SALVAGE_HINT);
}

static struct error *add_operand(struct listing *listing, const char *operand)
{
	struct roster *roster = listing->roster;
	if (strcmp(operand, "-") == 0)
		return error_hint(
			error_new(ERROR_USAGE, "standard input cannot be one of several inputs"),
			"save it to a file, and give that");
	struct input_source *source = NULL;
	struct error *err = input_source_unpack(operand, listing->salvage, &source);
	if (err)
		return input_explain(err, operand);
	VECTOR_PUSH(&roster->sources, source);
	if (source->damage)
		warnings_add(&roster->warnings, "damaged",
			     "'%s': %s; only what came before is analysed", operand,
			     source->damage->message);
	const char *folder = folder_of(source);
	SCOPED(roster_file_release) struct roster_file file = { 0 };
	if (folder)
		file = roster_file_find(folder);
	if (file.folder)
		return add_all_listed(listing, &file, operand);
	if ((err = input_source_search(source)))
		return input_explain(err, operand);
	/* Of a pipe, too much has been read to open it again. No recording comes that way. */
	struct stat status;
	if (stat(source->path, &status) == 0 && !S_ISDIR(status.st_mode) &&
	    !S_ISREG(status.st_mode))
		return error_hint(error_new(ERROR_USAGE,
					    "'%s' is a pipe, which cannot be one of several inputs",
					    operand),
				  "save it to a file, and give that");
	stream_close(TAKE(source->stream));
	AUTO(input_close) struct input *input = NULL;
	if ((err = input_open(source->path, listing->salvage, &input)))
		return source->unpacked.path ? error_wrap(err, "in '%s'", operand) : err;
	return add_input(listing, input, operand, NULL);
}

static struct error *check_file_limit(uint64_t files)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= files)
		return NULL;
	return error_hint(error_new(ERROR_SYSTEM,
				    "these hosts need %ju files open at once, and the limit is %ju",
				    (uintmax_t)files, (uintmax_t)limit.rlim_cur),
			  "raise it with 'ulimit -n %ju' as root, or give fewer hosts",
			  (uintmax_t)files);
}

struct error *roster_make(char *const *operands, size_t count, bool salvage, struct roster *roster)
{
	raise_file_limit();
	SCOPED(listing_release)
	struct listing listing = { roster, salvage, .files = SPARE_FILES };
	for (size_t i = 0; i < count; i++)
		TRY(add_operand(&listing, operands[i]));
	host_names_settle(roster, listing.is_listed);
	return check_file_limit(listing.files);
}

void roster_release(struct roster *roster)
{
	VECTOR_EACH(host, &roster->hosts) {
		free(host->given);
		free(host->path);
		free(host->name);
		free(host->boot_id);
	}
	VECTOR_EACH(source, &roster->sources)
		input_source_close(*source);
	free(roster->hosts.items);
	free(roster->sources.items);
	warnings_release(&roster->warnings);
	*roster = (struct roster){ 0 };
}
