/* The pages of the live view: the findings, one finding, one of its pauses, and the keys. */
#include "board.h"

#include "report/text/views.h"
#include "report/words/wording.h"

enum { LABEL_AT = 5, LEAST_PLACE = 27, MOST_PLACE = 44, FIGURES_COLUMNS = 24, LEAST_CELLS = 8 };
enum { MOST_CELLS = 64, SUMMARY_LINES = 2 };
enum { PREVIEW_ROWS = 2, FINDING_ROWS = 4, REMARK_LINES = 2, THREADS_NAMED = 200 };

static void put_cursor(Board *board, Page *page, bool here)
{
    if (here)
        board->cursor_line = page->lines;
    page_put(page, STRONG, here ? "> " : "  ");
}

typedef struct {
    unsigned figures_at, cells;
} LiveColumns;

/* They do not depend on the findings, so nothing jumps about. */
static LiveColumns columns_for(const Page *page, const Recording *window)
{
    int room = (int)page->width - LABEL_AT - FIGURES_COLUMNS;
    int cells = MIN(MAX(room - LEAST_PLACE, LEAST_CELLS), MOST_CELLS);
    cells = MIN(cells, (int)window->pauses_wanted);
    return (LiveColumns){LABEL_AT + CLAMP(room - cells, 0, MOST_PLACE), cells};
}

static void write_row(Board *board, Page *page, unsigned index, LiveColumns columns)
{
    const Analysis *analysis = board->analysis;
    const Finding *finding = &g_array_index(analysis->findings, Finding, index);
    g_autofree char *place = short_place(finding->step.location);
    g_autofree char *range = share_label(finding->share, "");
    unsigned room = MAX(columns.figures_at, LABEL_AT + 1) - LABEL_AT - 1;
    /* A long name gives way to its line's number. */
    const char *end = text_width(place) <= room ? place : text_tail(place, MAX(room, 3) - 3);
    put_cursor(board, page, index == board->finding);
    page_put(page, PLAIN, "%u. ", index + 1);
    page_put(page, PLACE, "%s%s", end == place ? "" : "...", end);
    page_move_to(page, columns.figures_at);
    page_put(page, STRONG, "%4.0f%%", 100.0 * finding->pauses->len / analysis->usable);
    page_put(page, PLAIN, " %8s  ", range);
    page_put(page, finding->confidence == CONFIDENCE_LEAD ? FAINT : PLAIN, "%-8s",
             confidence_name(finding->confidence));
    unsigned pauses = analysis->recording->pauses->len, cells = MIN(columns.cells, pauses);
    write_strip(page, analysis, finding, pauses - cells, cells);
    page_end_line(page);
    page_move_to(page, LABEL_AT);
    g_autofree char *description = description_within(analysis, finding, page_room(page));
    page_put(page, PLAIN, "%s", description);
    page_end_line(page);
}

static void write_table(Board *board, Page *page)
{
    LiveColumns columns = columns_for(page, board->window);
    page_move_to(page, LABEL_AT);
    page_put(page, FAINT, "Where the time goes");
    page_move_to(page, columns.figures_at);
    page_put(page, FAINT, "share    range          pauses, latest last");
    page_end_line(page);
    for (unsigned i = 0; i < board->analysis->findings->len; i++)
        write_row(board, page, i, columns);
}

static const char *why_no_row(const Analysis *analysis)
{
    if (analysis->usable == 0)
        return "No stack could be taken.";
    if (analysis->samples.counted == 0 && analysis->gil_only)
        return "No thread was seen holding a GIL.";
    if (analysis->samples.counted == 0)
        return "Every thread is idle, waiting for work. Give it some, or press i to count waiting.";
    return "No line stands out so far.";
}

