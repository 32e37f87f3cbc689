/* The import tree: each module's pauses, the line that imported it and what it was doing. */
#include "report/words/wording.h"
#include "views.h"

#include <string.h>

enum { COUNTS_COLUMNS = 14, GAP = 2, PLACE_COLUMNS = 30 };

typedef struct {
    const Import *import;
    unsigned depth;
} ImportRow;

static void push_rows(GArray *pending, const GPtrArray *imports, const Import *importer,
                      unsigned depth)
{
    for (unsigned i = imports->len; i-- > 0;)
        if (((const Import *)imports->pdata[i])->importer == importer)
            g_array_append_vals(pending, &(ImportRow){imports->pdata[i], depth}, 1);
}

static GArray *rows_of(const Analysis *analysis)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(ImportRow));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(ImportRow));
    push_rows(pending, analysis->imports, NULL, 0);
    while (pending->len > 0) {
        ImportRow row = g_array_index(pending, ImportRow, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_array_append_val(rows, row);
        push_rows(pending, row.import->children, row.import, row.depth + 1);
    }
    return rows;
}

static char *imported_at(const Import *import)
{
    const Location *at = import->location;
    return at->line ? short_place(at) : g_strdup(at->file ? base_name(at->file) : "-");
}

static void write_row(Page *page, const ImportRow *row, unsigned place_at, unsigned doing_at)
{
    const Import *import = row->import;
    page_put(page, import->seen > 1 ? HOT : FAINT, "%6u", import->seen);
    if (import->self > 0)
        page_put(page, PLAIN, "%6u", import->self);
    page_move_to(page, MIN(COUNTS_COLUMNS + row->depth, (COUNTS_COLUMNS + place_at) / 2));
    g_autofree char *module = text_shortened(
        import->location->import, MAX(place_at, page->column + GAP) - page->column - GAP);
    page_put(page, import->seen > 1 ? STRONG : PLAIN, "%s", module);
    page_move_to(page, place_at);
    g_autofree char *place = imported_at(import);
    page_put(page, PLACE, "%s  ", place);
    page_move_to(page, doing_at);
    g_autofree char *hint = activities_label(import->activities, NULL);
    page_flow(page, PLAIN, UNLIMITED, "%s", hint);
}

static void write_table(Page *page, const Analysis *analysis)
{
    g_autoptr(GArray) rows = rows_of(analysis);
    size_t modules = strlen("module"), places = strlen("imported at");
    for (unsigned i = 0; i < rows->len; i++) {
        const ImportRow *row = &g_array_index(rows, ImportRow, i);
        g_autofree char *place = imported_at(row->import);
        modules = MAX(modules, row->depth + text_width(row->import->location->import));
        places = MAX(places, text_width(place));
    }
    unsigned place_at = COUNTS_COLUMNS + MIN(modules, page->width * 2 / 5) + GAP;
    unsigned doing_at = place_at + MIN(places, MIN(PLACE_COLUMNS, page->width / 4)) + GAP;
    page_put(page, FAINT, "pauses  self  module");
    page_move_to(page, place_at);
    page_put(page, FAINT, "imported at");
    page_move_to(page, doing_at);
    page_flow(page, FAINT, 1, "doing");
    for (unsigned i = 0; i < rows->len; i++)
        write_row(page, &g_array_index(rows, ImportRow, i), place_at, doing_at);
}

void view_imports(Page *page, const Analysis *analysis, const char *argument G_GNUC_UNUSED)
{
    write_heading(page, analysis, UNLIMITED);
    page_end_line(page);
    if (analysis->imports->len == 0) {
        page_flow(page, PLAIN, UNLIMITED,
                  "No pause was inside an import. To see a program's imports, sample it from its "
                  "start: pausesample --view imports -- COMMAND");
        return;
    }
    g_autofree char *hint = activities_label(
        analysis->importing.activities, ((const Import *)analysis->imports->pdata[0])->location);
    page_flow(page, PLAIN, UNLIMITED, "%u of %u pauses were in imports: %s.",
              analysis->importing.seen, analysis->usable, hint);
    page_end_line(page);
    write_table(page, analysis);
    page_end_line(page);
    page_flow(page, FAINT, UNLIMITED,
              "A module's pauses include the imports under it; self and doing leave them out.");
    write_uncounted(page, analysis, UNLIMITED);
}
