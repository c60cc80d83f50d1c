#include "analyzer/cli/report_formats.h"

#include "analyzer/report/pictures/waterfalls.h"

enum {
	EXPORTED_REQUESTS = 20
};

static struct slowest *list_exported_requests(const struct result *result)
{
	return slowest_list(
		result, (struct request_filter){ .most = EXPORTED_REQUESTS, .keeps_steps = true });
}

static const struct report_format formats[] = {
	{ "text", { ".txt" }, .write = write_text },
	{ "json", { ".json" }, .write = write_json },
	{ "dot", { ".dot", ".gv" }, .write = write_dot },
	{ "svg", { ".svg" }, .write = write_svg },
	{ "png", { ".png" }, .write = write_png, .is_binary = true },
	{ "pdf", { ".pdf" }, .write = write_pdf, .is_binary = true },
	{ "html",
	  { ".html", ".htm" },
	  write_html,
	  waterfalls_choose,
	  ROUTE_STAYS,
	  .lists_causes = true },
	{ "folded",
	  { ".folded", ".collapsed" },
	  write_folded,
	  .route = ROUTE_SUMS,
	  .hides_warnings = true },
	{ "pprof",
	  { ".pprof", ".pb.gz", ".prof" },
	  write_pprof,
	  .route = ROUTE_SUMS,
	  .is_binary = true,
	  .hides_warnings = true },
	{ "perfetto",
	  { ".perfetto", ".pftrace", ".perfetto-trace" },
	  write_perfetto,
	  list_exported_requests,
	  ROUTE_STEPS,
	  .is_binary = true },
};

struct error *option_report_format(const char *text, void *field)
{
	ARRAY_EACH(format, formats) {
		if (strcasecmp(format->name, text) == 0) {
			*(const struct report_format **)field = format;
			return NULL;
		}
	}
	return error_hint(error_new(ERROR_USAGE, "unknown format '%s'", text),
			  "choose " REPORT_FORMAT_NAMES);
}

static bool has_extension(const char *path, const char *extension)
{
	return strlen(path) >= strlen(extension) &&
	       strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

const struct report_format *report_format_for(const char *path)
{
	ARRAY_EACH(format, formats)
		ARRAY_EACH(extension, format->extensions)
			if (path && *extension && has_extension(path, *extension))
				return format;
	const char *extension = path ? strrchr(basename(path), '.') : NULL;
	if (extension && extension != basename(path))
		say("warning: '%s' names no format, so the report is text; --format "
		    "chooses " REPORT_FORMAT_NAMES,
		    extension);
	return &formats[0];
}
