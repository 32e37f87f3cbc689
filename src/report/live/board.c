#include "board.h"

#include <string.h>

void board_clear(Board *board)
{
    g_clear_pointer(&board->analysis, analysis_free);
    g_clear_pointer(&board->window, recording_free);
    g_clear_pointer(&board->newer, recording_free);
    g_free(board->thread);
    g_free(board->message);
    g_free(board->ending);
    if (board->typed)
        g_string_free(board->typed, TRUE);
}

static unsigned finding_count(const Board *board)
{
    return board->analysis ? board->analysis->findings->len : 0;
}

const Finding *board_finding(const Board *board)
{
    return board->finding < finding_count(board)
               ? &g_array_index(board->analysis->findings, Finding, board->finding)
               : NULL;
}

unsigned board_pause(const Board *board, unsigned back)
{
    const GArray *pauses = board_finding(board)->pauses;
    return g_array_index(pauses, unsigned, pauses->len - 1 - back);
}

/* 0 if it is gone. */
static unsigned find_again(Board *board, const Finding *chosen)
{
    const GArray *findings = chosen && board->analysis ? board->analysis->findings : NULL;
    for (unsigned i = 0; findings && i < findings->len; i++)
        if (is_same_line(g_array_index(findings, Finding, i).step.location, chosen->step.location))
            return i;
    board->has_chosen = false;
    return 0;
}

/* The choice follows its line, as the findings change places. */
static void analyse(Board *board)
{
    const Finding *chosen = board->has_chosen ? board_finding(board) : NULL;
    Analysis *earlier = board->analysis;
    AnalysisOptions options = board->options->analysis;
    const char *filter[] = {board->thread, NULL};
    options.count_idle = board->counts_idle;
    if (board->thread)
        options.threads = *board->thread ? filter : NULL;
    board->analysis = board->window ? analysis_new(board->window, &options, NULL) : NULL;
    board->finding = find_again(board, chosen);
    g_clear_pointer(&earlier, analysis_free);
}

static void show(Board *board, Recording *window)
{
    Recording *earlier = board->window;
    board->window = window;
    analyse(board);
    g_clear_pointer(&earlier, recording_free);
}

/* What is open holds still, to be read. */
static void catch_up(Board *board)
{
    if (board->newer && !board->frozen && board->depth == SHOWS_FINDINGS)
        show(board, g_steal_pointer(&board->newer));
}

void board_update(Board *board, Recording *window)
{
    g_clear_pointer(&board->newer, recording_free);
    board->newer = window;
    catch_up(board);
}

static void go_to(Board *board, BoardDepth depth)
{
    if (board->depth == SHOWS_FINDINGS)
        board->pause = 0;
    board->depth = depth;
    board->scroll = 0;
    catch_up(board);
}

static void type_into_filter(Board *board, int key)
{
    GString *typed = board->typed;
    if (key == PRESSED_ERASE) {
        const char *last = g_utf8_find_prev_char(typed->str, typed->str + typed->len);
        g_string_truncate(typed, last ? last - typed->str : 0);
    } else if (key == PRESSED_ESCAPE) {
        g_string_free(g_steal_pointer(&board->typed), TRUE);
    } else if (key == PRESSED_ENTER) {
        g_free(board->thread);
        board->thread = g_string_free(g_steal_pointer(&board->typed), FALSE);
        go_to(board, SHOWS_FINDINGS);
        analyse(board);
    } else if (key >= ' ' && key <= UCHAR_MAX) {
        g_string_append_c(typed, (char)key);
    }
}

static void scroll_by(Board *board, int lines)
{
    int last = MAX((int)board->lines - (int)board->rows, 0);
    board->scroll = CLAMP((int)board->scroll + lines, 0, last);
}

static void step_pause(Board *board, int steps)
{
    int last = (int)board_finding(board)->pauses->len - 1;
    board->pause = CLAMP((int)board->pause + steps, 0, last);
}

