/* The rows of a finding that explain it: the activity, loops, locks, repeated calls and the
 * question. */
#include "report/text/views.h"
#include "report/words/waiting.h"
#include "report/words/wording.h"

void write_doing(Page *page, const Finding *finding, unsigned rows)
{
    const Hint *hint = &finding->hint;
    if (!hint->activity || rows < 2)
        return;
    g_autofree char *activity = activity_label(hint);
    g_autofree char *objects = objects_label(&hint->calls, false);
    start_row(page, "Doing");
    page_flow(page, PLAIN, 2, "%s%s%s (%u of its %u samples)", activity, *objects ? ": " : "",
              objects, hint->samples, finding->step.samples);
}

/* A function that shows nothing is told by its callers. */
void write_clues(Page *page, const Finding *finding, unsigned rows)
{
    const Location *at = finding->step.location, *named = NULL, *described = NULL;
    for (unsigned i = 0; at->unnamed && !named && i < finding->chain->len; i++) {
        const Location *caller = g_array_index(finding->chain, Step, i).location;
        named = caller->unnamed ? NULL : caller;
        described = described ?: caller->clues ? caller : NULL;
    }
    g_autoptr(GString) text = g_string_new(at->clues);
    const Location *callers[] = {at->clues ? NULL : described, named};
    for (size_t i = 0; i < G_N_ELEMENTS(callers); i++) {
        g_autofree char *caller = callers[i] ? described_function(callers[i]) : NULL;
        if (caller) {
            append_separator(text, "; ");
            g_string_append_printf(text, "runs under %s", caller);
        }
    }
    if (text->len > 0) {
        start_row(page, "Clues");
        page_flow(page, PLAIN, rows + 1, "%s", text->str);
    }
}

static void write_inside(Page *page, const Analysis *analysis, const Finding *finding,
                         unsigned rows)
{
    const Finding *inside = finding_inside(finding);
    const Location *at = inside->step.location;
    const Package *package = finding->package;
    g_autofree char *place = line_label(at);
    g_autofree char *library =
        package ? g_strjoin(" ", package->name, package->version, NULL)
                : g_strdup(at->language || at->unnamed ? "" : base_name(at->module));
    start_row(page, "Inside");
    page_flow(page, PLAIN, 2, "%s%s%s (%u pause%s)", library, *library ? ", " : "", place,
              inside->pauses->len, plural(inside->pauses->len));
    if (rows > 1)
        write_source(page, analysis->recording, at, ROW_TEXT_AT - 2);
    if (rows > 1)
        write_clues(page, inside, 2);
}

void write_loops(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows)
{
    const Finding *deepest = finding_inside(finding) ?: finding;
    if (finding->inside)
        write_inside(page, analysis, finding, rows);
    g_autofree char *loops = loops_label(deepest);
    if (loops) {
        start_row(page, "Loops");
        page_flow(page, PLAIN, rows + 1, "%s", loops);
    }
    const LoopFacts *quoted[] = {deepest->outer_loop, deepest->inner_loop};
    for (size_t i = 0; loops && rows > 2 && i < G_N_ELEMENTS(quoted); i++)
        if (quoted[i] && quoted[i]->kind == LOOP_IN_CODE &&
            quoted[i]->location.line != deepest->step.location->line)
            write_source(page, analysis->recording, &quoted[i]->location, ROW_TEXT_AT - 2);
    const Finding *counted =
        deepest->calls_per_second > 0 || finding->calls_per_second == 0 ? deepest : finding;
    Range share = counted->thread_share;
    bool timed = !counted->merged.first && !counted->own_time && share.high < 3 * share.low;
    g_autofree char *often = often_label(counted, timed ? (share.low + share.high) / 2 : 0);
    if (often && rows > 1) {
        start_row(page, "How often");
        page_flow(page, PLAIN, 2, "%s", often);
    }
}

static char *holder_label(const Holder *holder)
{
    g_autofree char *thread = thread_label(holder->sample);
    GString *out = g_string_new(thread);
    if (holder->several_threads)
        g_string_append(out, " and others in turn");
    if (!holder->location)
        return g_string_free(g_string_append(out, ", whose stack was missed"), FALSE);
    g_autofree char *line = line_label(holder->location);
    g_string_append_printf(out, ", at %s", line);
    if (holder->call.samples * 2 > holder->pauses) {
        g_autofree char *call = calls_label(&holder->call);
        g_string_append_printf(out, ", %s in %s",
                               holder->waiting * 2 > holder->pauses ? "waiting" : "busy", call);
    } else if (holder->library) {
        g_autofree char *function = short_function(holder->library);
        g_string_append_printf(out, ", calling %s", function);
    } else if (holder->waiting * 2 <= holder->pauses) {
        g_string_append(out, ", running");
    }
    return g_string_free(out, FALSE);
}

