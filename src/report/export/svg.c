/* --format svg: a flame graph with no script, whose tooltips hold the pauses and arguments. */
#include "report/formats.h"
#include "report/words/functions.h"
#include "report/words/wording.h"

enum { WIDTH = 1200, MARGIN = 10, ROW = 18, HEAD = 56, TIP_COLUMNS = 60, DEEPEST_UNFOLDED = 100 };
static const double LETTER = 7.3, THINNEST = 0.2;

typedef struct {
    const Branch *branch;
    unsigned level, start; /* in samples from the left */
} Box;

static void put_escaped(FILE *out, const char *text)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    fputs(escaped, out);
}

/* Level by level, since stacks can be too deep for recursion. */
static GArray *lay_out(const Branch *root, double scale)
{
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(Box));
    g_array_append_vals(boxes, &(Box){root, 0, 0}, 1);
    for (unsigned b = 0; b < boxes->len; b++) {
        Box box = g_array_index(boxes, Box, b);
        for (unsigned c = 0; box.branch->children && c < box.branch->children->len; c++) {
            const Branch *child = box.branch->children->pdata[c];
            if (child->tally.step.samples * scale >= THINNEST)
                g_array_append_vals(boxes, &(Box){child, box.level + 1, box.start}, 1);
            box.start += child->tally.step.samples;
        }
    }
    return boxes;
}

static char *tooltip(const Profile *profile, const Branch *branch)
{
    const Tally *tally = &branch->tally;
    g_autofree char *name =
        branch->function ? function_full_name(branch->function) : g_strdup("all");
    g_autofree char *pauses = pauses_label(tally, TIP_COLUMNS);
    GString *tip = g_string_new(name);
    g_string_append_printf(tip, "\n%u of %u pauses, %u sample%s: %s", tally->seen,
                           profile->analysis->usable, tally->step.samples,
                           plural(tally->step.samples), pauses);
    if (branch->function) {
        bool late = false;
        g_autofree char *origin = function_origin(branch->function);
        g_string_append_printf(tip, "\n%s ", origin);
        append_arguments(tip, &tally->step, ARGS_ALL, &late);
        g_autofree char *marks = function_marks(profile, branch->function, 0);
        const char *clues = branch->function->location->clues;
        g_string_append_printf(tip, "%s%s", clues ? "\n" : "", clues ?: "");
        g_string_append_printf(tip, "%s%s", *marks ? "\n" : "", marks);
        g_string_append(tip, late ? "\n* read after the thread went on" : "");
    }
    return g_string_free(tip, FALSE);
}

/* Warm for the user's code and cool for libraries; a name keeps its shade from run to run. */
static unsigned color_of(const Branch *branch, const char *name)
{
    static const unsigned WARM[] = {0xf9a65a, 0xfbb870, 0xf7955f, 0xfcc97f, 0xf8ad80};
    static const unsigned COOL[] = {0xa9c7e4, 0xb9d3ea, 0x9fc0d9, 0xc3d6e6, 0xadd0dd};
    if (!branch->function)
        return 0xdddddd;
    return (branch->tally.step.mine ? WARM : COOL)[g_str_hash(name) % G_N_ELEMENTS(WARM)];
}

static void write_box(const Profile *profile, const Box *box, double scale, unsigned y, FILE *out)
{
    const Branch *branch = box->branch;
    double x = MARGIN + box->start * scale, width = branch->tally.step.samples * scale;
    g_autofree char *tip = tooltip(profile, branch);
    g_autofree char *name =
        branch->function ? described_function(branch->function->location) : g_strdup("all");
    fputs("<g><title>", out);
    put_escaped(out, tip);
    fprintf(out, "</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>",
            x, y, width, ROW, color_of(branch, name));
    if (width >= 6 * LETTER) {
        g_autofree char *label =
            g_strconcat(name, branch->tally.step.recursive ? " (recursive)" : "", NULL);
        g_autofree char *fitted = text_shortened(label, (size_t)(width / LETTER) - 1);
        fprintf(out, "<text x=\"%.2f\" y=\"%u\">", x + 4, y + ROW - 5);
        put_escaped(out, fitted);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void write_head(const Profile *profile, unsigned height, FILE *out)
{
    g_autofree char *title = profile_title(profile);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\">\n"
            "<style>g rect{stroke:#fff;stroke-width:.6}g:hover rect{stroke:#222}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"%d\" y=\"22\" font-size=\"16\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height, MARGIN);
    put_escaped(out, title);
    fprintf(out,
            "</text>\n<text x=\"%d\" y=\"42\" fill=\"#555\">Width is samples: one for each working "
            "thread in each pause. Orange is your code, blue a library's. Point at a box for its "
            "pauses and arguments.</text>\n",
            MARGIN);
}

void svg_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(Branch) root = profile_top_down(profile, profile->deepest > DEEPEST_UNFOLDED);
    double scale = (WIDTH - 2.0 * MARGIN) / MAX(profile->hits->len, 1);
    g_autoptr(GArray) boxes = lay_out(root, scale);
    unsigned top = g_array_index(boxes, Box, boxes->len - 1).level;
    write_head(profile, HEAD + (top + 1) * ROW + MARGIN, out);
    for (unsigned b = 0; b < boxes->len; b++) {
        const Box *box = &g_array_index(boxes, Box, b);
        write_box(profile, box, scale, HEAD + (top - box->level) * ROW, out);
    }
    fputs("</svg>\n", out);
}
