/* --view bottom-up: the innermost functions, and under each the calls that lead to it. */
#include "report/words/functions.h"
#include "views.h"

enum { STEP_COLUMNS = 2, SMALLEST_SHARE = 200 };

/* A Branch whose children are being drawn. Stacks can be too deep for recursion. */
typedef struct {
    const Branch *branch;
    unsigned next, level;
} OpenBranch;

static void indent(const Table *table, unsigned level, const char *joint)
{
    unsigned room = (table->page->width - MIN(table->cell, table->page->width)) / 3;
    page_move_to(table->page, table->cell + MIN(level * STEP_COLUMNS, room));
    page_put(table->page, FAINT, "%s", joint);
}

static void draw_rest(const Table *table, const OpenBranch *fork, unsigned least)
{
    unsigned count = fork->branch->children->len - fork->next;
    indent(table, fork->level, "");
    page_put(table->page, FAINT, "%u more, on under %u pauses each", count, least);
    page_end_line(table->page);
}

/* Draws the fork's next child, and returns the fork below it. A sole caller keeps its level. */
static OpenBranch draw_child(Table *table, OpenBranch *fork, bool is_root)
{
    const Branch *child = fork->branch->children->pdata[fork->next++];
    bool sole = !is_root && fork->branch->children->len == 1;
    if (is_root)
        page_end_line(table->page);
    table_put_count(table, &child->tally);
    indent(table, fork->level, is_root ? "" : sole ? "< " : "+ ");
    table_put_function(table, child->function, child->line, &child->tally);
    return (OpenBranch){child, 0, fork->level + !sole};
}

void view_bottom_up(Page *page, const Analysis *analysis, const char *argument G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(Branch) root = profile_bottom_up(profile);
    Table table = table_start(page, profile);
    page_flow(page, FAINT, UNLIMITED,
              "Innermost functions, each above its callers: < is the only caller, + one of "
              "several.");
    table_titles(&table, "Pauses", NULL, "Function");
    unsigned least = analysis->usable / SMALLEST_SHARE;
    g_autoptr(GArray) forks = g_array_new(FALSE, FALSE, sizeof(OpenBranch));
    g_array_append_vals(forks, &(OpenBranch){root, 0, 0}, 1);
    while (forks->len > 0) {
        OpenBranch *fork = &g_array_index(forks, OpenBranch, forks->len - 1);
        const GPtrArray *children = fork->branch->children;
        bool more = children && fork->next < children->len;
        if (more && ((const Branch *)children->pdata[fork->next])->tally.seen >= least) {
            OpenBranch below = draw_child(&table, fork, forks->len == 1);
            g_array_append_val(forks, below);
            continue;
        }
        if (more)
            draw_rest(&table, fork, least);
        g_array_set_size(forks, forks->len - 1);
    }
    table_end(&table);
}
