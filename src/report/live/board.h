/* What the live view shows, and how keys change that. Nothing here knows the terminal. */
#pragma once

#include "pausesample/top.h"
#include "report/words/page.h"

typedef enum { SHOWS_FINDINGS, SHOWS_FINDING, SHOWS_PAUSE } BoardDepth;

/* Other keys are the bytes that they type. */
enum {
    PRESSED_ESCAPE = 27,
    PRESSED_UP = 256,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_ENTER,
    PRESSED_ERASE,
};

typedef struct {
    const TopOptions *options;
    Recording *window, *newer; /* the second waits while the first is held */
    Analysis *analysis;        /* NULL without a window, or if no thread matches */
    char *thread;              /* the filter that was typed, or NULL */
    GString *typed;            /* NULL unless one is being typed */
    char *message, *ending;    /* the answer to the last key; why no more pauses come */
    BoardDepth depth;
    bool shows_keys, frozen, counts_idle;
    bool has_chosen;  /* until then the choice stays on the first finding, whichever that is */
    unsigned finding; /* an index */
    unsigned pause;   /* of that finding's, from the latest back */
    unsigned scroll;  /* lines above the screen */
    /* As last drawn. */
    unsigned rows, lines, cursor_line;
} Board;

#define NO_CURSOR G_MAXUINT

typedef enum { GO_ON, QUIT, START_OVER } KeyOutcome;

void board_clear(Board *board);
/* Takes over `window`. */
void board_update(Board *board, Recording *window);
KeyOutcome board_press(Board *board, int key);

/* By value: Locations of different windows, or with other labels, are different pointers. */
static inline bool is_same_line(const Location *a, const Location *b)
{
    return a->line == b->line && g_strcmp0(a->file, b->file) == 0 &&
           g_strcmp0(a->function, b->function) == 0;
}

/* NULL if there is none. */
const Finding *board_finding(const Board *board);
/* The index in the window of that finding's pause, counted from its latest back. */
unsigned board_pause(const Board *board, unsigned back);

/* ---- pages.c ---- */

/* All of the page, of which `rows` lines fit. Sets `lines` and `cursor_line`. */
void board_write(Board *board, Page *page);
void board_write_footer(const Board *board, Page *page);
