/* The files that were found are laid out as one imaginary process, so that its frames are looked up
 * as those of a real one are. */
#include "pausesample/rename.h"

#include "pausesample/values.h"
#include "resolve/call_sites.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { SPAN_BITS = 40, MAX_BUILDS = 4096 };

/* What a sample's two stacks become. */
typedef struct {
    const Stack *stack;
    const MachineStack *machine;
} StackPair;

typedef struct {
    Recording *recording;
    ModuleCache *cache;
    GHashTable *bases;    /* build id -> where it is laid out; 0 if it is not */
    GHashTable *outlines; /* "build-id loop" -> text */
    GHashTable *renamed;  /* StackPair -> StackPair */
    GHashTable *gained;   /* the set of modules */
    Sources *sources;
    Values *values;
    CallSites sites;
    int root_fd;
} Renamer;

/* A stack that is being built. */
typedef struct {
    GPtrArray *frames, *machine;
} StackDraft;

static guint pair_hash(gconstpointer key)
{
    return g_direct_hash(((const StackPair *)key)->stack) * 31 +
           g_direct_hash(((const StackPair *)key)->machine);
}

static gboolean pairs_equal(gconstpointer left, gconstpointer right)
{
    const StackPair *a = left, *b = right;
    return a->stack == b->stack && a->machine == b->machine;
}

static GHashTable *list_pairs(const Recording *recording)
{
    GHashTable *pairs = g_hash_table_new_full(pair_hash, pairs_equal, g_free, g_free);
    for (unsigned p = 0; p < recording->pauses->len; p++) {
        const Pause *pause = recording_pause(recording, p);
        for (const Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
             sample++) {
            StackPair pair = {sample->stack, sample->machine};
            if (pair.machine && !g_hash_table_contains(pairs, &pair))
                g_hash_table_insert(pairs, g_memdup2(&pair, sizeof pair),
                                    g_memdup2(&pair, sizeof pair));
        }
    }
    return pairs;
}

static int compare_builds(gconstpointer left, gconstpointer right)
{
    return g_strcmp0(((const MachineFrame *)left)->build_id,
                     ((const MachineFrame *)right)->build_id);
}

/* Of MachineFrame: one of each build that has no line anywhere. */
static GList *builds_without_lines(GHashTable *pairs)
{
    g_autoptr(GHashTable) lacking = g_hash_table_new(NULL, NULL),
                          having = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    StackPair *pair;
    for (g_hash_table_iter_init(&each, pairs);
         g_hash_table_iter_next(&each, (gpointer *)&pair, NULL);) {
        for (unsigned i = 0, next = 0; i < pair->machine->depth; i++) {
            const MachineFrame *machine = pair->machine->frames[i];
            next += machine->skipped + machine->frame_count;
            if (!machine->build_id || !machine->module || machine->frame_count == 0)
                continue;
            if (pair->stack->frames[next - 1]->location->file) {
                g_hash_table_add(having, (char *)machine->build_id);
                g_hash_table_remove(lacking, machine->build_id);
            } else if (!g_hash_table_contains(having, machine->build_id)) {
                g_hash_table_insert(lacking, (char *)machine->build_id, (MachineFrame *)machine);
            }
        }
    }
    return g_list_sort(g_hash_table_get_values(lacking), compare_builds);
}

static Image *lay_out(Renamer *renamer)
{
    Image *image = image_new();
    image->root_fd = renamer->root_fd;
    image->uid = geteuid();
    g_autoptr(GList) builds = builds_without_lines(renamer->renamed);
    for (const GList *link = builds; link && image->mappings->len < MAX_BUILDS; link = link->next) {
        const MachineFrame *machine = link->data;
        uint64_t number = image->mappings->len + 1;
        Mapping mapping = {number << SPAN_BITS,
                           (number + 1) << SPAN_BITS,
                           .inode = number,
                           .path = machine->module,
                           .readable = true,
                           .executable = true,
                           .stands_in = true,
                           .fd = module_cache_open_build(renamer->cache, renamer->root_fd,
                                                         machine->module, machine->build_id)};
        if (mapping.fd < 0)
            continue;
        image_add_mapping(image, mapping);
        g_hash_table_insert(renamer->bases, (char *)machine->build_id,
                            GSIZE_TO_POINTER(mapping.start));
    }
    return image;
}