static void write_thread_names(const Board *board, Page *page)
{
    const Pause *pause = recording_pause(board->window, board->window->pauses->len - 1);
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned s = 0; s < MIN(pause->sample_count, THREADS_NAMED); s++) {
        if (pause->samples[s].tasks)
            continue;
        append_separator(names, ", ");
        g_string_append_printf(names, "%s (%d)", pause->samples[s].name ?: "?",
                               pause->samples[s].tid);
    }
    page_put(page, STRONG, "Threads: ");
    page_flow(page, PLAIN, FINDING_ROWS, "%s", names->str);
}

static void write_findings(Board *board, Page *page)
{
    const Analysis *analysis = board->analysis;
    if (!board->window) {
        page_flow(page, PLAIN, UNLIMITED, "Waiting for a pause, and reading debug info for it...");
        return;
    }
    if (!analysis) {
        page_flow(page, WARNING, UNLIMITED, "No thread matches. Press t to choose others.");
        write_thread_names(board, page);
        return;
    }
    write_summary(page, analysis, SUMMARY_LINES);
    if (page->lines < SUMMARY_LINES)
        page_end_line(page);
    if (board_finding(board))
        write_table(board, page);
    else
        page_flow(page, PLAIN, UNLIMITED, "%s", why_no_row(analysis));
    page_end_line(page);
    if (board->typed)
        write_thread_names(board, page);
    write_deadlocks(page, analysis, FINDING_ROWS);
    write_cautions(page, analysis, REMARK_LINES);
    if (board_finding(board) && write_finding(page, analysis, board->finding, PREVIEW_ROWS))
        write_late_legend(page);
    write_uncounted(page, analysis, REMARK_LINES);
}

static bool is_behind_finding(const Board *board, unsigned pause, unsigned sample)
{
    const Analysis *analysis = board->analysis;
    return analysis_counts(analysis, analysis_role(analysis, pause, sample)) &&
           analysis_finding_has(analysis, board->finding,
                                &recording_pause(analysis->recording, pause)->samples[sample]);
}

/* The finding's own frame in the first thread that has it, or else the innermost. */
static const Frame *telling_frame(const Board *board, unsigned index)
{
    const Pause *pause = recording_pause(board->analysis->recording, index);
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Stack *stack = pause->samples[s].stack;
        if (stack->depth == 0 || !is_behind_finding(board, index, s))
            continue;
        for (unsigned i = 0; i < stack->depth; i++)
            if (is_same_line(stack->frames[i]->location, board_finding(board)->step.location))
                return stack->frames[i];
        return stack->frames[0];
    }
    return NULL;
}

static void write_one_finding(Board *board, Page *page)
{
    const Analysis *analysis = board->analysis;
    bool late = write_finding(page, analysis, board->finding, FINDING_ROWS);
    page_end_line(page);
    page_flow(page, STRONG, 1, "Its pauses, latest first");
    for (unsigned back = 0; back < board_finding(board)->pauses->len; back++) {
        unsigned index = board_pause(board, back);
        const Frame *frame = telling_frame(board, index);
        g_autofree char *label = frame ? frame_label(frame, true, &late) : NULL;
        put_cursor(board, page, back == board->pause);
        page_put(page, PLACE, "Pause %-3u ", index + 1);
        page_flow(page, PLAIN, 1, "%s", label ?: "");
    }
    if (late)
        write_late_legend(page);
}

static bool write_samples(const Board *board, Page *page, unsigned index, bool behind_finding)
{
    const Analysis *analysis = board->analysis;
    bool late = false;
    for (unsigned s = 0; s < recording_pause(analysis->recording, index)->sample_count; s++)
        if (analysis_role(analysis, index, s) != ROLE_LEFT_OUT &&
            is_behind_finding(board, index, s) == behind_finding)
            late |= write_sample(page, analysis, index, s);
    return late;
}