/* A finding's text comes above its pauses, so it scrolls by before the cursor moves. */
static void move_in_finding(Board *board, int lines)
{
    unsigned before = board->pause;
    if (board->cursor_line < board->scroll + board->rows)
        step_pause(board, lines);
    int cursor = (int)board->cursor_line + (int)board->pause - (int)before;
    if (board->pause == before || cursor < (int)board->scroll ||
        cursor >= (int)(board->scroll + board->rows))
        scroll_by(board, lines);
}

static void move(Board *board, int lines)
{
    if (board->shows_keys || board->depth == SHOWS_PAUSE) {
        scroll_by(board, lines);
    } else if (board->depth == SHOWS_FINDING) {
        move_in_finding(board, lines);
    } else if (finding_count(board) > 0) {
        board->finding = CLAMP((int)board->finding + lines, 0, (int)finding_count(board) - 1);
        board->has_chosen = true;
    }
}

/* False if it is no key for moving. */
static bool navigate(Board *board, int key)
{
    bool opens = key == PRESSED_ENTER || key == PRESSED_RIGHT;
    bool leaves = key == PRESSED_ESCAPE || key == PRESSED_LEFT || key == PRESSED_ERASE;
    if (key == PRESSED_UP || key == 'k' || key == PRESSED_DOWN || key == 'j') {
        move(board, key == PRESSED_UP || key == 'k' ? -1 : 1);
    } else if (key == PRESSED_PAGE_UP || key == PRESSED_PAGE_DOWN) {
        move(board, key == PRESSED_PAGE_UP ? -(int)board->rows : (int)board->rows);
    } else if (key == '?' || (board->shows_keys && (opens || leaves))) {
        board->shows_keys = !board->shows_keys;
        board->scroll = 0;
    } else if (opens && board->depth < SHOWS_PAUSE && board_finding(board)) {
        board->has_chosen = true;
        go_to(board, board->depth + 1);
    } else if (leaves && board->depth > SHOWS_FINDINGS) {
        go_to(board, board->depth - 1);
    } else if ((key == 'n' || key == 'p') && board->depth == SHOWS_PAUSE) {
        step_pause(board, key == 'n' ? -1 : 1);
        board->scroll = 0;
    } else {
        return false;
    }
    return true;
}

static char *save(const Board *board)
{
    if (!board->window)
        return g_strdup("There is no pause to save yet.");
    g_autoptr(GError) error = NULL;
    g_autofree char *name = board->options->save(board->window, board->options->context, &error);
    g_autofree char *shown = text_printable(name ?: "");
    return name ? g_strdup_printf("Saved to %s", shown)
                : g_strdup_printf("Not saved: %s", error->message);
}

static KeyOutcome start_over(Board *board)
{
    if (board->ending) {
        board->message = g_strdup("No more pauses will come, so these are kept.");
        return GO_ON;
    }
    g_clear_pointer(&board->newer, recording_free);
    board->frozen = false;
    go_to(board, SHOWS_FINDINGS);
    show(board, NULL);
    return START_OVER;
}

KeyOutcome board_press(Board *board, int key)
{
    g_clear_pointer(&board->message, g_free);
    if (board->typed) {
        type_into_filter(board, key);
        return GO_ON;
    }
    if (navigate(board, key))
        return GO_ON;
    board->shows_keys = false;
    switch (key) {
    case 'q':
        return QUIT;
    case 'r':
        return start_over(board);
    case 'f':
    case ' ':
        board->frozen = !board->frozen;
        catch_up(board);
        break;
    case 't':
    case '/':
        board->typed = g_string_new(NULL);
        break;
    case 'i':
        board->counts_idle = !board->counts_idle;
        go_to(board, SHOWS_FINDINGS);
        analyse(board);
        break;
    case 's':
        board->message = save(board);
        break;
    default:
        break;
    }
    return GO_ON;
}