/* Where to look the frame up; 0 if nowhere. */
static uint64_t address_of(const Renamer *renamer, const MachineFrame *machine)
{
    uint64_t base = GPOINTER_TO_SIZE(g_hash_table_lookup(renamer->bases, machine->build_id));
    return base && machine->offset >> SPAN_BITS == 0 ? base + machine->offset - machine->is_return
                                                     : 0;
}

/* Deals the loops of the one old frame out to the inlined calls that they are in. */
static const Loop *loops_in_scope(Renamer *renamer, const CachedLocations *site, unsigned scope,
                                  const Frame *old, const char *build_id)
{
    Loop loops[MAX_LOOP_DEPTH];
    unsigned first = MAX_LOOP_DEPTH;
    for (const Loop *loop = old->loop; loop; loop = loop->outer) {
        g_autofree char *key = g_strdup_printf("%s %" PRIx64, build_id, loop->id);
        const char *outline = g_hash_table_lookup(renamer->outlines, key);
        Loop own = *loop;
        if ((outline ? loop_outline_lines(renamer->sites.space, site->address, outline, &own)
                     : site->count - 1) != scope)
            continue;
        /* A compiler may give one way through a loop's body a loop of its own. */
        first +=
            first < MAX_LOOP_DEPTH && own.line == loops[first].line && own.last_line > own.line;
        loops[--first] = own;
    }
    return call_sites_nest(&renamer->sites, site->locations[scope], loops + first,
                           MAX_LOOP_DEPTH - first);
}

static void add_site(Renamer *renamer, StackDraft *draft, const CachedLocations *site,
                     const Frame *old, MachineFrame machine)
{
    for (unsigned scope = site->first_shown; scope < site->count; scope++) {
        Location location = *site->locations[scope];
        location.module = machine.module;
        location.interpreter = old->location->interpreter;
        Frame frame = *old;
        frame.location = recording_location(renamer->recording, &location);
        frame.loop = loops_in_scope(renamer, site, scope, old, machine.build_id);
        frame.arg_count = scope + 1 == site->count ? old->arg_count : 0;
        g_ptr_array_add(draft->frames, (Frame *)recording_frame(renamer->recording, &frame));
    }
    machine.frame_count = shown_count(site);
    g_ptr_array_add(draft->machine,
                    (MachineFrame *)recording_machine_frame(renamer->recording, &machine));
}

/* Those within the caller's module. Returns the site that is now the callee. */
static const CachedLocations *add_tail_calls(Renamer *renamer, StackDraft *draft,
                                             const CachedLocations *inner,
                                             const MachineFrame *caller, const Frame *old)
{
    uint64_t address = address_of(renamer, caller), base = address >> SPAN_BITS << SPAN_BITS;
    g_autoptr(GArray) pcs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (inner && caller->is_return && !caller->skipped && !old->guessed && !old->tail_call)
        values_tail_calls(renamer->values, renamer->sites.space, address + 1, inner->address, pcs);
    for (unsigned i = 0; i < pcs->len; i++)
        if (g_array_index(pcs, uint64_t, i) >> SPAN_BITS != base >> SPAN_BITS)
            return inner;
    for (unsigned i = pcs->len; i-- > 0;) {
        uint64_t pc = g_array_index(pcs, uint64_t, i);
        inner = call_sites_find(&renamer->sites, pc - 1, inner);
        add_site(renamer, draft, inner, &(Frame){old->location, .tail_call = true},
                 (MachineFrame){caller->module, caller->build_id, pc - base, .is_return = true});
    }
    return inner;
}

static bool says_more(const CachedLocations *site, const Location *old)
{
    const Location *now = site->locations[site->count - 1];
    return !old->language && (now->file || (old->unnamed && !now->unnamed));
}

