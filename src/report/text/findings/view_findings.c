/* The default report. It is tried with less and less detail until it fits. */
#include "report/text/views.h"
#include "report/words/debug_info.h"
#include "report/words/wording.h"

#include <string.h>

enum { MAX_LINES = 70, MOST_TREE_LINES = 16, LEAST_TREE_LINES = 6 };

typedef struct {
    unsigned findings;     /* how many are shown in full */
    unsigned rows;         /* lines for each part of a finding */
    unsigned remark_lines; /* lines for each remark */
} Detail;

static const Detail DETAILS[] = {{5, 4, 8}, {4, 4, 8}, {3, 4, 8}, {3, 3, 8},
                                 {3, 2, 8}, {2, 2, 6}, {1, 2, 4}, {1, 1, 2}};

static const char *why_no_finding(const Analysis *analysis)
{
    if (analysis->usable == 0)
        return "No stack could be taken, so there is nothing to report.";
    if (analysis->samples.counted == 0 && analysis->gil_only)
        return "No thread was seen holding a GIL. Leave out --gil to count the others.";
    if (analysis->samples.counted == 0 && analysis->busy_children.process)
        return "The time goes to its children, which were not sampled.";
    if (analysis->samples.counted == 0)
        return "Every thread was idle, waiting for work. Sample the program while it is being "
               "slow, or add --idle to count the waiting.";
    if (analysis->recording->pauses->len == 1 &&
        recording_pause(analysis->recording, 0)->samples->process->in_core)
        return "One core cannot show where the time goes: give several, written at different "
               "moments. --view pause=1 shows whole stacks.";
    if (analysis->usable < 2 && analysis_is_of_dumps(analysis))
        return "One dump cannot show where the time goes: give several, taken at different "
               "moments. --view pause=1 shows whole stacks.";
    if (analysis_is_of_dumps(analysis))
        return "No line stands out. More samples can show smaller costs, and --view tree shows how "
               "they add up.";
    if (analysis->samples.counted < 2)
        return "One sample of work cannot show what repeats. Take more pauses with -n.";
    if (analysis->instants < 2 && analysis->samples.echoes > 0)
        return "All the pauses saw one instant, which cannot show what repeats.";
    if (analysis->usable < 2)
        return "One pause cannot show what repeats. Take more; --view pause=1 shows this one.";
    return "No line stands out: the time is spread over many. More pauses (-n) can show smaller "
           "costs, and --view tree shows how they add up.";
}

static bool has_lead(const Analysis *analysis)
{
    for (unsigned i = 0; i < analysis->findings->len; i++)
        if (g_array_index(analysis->findings, Finding, i).confidence == CONFIDENCE_LEAD)
            return true;
    return false;
}

static void write_debug_info_advice(Page *page, const Analysis *analysis, unsigned max_lines)
{
    g_autofree char *advice = debug_info_advice(analysis);
    g_auto(GStrv) lines = g_strsplit(advice ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        page_move_to(page, strspn(*line, " "));
        page_flow(page, WARNING, max_lines, "%s", *line + strspn(*line, " "));
    }
}

static void write_advice(Page *page, const Analysis *analysis, unsigned lines)
{
    unsigned counted = analysis->samples.counted, in_library = analysis->samples.in_library;
    write_debug_info_advice(page, analysis, MAX(lines, 3));
    if (analysis->importing.seen >= 2)
        page_flow(page, FAINT, lines,
                  "%u of %u pauses were in imports: --view imports shows each module.",
                  analysis->importing.seen, analysis->usable);
    if (analysis->findings->len == 0 || analysis->deadlocks->len > 0)
        return;
    const Finding *first = &g_array_index(analysis->findings, Finding, 0);
    if (in_library * 2 > counted && !first->inside && analysis->samples.with_lines * 2 >= counted)
        page_flow(page, FAINT, lines,
                  "%u of %u samples ended in library code. You need not change that: your lines "
                  "call it.",
                  in_library, counted);
    if (analysis->parallel && !analysis->recording->event)
        page_flow(page, FAINT, lines,
                  "No speedup is given: the program gains only if it is waiting on those threads.");
    bool of_dumps = analysis_is_of_dumps(analysis);
    if (has_lead(analysis) && !analysis->recording->weighted)
        page_flow(page, FAINT, lines, "A lead may be chance. More %s will tell.",
                  of_dumps ? "samples" : "pauses (-n)");
    bool countable = analysis->recording->counts->len == 0 && first->calls_per_second == 0 &&
                     !first->step.location->language && !of_dumps;
    page_flow(page, FAINT, lines, "Counts are pauses, not calls%s. Fix one thing and run again.",
              countable                          ? " (for those: --count FUNCTION)"
              : analysis->recording->counts->len ? ", except under \"Real calls\""
                                                 : "");
}

static void write_report(Page *page, const Analysis *analysis, Detail detail, unsigned tree_lines)
{
    write_heading(page, analysis, detail.remark_lines);
    page_end_line(page);
    write_deadlocks(page, analysis, detail.remark_lines);
    write_programs(page, analysis);
    bool late = analysis->recording->pauses->len == 1 && analysis->usable > 0 &&
                write_thread_groups(page, analysis, 2 * detail.findings);
    if (analysis->findings->len > 0)
        write_overview(page, analysis);
    else
        page_flow(page, PLAIN, detail.remark_lines, "%s", why_no_finding(analysis));
    write_counts(page, analysis, detail.remark_lines);
    for (unsigned i = 0; i < MIN(analysis->findings->len, detail.findings); i++) {
        page_end_line(page);
        late |= write_finding(page, analysis, i, detail.rows);
    }
    if (analysis->tree->seen >= 2) {
        page_end_line(page);
        page_put(page, STRONG, "Shared stacks");
        page_put(page, FAINT, ", in pauses (all of them: --view tree)");
        page_end_line(page);
        write_shared_stacks(page, analysis, tree_lines);
    }
    page_end_line(page);
    if (late)
        write_late_legend(page);
    write_progress(page, analysis, detail.remark_lines);
    write_uncounted(page, analysis,
                    analysis->samples.counted ? MIN(detail.remark_lines, 3) : detail.remark_lines);
    write_advice(page, analysis, detail.remark_lines);
}

static bool fits(const Page *page, const Analysis *analysis, Detail detail, unsigned tree_lines)
{
    Page trial = {.width = page->width, .max_lines = UNLIMITED};
    write_report(&trial, analysis, detail, tree_lines);
    return trial.lines <= MAX_LINES;
}

void view_findings(Page *page, const Analysis *analysis, const char *argument G_GNUC_UNUSED)
{
    size_t level = 0;
    while (level + 1 < G_N_ELEMENTS(DETAILS) &&
           !fits(page, analysis, DETAILS[level], LEAST_TREE_LINES * 2))
        level++;
    unsigned tree_lines = MOST_TREE_LINES;
    while (tree_lines > LEAST_TREE_LINES && !fits(page, analysis, DETAILS[level], tree_lines))
        tree_lines -= 2;
    page->max_lines = MAX_LINES;
    write_report(page, analysis, DETAILS[level], tree_lines);
}
