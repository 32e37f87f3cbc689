/* What the views by function share: rows that start with a count and the pauses behind it. */
#include "report/words/functions.h"
#include "report/words/wording.h"
#include "views.h"

enum { GAP = 2, NARROWEST_CELL = 11, WIDEST_CELL = 26, LEAST_ARGUMENT_ROOM = 12 };

Table table_start(Page *page, const Profile *profile)
{
    const Analysis *analysis = profile->analysis;
    write_heading(page, analysis, UNLIMITED);
    page_end_line(page);
    int digits = g_snprintf(NULL, 0, "%u", analysis->recording->pauses->len);
    unsigned needed = MAX(NARROWEST_CELL, 3 * digits + sizeof " #-,...");
    return (Table){page, profile, digits, MAX(needed, MIN(page->width / 5, WIDEST_CELL)),
                   .late = false};
}

void table_titles(Table *table, const char *first, const char *second, const char *rest)
{
    const char *titles[] = {first, second};
    for (unsigned i = 0; i < G_N_ELEMENTS(titles) && titles[i]; i++) {
        page_put(table->page, FAINT, "%s", titles[i]);
        page_move_to(table->page, (i + 1) * table->cell);
    }
    page_put(table->page, FAINT, "%s", rest);
    page_end_line(table->page);
}

void table_put_count(Table *table, const Tally *tally)
{
    Page *page = table->page;
    unsigned end = page->column + table->cell;
    if (tally) {
        g_autofree char *pauses = pauses_label(tally, table->cell - table->digits - 1 - GAP);
        page_put(page, tally->seen > 1 ? HOT : FAINT, "%*u ", table->digits, tally->seen);
        page_put(page, FAINT, "%s", pauses);
    }
    page_move_to(page, end);
}

void table_put_marks(Table *table, const char *marks)
{
    if (!*marks || page_room(table->page) < LEAST_ARGUMENT_ROOM)
        return;
    page_put(table->page, WARNING, "  [%s]", marks);
    table->marked = true;
}

void table_put_arguments(Table *table, const Tally *tally)
{
    if (tally && page_room(table->page) >= LEAST_ARGUMENT_ROOM) {
        g_autoptr(GString) arguments = g_string_new(NULL);
        append_arguments(arguments, &tally->step, ARGS_ALL, &table->late);
        page_put(table->page, PLAIN, "  %s", arguments->str);
    }
    page_end_line(table->page);
}

void table_put_function(Table *table, const Function *function, int line, const Tally *tally)
{
    const Location *location = function->location;
    g_autofree char *name = short_function(location);
    g_autofree char *place = line ? g_strdup_printf("%s:%d", base_name(location->file), line)
                                  : function_origin(function);
    page_put(table->page, function->inclusive.step.mine ? STRONG : PLAIN, "%s%s%s", name,
             tally && tally->step.recursive ? " (recursive)" : "",
             tally && tally->step.guessed ? " (guessed)" : "");
    if (!location->unnamed && page_room(table->page) >= LEAST_ARGUMENT_ROOM)
        page_put(table->page, FAINT, "  %s", place);
    g_autofree char *marks = function_marks(table->profile, function, line);
    table_put_marks(table, marks);
    put_clues(table->page, location);
    table_put_arguments(table, tally);
}

void table_end(Table *table)
{
    Page *page = table->page;
    page_end_line(page);
    page_flow(page, FAINT, UNLIMITED,
              "Counts are pauses, not calls; recursion and threads count once. After # come the "
              "pauses themselves: --view pause=N shows one.");
    if (table->marked)
        page_flow(page, FAINT, UNLIMITED,
                  "In brackets: the passes of a large loop, and the calls that a line was measured "
                  "to make.");
    if (table->profile->hidden)
        page_flow(page, FAINT, UNLIMITED,
                  "The %s interpreter's own work counts as that of the frame that called it. "
                  "--native shows it apart.",
                  table->profile->hidden->title);
    if (table->late)
        write_late_legend(page);
    write_uncounted(page, table->profile->analysis, UNLIMITED);
}
