/* --view source=FUNCTION: the pauses beside each of its lines. */
#include "report/words/functions.h"
#include "report/words/wording.h"
#include "views.h"

#include <string.h>

/* How far from a line with pauses the recording's text is looked for. */
enum { REACH = 200 };
enum { MOST_BARS = 4 };

typedef struct {
    Table table;
    const Recording *recording;
    const Function *function;
    const Location *start;
    GHashTable *own; /* line -> its exclusive Tally */
    int digits;
    unsigned bars;     /* columns for the loops' bars */
    unsigned written;  /* the last line */
    bool text_missing; /* for a line with pauses */
} SourceListing;

/* Of LoopSizes: the loops of the source that hold the line, outermost first. */
static GPtrArray *loops_around(const SourceListing *listing, unsigned line)
{
    const GArray *loops = listing->function->inclusive.step.loops;
    GPtrArray *around = g_ptr_array_new();
    for (unsigned i = 0; loops && i < loops->len && around->len < MOST_BARS; i++) {
        LoopSizes *sizes = &g_array_index(loops, LoopSizes, i);
        if (!sizes->loop->scan && sizes_hold_line(sizes, (int)line))
            g_ptr_array_add(around, sizes);
    }
    return around;
}

static void put_bars(const SourceListing *listing, unsigned count)
{
    page_move_to(listing->table.page, 2 * listing->table.cell);
    while (count-- > 0)
        page_put(listing->table.page, FAINT, ": ");
}

static unsigned number_column(const SourceListing *listing)
{
    return 2 * listing->table.cell + 2 * listing->bars;
}

/* A row of its own opens each loop, since a long line would crowd its size out. */
static void open_loops(const SourceListing *listing, const GPtrArray *around)
{
    Page *page = listing->table.page;
    for (unsigned i = 0; i < around->len; i++) {
        const LoopSizes *sizes = around->pdata[i];
        if ((unsigned)sizes->loop->line <= listing->written)
            continue;
        g_autofree char *label = sizes_label(sizes);
        put_bars(listing, i);
        page_put(page, sizes->large ? WARNING : FAINT, ".- %s", label);
        page_end_line(page);
    }
}

/* Under the line: its scans, which have no bar, and its calls. */
static void write_marks(SourceListing *listing, unsigned line, unsigned bars)
{
    g_autofree char *marks = line_marks(listing->table.profile, listing->function, (int)line);
    if (!*marks)
        return;
    put_bars(listing, bars);
    page_move_to(listing->table.page, number_column(listing) + listing->digits + 1);
    table_put_marks(&listing->table, marks);
    page_end_line(listing->table.page);
}

static void write_line(SourceListing *listing, unsigned line, const Tally *tally)
{
    Page *page = listing->table.page;
    const char *text = recording_source(listing->recording, listing->start->file, (int)line);
    if (!text && !tally)
        return;
    if (listing->written && line > listing->written + 1)
        table_titles(&listing->table, "", "", "...");
    g_autoptr(GPtrArray) around = loops_around(listing, line);
    open_loops(listing, around);
    listing->written = line;
    listing->text_missing |= !text;
    table_put_count(&listing->table, tally);
    table_put_count(&listing->table, g_hash_table_lookup(listing->own, GUINT_TO_POINTER(line)));
    put_bars(listing, around->len);
    page_move_to(page, number_column(listing));
    if (line)
        page_put(page, FAINT, "%*u | ", listing->digits, line);
    else
        page_put(page, FAINT, "(no line is known)");
    if (text)
        page_put(page, tally ? STRONG : FAINT, "%s", text);
    table_put_arguments(&listing->table, tally);
    if (line)
        write_marks(listing, line, around->len);
}

static int compare_lines(gconstpointer a, gconstpointer b)
{
    int first = (*(Branch *const *)a)->line, second = (*(Branch *const *)b)->line;
    return (first > second) - (first < second);
}

/* The rest of the body: what is indented deeper than the function's first line. */
static unsigned last_line(const SourceListing *listing, unsigned last)
{
    const char *file = listing->start->file;
    const char *head = recording_source(listing->recording, file, listing->start->function_line);
    for (unsigned line = last, end = line + REACH; head && line < end; line++) {
        const char *text = recording_source(listing->recording, file, (int)line);
        if (!text)
            break;
        size_t depth = strspn(text, " ");
        if (text[depth] && depth <= strspn(head, " "))
            return text[depth] == '}' ? line : last;
        last = text[depth] ? line : last;
    }
    return last;
}

static void write_lines(SourceListing *listing, GPtrArray *lines)
{
    g_ptr_array_sort(lines, compare_lines);
    unsigned last = last_line(listing, ((Branch *)lines->pdata[lines->len - 1])->line);
    listing->digits = g_snprintf(NULL, 0, "%u", last);
    const GArray *loops = listing->function->inclusive.step.loops;
    for (unsigned i = 0; loops && i < loops->len; i++) {
        g_autoptr(GPtrArray) around =
            loops_around(listing, g_array_index(loops, LoopSizes, i).loop->line);
        listing->bars = MAX(listing->bars, around->len);
    }
    unsigned next = listing->start->function_line;
    for (unsigned i = 0; i < lines->len; i++) {
        const Branch *seen = lines->pdata[i];
        unsigned line = seen->line;
        for (next = MAX(next ?: line, line - MIN(line, REACH)); next < line; next++)
            write_line(listing, next, NULL);
        write_line(listing, line, &seen->tally);
        next = line ? line + 1 : next;
    }
    for (; listing->written && next <= last; next++)
        write_line(listing, next, NULL);
}

static void write_caveat(const SourceListing *listing)
{
    Page *page = listing->table.page;
    page_end_line(page);
    if (!listing->written) {
        page_flow(page, WARNING, UNLIMITED,
                  "This function has no line numbers. Build it with -g, or install its debug "
                  "symbols.");
        return;
    }
    if (listing->text_missing)
        page_flow(page, WARNING, UNLIMITED,
                  "The text of some lines was not recorded. If the sources have moved, sample "
                  "with --source-map OLD=NEW.");
    page_flow(page, FAINT, UNLIMITED,
              "A line with no pauses may still run: it may be quick, or an optimizer may have "
              "merged its code into another line's, moved it or removed it.");
}

void view_source(Page *page, const Analysis *analysis, const char *argument)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    const Function *function = function_find(profile, argument, NULL);
    g_autoptr(Branch) lines = profile_lines(profile, false, function);
    g_autoptr(Branch) innermost = profile_lines(profile, true, function);
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < innermost->children->len; i++) {
        Branch *line = innermost->children->pdata[i];
        g_hash_table_insert(own, GUINT_TO_POINTER(line->line), &line->tally);
    }
    SourceListing listing = {.table = table_start(page, profile),
                             .recording = analysis->recording,
                             .function = function,
                             .start = function->location,
                             .own = own};
    page_flow(page, FAINT, UNLIMITED,
              "Inclusive: pauses on the line or in what it calls. Exclusive: pauses in its own "
              "code.");
    table_titles(&listing.table, "Inclusive", "Exclusive", "");
    table_put_count(&listing.table, &function->inclusive);
    table_put_count(&listing.table, &function->exclusive);
    table_put_function(&listing.table, function, 0, &function->inclusive);
    page_end_line(page);
    write_lines(&listing, lines->children);
    write_caveat(&listing);
    table_end(&listing.table);
}
