/* The terminal as rows of text, through curses. Nothing drawn here can spill or steer it. */
#pragma once

#include "common/text.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_BAR,
	STYLE_WARNING,
};

enum press {
	PRESS_NONE = -1,
	PRESS_UP = 256, /* Below this, a character. */
	PRESS_DOWN,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_ENTER,
	PRESS_BACK,
	PRESS_OTHER,
};

struct terminal;

/* NULL unless input and output are a terminal that can move its cursor. */
struct terminal *terminal_open(void);
void terminal_close(struct terminal *terminal);

/* These three do not wait. */
int terminal_next_press(void);
int terminal_rows(void);
int terminal_columns(void);

/* Starts an empty picture, at the terminal's present size. */
void terminal_begin(void);
/* Draws one row, cut to fit. */
void terminal_put(int row, enum style style, const char *text);
/* Draws wrapped text on at most most_rows rows, and returns how many it took. */
int terminal_wrap(int row, int most_rows, enum style style, const char *text);
void terminal_show(void);
