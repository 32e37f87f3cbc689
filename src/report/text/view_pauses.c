/* The raw evidence: stacks as a debugger would print them, innermost frame first. */
#include "report/words/waiting.h"
#include "report/words/wording.h"
#include "views.h"

enum { THREAD_AT = 2, FRAME_AT = 4, SOURCE_AT = 8 };

typedef struct {
    Page *page;
    const Analysis *analysis;
    bool in_full; /* with source lines, loops of unknown size and the stacks of idle threads */
    bool late;
} PauseListing;

static void write_position(Page *page, const Loop *loop)
{
    g_autofree char *position = position_label(loop);
    page_move_to(page, SOURCE_AT);
    page_flow(page, FAINT, UNLIMITED, "in the %s", position);
}

char *frame_label(const Frame *frame, bool with_values, bool *late)
{
    const Location *location = frame->location;
    GString *text = g_string_new(location->function ? location->function : "??");
    g_autofree char *arguments = with_values ? arguments_label(frame, late) : g_strdup("");
    g_string_append(text, arguments);
    if (location->line)
        g_string_append_printf(text, " at %s:%d", base_name(location->file), location->line);
    else if (location->module && !location->unnamed)
        g_string_append_printf(text, " in %s", base_name(location->module));
    if (location->clues)
        g_string_append_printf(text, " (%s)", location->clues);
    g_string_append(text, location->approximate ? " (approximate)" : "");
    g_string_append(text, location->inlined ? " (inlined)" : "");
    g_string_append(text, frame->tail_call ? " (tail call)" : "");
    g_string_append(text, frame->guessed ? " (guessed)" : "");
    return g_string_free(text, FALSE);
}

static void write_frame(PauseListing *listing, const Sample *sample, unsigned index)
{
    const Frame *frame = sample->stack->frames[index];
    const Location *location = frame->location;
    g_autofree char *label = frame_label(frame, true, &listing->late);
    Page *page = listing->page;
    bool mine = analysis_is_mine(listing->analysis, sample->process, location);
    page_move_to(page, FRAME_AT);
    page_put(page, FAINT, "#%-2u ", index);
    page_flow(page, mine ? PLAIN : FAINT, UNLIMITED, "%s", label);
    if (mine && listing->in_full)
        write_source(page, listing->analysis->recording, location, SOURCE_AT);
    for (const Loop *loop = frame->loop; loop; loop = loop->outer)
        if (position_tells(loop, listing->in_full))
            write_position(page, loop);
}

static void write_thread(PauseListing *listing, unsigned index, const Sample *sample,
                         SampleRole role)
{
    Page *page = listing->page;
    const Pause *pause = recording_pause(listing->analysis->recording, index);
    g_autoptr(GString) text = g_string_new(NULL);
    if (sample->tasks)
        g_string_printf(text, "%u task%s of thread %d", sample->tasks, plural(sample->tasks),
                        sample->tid);
    else
        g_string_printf(text, "Thread %d (%s)", sample->tid, sample->name ? sample->name : "?");
    if (listing->analysis->processes->len > 1)
        g_string_append_printf(text, " of process %d", sample->process->pid);
    g_string_append_printf(text, ", %s", sample_state_name(sample, role));
    if (sample->call) {
        g_autofree char *call = call_label(sample->call);
        g_string_append_printf(text, " in %s", call);
    }
    const Sample *holder = sample_holder(pause, sample);
    if (holder) {
        g_autofree char *thread = thread_label(holder);
        g_string_append_printf(text, ", held by %s", thread);
    }
    append_circumstances(text, sample);
    if (sample->loading)
        g_string_append_printf(text, ", loading %s", base_name(sample->loading));
    if (analysis_is_echo(listing->analysis, index, sample))
        g_string_append(text, ", with no CPU since its last sample");
    page_move_to(page, THREAD_AT);
    page_flow(page, STRONG, UNLIMITED, "%s", text->str);
    for (unsigned i = 0; i < sample->stack->depth; i++)
        write_frame(listing, sample, i);
    if (sample->stack->cut) {
        page_move_to(page, FRAME_AT);
        page_flow(page, WARNING, UNLIMITED, "%s: %s",
                  role == ROLE_MISSED ? "Missed" : "Stack cut short", sample->stack->cut);
    }
}

bool write_sample(Page *page, const Analysis *analysis, unsigned pause, unsigned sample)
{
    PauseListing listing = {page, analysis, true, false};
    write_thread(&listing, pause, &recording_pause(analysis->recording, pause)->samples[sample],
                 analysis_role(analysis, pause, sample));
    return listing.late;
}

static void write_pause(PauseListing *listing, unsigned index)
{
    Page *page = listing->page;
    const Analysis *analysis = listing->analysis;
    const Pause *pause = recording_pause(analysis->recording, index);
    page_end_line(page);
    g_autofree char *time = g_strdup_printf(", at %.3f s", pause->time);
    page_flow(page, PLACE, UNLIMITED, "Pause %u of %u%s", index + 1,
              analysis->recording->pauses->len, analysis_is_of_dumps(analysis) ? "" : time);
    unsigned idle = 0;
    for (unsigned s = 0; s < pause->sample_count; s++) {
        SampleRole role = analysis_role(analysis, index, s);
        if (role == ROLE_IDLE && !listing->in_full && !analysis_counts(analysis, role))
            idle += !pause->samples[s].tasks;
        else if (role != ROLE_LEFT_OUT)
            write_thread(listing, index, &pause->samples[s], role);
    }
    if (idle > 0) {
        page_move_to(page, THREAD_AT);
        page_flow(page, FAINT, UNLIMITED, "%u idle thread%s: see --view pause=%u", idle,
                  plural(idle), index + 1);
    }
}

static void write_listing(PauseListing listing, unsigned first, unsigned end)
{
    write_heading(listing.page, listing.analysis, UNLIMITED);
    write_deadlocks(listing.page, listing.analysis, UNLIMITED);
    for (unsigned p = first; p < end && !ferror(listing.page->out); p++)
        write_pause(&listing, p);
    if (listing.late) {
        page_end_line(listing.page);
        write_late_legend(listing.page);
    }
}

void view_pauses(Page *page, const Analysis *analysis, const char *argument G_GNUC_UNUSED)
{
    write_listing((PauseListing){page, analysis, false, false}, 0,
                  analysis->recording->pauses->len);
}

void view_pause(Page *page, const Analysis *analysis, const char *argument)
{
    unsigned number = g_ascii_strtoull(argument, NULL, 10);
    write_listing((PauseListing){page, analysis, true, false}, number - 1, number);
}
