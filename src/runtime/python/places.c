/* Where a thread's Python frames stand among its native ones. */
#include "weave.h"

/* The frames of one thread state that have no place yet. */
typedef struct {
    const PythonFrame *next, *end;
} Chain;

/* The frames of one module, and the native stack that they belong in. */
typedef struct {
    const char *module;
    const PythonFrame *frames;
    unsigned count;
    const FrameGroup *groups;
    unsigned group_count;
    const Memory *memory;
} FramePlacement;

static void add_place(GArray *places, const PythonFrame *frame, unsigned group, uint64_t rank)
{
    PythonPlace place = {frame, group, rank};
    g_array_append_val(places, place);
}

static void place_by_anchor(const FramePlacement *task, GArray *places)
{
    uint64_t rank = 0;
    for (unsigned i = 0, group = 0; i < task->count; i++) {
        const PythonFrame *frame = &task->frames[i];
        if (i > 0 && frame->chain != frame[-1].chain)
            rank = group = 0;
        while (group < task->group_count && task->groups[group].cfa <= frame->anchor)
            group++;
        rank = MAX(rank, frame->anchor);
        add_place(places, frame, group, rank);
    }
}

static bool is_loop(const FramePlacement *task, unsigned index)
{
    const Location *location = task->groups[index].location;
    return location->module == task->module &&
           g_strcmp0(location->function, "_PyEval_EvalFrameDefault") == 0;
}

static uint64_t frame_size(const FrameGroup *group)
{
    return group->cfa - group->registers->sp;
}

/* Before 3.11 each Python frame has a loop of its own. In a stripped interpreter the loop's cold
 * part has no name, but it has the loop's frame size. */
static GArray *find_loops(const FramePlacement *task)
{
    GArray *loops = g_array_new(FALSE, FALSE, sizeof(unsigned));
    uint64_t size = 0;
    unsigned named = 0;
    for (unsigned i = 0; i < task->group_count; i++) {
        named += is_loop(task, i);
        size = is_loop(task, i) ? frame_size(&task->groups[i]) : size;
    }
    for (unsigned i = 0; named > 0 && i < task->group_count; i++)
        if (is_loop(task, i) || (named < task->count && task->groups[i].location->unnamed &&
                                 frame_size(&task->groups[i]) == size))
            g_array_append_val(loops, i);
    return loops;
}

/* A loop has the address of its frame in a register or on the stack, and perhaps its neighbours'.
 */
static bool holds(const FramePlacement *task, unsigned group, const PythonFrame *frame)
{
    const FrameGroup *machine = &task->groups[group];
    uint64_t word;
    for (int i = 0; i < MAX_REGISTERS; i++)
        if (registers_get(machine->registers, i, &word) && word == frame->address)
            return true;
    for (uint64_t at = machine->registers->sp;
         at < machine->cfa && memory_read(task->memory, at, &word, sizeof word) == sizeof word;
         at += sizeof word)
        if (word == frame->address)
            return true;
    return false;
}

static GArray *find_chains(const FramePlacement *task)
{
    GArray *chains = g_array_new(FALSE, FALSE, sizeof(Chain));
    for (unsigned start = 0, i = 1; i <= task->count; i++) {
        if (i < task->count && task->frames[i].chain == task->frames[start].chain)
            continue;
        Chain chain = {task->frames + start, task->frames + i};
        g_array_append_val(chains, chain);
        start = i;
    }
    return chains;
}

/* The first chain, from `current` on, whose next frame a group holds; or -1. */
static int chain_held(const FramePlacement *task, unsigned group, const GArray *chains,
                      unsigned current)
{
    for (unsigned i = 0; i < chains->len; i++) {
        unsigned index = (current + i) % chains->len;
        const Chain *chain = &g_array_index(chains, Chain, index);
        if (chain->next < chain->end && holds(task, group, chain->next))
            return (int)index;
    }
    return -1;
}

/* Gives each loop from `first` on a frame; below 0, the innermost loop gets several. With `blind`,
 * also one that it is not seen to hold. Returns how many hold theirs. */
static unsigned deal_frames(const FramePlacement *task, const GArray *loops, int64_t first,
                            bool blind, GArray *places)
{
    g_autoptr(GArray) chains = find_chains(task);
    Chain *all = (Chain *)chains->data;
    unsigned held = 0, current = 0, left = task->count;
    for (int64_t i = first; i < loops->len && left > 0; i++) {
        unsigned group = g_array_index(loops, unsigned, MAX(i, 0));
        int chain = chain_held(task, group, chains, current);
        if (chain < 0 && !blind)
            continue;
        held += chain >= 0 && i >= 0;
        current = chain >= 0 ? (unsigned)chain : current;
        while (all[current].next == all[current].end)
            current = (current + 1) % chains->len;
        add_place(places, all[current].next++, group, 0);
        left--;
    }
    for (unsigned i = 0; i < chains->len; i++)
        for (Chain *chain = &all[(current + i) % chains->len]; chain->next < chain->end;)
            add_place(places, chain->next++, task->group_count, 0);
    return held;
}

/* The innermost loop may not have its frame yet, and the outer ones may be those of the greenlet
 * that started this one. So it takes the start at which most loops hold their frames. */
static void place_by_loop(const FramePlacement *task, const GArray *loops, bool whole,
                          GArray *places)
{
    const int64_t starts[] = {whole ? MIN((int64_t)loops->len - task->count, 1) : 0, 0, 1};
    unsigned before = places->len, most = 0;
    int64_t best = starts[0];
    for (size_t i = 0; i < G_N_ELEMENTS(starts) && most < task->count; i++) {
        unsigned held = deal_frames(task, loops, starts[i], true, places);
        g_array_set_size(places, before);
        best = held > most ? starts[i] : best;
        most = MAX(most, held);
    }
    deal_frames(task, loops, best, true, places);
}

/* Where the loop has no name, any of the module's frames may be one. */
static void place_by_holder(const FramePlacement *task, GArray *places)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned i = 0; i < task->group_count; i++)
        if (task->groups[i].location->module == task->module)
            g_array_append_val(own, i);
    deal_frames(task, own, 0, false, places);
}

static int compare_places(gconstpointer left, gconstpointer right)
{
    const PythonPlace *a = left, *b = right;
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (a->rank > b->rank) - (a->rank < b->rank);
}

GArray *python_places(const PythonStack *python, const Weave *weave, bool *lost)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(PythonPlace));
    const PythonFrame *frames = (const PythonFrame *)python->frames->data;
    for (unsigned module = 0, next = 0; module < python->modules->len; module++) {
        const PythonModule *file = &g_array_index(python->modules, PythonModule, module);
        FramePlacement task = {
            file->path, NULL, 0, weave->groups, weave->group_count, &weave->thread->memory};
        for (; next < python->frames->len && frames[next].module == module; next++, task.count++)
            task.frames = task.frames ?: &frames[next];
        if (task.count > 0 && task.frames->anchor) {
            place_by_anchor(&task, places);
            continue;
        }
        g_autoptr(GArray) loops = find_loops(&task);
        if (task.count == 0)
            *lost |= loops->len > 1 && python->frames->len == 0 && !file->problem;
        else if (loops->len > 0)
            place_by_loop(&task, loops, !weave->cut && !python->half_built, places);
        else
            place_by_holder(&task, places);
    }
    g_array_sort(places, compare_places); /* stable */
    return places;
}
