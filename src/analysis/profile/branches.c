/* A Profile's tables of calls and lines, and its trees. */
#include "analysis/common/common.h"
#include "tally.h"

typedef struct {
    Key key;
    Branch branch;
} BranchEntry;

typedef struct {
    Branch root; /* first, so that branch_free() finds the rest */
    GHashTable *entries;
    const Function *only;
    CallGrouping grouping;
    bool innermost, fold_recursion;
    unsigned *outermost; /* for each Function of the current Trace, its last frame */
} Grower;

static void clear_branch(Branch *branch)
{
    tally_clear(&branch->tally);
    g_clear_pointer(&branch->children, g_ptr_array_unref);
}

static void free_entry(gpointer entry)
{
    clear_branch(&((BranchEntry *)entry)->branch);
    g_free(entry);
}

void branch_free(Branch *root)
{
    g_hash_table_unref(((Grower *)root)->entries);
    clear_branch(root);
    g_free(root);
}

static Branch *child_of(Grower *grower, Branch *parent, const Function *function, int line,
                        const Function *callee)
{
    bool added;
    Key key = {{parent, function, GINT_TO_POINTER(line), callee}};
    BranchEntry *entry = key_table_get(grower->entries, key, sizeof *entry, &added);
    if (added) {
        entry->branch = (Branch){.function = function, .callee = callee, .line = line};
        if (!parent->children)
            parent->children = g_ptr_array_new();
        g_ptr_array_add(parent->children, &entry->branch);
    }
    return &entry->branch;
}

static int compare_branches(gconstpointer a, gconstpointer b)
{
    const Tally *first = &(*(Branch *const *)a)->tally, *second = &(*(Branch *const *)b)->tally;
    if (first->seen != second->seen)
        return (int)second->seen - (int)first->seen;
    return (int)second->step.samples - (int)first->step.samples;
}

static Branch *grow(const Profile *profile, void (*mark)(TallyCounter *, void *), Grower settings)
{
    Grower *grower = g_memdup2(&settings, sizeof settings);
    grower->root.children = g_ptr_array_new();
    grower->entries = key_table_new(free_entry);
    grower->outermost = g_new(unsigned, profile->functions->len);
    tally_traces(profile, mark, grower);
    g_clear_pointer(&grower->outermost, g_free);

    g_ptr_array_sort(grower->root.children, compare_branches);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, grower->entries);
    for (BranchEntry *entry; g_hash_table_iter_next(&iter, (gpointer *)&entry, NULL);)
        if (entry->branch.children)
            g_ptr_array_sort(entry->branch.children, compare_branches);
    return &grower->root;
}

static int line_at(const Trace *trace, unsigned frame)
{
    return trace->sample->stack->frames[frame]->location->line;
}

static void find_outermost(Grower *grower, const Trace *trace)
{
    for (unsigned i = 0; i < trace->depth; i++)
        grower->outermost[trace->functions[i]->index] = i;
}

static void mark_calls(TallyCounter *counter, void *data)
{
    Grower *grower = data;
    const Trace *trace = counter->trace;
    find_outermost(grower, trace);
    for (unsigned i = 0; i < trace->depth; i++) {
        const Function *callee = trace->functions[i];
        bool called = i + 1 < trace->depth;
        const Function *caller = called ? trace->functions[i + 1] : NULL;
        bool enters = grower->outermost[callee->index] == i;
        if (grower->only && grower->only != caller && grower->only != callee)
            continue;
        if (grower->grouping == CALLS_ENTERING ? !enters : !called)
            continue;
        int line = called && grower->grouping != CALLS_BY_FUNCTION ? line_at(trace, i + 1) : 0;
        tally_mark(counter, &child_of(grower, &grower->root, caller, line, callee)->tally, i);
    }
}

Branch *profile_calls(const Profile *profile, CallGrouping grouping, const Function *only)
{
    return grow(profile, mark_calls, (Grower){.grouping = grouping, .only = only});
}

static void mark_lines(TallyCounter *counter, void *data)
{
    Grower *grower = data;
    const Trace *trace = counter->trace;
    for (unsigned i = 0; i < (grower->innermost ? 1 : trace->depth); i++) {
        const Function *function = trace->functions[i];
        if (grower->only && grower->only != function)
            continue;
        Branch *line = child_of(grower, &grower->root, function, line_at(trace, i), NULL);
        tally_mark(counter, &line->tally, i);
    }
}

Branch *profile_lines(const Profile *profile, bool innermost, const Function *only)
{
    return grow(profile, mark_lines, (Grower){.innermost = innermost, .only = only});
}

/* Going on from a function's outermost frame drops the cycle and invents no call. */
static void mark_upward(TallyCounter *counter, void *data)
{
    Grower *grower = data;
    const Trace *trace = counter->trace;
    find_outermost(grower, trace);
    Branch *branch = &grower->root;
    for (unsigned i = 0; i < trace->depth;) {
        unsigned outermost = grower->outermost[trace->functions[i]->index];
        branch = child_of(grower, branch, trace->functions[i], i ? line_at(trace, i) : 0, NULL);
        tally_mark(counter, &branch->tally, i);
        branch->tally.step.recursive |= outermost != i;
        i = outermost + 1;
    }
}

Branch *profile_bottom_up(const Profile *profile)
{
    return grow(profile, mark_upward, (Grower){0});
}

static void mark_downward(TallyCounter *counter, void *data)
{
    Grower *grower = data;
    const Trace *trace = counter->trace;
    g_autofree unsigned *kept = g_new(unsigned, trace->depth);
    unsigned count = 0;
    find_outermost(grower, trace);
    for (unsigned i = 0; i < trace->depth; i++) {
        kept[count++] = i;
        if (grower->fold_recursion)
            i = grower->outermost[trace->functions[i]->index];
    }
    Branch *branch = &grower->root;
    tally_mark(counter, &branch->tally, trace->depth - 1);
    while (count > 0) {
        unsigned i = kept[--count];
        branch = child_of(grower, branch, trace->functions[i], 0, NULL);
        tally_mark(counter, &branch->tally, i);
        branch->tally.step.recursive |=
            grower->fold_recursion && grower->outermost[trace->functions[i]->index] != i;
    }
}

Branch *profile_top_down(const Profile *profile, bool fold_recursion)
{
    return grow(profile, mark_downward, (Grower){.fold_recursion = fold_recursion});
}
