/* --view callers=FUNCTION: its callers above it and its callees below. */
#include "report/words/functions.h"
#include "report/words/wording.h"
#include "views.h"

static void write_callers(Table *table, const Branch *calls, const Function *function)
{
    table_titles(table, "Pauses", NULL, "Called by, and with which arguments");
    unsigned before = table->page->lines;
    for (unsigned c = 0; c < calls->children->len; c++) {
        const Branch *call = calls->children->pdata[c];
        if (call->callee != function)
            continue;
        table_put_count(table, &call->tally);
        table_put_function(table, call->function, call->line, &call->tally);
    }
    if (table->page->lines == before)
        table_titles(table, "", NULL, "(nothing: it is the outermost frame)");
}

static void write_callees(Table *table, const Branch *calls, const Function *function)
{
    table_titles(table, "Pauses", NULL, "Calls");
    for (unsigned c = 0; c < calls->children->len; c++) {
        const Branch *call = calls->children->pdata[c];
        if (call->function != function)
            continue;
        table_put_count(table, &call->tally);
        if (call->line) {
            g_autofree char *marks = function_marks(table->profile, function, call->line);
            g_autoptr(GString) line = g_string_new(NULL);
            append_marks(line, marks);
            page_put(table->page, FAINT, "line %d%s: ", call->line, line->str);
        }
        table_put_function(table, call->callee, 0, &call->tally);
    }
    table_put_count(table, &function->exclusive);
    page_put(table->page, PLAIN, "(its own code)");
    page_end_line(table->page);
}

void view_callers(Page *page, const Analysis *analysis, const char *argument)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    const Function *function = function_find(profile, argument, NULL);
    g_autoptr(Branch) calls = profile_calls(profile, CALLS_BY_LINE, function);
    Table table = table_start(page, profile);
    write_callers(&table, calls, function);
    page_end_line(page);
    table_put_count(&table, &function->inclusive);
    page_put(page, PLACE, "=> ");
    table_put_function(&table, function, 0, &function->inclusive);
    page_end_line(page);
    write_callees(&table, calls, function);
    table_end(&table);
}