static void write_holders(Page *page, const Analysis *analysis, const GArray *holders,
                          unsigned rows)
{
    for (unsigned i = 0; i < MIN(holders->len, MAX(rows - 1, 1)); i++) {
        const Holder *holder = &g_array_index(holders, Holder, i);
        g_autofree char *label = holder_label(holder);
        start_row(page, i == 0 ? "Held by" : "");
        page_flow(page, PLAIN, 2, "%s (%u pause%s)", label, holder->pauses, plural(holder->pauses));
        if (i == 0 && holder->location && rows > 1)
            write_source(page, analysis->recording, holder->location, ROW_TEXT_AT - 2);
    }
}

void write_locks(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows)
{
    write_holders(page, analysis, finding->holders, rows);
    if (!finding_holds_lock(finding) || finding->holders->len > 0)
        return;
    g_autofree char *locks = objects_label(&finding->blocks.locks, true);
    unsigned waiters = finding->blocks.most_waiters;
    start_row(page, "Holding");
    page_flow(page, PLAIN, 2, "%s, while %s%u other thread%s waited for it (%u of its %u samples)",
              *locks ? locks : "a mutex", waiters > 1 ? "up to " : "", waiters, plural(waiters),
              finding->blocks.samples, finding->step.samples);
}

/* Takes over `text`, which may be NULL. */
static void write_row(Page *page, const char *title, char *text, unsigned rows)
{
    if (text) {
        start_row(page, title);
        page_flow(page, PLAIN, rows, "%s", text);
    }
    g_free(text);
}

static char *allocators_label(const Finding *finding)
{
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; i < KEPT_ALLOCATORS && finding->allocators[i].location; i++) {
        const Allocator *line = &finding->allocators[i];
        g_autofree char *place = short_place(line->location);
        g_autofree char *function = short_function(line->location);
        g_string_append_printf(out, "%s%s in %s (%u pause%s)",
                               i ? ", " : "seen allocating: ", place, function, line->seen,
                               plural(line->seen));
    }
    if (out->len == 0)
        g_string_append(out, "no line was seen allocating. More pauses (-n) may show one.");
    return g_string_free(out, FALSE);
}

void write_waits(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows)
{
    if (finding->collects)
        write_row(page, "Made by", allocators_label(finding), rows + 1);
    write_row(page, "Other end", counterpart_label(analysis, finding), rows + 1);
    write_row(page, "Tasks", tasks_label(finding), 2);
    write_row(page, "Kernel", kernel_label(finding), rows + 1);
    g_autofree char *frames = kernel_frames_label(&finding->kernel);
    if (frames && finding->kernel.notable && rows > 2)
        write_row(page, "", g_strdup_printf("%ux in %s", finding->kernel.framed, frames), 2);
}

void write_questions(Page *page, const Finding *finding, unsigned rows)
{
    const Repeat *repeat = &finding->repeat;
    if (repeat->calls > 0) {
        g_autofree char *function = short_function(repeat->location);
        g_autofree char *all = arguments_label(repeat->frame, NULL);
        g_autofree char *arguments = text_shortened(all, page->width / 2);
        start_row(page, "Repeated");
        page_flow(page, PLAIN, rows + 1,
                  "%s%s in at least %u different calls. Could the result be cached?", function,
                  arguments, repeat->calls);
    }
    g_autofree char *question = question_label(finding);
    if (question) {
        start_row(page, "Ask");
        page_flow(page, STRONG, rows + 1, "%s", question);
    }
}

char *question_label(const Finding *finding)
{
    const char *question = finding->hint.question;
    if (finding_holds_gil(finding) && !question && !finding->outer_loop)
        return g_strdup("Could this run in another process, or in code that releases the GIL?");
    if (finding_stalls_tasks(finding) && !question && !finding->outer_loop)
        return g_strdup("Could this run in a thread or a process, or await now and then?");
    if (finding_holds_lock(finding) && finding->holders->len == 0 && !finding_holds_gil(finding)) {
        if (finding->waiting * 2 > finding->step.samples &&
            (finding->inside || g_array_index(finding->routes, Route, 0).callee))
            question = "If the threads want different things, could each thing have its own lock?";
        return g_strconcat("Must the lock be held during this?", question ? " " : NULL, question,
                           NULL);
    }
    if (finding->hint.decisive)
        return g_strdup(question);
    const Finding *inside = finding_inside(finding);
    if (inside && inside->outer_loop && inside->inner_is_below)
        return g_strdup(
            "Could the library be given less at a time? Does a newer version do better? If "
            "not, the place inside is what its makers need to know.");
    /* What a loop's body calls says less than the loops do, unless that is the scan itself. */
    bool scans = finding->inner_loop && finding->inner_loop->kind == LOOP_SCAN;
    return question && scans ? g_strdup(question) : loops_question(finding) ?: g_strdup(question);
}
