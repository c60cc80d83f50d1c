#include "analyzer/report/svg.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "analyzer/report/dot.h"
#include "analyzer/report/formats.h"

/* Files in memory: with pipes, each side could wait for the other. */
static FILE *scratch_file(void)
{
	int fd = memfd_create("whywait-graph", MFD_CLOEXEC);
	return fd < 0 ? NULL : fdopen(fd, "w+");
}

static struct error *run_dot(const char *language, FILE *source, FILE *picture)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(source), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);
	pid_t child;
	errno = posix_spawnp(&child, "dot", &actions, NULL,
			     (char *[]){ "dot", "-T", (char *)language, NULL }, environ);
	AUTO(error_free)
	struct error *err = errno ? error_from_errno("cannot run Graphviz's dot") : NULL;
	posix_spawn_file_actions_destroy(&actions);
	if (err)
		return error_hint(TAKE(err), "install the package graphviz");
	int status = 0;
	if (waitpid(child, &status, 0) == child && status != 0)
		return error_new(ERROR_SYSTEM, "Graphviz's dot failed to draw the graph as %s",
				 language);
	return NULL;
}

/* Leaves the picture at its start. */
static struct error *draw(const struct drawing *drawing, bool with_caption, const char *language,
			  FILE **picture_out)
{
	AUTO(fclose) FILE *source = scratch_file();
	AUTO(fclose) FILE *picture = scratch_file();
	if (source)
		dot_write(drawing, with_caption, source);
	if (!source || !picture || fflush(source) != 0 || fseek(source, 0, SEEK_SET) != 0)
		return error_from_errno("cannot make a file for Graphviz");
	TRY(run_dot(language, source, picture));
	if (fseek(picture, 0, SEEK_END) != 0 || ftell(picture) <= 0 ||
	    fseek(picture, 0, SEEK_SET) != 0)
		return error_new(ERROR_SYSTEM, "Graphviz's dot drew nothing");
	*picture_out = TAKE(picture);
	return NULL;
}

struct error *svg_lay_out(const struct drawing *drawing, bool with_caption, char **svg_out)
{
	AUTO(fclose) FILE *picture = NULL;
	TRY(draw(drawing, with_caption, "svg", &picture));
	AUTO(free) char *svg = NULL;
	size_t size = 0;
	if (getdelim(&svg, &size, '\0', picture) <= 0)
		return error_from_errno("cannot read what Graphviz drew");
	*svg_out = TAKE(svg);
	return NULL;
}

static struct error *write_picture(const struct report *report, const char *language, FILE *out)
{
	SCOPED(drawing_release) struct drawing drawing = drawing_choose(report->result);
	AUTO(fclose) FILE *picture = NULL;
	TRY(draw(&drawing, true, language, &picture));
	char block[BUFSIZ];
	while (!feof(picture) && !ferror(picture))
		fwrite(block, 1, fread(block, 1, sizeof(block), picture), out);
	return ferror(picture) ? error_from_errno("cannot read what Graphviz drew") : NULL;
}

struct error *write_svg(const struct report *report, FILE *out)
{
	return write_picture(report, "svg", out);
}

struct error *write_png(const struct report *report, FILE *out)
{
	return write_picture(report, "png", out);
}

struct error *write_pdf(const struct report *report, FILE *out)
{
	return write_picture(report, "pdf", out);
}
