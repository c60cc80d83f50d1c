#include "analyzer/cli/top/screen.h"

#include "analyzer/cli/top/terminal.h"
#include "analyzer/report/latency.h"

enum {
	MOST_BOTTLENECK_ROWS = 4,
	MOST_WARNING_ROWS = 2,
	/* The caption, the titles, a row or two, and the keys. */
	LEAST_TABLE_ROWS = 5,
};

/* -1 if it is not in this window. */
static int index_of_process(const struct latency *latency, int32_t pid)
{
	VECTOR_EACH(process, &latency->processes)
		if (process->pid == pid)
			return (int)(process - latency->processes.items);
	return -1;
}

static int draw_headline(const struct top_view *view)
{
	terminal_put(0, STYLE_PLAIN, view->heading);
	int row = 1 + terminal_wrap(1, MOST_BOTTLENECK_ROWS, STYLE_STRONG, view->bottleneck);
	int end = terminal_rows() - LEAST_TABLE_ROWS;
	if (view->limit && row < end)
		terminal_put(row++, STYLE_PLAIN, view->limit);
	VECTOR_EACH(warning, &view->warnings) {
		/* One of a kind is enough here: the table needs the room. */
		if (warning > view->warnings.items && strcmp(warning[-1].code, warning->code) == 0)
			continue;
		AUTO(free) char *text = text_format("Warning: %s.", warning->message);
		row += terminal_wrap(row, LESSER(MOST_WARNING_ROWS, end - row), STYLE_WARNING,
				     text);
	}
	return row + (row < end);
}

/* A caption, a line of titles, and the rows. */
static void write_table(const struct screen *screen, const struct latency *latency, FILE *out)
{
	const char *order = latency_order_name(screen->order);
	int shown = index_of_process(latency, screen->shown_pid);
	if (screen->is_picking) {
		fprintf(out, "Pick a process, by %s (idling left out)\n", order);
		write_top_processes(latency, terminal_columns(), out);
	} else if (!screen->shown_pid) {
		fprintf(out, "Causes in all processes, by %s\n", order);
		write_latency_rows(&latency->rows, terminal_columns(), out);
	} else if (shown >= 0) {
		const struct latency_process *process = &latency->processes.items[shown];
		AUTO(free) char *name = text_printable(process->name);
		fprintf(out, "Causes in %s (pid %d), by %s\n", name, process->pid, order);
		write_latency_rows(&process->rows, terminal_columns(), out);
	} else {
		fprintf(out, "Process %d has no waits in this window\n", screen->shown_pid);
	}
}

static void scroll_into_range(struct screen *screen, const char *lines, int pointed)
{
	int count = 0;
	for (const char *at = lines; at && (at = strchr(at, '\n')); at++)
		count++;
	if (pointed >= 0)
		screen->first_line = GREATER(LESSER(screen->first_line, pointed),
					     pointed + 1 - screen->page_lines);
	screen->first_line = GREATER(LESSER(screen->first_line, count - screen->page_lines), 0);
}

static void draw_table(struct screen *screen, const struct latency *latency, int row)
{
	AUTO(free) char *text = NULL;
	size_t size;
	FILE *out = memory_require(open_memstream(&text, &size));
	write_table(screen, latency, out);
	fclose(out);

	char *rest = text;
	terminal_put(row++, STYLE_PLAIN, strsep(&rest, "\n"));
	terminal_put(row++, STYLE_STRONG, strsep(&rest, "\n") ?: "");
	screen->page_lines = GREATER(terminal_rows() - 1 - row, 1);
	int pointed = screen->is_picking
			      ? GREATER(index_of_process(latency, screen->pointed_pid), 0)
			      : -1;
	scroll_into_range(screen, rest, pointed);
	for (int i = 0; rest && *rest && i < screen->first_line + screen->page_lines; i++) {
		const char *line = strsep(&rest, "\n");
		if (i >= screen->first_line)
			terminal_put(row++, i == pointed ? STYLE_BAR : STYLE_PLAIN, line);
	}
}

static const char *key_help(const struct screen *screen)
{
	if (screen->is_picking)
		return "q quit  Up/Down move  Enter choose  Esc back  s sort";
	if (screen->is_frozen)
		return "FROZEN  Space go on  q quit  p pick a process  a all  s sort";
	return "q quit  p pick a process  a all  s sort  Space freeze  Up/Down scroll";
}

void screen_draw(struct screen *screen, const struct top_view *view)
{
	terminal_begin();
	int row = draw_headline(view);
	if (view->latency->rows.count)
		draw_table(screen, view->latency, row);
	if (row < terminal_rows())
		terminal_put(terminal_rows() - 1, STYLE_BAR, key_help(screen));
	terminal_show();
}

static void move_by(struct screen *screen, const struct latency *latency, int lines)
{
	if (!screen->is_picking) {
		screen->first_line += lines;
	} else if (latency->processes.count) {
		int index = GREATER(index_of_process(latency, screen->pointed_pid), 0) + lines;
		index = LESSER(GREATER(index, 0), (int)latency->processes.count - 1);
		screen->pointed_pid = latency->processes.items[index].pid;
	}
}

static void turn_to(struct screen *screen, bool is_picking, int32_t shown_pid)
{
	screen->is_picking = is_picking;
	screen->shown_pid = screen->pointed_pid = shown_pid;
	screen->first_line = 0;
}

static void take_key(struct screen *screen, struct latency *latency, int key)
{
	switch (key) {
	case PRESS_UP:
	case PRESS_DOWN:
		move_by(screen, latency, key == PRESS_UP ? -1 : 1);
		break;
	case PRESS_PAGE_UP:
	case PRESS_PAGE_DOWN:
		move_by(screen, latency, screen->page_lines * (key == PRESS_PAGE_UP ? -1 : 1));
		break;
	case PRESS_ENTER:
		move_by(screen, latency, 0);
		if (screen->is_picking)
			turn_to(screen, false, screen->pointed_pid);
		break;
	case PRESS_BACK:
		turn_to(screen, false, screen->is_picking ? screen->shown_pid : 0);
		break;
	case 'p':
		turn_to(screen, !screen->is_picking, screen->shown_pid);
		move_by(screen, latency, 0);
		break;
	case 'a':
		turn_to(screen, false, 0);
		break;
	case 's':
		screen->order = (screen->order + 1) % LATENCY_ORDER_COUNT;
		latency_sort(latency, screen->order);
		break;
	case ' ':
		screen->is_frozen = !screen->is_frozen;
		break;
	default:
		break;
	}
}

bool screen_take_keys(struct screen *screen, struct top_view *view)
{
	for (int key; (key = terminal_next_press()) != PRESS_NONE;) {
		if (key == 'q')
			return false;
		take_key(screen, view->latency, key);
	}
	return true;
}
