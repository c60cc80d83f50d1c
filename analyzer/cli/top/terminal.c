#include "analyzer/cli/top/terminal.h"

#include <curses.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <wchar.h>

enum {
	WARNING_PAIR = 1,
	ESCAPE = 27,
	ESCAPE_DELAY_MS = 50,
};

struct terminal {
	SCREEN *screen;
};

struct terminal *terminal_open(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return NULL;
	setlocale(LC_CTYPE, "");
	SCREEN *screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return NULL;
	struct terminal *terminal = NEW(struct terminal);
	terminal->screen = screen;
	if (!tigetstr("cup")) {
		terminal_close(terminal);
		return NULL;
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	if (!*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
	    use_default_colors() == OK)
		init_pair(WARNING_PAIR, COLOR_YELLOW, -1);
	return terminal;
}

void terminal_close(struct terminal *terminal)
{
	endwin();
	delscreen(terminal->screen);
	free(terminal);
}

int terminal_next_press(void)
{
	int key = getch();
	switch (key) {
	case ERR:
		return PRESS_NONE;
	case KEY_UP:
	case 'k':
		return PRESS_UP;
	case KEY_DOWN:
	case 'j':
		return PRESS_DOWN;
	case KEY_PPAGE:
		return PRESS_PAGE_UP;
	case KEY_NPAGE:
		return PRESS_PAGE_DOWN;
	case KEY_ENTER:
	case '\n':
		return PRESS_ENTER;
	case KEY_LEFT:
	case ESCAPE:
		return PRESS_BACK;
	default:
		return key < PRESS_UP ? key : PRESS_OTHER;
	}
}

int terminal_rows(void)
{
	return LINES;
}

int terminal_columns(void)
{
	return COLS;
}

void terminal_begin(void)
{
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 &&
	    is_term_resized(size.ws_row, size.ws_col))
		resizeterm(size.ws_row, size.ws_col);
	erase();
}

static attr_t attributes_of(enum style style)
{
	static const attr_t attributes[] = {
		[STYLE_PLAIN] = A_NORMAL,
		[STYLE_STRONG] = A_BOLD,
		[STYLE_BAR] = A_REVERSE,
		[STYLE_WARNING] = COLOR_PAIR(WARNING_PAIR),
	};
	return style == STYLE_WARNING && !COLORS ? A_NORMAL : attributes[style];
}

/* What the locale cannot show becomes a question mark. The caller frees the result. */
static wchar_t *widen(const char *raw)
{
	AUTO(free) char *text = text_printable(raw);
	wchar_t *wide = NEW_ARRAY(wchar_t, strlen(text) + 1), *to = wide;
	for (const char *at = text; *at; to++) {
		size_t length = 1;
		while ((at[length] & 0xc0) == 0x80)
			length++;
		if (mbrtowc(to, at, length, &(mbstate_t){ 0 }) != length || wcwidth(*to) < 0)
			*to = L'?';
		at += length;
	}
	return wide;
}

/* How many characters fit on a row. */
static int fitting(const wchar_t *text)
{
	int count = 0;
	for (int used = 0; text[count] && used + wcwidth(text[count]) <= COLS; count++)
		used += wcwidth(text[count]);
	return count;
}

static void draw(int row, enum style style, const wchar_t *text, int count)
{
	attrset(attributes_of(style));
	if (style == STYLE_BAR)
		mvhline(row, 0, ' ', COLS);
	mvaddnwstr(row, 0, text, count);
}

void terminal_put(int row, enum style style, const char *text)
{
	AUTO(free) wchar_t *wide = widen(text);
	draw(row, style, wide, fitting(wide));
}

int terminal_wrap(int row, int most_rows, enum style style, const char *text)
{
	AUTO(free) wchar_t *wide = widen(text);
	int rows = 0;
	for (const wchar_t *rest = wide; *rest && rows < most_rows; rows++) {
		int count = fitting(rest), word_end = count;
		while (word_end > 0 && rest[word_end] && rest[word_end] != L' ')
			word_end--;
		count = word_end ?: count;
		draw(row + rows, style, rest, count);
		rest += count + (rest[count] == L' ');
	}
	return rows;
}

void terminal_show(void)
{
	refresh();
}
