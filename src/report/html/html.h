/* What the two HTML pages share. assets/model.js reads what these write. */
#pragma once

#include "pausesample/analysis.h"
#include "report/words/page.h"

#include <jansson.h>

/* The numbered tables of one run. Equal rows are kept once. */
typedef struct HtmlTables HtmlTables;

HtmlTables *html_tables_new(const Analysis *analysis, bool for_diff);
void html_tables_free(HtmlTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HtmlTables, html_tables_free)

/* The number of a location's row. `process` may be NULL. */
unsigned html_location(HtmlTables *tables, const Process *process, const Location *location);

/* The counted samples that pass a test, by their numbers among those. */
json_t *html_samples(const HtmlTables *tables, bool (*passes)(const Sample *, const void *context),
                     const void *context);

/* Appends the run as one JSON object. */
void html_tables_append(HtmlTables *tables, GString *out);

/* Appends `before`, then `value`, which it takes over. */
void html_append_json(GString *out, const char *before, json_t *value);

/* Collects the styled words of a text view, so that the page says what the terminal says. */
typedef struct {
    Page page;
    char *text;
    size_t size;
} Prose;

Page *prose_begin(Prose *prose);
json_t *prose_end(Prose *prose);

/* The whole file, around the JSON text `data`. */
void html_write_page(const char *data, FILE *out);
