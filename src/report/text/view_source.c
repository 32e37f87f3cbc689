/* --view source=FUNCTION: the pauses beside each of its lines. */
#include "report/words/functions.h"
#include "views.h"

#include <string.h>

/* How far from a line with pauses the recording's text is looked for. */
enum { REACH = 200 };

typedef struct {
    Table table;
    const Recording *recording;
    const Location *start;
    GHashTable *own; /* line -> its exclusive Tally */
    int digits;
    unsigned written;  /* the last line */
    bool text_missing; /* for a line with pauses */
} SourceListing;

static void write_line(SourceListing *listing, unsigned line, const Tally *tally)
{
    Page *page = listing->table.page;
    const char *text = recording_source(listing->recording, listing->start->file, (int)line);
    if (!text && !tally)
        return;
    if (listing->written && line > listing->written + 1)
        table_titles(&listing->table, "", "", "...");
    listing->written = line;
    listing->text_missing |= !text;
    table_put_count(&listing->table, tally);
    table_put_count(&listing->table, g_hash_table_lookup(listing->own, GUINT_TO_POINTER(line)));
    if (line)
        page_put(page, FAINT, "%*u | ", listing->digits, line);
    else
        page_put(page, FAINT, "(no line is known)");
    if (text)
        page_put(page, tally ? STRONG : FAINT, "%s", text);
    table_put_arguments(&listing->table, tally);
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