static void write_one_pause(const Board *board, Page *page)
{
    const Recording *recording = board->analysis->recording;
    unsigned index = board_pause(board, board->pause);
    g_autofree char *line = line_label(board_finding(board)->step.location);
    page_put(page, PLACE, "Pause %u of %u, at %.3f s", index + 1, recording->pauses->len,
             recording_pause(recording, index)->time);
    page_flow(page, PLAIN, 1, ", which saw %s", line);
    bool late = write_samples(board, page, index, true);
    page_end_line(page);
    if (write_samples(board, page, index, false) || late)
        write_late_legend(page);
}

static void write_keys(Page *page)
{
    enum { MEANING_AT = 22 };
    static const char *const KEYS[][2] = {
        {"Up, Down, k, j", "choose a finding or a pause, or scroll; also Page Up and Page Down"},
        {"Enter, Right", "open a finding, then one of its pauses with arguments"},
        {"Esc, Left", "go back"},
        {"n, p", "in a pause: the finding's next or previous one"},
        {"f, Space", "freeze the view, or let it go on"},
        {"r", "reset: drop the pauses so far"},
        {"t, /", "filter threads by name or id; nothing shows all"},
        {"i", "count idle threads too, or not"},
        {"s", "save the pauses shown as a recording"},
        {"?", "show or hide these keys"},
        {"q", "quit; the program runs on"},
    };
    page_flow(page, STRONG, 1, "Keys");
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        page_put(page, PLACE, "  %s", KEYS[i][0]);
        page_move_to(page, MEANING_AT);
        page_flow(page, PLAIN, UNLIMITED, "%s", KEYS[i][1]);
    }
    page_end_line(page);
    page_flow(page, PLAIN, UNLIMITED,
              "A share is that of the latest pauses which saw the line. The share of the time lies "
              "in the range nine times in ten. A lead may be chance; what is sure hardly is. In a "
              "strip, # is a pause that saw the line, . one that did not, and ? one that failed.");
}

void board_write(Board *board, Page *page)
{
    board->cursor_line = NO_CURSOR;
    if (board->shows_keys)
        write_keys(page);
    else if (board->depth == SHOWS_FINDINGS)
        write_findings(board, page);
    else if (board->depth == SHOWS_FINDING)
        write_one_finding(board, page);
    else
        write_one_pause(board, page);
    board->lines = page->lines;
}

static void put_state(const Board *board, Page *page)
{
    const char *const *given = board->options->analysis.threads;
    g_autofree char *threads = board->thread ? g_strdup(board->thread)
                               : given       ? g_strjoinv(", ", (char **)given)
                                             : g_strdup("");
    g_autofree char *shown = text_printable(threads);
    if (board->ending)
        page_put(page, WARNING, "%s ", board->ending);
    else if (board->frozen)
        page_put(page, WARNING, "Frozen. ");
    if (*shown)
        page_put(page, WARNING, "Threads: %s. ", shown);
    if (board->counts_idle)
        page_put(page, WARNING, "Idle counts. ");
}

void board_write_footer(const Board *board, Page *page)
{
    static const char *const HINTS[] = {
        [SHOWS_FINDINGS] = "Enter open  f freeze  r reset  t threads  s save",
        [SHOWS_FINDING] = "Enter open the pause  Esc back",
        [SHOWS_PAUSE] = "n next  p previous  Esc back",
    };
    if (board->typed) {
        g_autofree char *typed = text_printable(board->typed->str);
        page_put(page, STRONG, "Only threads with this name or id: %s_", typed);
    } else if (board->message) {
        page_put(page, WARNING, "%s", board->message);
    } else {
        const char *hints = board->ending && board->depth == SHOWS_FINDINGS ? "Enter open  s save"
                                                                            : HINTS[board->depth];
        put_state(board, page);
        page_put(page, FAINT, "q quit  ? keys  %s", board->shows_keys ? "Esc back" : hints);
        if (board->depth != SHOWS_FINDINGS && board->scroll + board->rows < board->lines)
            page_put(page, FAINT, "  Down for more");
    }
}
