#include "analyzer/formats/folder_search.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#include "analyzer/formats/content.h"
#include "analyzer/formats/unpack.h"
#include "common/format.h"
#include "common/units.h"

enum {
	MOST_NAMED = 8
};

typedef VECTOR(char *) path_vector;

struct search {
	path_vector recordings, other_files;
	struct error *refusal; /* Why a folder was passed over. */
};

static void search_release(struct search *search)
{
	VECTOR_EACH(path, &search->recordings)
		free(*path);
	VECTOR_EACH(path, &search->other_files)
		free(*path);
	free(search->recordings.items);
	free(search->other_files.items);
	error_free(search->refusal);
}

static bool has_meta(const char *folder)
{
	AUTO(free) char *path = text_format("%s/" FORMAT_META_FILE, folder);
	struct stat status;
	return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool is_binary_trace(const char *path)
{
	AUTO(stream_close) struct stream *stream = NULL;
	enum content content = CONTENT_TEXT;
	error_free(stream_open(path, &stream) ?: content_of(stream, &content));
	return content != CONTENT_TEXT;
}

/* macOS adds these to what it packs. */
static bool is_litter(const char *name)
{
	return text_starts_with(name, "._") || strcmp(name, ".DS_Store") == 0;
}

/* Returns whether to look within it. */
static bool visit(struct search *search, const FTSENT *entry)
{
	const char *path = entry->fts_path;
	if (entry->fts_info == FTS_F && !is_litter(entry->fts_name)) {
		path_vector *list =
			is_binary_trace(path) ? &search->recordings : &search->other_files;
		VECTOR_PUSH(list, text_copy(path));
	}
	if (entry->fts_info == FTS_DNR && entry->fts_level > 0 && !search->refusal) {
		errno = entry->fts_errno;
		search->refusal = error_from_errno(
			"this folder is not a recording, and '%s' in it cannot be read",
			entry->fts_name);
	}
	if (entry->fts_info != FTS_D)
		return true;
	if (has_meta(path)) {
		VECTOR_PUSH(&search->recordings, text_copy(path));
		return false;
	}
	struct error *refusal = content_refuse_folder(path);
	if (refusal) {
		error_free(search->refusal);
		search->refusal = refusal;
	}
	return !refusal;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct error *walk(struct search *search, const char *folder)
{
	FTS *tree = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, compare_names);
	if (!tree)
		return error_from_errno("cannot list it");
	size_t seen = 0;
	for (FTSENT *entry; seen <= MOST_FILES && (entry = fts_read(tree));) {
		seen += entry->fts_level > 0 && entry->fts_info != FTS_DP;
		if (!visit(search, entry))
			fts_set(tree, entry, FTS_SKIP);
	}
	fts_close(tree);
	if (seen > MOST_FILES)
		return error_hint(error_new(ERROR_BAD_TRACE, "this folder is not a recording, and "
							     "has too many files to look for one"),
				  "give the recording's own path");
	return NULL;
}

static char *list_within(const char *folder, const path_vector *paths)
{
	char *list = NULL;
	for (size_t i = 0; i < LESSER(paths->count, MOST_NAMED); i++) {
		const char *name = paths->items[i] + strlen(folder);
		text_append(&list, "%s'%s'", i ? ", " : "", name + strspn(name, "/"));
	}
	if (paths->count > MOST_NAMED)
		text_append(&list, " and %s more", show_count(paths->count - MOST_NAMED).text);
	return list;
}

struct error *folder_search(const char *folder, bool was_archive, char **path_out)
{
	SCOPED(search_release) struct search search = { 0 };
	TRY(walk(&search, folder));
	bool has_none = !search.recordings.count;
	if (has_none && search.refusal)
		return TAKE(search.refusal);
	path_vector *found = has_none && was_archive ? &search.other_files : &search.recordings;
	if (found->count == 1 || (has_none && !was_archive)) {
		*path_out = found->count ? TAKE(found->items[0]) : NULL;
		return NULL;
	}
	AUTO(free) char *list = list_within(folder, found);
	if (has_none)
		return error_hint(error_new(ERROR_BAD_TRACE, "the archive holds no recording%s%s",
					    list ? ", only " : "", list ?: ""),
				  "if it holds a trace as text, unpack it and give that file");
	return error_hint(
		error_new(ERROR_BAD_TRACE, "it holds %zu recordings: %s", found->count, list),
		"%sgive one of them; or name them all, if they are of hosts that were recorded "
		"together",
		was_archive ? "unpack it, and " : "");
}
