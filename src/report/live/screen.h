/* The terminal, through ncurses. */
#pragma once

#include "board.h"

enum { NO_KEY = -1 };

/* Whether the kind of terminal is known, and can place its cursor. */
bool screen_check(GError **error);
void screen_open(const TopOptions *options);
/* Gives the terminal back as it was. The next drawing takes it again. */
void screen_leave(void);
void screen_close(void);

/* Takes on the terminal's size, and has the next drawing repaint all of it. */
void screen_refit(FILE *out);
void screen_draw(Board *board);
/* Does not wait. */
int screen_next_key(void);
