#include "analyzer/output/svg.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "analyzer/output/dot.h"
#include "analyzer/output/formats.h"

/* Files in memory: with pipes, each side could wait for the other. */
static FILE *scratch_file(void)
{
	int fd = memfd_create("whywait-graph", MFD_CLOEXEC);
	return fd < 0 ? NULL : fdopen(fd, "w+");
}

static struct error *run_dot(FILE *source, FILE *picture)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(source), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);
	pid_t child;
	errno = posix_spawnp(&child, "dot", &actions, NULL, (char *[]){ "dot", "-Tsvg", NULL },
			     environ);
	AUTO(error_free)
	struct error *err = errno ? error_from_errno("cannot run Graphviz's dot") : NULL;
	posix_spawn_file_actions_destroy(&actions);
	if (err)
		return error_hint(TAKE(err), "install the package graphviz");
	int status = 0;
	if (waitpid(child, &status, 0) == child && status != 0)
		return error_new(ERROR_SYSTEM, "Graphviz's dot failed to lay out the graph");
	return NULL;
}

struct error *svg_lay_out(const struct drawing *drawing, bool with_caption, char **svg_out)
{
	AUTO(fclose) FILE *source = scratch_file();
	AUTO(fclose) FILE *picture = scratch_file();
	if (!source || !picture)
		return error_from_errno("cannot make a file for Graphviz");
	dot_write(drawing, with_caption, source);
	rewind(source);
	TRY(run_dot(source, picture));
	rewind(picture);
	AUTO(free) char *svg = NULL;
	size_t size = 0;
	if (getdelim(&svg, &size, '\0', picture) <= 0)
		return error_new(ERROR_SYSTEM, "Graphviz's dot drew nothing");
	*svg_out = TAKE(svg);
	return NULL;
}

struct error *write_svg(const struct report *report, FILE *out)
{
	SCOPED(drawing_release) struct drawing drawing = drawing_choose(report->result);
	AUTO(free) char *svg = NULL;
	TRY(svg_lay_out(&drawing, true, &svg));
	fputs(svg ?: "", out);
	return NULL;
}
