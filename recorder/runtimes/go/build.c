#include "recorder/runtimes/go/build.h"

enum {
	FLAGS_AT = 15,
	HAS_INLINE_TEXT = 2,
	VERSION_AT = 32,
};

/* The folders of the standard library. Some are told by two parts, as programs use the first. */
static const char *const standard_folders[] = {
	"archive/tar",
	"archive/zip",
	"bufio",
	"bytes",
	"cmp",
	"compress",
	"container/heap",
	"container/list",
	"container/ring",
	"context",
	"crypto",
	"database/sql",
	"debug",
	"embed",
	"encoding",
	"errors",
	"expvar",
	"flag",
	"fmt",
	"go",
	"hash",
	"html",
	"image",
	"index/suffixarray",
	"internal",
	"io",
	"iter",
	"log",
	"maps",
	"math",
	"mime",
	"net",
	"os",
	"path",
	"plugin",
	"reflect",
	"regexp",
	"runtime",
	"slices",
	"sort",
	"strconv",
	"strings",
	"sync",
	"syscall",
	"testing",
	"text/scanner",
	"text/tabwriter",
	"text/template",
	"time",
	"unicode",
	"unique",
	"vendor/golang.org/x",
	"weak",
};

static bool take_line(const char *text, size_t size, const char *label, char *out, size_t out_size)
{
	const char *found = memmem(text, size, label, strlen(label));
	if (!found)
		return false;
	found += strlen(label);
	snprintf(out, out_size, "%.*s", (int)strcspn(found, "\t\n"), found);
	return true;
}

/* Without modules, a project is a host and a name, or on these hosts an owner and a name. */
static void keep_project(char *path)
{
	int parts = text_starts_with(path, "github.com/") || text_starts_with(path, "gitlab.com/")
			    ? 3
			    : 2;
	for (; *path; path++)
		if (*path == '/' && !--parts) {
			*path = '\0';
			return;
		}
}

void go_build_read(struct go_build *build, const struct image *image, struct subject *subject)
{
	struct image_section section = image_section(image, ".go.buildinfo");
	char text[1024] = "";
	size_t size = LESSER(section.size, sizeof(text) - 1);
	if (!image_read(image, section.address, text, size) || !(text[FLAGS_AT] & HAS_INLINE_TEXT))
		return;
	const char *version = text + VERSION_AT + 1;
	if (!text_starts_with(version, "go1."))
		return;
	int length = (int)LESSER((uint8_t)text[VERSION_AT], 2 + strspn(version + 2, "0123456789."));
	snprintf(subject->version, sizeof(subject->version), "%.*s", GREATER(length - 2, 0),
		 version + 2);
	build->minor = (int)strtol(subject->version + 2, NULL, 10);
	build->has_modules = take_line(text, size, "\nmod\t", build->home, sizeof(build->home));
	if (!build->has_modules &&
	    take_line(text, size, "path\t", build->home, sizeof(build->home)))
		keep_project(build->home);
}

/* For a file, or the name of a function, which begins with its package. */
static bool is_under(const char *name, const char *folder)
{
	size_t length = strlen(folder);
	if (!length || strncmp(name, folder, length) != 0)
		return false;
	return name[length] == '/' || (name[length] == '.' && !strchr(name + length, '/'));
}

static bool is_standard_path(const char *name)
{
	ARRAY_EACH(folder, standard_folders)
		if (is_under(name, *folder))
			return true;
	return false;
}

static bool names_a_host(const char *name)
{
	size_t length = strcspn(name, "/");
	return name[length] && memchr(name, '.', length);
}

enum origin go_build_origin(const struct go_build *build, const char *function, const char *file)
{
	bool is_versioned = strstr(file, "@v");
	bool is_trimmed = !*build->root;
	bool is_standard_file =
		is_trimmed ? is_standard_path(file) && !is_versioned && !is_under(file, build->home)
			   : text_starts_with(file, build->root);
	/* A closure that was inlined from the library is named after the user's function. */
	if (is_standard_file)
		return !strchr(function, '.') || (is_standard_path(function) &&
						  !(is_trimmed && is_under(function, build->home)))
			       ? ORIGIN_STANDARD
			       : ORIGIN_DEPENDENCY;
	/* Distributions keep the source of their Go libraries in /usr/share/gocode. */
	if (strstr(file, "/vendor/") || text_starts_with(file, "vendor/") ||
	    strstr(file, "/usr/share/gocode/") || text_starts_with(function, "golang.org/x/"))
		return ORIGIN_DEPENDENCY;
	if (text_starts_with(function, "main.") || is_under(function, build->home))
		return ORIGIN_OWN;
	if (is_versioned)
		return ORIGIN_DEPENDENCY;
	return !build->has_modules && names_a_host(build->home) && names_a_host(function)
		       ? ORIGIN_DEPENDENCY
		       : ORIGIN_OWN;
}
