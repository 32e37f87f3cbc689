/* Lines of styled text that never pass the terminal's edge. All text must be printable. */
#pragma once

#include "pausesample/base.h"

#define UNLIMITED G_MAXUINT

typedef enum { PLAIN, STRONG, FAINT, PLACE, HOT, WARNING } Style;

typedef struct Page {
    FILE *out; /* NULL to count lines only */
    /* In place of `out`: gets each piece of the line `lines`, with the column where it starts. */
    void (*draw)(const struct Page *page, Style style, unsigned column, const char *text);
    unsigned width, max_lines;
    bool color;
    unsigned lines, column;
    unsigned blanks; /* spaces that are written once text follows them */
} Page;

/* Adds to the current line what fits of the text. */
void page_put(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void page_move_to(Page *page, unsigned column);
void page_end_line(Page *page);

/* Adds text that flows on, under its own start, for at most `max_lines`, and ends the line. */
void page_flow(Page *page, Style style, unsigned max_lines, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

static inline unsigned page_room(const Page *page)
{
    return page->width - page->column;
}