static StackPair rename_stack(Renamer *renamer, StackPair old)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new(), machines = g_ptr_array_new();
    StackDraft draft = {frames, machines};
    const CachedLocations *inner = NULL;
    unsigned next = 0;
    for (unsigned i = 0; i < old.machine->depth; i++) {
        const MachineFrame *machine = old.machine->frames[i];
        uint64_t address = machine->frame_count == 1 ? address_of(renamer, machine) : 0;
        const Frame *own = address ? old.stack->frames[next + machine->skipped] : NULL;
        bool gains =
            own && says_more(call_sites_find(&renamer->sites, address, NULL), own->location);
        if (gains)
            inner = add_tail_calls(renamer, &draft, inner, machine, own);
        for (unsigned kept = machine->skipped + (gains ? 0 : machine->frame_count); kept > 0;
             kept--)
            g_ptr_array_add(frames, (Frame *)old.stack->frames[next++]);
        inner = gains ? call_sites_find(&renamer->sites, address, inner) : NULL;
        if (gains) {
            add_site(renamer, &draft, inner, own, *machine);
            g_hash_table_add(renamer->gained, (char *)machine->module);
            next++;
        } else {
            g_ptr_array_add(machines, (MachineFrame *)machine);
        }
    }
    while (next < old.stack->depth)
        g_ptr_array_add(frames, (Frame *)old.stack->frames[next++]);
    return (StackPair){
        recording_stack(renamer->recording,
                        &(Stack){(const Frame *const *)frames->pdata, frames->len, old.stack->cut}),
        recording_machine_stack(
            renamer->recording,
            &(MachineStack){(const MachineFrame *const *)machines->pdata, .depth = machines->len})};
}

static void rename_all(void *data)
{
    Renamer *renamer = data;
    g_autoptr(Image) image = lay_out(renamer);
    g_autoptr(Space) space = space_new(renamer->cache, image);
    g_autoptr(Flows) flows = flows_new();
    renamer->values = values_new();
    renamer->sites = call_sites_new(renamer->recording, renamer->sources, flows, space);
    GHashTableIter each;
    StackPair *pair;
    for (g_hash_table_iter_init(&each, renamer->renamed);
         image->mappings->len > 0 && g_hash_table_iter_next(&each, NULL, (gpointer *)&pair);)
        *pair = rename_stack(renamer, *pair);
    call_sites_clear(&renamer->sites);
    values_free(renamer->values);
}

static void apply(Renamer *renamer)
{
    Recording *recording = renamer->recording;
    for (unsigned p = 0; p < recording->pauses->len; p++) {
        const Pause *pause = recording_pause(recording, p);
        for (Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
             sample++) {
            const StackPair *pair =
                g_hash_table_lookup(renamer->renamed, &(StackPair){sample->stack, sample->machine});
            sample->stack = pair ? pair->stack : sample->stack;
            sample->machine = pair ? pair->machine : NULL;
        }
    }
    sources_record(renamer->sources, recording);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    GHashTableIter each;
    gpointer module;
    for (g_hash_table_iter_init(&each, renamer->gained);
         g_hash_table_iter_next(&each, &module, NULL);)
        g_ptr_array_add(names, (char *)base_name(module));
    texts_sort(names);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    recording_add_note(
        recording,
        "Named later: %s. Arguments cannot be recovered, since a recording holds no stack memory.",
        list);
}

unsigned recording_rename(Recording *recording, const RenameOptions *options)
{
    g_autoptr(ModuleCache) cache = module_cache_new(options->download);
    g_autoptr(GHashTable) bases = g_hash_table_new(NULL, NULL),
                          gained = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) outlines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) renamed = list_pairs(recording);
    Renamer renamer = {recording,
                       cache,
                       bases,
                       outlines,
                       renamed,
                       gained,
                       .sources = sources_new(options->source_maps),
                       .root_fd = options->root_fd};
    module_cache_search(cache, options->debug_folders);
    for (unsigned i = 0; i < recording->outlines->len; i++) {
        const Outline *outline = &g_array_index(recording->outlines, Outline, i);
        g_hash_table_insert(outlines,
                            g_strdup_printf("%s %" PRIx64, outline->build_id, outline->loop),
                            (char *)outline->text);
    }
    int signal = rescue_run(rename_all, &renamer);
    bool sound = module_cache_check(cache, NULL) && !signal;
    if (!sound) {
        recording_add_note(
            recording,
            "Nothing was named later: a debug file is damaged, or changed while it was read.");
        module_cache_reset(cache, true);
    } else if (g_hash_table_size(gained) > 0) {
        apply(&renamer);
    }
    const GPtrArray *notes = module_cache_notes(cache);
    for (unsigned i = 0; i < notes->len; i++)
        recording_add_note(recording, "%s", (const char *)notes->pdata[i]);
    sources_free(renamer.sources);
    return sound ? g_hash_table_size(gained) : 0;
}
