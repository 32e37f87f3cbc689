/* The prefix tree: whole, and cut down to its repeated branches for the default report. */
#include "report/words/wording.h"
#include "views.h"

enum { STEM_COLUMNS = 3 };

typedef struct {
    Page *page;
    const Analysis *analysis;
    bool whole;
    unsigned least; /* pauses that a branch needs to be drawn */
    GString *stem;  /* what is drawn to the left of the current branch */
    int count_columns;
    bool late;
} Drawing;

/* A node whose children are being drawn. Stacks can be too deep for recursion. */
typedef struct {
    const TreeNode *node;
    unsigned next;
    size_t stem_length;
} OpenNode;

/* The node's only child, if it is on all of the same pauses. */
static const TreeNode *sole_child(const TreeNode *node)
{
    const TreeNode *child = node->children ? node->children->pdata[0] : NULL;
    return child && node->children->len == 1 && child->seen == node->seen ? child : NULL;
}

static void start_line(Drawing *drawing, const char *joint)
{
    size_t room = drawing->page->width / 2 / STEM_COLUMNS * STEM_COLUMNS;
    size_t hidden = drawing->stem->len > room ? drawing->stem->len - room : 0;
    page_put(drawing->page, FAINT, "%s%s%s", hidden ? "<<" : "  ", drawing->stem->str + hidden,
             joint);
}

static void put_count(Drawing *drawing, const TreeNode *node, bool is_root)
{
    const Analysis *analysis = drawing->analysis;
    page_put(drawing->page, node->seen > 1 ? HOT : FAINT, "%*u ",
             is_root ? drawing->count_columns : 0, node->seen);
    if (is_root && analysis->processes->len > 1 && node->process->name)
        page_put(drawing->page, PLAIN, "[%s] ", node->process->name);
}

/* A run of calls that does not fork, on one line. Returns its last node. */
static const TreeNode *draw_run(Drawing *drawing, const TreeNode *node)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    g_ptr_array_add(steps, (gpointer)&node->step);
    while (sole_child(node)) {
        node = sole_child(node);
        g_ptr_array_add(steps, (gpointer)&node->step);
    }
    g_autofree char *chain = chain_label(steps, page_room(drawing->page));
    page_put(drawing->page, PLAIN, "%s", chain);
    put_clues(drawing->page, node->step.location);
    page_end_line(drawing->page);
    return node;
}

static void put_step(Drawing *drawing, const TreeNode *node)
{
    const Step *step = &node->step;
    g_autofree char *label = step_label(step);
    g_autoptr(GString) arguments = g_string_new(NULL);
    append_arguments(arguments, step, ARGS_ALL, &drawing->late);
    Style style = node->seen < 2 ? FAINT : step->mine ? STRONG : PLAIN;
    page_put(drawing->page, style, "%s", label);
    put_clues(drawing->page, step->location);
    if (step->location->line && !code_labels(step->location).top_level)
        page_put(drawing->page, FAINT, "  %s", base_name(step->location->file));
    page_put(drawing->page, node->seen < 2 ? FAINT : PLAIN, "  %s", arguments->str);
    page_end_line(drawing->page);
}

/* The same, a call to a line and with arguments. */
static const TreeNode *draw_run_in_full(Drawing *drawing, const TreeNode *node)
{
    unsigned column = drawing->page->column;
    put_step(drawing, node);
    while (sole_child(node)) {
        node = sole_child(node);
        start_line(drawing, "");
        page_move_to(drawing->page, column);
        page_put(drawing->page, FAINT, "> ");
        put_step(drawing, node);
    }
    return node;
}

static void draw_rest(Drawing *drawing, const OpenNode *fork)
{
    unsigned count = fork->node->children->len - fork->next;
    const TreeNode *largest = fork->node->children->pdata[fork->next];
    start_line(drawing, fork->node->parent ? "`- " : "");
    if (largest->seen == 1)
        page_put(drawing->page, FAINT, "%u stack%s seen once", count, plural(count));
    else
        page_put(drawing->page, FAINT, "%u smaller branch%s", count, count == 1 ? "" : "es");
    page_end_line(drawing->page);
}

/* Draws the fork's next child, and returns the fork below it. */
static OpenNode draw_branch(Drawing *drawing, OpenNode *fork)
{
    const TreeNode *node = fork->node->children->pdata[fork->next++];
    bool is_root = !fork->node->parent, is_last = fork->next == fork->node->children->len;
    start_line(drawing, is_root ? "" : is_last ? "`- " : "|- ");
    put_count(drawing, node, is_root);
    if (is_root)
        g_string_append_printf(drawing->stem, "%*s", drawing->count_columns - 1, "");
    else
        g_string_append(drawing->stem, is_last ? "   " : "|  ");
    node = drawing->whole ? draw_run_in_full(drawing, node) : draw_run(drawing, node);
    return (OpenNode){node, 0, drawing->stem->len};
}

static void draw(Drawing *drawing)
{
    g_autoptr(GString) stem = drawing->stem = g_string_new(NULL);
    g_autoptr(GArray) forks = g_array_new(FALSE, FALSE, sizeof(OpenNode));
    g_array_append_vals(forks, &(OpenNode){drawing->analysis->tree, 0, 0}, 1);
    drawing->count_columns = g_snprintf(NULL, 0, "%u", drawing->analysis->tree->seen);
    while (forks->len > 0 && drawing->page->lines < drawing->page->max_lines) {
        OpenNode *fork = &g_array_index(forks, OpenNode, forks->len - 1);
        const GPtrArray *children = fork->node->children;
        g_string_truncate(stem, fork->stem_length);
        bool more = children && fork->next < children->len;
        if (more && ((const TreeNode *)children->pdata[fork->next])->seen >= drawing->least) {
            OpenNode below = draw_branch(drawing, fork);
            g_array_append_val(forks, below);
            continue;
        }
        /* Small branches are worth a line beside large ones, or if they add up. */
        if (more && (fork->next > 0 || forks->len == 1 || children->len > 3))
            draw_rest(drawing, fork);
        g_array_set_size(forks, forks->len - 1);
    }
    drawing->stem = NULL;
}

void write_shared_stacks(Page *page, const Analysis *analysis, unsigned max_lines)
{
    Drawing drawing = {.analysis = analysis, .least = MAX(2, analysis->tree->seen / 20)};
    for (; drawing.least < analysis->tree->seen; drawing.least += 1 + drawing.least / 8) {
        Page trial = {.width = page->width, .max_lines = max_lines + 1};
        drawing.page = &trial;
        draw(&drawing);
        if (trial.lines <= max_lines)
            break;
    }
    unsigned limit = page->max_lines;
    page->max_lines = MIN(limit, page->lines + max_lines);
    drawing.least = MIN(drawing.least, analysis->tree->seen);
    drawing.page = page;
    draw(&drawing);
    page->max_lines = limit;
}

void view_tree(Page *page, const Analysis *analysis, const char *argument G_GNUC_UNUSED)
{
    write_heading(page, analysis, UNLIMITED);
    page_end_line(page);
    page_flow(page, FAINT, UNLIMITED,
              "Stacks merged from the outermost call inward. A count is the pauses that share the "
              "branch.");
    Drawing drawing = {.page = page, .analysis = analysis, .whole = true, .least = 1};
    draw(&drawing);
    page_end_line(page);
    if (drawing.late)
        write_late_legend(page);
    write_uncounted(page, analysis, UNLIMITED);
}
