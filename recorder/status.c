#include "recorder/status.h"

#include "common/text.h"
#include "common/units.h"

#define ERASE_LINE "\r\033[K"

bool status_is_visible(void)
{
	if (!isatty(STDERR_FILENO) || strcmp(getenv("TERM") ?: "", "dumb") == 0)
		return false;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground <= 0 || foreground == getpgrp();
}

void status_draw(bool paused, int64_t elapsed_ns, const struct capture_totals *totals)
{
	fprintf(stderr, ERASE_LINE "[%s %.1f s, %s events, %s lost, %s]\r",
		paused ? "paused" : "recording", to_seconds(elapsed_ns),
		show_count(totals->events.saved).text, show_count(totals->events.lost).text,
		show_size(totals->bytes).text);
}

void status_erase(void)
{
	if (status_is_visible())
		fputs(ERASE_LINE, stderr);
}

static const char *target_label(enum target_kind kind)
{
	switch (kind) {
	case TARGET_COMMAND:
		return "the command";
	case TARGET_PIDS:
		return "process ";
	case TARGET_COMM:
		return "threads named ";
	case TARGET_CGROUP:
		return "the cgroup ";
	case TARGET_EVERYTHING:
		break;
	}
	return "everything";
}

static void announce_pause(void)
{
	say("paused; record with: kill -USR1 %d", getpid());
}

static const char *how_to_finish(const struct config *config)
{
	return config->command || config->duration_ns ? "" : "; Ctrl-C to finish";
}

void status_announce(const struct config *config, const struct target *target, bool paused)
{
	status_erase();
	if (paused) {
		announce_pause();
		return;
	}
	bool named = target->kind != TARGET_COMMAND && target->kind != TARGET_EVERYTHING;
	if (config->ring_bytes) {
		say("recording %s%s to a ring of %s; save it to %s with: kill -USR1 %d",
		    target_label(target->kind), named ? target->text : "",
		    show_size(config->ring_bytes).text, config->output, getpid());
		if (config->slow_ns)
			say("a request or stall of over %s saves it too, at most every %s, and up "
			    "to %s in all",
			    show_duration(config->slow_ns).text,
			    show_duration(config->save_interval_ns).text,
			    show_size(config->save_max_bytes).text);
		return;
	}
	say("recording %s%s to %s%s", target_label(target->kind), named ? target->text : "",
	    config->output, how_to_finish(config));
}

static char *describe(int64_t elapsed_ns, const struct capture_totals *totals)
{
	return text_format("%s, %s events, %s lost, %s", show_duration(elapsed_ns).text,
			   show_count(totals->events.saved).text,
			   show_count(totals->events.lost).text, show_size(totals->bytes).text);
}

void status_tell_rotation(const struct config *config, int64_t elapsed_ns,
			  const struct capture_totals *totals)
{
	status_erase();
	int length = (int)strlen(config->output);
	while (length > 1 && config->output[length - 1] == '/')
		length--;
	AUTO(free) char *figures = describe(elapsed_ns, totals);
	say("rotated: %.*s.old holds %s", length, config->output, figures);
}

void status_warn_of_losses(const struct capture_totals *totals)
{
	if (end_reason_text(totals->reason))
		say("warning: stopped recording early because %s; the data so far is kept",
		    end_reason_text(totals->reason));
	if (totals->events.lost)
		say("warning: the kernel's buffers overflowed; try a larger --buffer-size");
}

static void tell_saved(const char *path, const char *figures)
{
	bool is_default = strcmp(path, FORMAT_DEFAULT_PATH) == 0;
	say("saved %s; next: whywait report%s%s", figures, is_default ? "" : " ",
	    is_default ? "" : path);
}

void status_summarise(const char *path, int64_t elapsed_ns, const struct capture_totals *totals)
{
	status_erase();
	status_warn_of_losses(totals);
	AUTO(free) char *figures = describe(elapsed_ns, totals);
	tell_saved(path, figures);
}

void status_tell_save(const char *path, struct error *err, const struct saved *saved)
{
	status_erase();
	if (err)
		error_report(error_wrap(err, "the ring was not saved, and recording goes on"));
	else
		status_summarise(
			path, saved->length_ns,
			&(struct capture_totals){ saved->events, saved->bytes, END_REQUESTED });
}

void status_tell_ring_ended(const struct config *config)
{
	status_erase();
	say("finished; a ring is saved only on SIGUSR1%s",
	    config->slow_ns ? ", or after something slow" : "");
}

void status_announce_hosts(const struct config *config, size_t count, bool paused)
{
	status_erase();
	if (paused)
		announce_pause();
	else
		say("recording %zu host%s to %s%s", count, plural(count), config->output,
		    how_to_finish(config));
}

void status_draw_gathering(uint64_t bytes, uint64_t of_bytes)
{
	fprintf(stderr, ERASE_LINE "[gathering %s of %s]\r", show_size(bytes).text,
		show_size(GREATER(bytes, of_bytes)).text);
}

void status_summarise_hosts(const char *path, size_t count, size_t of_count, int64_t elapsed_ns,
			    const struct capture_totals *totals)
{
	status_erase();
	AUTO(free) char *figures = describe(elapsed_ns, totals);
	AUTO(free) char *all = count < of_count ? text_format("%zu of ", count) : NULL;
	text_append(&all, "%zu host%s, %s", of_count, plural(of_count), figures);
	tell_saved(path, all);
}
