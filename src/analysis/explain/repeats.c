/* Functions that are called again with the same arguments: candidates for a cache.
 *
 * One long call shows the same arguments in every pause too. So two samples count as two calls
 * only where something proves it. */
#include "visits.h"

#include <string.h>

enum { CALLEES_TRIED = 2, CALLERS_TRIED = 3, PAUSES_SEARCHED = 16 };

/* ---- Values ---- */

/* Frames with equal arguments have the same signature. NULL unless all are exact and one says
 * more than yes or no. */
static const void *signature_of(const Frame *frame)
{
    bool telling = false;
    for (unsigned i = 0; i < frame->arg_count; i++) {
        const Value *arg = &frame->args[i];
        if (!arg->name || !value_is_exact(arg))
            return NULL;
        telling |= arg->kind != VALUE_CONSTANT;
    }
    return telling ? frame->args : NULL;
}

/* ---- Proofs that two samples of one thread are in different calls ---- */

typedef struct {
    const Observation *observation;
    unsigned link;
} Invocation;

static const Frame *frame_of(Invocation invocation)
{
    return invocation.observation->path->links[invocation.link].frame;
}

static unsigned index_of(const Stack *stack, const Frame *frame)
{
    unsigned i = 0;
    while (i < stack->depth && stack->frames[i] != frame)
        i++;
    return i;
}

/* The next caller that every way of taking a sample would show. */
static const Frame *next_caller(const Stack *stack, unsigned *index, const char *language)
{
    while (++*index < stack->depth) {
        const Frame *frame = stack->frames[*index];
        if (frame->guessed)
            return NULL;
        if (!frame->tail_call && frame->location->language == language)
            return frame;
    }
    return NULL;
}

/* A caller stands still during the call. What its pointers lead to may change, though. */
static bool values_differ(const Frame *a, const Frame *b)
{
    const Language *language = language_of(a->location);
    for (unsigned i = 0; a != b && i < MIN(a->arg_count, b->arg_count); i++) {
        const Value *x = &a->args[i], *y = &b->args[i];
        bool is_number = x->kind == VALUE_INTEGER || x->kind == VALUE_FLOAT;
        if (x->name == y->name && x->text != y->text && value_is_exact(x) && value_is_exact(y) &&
            (is_number || (language && language->immutable_values)))
            return true;
    }
    return false;
}

static bool callers_differ(Invocation first, Invocation second)
{
    const Stack *a = first.observation->sample->stack, *b = second.observation->sample->stack;
    if (a == b)
        return false;
    const char *language = frame_of(first)->location->language;
    unsigned i = index_of(a, frame_of(first)), j = index_of(b, frame_of(second));
    for (;;) {
        const Frame *x = next_caller(a, &i, language), *y = next_caller(b, &j, language);
        if (!x || !y)
            return false;
        if (x->location != y->location || values_differ(x, y))
            return true;
    }
}

/* Where calls are resumed, the calling line must be gone too: a generator comes and goes. */
static bool is_outside(const Stack *stack, Invocation invocation)
{
    const Location *function = frame_of(invocation)->location;
    const Location *caller =
        invocation.observation->path->links[invocation.link + 1].frame->location;
    bool resumes = language_of(function) && language_of(function)->may_resume;
    bool frames_read = !language_of(function);
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        if (at->function == function->function || stack->frames[i]->guessed ||
            (resumes && at == caller))
            return false;
        frames_read |= at->language == function->language;
    }
    return stack->depth > 0 && !stack->cut && frames_read;
}

static bool left_between(const Paths *paths, Invocation first, Invocation second)
{
    const Sample *sample = first.observation->sample;
    unsigned end = MIN(second.observation->pause, first.observation->pause + PAUSES_SEARCHED);
    for (unsigned p = first.observation->pause + 1; p < end; p++) {
        const Sample *between =
            thread_in_pause(recording_pause(paths->recording, p), sample->process, sample->tid);
        if (between && is_outside(between->stack, first))
            return true;
    }
    return false;
}

/* A generator or coroutine is resumed from many places within one call. */
static bool may_be_resumed(const Paths *paths, Invocation invocation)
{
    const Location *function = frame_of(invocation)->location;
    const Language *language = language_of(function);
    if (!language || !language->may_resume)
        return false;
    const Location *caller =
        invocation.observation->path->links[invocation.link + 1].frame->location;
    const char *line = recording_source(paths->recording, caller->file, caller->line);
    return language->may_resume(function, line);
}

/* ---- Counting ---- */

typedef struct {
    Key key;
    Repeat repeat;
    unsigned samples;
} Group; /* one function with one signature */

typedef struct {
    Key key;
    Invocation last;
} Caller; /* one thread in one Group */

typedef struct {
    const Paths *paths;
    GHashTable *groups, *callers;
    GPtrArray *in_order; /* of Group */
} RepeatSearch;

static void add_invocation(RepeatSearch *search, Invocation now)
{
    const Link *link = &now.observation->path->links[now.link];
    const Location *at = link->frame->location;
    const Sample *sample = now.observation->sample;
    /* The instructions of an inlined call mingle with its caller's. */
    if (!link->site->mine || !at->function || at->inlined || link->frame->guessed)
        return;
    const void *signature = signature_of(link->frame);
    if (!signature)
        return;
    bool added;
    Key key = {{at->function, at->file, sample->process, signature}};
    Group *group = key_table_get(search->groups, key, sizeof *group, &added);
    if (added) {
        group->repeat = (Repeat){at, link->frame, 0};
        g_ptr_array_add(search->in_order, group);
    }
    Caller *caller = key_table_get(search->callers, (Key){{group, GINT_TO_POINTER(sample->tid)}},
                                   sizeof *caller, &added);
    group->samples++;
    group->repeat.calls +=
        added ||
        ((callers_differ(caller->last, now) || left_between(search->paths, caller->last, now)) &&
         !may_be_resumed(search->paths, now));
    caller->last = now;
}

/* The most repeated call of a function whose repeated calls hold a quarter of the samples. */
static Repeat best_repeat(const GPtrArray *groups, unsigned samples)
{
    g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
    Repeat best = {0};
    for (unsigned round = 0; round < 2; round++) {
        for (unsigned g = 0; g < groups->len; g++) {
            const Group *group = groups->pdata[g];
            gpointer function = (gpointer)group->repeat.location->function;
            unsigned held = GPOINTER_TO_UINT(g_hash_table_lookup(repeated, function));
            if (group->repeat.calls < 2)
                continue;
            if (round == 0)
                g_hash_table_insert(repeated, function, GUINT_TO_POINTER(held + group->samples));
            else if (held * 4 >= samples && group->repeat.calls > best.calls)
                best = group->repeat;
        }
    }
    return best;
}

void repeats_explain(const Paths *paths, Finding *finding, const GArray *visits)
{
    g_autoptr(GHashTable) groups = key_table_new(g_free);
    g_autoptr(GHashTable) callers = key_table_new(g_free);
    g_autoptr(GPtrArray) in_order = g_ptr_array_new();
    RepeatSearch search = {paths, groups, callers, in_order};
    for (unsigned v = 0; v < visits->len; v++) {
        const Visit *visit = &g_array_index(visits, Visit, v);
        /* The outermost function is a whole program or thread. */
        unsigned end =
            MIN(visit->position + CALLERS_TRIED + 1, visit->observation->path->length - 1);
        for (unsigned i = visit->position - MIN(visit->position, CALLEES_TRIED); i < end; i++)
            add_invocation(&search, (Invocation){visit->observation, i});
    }
    finding->repeat = best_repeat(in_order, visits->len);
}
