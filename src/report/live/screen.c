#include "screen.h"

#include <locale.h>
#include <sys/ioctl.h>

#define NCURSES_NOMACROS
#include <curses.h>
#include <termcap.h>

enum { ESCAPE_DELAY_MS = 50, WIDEST = 160, CONTROL_L = '\f', DELETE = 127 };

static SCREEN *terminal; /* ncurses keeps its state in globals too */
static attr_t attributes[] = {[PLAIN] = A_NORMAL, [STRONG] = A_BOLD, [FAINT] = A_DIM,
                              [PLACE] = A_BOLD,   [HOT] = A_BOLD,    [WARNING] = A_BOLD};

bool screen_check(GError **error)
{
    return (tgetent(NULL, NULL) == 1 && tgetstr("cm", NULL)) ||
           fail_usage(error, "top cannot draw on this kind of terminal. Set TERM to one such as "
                             "xterm, or leave out `top` for a plain report.");
}

static void use_colours(void)
{
    static const short COLOURS[] = {
        [PLACE] = COLOR_CYAN, [HOT] = COLOR_RED, [WARNING] = COLOR_YELLOW};
    if (!has_colors() || start_color() != OK || use_default_colors() != OK)
        return;
    for (Style style = PLACE; style <= WARNING; style++) {
        init_pair(style, COLOURS[style], -1);
        attributes[style] |= COLOR_PAIR(style);
    }
}

void screen_open(const TopOptions *options)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* as every report is */
    terminal = newterm(NULL, options->out, options->in);
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    if (options->color)
        use_colours();
}

void screen_leave(void)
{
    if (terminal && !isendwin())
        endwin();
}

void screen_close(void)
{
    screen_leave();
    g_clear_pointer(&terminal, delscreen);
}

void screen_refit(FILE *out)
{
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

/* Some lines of a Page, at a row of the screen. */
typedef struct {
    Page page;
    unsigned first_line, count, row;
} Pane;

static void draw_piece(const Page *page, Style style, unsigned column, const char *text)
{
    const Pane *pane = (const Pane *)page;
    unsigned line = page->lines - pane->first_line;
    if (line >= pane->count)
        return;
    wattrset(stdscr, (int)attributes[style]);
    mvwaddstr(stdscr, (int)(pane->row + line), (int)column, text);
}

static Pane pane_at(unsigned row, unsigned count, unsigned first_line)
{
    return (Pane){{.draw = draw_piece, .width = CLAMP(COLS, 1, WIDEST), .max_lines = UNLIMITED},
                  first_line,
                  count,
                  row};
}

void screen_draw(Board *board)
{
    board->rows = MAX(LINES, 1) - 1;
    Pane body = pane_at(0, board->rows, board->scroll), footer = pane_at(board->rows, 1, 0);
    werase(stdscr);
    board_write(board, &body.page);
    board_write_footer(board, &footer.page);
    if (board->cursor_line - board->scroll < board->rows)
        mvwchgat(stdscr, (int)(board->cursor_line - board->scroll), 0, (int)body.page.width,
                 A_REVERSE, 0, NULL);
    wrefresh(stdscr);
}

int screen_next_key(void)
{
    static const int MEANINGS[][2] = {
        {KEY_UP, PRESSED_UP},       {KEY_DOWN, PRESSED_DOWN},     {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT}, {KEY_PPAGE, PRESSED_PAGE_UP}, {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_ENTER, PRESSED_ENTER}, {'\n', PRESSED_ENTER},        {KEY_BACKSPACE, PRESSED_ERASE},
        {DELETE, PRESSED_ERASE},    {'\b', PRESSED_ERASE},        {ERR, NO_KEY},
    };
    int key = wgetch(stdscr);
    if (key == CONTROL_L)
        clearok(curscr, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(MEANINGS); i++)
        if (key == MEANINGS[i][0])
            return MEANINGS[i][1];
    return key < KEY_MIN ? key : 0;
}
