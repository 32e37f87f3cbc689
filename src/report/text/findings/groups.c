/* A single pause has nothing that repeats in time. What it can show is which threads stand in the
 * same place, and who holds what they wait for. */
#include "report/text/views.h"
#include "report/words/waiting.h"
#include "report/words/wording.h"

enum { GROUP_AT = 3, FRAME_AT = 6, OWN_FRAMES = 3, IDS_SHOWN = 4, MOST_GROUPS = 200 };

typedef struct {
    const Sample *first;
    SampleRole role;
    unsigned count; /* of threads, or of tasks */
    bool holds;     /* a lock that another waits for */
    GString *ids;
} ThreadGroup;

static bool belongs(const ThreadGroup *group, const Sample *sample, SampleRole role)
{
    const Sample *first = group->first;
    return role == group->role && sample->process == first->process &&
           sample->holder == first->holder && !sample->tasks == !first->tasks &&
           (sample->call ? sample->call->name : NULL) == (first->call ? first->call->name : NULL) &&
           stacks_share_places(sample->stack, first->stack);
}

static int compare_groups(gconstpointer left, gconstpointer right)
{
    const ThreadGroup *a = left, *b = right;
    return (a->role == ROLE_IDLE) - (b->role == ROLE_IDLE) ?: b->holds - a->holds ?: (b->count > a->count) - (b->count < a->count);
}

static void group_clear(gpointer group)
{
    g_string_free(((ThreadGroup *)group)->ids, TRUE);
}

/* *left_out counts the threads that got no group. */
static GArray *group_threads(const Analysis *analysis, unsigned *left_out)
{
    const Pause *pause = recording_pause(analysis->recording, 0);
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(ThreadGroup));
    g_array_set_clear_func(groups, group_clear);
    for (unsigned s = 0; s < pause->sample_count; s++)
        if (pause->samples[s].holder)
            g_hash_table_add(holders, GINT_TO_POINTER(pause->samples[s].holder));
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Sample *sample = &pause->samples[s];
        SampleRole role = analysis_role(analysis, 0, s);
        unsigned index = 0;
        if (role == ROLE_LEFT_OUT || sample->stack->depth == 0)
            continue;
        while (index < groups->len &&
               !belongs(&g_array_index(groups, ThreadGroup, index), sample, role))
            index++;
        if (index == MOST_GROUPS) {
            ++*left_out;
            continue;
        }
        if (index == groups->len)
            g_array_append_vals(groups, &(ThreadGroup){sample, role, .ids = g_string_new(NULL)}, 1);
        ThreadGroup *group = &g_array_index(groups, ThreadGroup, index);
        if (group->count < IDS_SHOWN)
            g_string_append_printf(group->ids, "%s%d", group->count ? ", " : "", sample->tid);
        group->count += MAX(sample->tasks, 1);
        group->holds |=
            !sample->tasks && g_hash_table_contains(holders, GINT_TO_POINTER(sample->tid));
    }
    g_array_sort(groups, compare_groups);
    return groups;
}

static void write_title(Page *page, const ThreadGroup *group)
{
    const Sample *sample = group->first;
    g_autoptr(GString) text = g_string_new(NULL);
    if (sample->tasks)
        g_string_printf(text, "%u task%s", group->count, plural(group->count));
    else if (group->count == 1)
        g_string_printf(text, "Thread %s", group->ids->str);
    else
        g_string_printf(text, "%u threads (%s%s)", group->count, group->ids->str,
                        group->count > IDS_SHOWN ? ", ..." : "");
    g_string_append_printf(text, ", %s", sample_state_name(sample, group->role));
    if (sample->call) {
        g_autofree char *call = group->count == 1 ? call_label(sample->call) : NULL;
        g_string_append_printf(text, " in %s", call ?: sample->call->name);
    }
    if (sample->holder)
        g_string_append_printf(text, ", for a lock held by thread %d", sample->holder);
    g_string_append(text, group->holds ? ", holding a lock that is waited for" : "");
    page_move_to(page, GROUP_AT);
    page_flow(page, STRONG, 2, "%s", text->str);
}

/* The user's innermost frames, or else the stack's. One thread's values are not those of all. */
static void write_group(Page *page, const Analysis *analysis, const ThreadGroup *group, bool *late)
{
    const Sample *sample = group->first;
    const Stack *stack = sample->stack;
    unsigned start = 0;
    while (start < stack->depth &&
           !analysis_is_mine(analysis, sample->process, stack->frames[start]->location))
        start++;
    bool has_own = start < stack->depth;
    write_title(page, group);
    for (unsigned i = has_own ? start : 0, shown = 0; i < stack->depth && shown < OWN_FRAMES; i++) {
        const Frame *frame = stack->frames[i];
        if (has_own && !analysis_is_mine(analysis, sample->process, frame->location))
            continue;
        g_autofree char *label = frame_label(frame, group->count == 1, late);
        page_move_to(page, FRAME_AT);
        page_flow(page, has_own ? PLAIN : FAINT, 2, "%s", label);
        if (shown++ == 0 && has_own)
            write_source(page, analysis->recording, frame->location, FRAME_AT);
    }
}

bool write_thread_groups(Page *page, const Analysis *analysis, unsigned max_groups)
{
    unsigned left_out = 0;
    bool late = false;
    g_autoptr(GArray) groups = group_threads(analysis, &left_out);
    page_flow(page, STRONG, 1, "Threads, grouped by their stacks");
    for (unsigned i = 0; i < groups->len; i++) {
        const ThreadGroup *group = &g_array_index(groups, ThreadGroup, i);
        if (i < max_groups)
            write_group(page, analysis, group, &late);
        else if (!group->first->tasks)
            left_out += group->count;
    }
    if (left_out > 0) {
        page_move_to(page, GROUP_AT);
        page_flow(page, FAINT, 1, "and %u more thread%s", left_out, plural(left_out));
    }
    page_end_line(page);
    return late;
}
