#include "page.h"

#include <string.h>

static void put_text(Page *page, Style style, const char *text)
{
    static const char *const CODES[] = {
        [STRONG] = "1", [FAINT] = "2", [PLACE] = "1;36", [HOT] = "1;31", [WARNING] = "33"};
    g_autofree char *fitted = text_shortened(text, page_room(page));
    if (page->draw)
        page->draw(page, style, page->column, fitted);
    page->column += text_width(fitted);
    size_t length = strlen(fitted), visible = strlen(g_strchomp(fitted));
    if (visible > 0 && page->out && page->lines < page->max_lines) {
        fprintf(page->out, "%*s", (int)page->blanks, "");
        if (page->color && style != PLAIN)
            fprintf(page->out, "\033[%sm%s\033[0m", CODES[style], fitted);
        else
            fputs(fitted, page->out);
    }
    page->blanks = (visible > 0 ? 0 : page->blanks) + length - visible;
}

void page_put(Page *page, Style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    put_text(page, style, text);
}

void page_move_to(Page *page, unsigned column)
{
    for (; page->column < MIN(column, page->width); page->column++)
        page->blanks++;
}

void page_end_line(Page *page)
{
    if (page->out && page->lines < page->max_lines)
        fputc('\n', page->out);
    page->lines++;
    page->column = page->blanks = 0;
}

/* Where to break `text` so that the part before fits: at a space if there is one. */
static const char *line_break(const char *text, unsigned columns)
{
    const char *end = text, *space = NULL;
    for (size_t used = 0; *end; end = g_utf8_next_char(end)) {
        char character[8] = {0};
        g_utf8_strncpy(character, end, 1);
        if (*end == ' ' && end > text)
            space = end;
        used += text_width(character);
        if (used > columns && end > text)
            return space ? space : end;
    }
    return end;
}

void page_flow(Page *page, Style style, unsigned max_lines, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    unsigned indent = MIN(page->column, page->width / 2);
    const char *rest = text;
    do {
        const char *end = --max_lines ? line_break(rest, page_room(page)) : strchr(rest, '\0');
        g_autofree char *line = g_strndup(rest, end - rest);
        put_text(page, style, line);
        page_end_line(page);
        rest = end + strspn(end, " ");
        if (*rest)
            page_move_to(page, indent);
    } while (*rest);
}
