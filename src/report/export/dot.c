/* --format dot: the whole call graph, for Graphviz. */
#include "report/formats.h"
#include "report/words/functions.h"
#include "report/words/wording.h"

enum { LABEL_COLUMNS = 60 };

/* Graphviz reads both backslash escapes and entities in a label. */
static void put_escaped(FILE *out, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "&", "&amp;", 0);
    fputs(escaped->str, out);
}

static double share(const Profile *profile, const Tally *tally)
{
    return MIN(1.0, (double)tally->seen / MAX(profile->analysis->usable, 1));
}

static void write_node(const Profile *profile, const Function *function, FILE *out)
{
    const Tally *all = &function->inclusive;
    g_autofree char *name = short_function(function->location);
    g_autofree char *origin = g_strdup(function->location->clues) ?: function_origin(function);
    g_autofree char *place = text_shortened(origin, LABEL_COLUMNS);
    g_autofree char *pauses = pauses_label(all, LABEL_COLUMNS);
    g_autofree char *marks = function_marks(profile, function, 0);
    fprintf(out, "  f%u [label=\"", function->index);
    put_escaped(out, name);
    fputs("\\n", out);
    put_escaped(out, place);
    fprintf(out, "%s%s", *marks ? "\\n" : "", marks);
    fprintf(out, "\\n%u pause%s, %u exclusive\", tooltip=\"%s\", fillcolor=\"%s %.2f 1\"];\n",
            all->seen, plural(all->seen), function->exclusive.seen, pauses,
            all->step.mine ? "0.07" : "0.58", 0.08 + 0.5 * share(profile, all));
}

static void write_edge(const Profile *profile, const Branch *call, FILE *out)
{
    g_autofree char *pauses = pauses_label(&call->tally, LABEL_COLUMNS);
    fprintf(out, "  f%u -> f%u [label=\" %u pause%s\", tooltip=\"%s\", penwidth=%.1f];\n",
            call->function->index, call->callee->index, call->tally.seen, plural(call->tally.seen),
            pauses, 1 + 3 * share(profile, &call->tally));
}

void dot_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(Branch) calls = profile_calls(profile, CALLS_BY_FUNCTION, NULL);
    g_autofree char *title = profile_title(profile);
    fputs("digraph pausesample {\n  graph [fontname=Helvetica, labelloc=t, label=\"", out);
    put_escaped(out, title);
    fputs("\"];\n  node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\"];\n"
          "  edge [fontname=Helvetica, fontsize=10, color=gray40];\n",
          out);
    for (unsigned f = 0; f < profile->functions->len; f++)
        write_node(profile, profile->functions->pdata[f], out);
    for (unsigned c = 0; c < calls->children->len; c++)
        write_edge(profile, calls->children->pdata[c], out);
    fputs("}\n", out);
}
