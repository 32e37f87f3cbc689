/* From stacks to lists of sites. Each distinct stack is read once. */
#include "paths.h"

/* For ranking only. Waiters for a lock are the effect of what its holder does, so together they
 * weigh less than one thread. So do a runtime's collector and compilers. A poller costs little
 * beside a thread that gets work done, or an event loop that waits for the outside world. */
static const double ALL_LOCKED_WEIGHT = 0.6, ALL_ASSISTING_WEIGHT = 0.3, BYSTANDER_WEIGHT = 0.15;

static Site *site_at(Paths *paths, const Process *process, const Location *location, int line)
{
    const char *place = line || language_of(location) ? location->file : location->module;
    Key key = {{process->program, location->function, place, GINT_TO_POINTER(line)}};
    bool added;
    Site *site = key_table_get(paths->site_table, key, sizeof *site, &added);
    if (added) {
        site->location = *location;
        site->location.line = line;
        site->location.approximate = false;
        site->function_size = function_size(paths->recording, location);
        site->index = paths->sites->len;
        site->mine =
            owners_is_mine(paths->owners, process, location) &&
            !(paths->owners->adopted && g_hash_table_contains(paths->owners->adopted, location));
        g_ptr_array_add(paths->sites, site);
    }
    site->location.approximate |= line && location->approximate;
    return site;
}

/* A stack with none of the user's code makes do with the next best. */
static Claim claim_for_stack(const Paths *paths, const Sample *sample)
{
    Claim best = CLAIM_RUNTIME, needed = claim_needed(paths->owners, sample->process);
    for (unsigned i = 0; i < sample->stack->depth && best < needed; i++) {
        Claim claim = claim_of(paths->owners, sample->stack->frames[i]->location);
        best = MAX(best, claim);
    }
    return MIN(best, needed);
}

static void set_library(Paths *paths, Path *path, const Stack *stack, unsigned first_own)
{
    path->computes = true;
    for (unsigned i = 0; i < first_own; i++)
        path->computes &= stack->frames[i]->location->inlined;
    while (first_own > 1 && code_labels(stack->frames[first_own - 1]->location).wrapper &&
           language_of(stack->frames[first_own - 2]->location))
        first_own--;
    if (first_own > 0) {
        const Frame *frame = stack->frames[first_own - 1];
        Site *function = site_at(paths, path->process, frame->location, 0);
        path->library = (Link){function, frame, first_own - 1, 1};
    }
}

/* Start-up and the like stand for all that is under them, except for a module's name. */
static void fill_with_phase(Paths *paths, Path *path, const Sample *sample)
{
    const Frame *phase = folded_of(sample)->phase;
    path->length = 1;
    path->links = g_new(Link, 1);
    path->links[0] = (Link){site_at(paths, path->process, phase->location, 0), phase, 0, 1};
    path->links[0].site->assists = folded_of(sample)->labels.assists;
    for (unsigned i = sample->stack->depth; i > 0 && !path->library.site; i--)
        if (sample->stack->frames[i - 1]->location->import)
            set_library(paths, path, sample->stack, i);
}

/* A comprehension is a function to the interpreter, but part of a line to the programmer. */
static unsigned frame_of_line(const Stack *stack, unsigned index)
{
    const Location *at = stack->frames[index]->location;
    const Location *caller = index + 1 < stack->depth ? stack->frames[index + 1]->location : NULL;
    bool is_part = at->language && caller && code_labels(at).expression &&
                   caller->file == at->file && caller->function_line <= at->line &&
                   (!caller->function_end || caller->function_end >= at->function_line);
    return is_part ? frame_of_line(stack, index + 1) : index;
}

static void fill_path(Paths *paths, Path *path, const Sample *sample)
{
    const Stack *stack = sample->stack;
    g_autoptr(GHashTable) places = key_table_new(g_free);
    GArray *links = array_new(sizeof(Link), NULL);
    Claim needed = claim_for_stack(paths, sample);
    path->link_of_frame = g_new(int, stack->depth);
    for (unsigned i = 0; i < stack->depth; i++) {
        path->link_of_frame[i] = -1;
        if (claim_of(paths->owners, stack->frames[i]->location) < needed)
            continue;
        if (links->len == 0)
            set_library(paths, path, stack, i);
        unsigned position = frame_of_line(stack, i);
        const Frame *frame = stack->frames[position];
        const Location *at = frame->location;
        Key function = {{at->function, at->file, at->module, GINT_TO_POINTER(at->function_line)}};
        Link *link = array_element_for(links, places, function);
        if (!link->site)
            *link = (Link){site_at(paths, path->process, at, at->object_line ?: at->line), frame,
                           position, 0};
        link->calls++;
        for (; i <= position; i++)
            path->link_of_frame[i] = (int)(link - (Link *)links->data);
        i = position;
    }
    path->length = links->len;
    path->links = (Link *)g_array_free(links, FALSE);
    path_judge_library(path);
}

static Path *path_for(Paths *paths, const Sample *sample)
{
    bool added;
    Key key = {{sample->stack, sample->process}};
    Path *path = key_table_get(paths->path_table, key, sizeof *path, &added);
    if (added) {
        path->process = sample->process;
        path->stack = sample->stack;
        Claim claim = claim_for_stack(paths, sample);
        const Frame *phase = folded_of(sample)->phase;
        if (phase && claim <= (phase->location->language ? CLAIM_PACKAGE : CLAIM_RUNTIME))
            fill_with_phase(paths, path, sample);
        else
            fill_path(paths, path, sample);
    }
    return path;
}

const Site *telling_site(const Path *path)
{
    for (unsigned i = 0; i < path->length; i++)
        if (!path->links[i].site->location.unnamed)
            return path->links[i].site;
    return path->links[0].site;
}

static void path_free(gpointer path)
{
    g_free(((Path *)path)->links);
    g_free(((Path *)path)->link_of_frame);
    g_free(path);
}

static void count_observation(Paths *paths, Observation observation)
{
    Path *path = path_for(paths, observation.sample);
    if (path->samples++ == 0) {
        path->index = paths->counted->len;
        g_ptr_array_add(paths->counted, path);
    }
    observation.path = path;
    observation.thread = thread_of(paths->threads, observation.sample);
    observation.echo = stalls_is_echo(paths->stalls, observation.pause, observation.sample);
    path->echoes += observation.echo;
    path->in_system_call |= observation.sample->call != NULL;
    path->costly |= path->in_system_call && path->library.site;
    path->weight +=
        observation.weight * stalls_weight(paths->stalls, observation.pause, observation.sample);
    if (observation.pause >= path->pauses.next)
        for (unsigned i = 0; i < path->length; i++)
            pause_count_add(&path->links[i].site->pauses, observation.pause);
    pause_count_add(&path->pauses, observation.pause);
    g_array_append_val(paths->observations, observation);

    paths->in_library += !path->computes && path->links[0].site->mine;
    const Folded *folded = folded_of(observation.sample);
    const Location *place = &path->links[0].site->location;
    paths->with_lines += place->line > 0 || g_strcmp0(place->module, MODULE_KERNEL) == 0 ||
                         folded->language || folded->phase;
}

static void collect_pause(Paths *paths, unsigned index)
{
    const Pause *pause = recording_pause(paths->recording, index);
    unsigned in_role[ROLE_LEFT_OUT + 1] = {0};
    double tasks[ROLE_LEFT_OUT + 1] = {0}; /* together they weigh as much as one thread */
    unsigned assisting = 0;
    for (unsigned s = 0; s < pause->sample_count; s++) {
        SampleRole role = threads_role(paths->threads, index, s);
        in_role[role]++;
        assisting += role == ROLE_WORKING && folded_of(&pause->samples[s])->labels.assists;
        tasks[role] += pause->samples[s].tasks;
    }
    for (unsigned s = 0; s < pause->sample_count; s++) {
        SampleRole role = threads_role(paths->threads, index, s);
        if (!threads_count_role(paths->threads, role))
            continue;
        double weight = 1;
        if (pause->samples[s].tasks)
            weight = (role == ROLE_LOCKED ? ALL_LOCKED_WEIGHT : 1) * pause->samples[s].tasks /
                     tasks[role];
        else if (role == ROLE_WORKING && folded_of(&pause->samples[s])->labels.assists)
            weight = ALL_ASSISTING_WEIGHT / assisting;
        else if (pause->samples[s].holds_gil && in_role[ROLE_GIL] > 0)
            weight += ALL_LOCKED_WEIGHT;
        else if (role == ROLE_LOCKED)
            weight = ALL_LOCKED_WEIGHT / in_role[role];
        else if (role == ROLE_POLLING && (in_role[ROLE_WORKING] || paths->threads->serves))
            weight = BYSTANDER_WEIGHT / in_role[role];
        count_observation(paths, (Observation){&pause->samples[s], .pause = index, .role = role,
                                               .weight = weight});
    }
}

static Paths *paths_empty(const Stalls *stalls, const Owners *owners)
{
    Paths paths = {stalls->threads->recording,
                   stalls->threads,
                   stalls,
                   owners,
                   key_table_new(g_free),
                   key_table_new(path_free),
                   g_ptr_array_new(),
                   g_ptr_array_new(),
                   .observations = array_new(sizeof(Observation), NULL)};
    return g_memdup2(&paths, sizeof paths);
}

static void add_uncounted(Paths *paths)
{
    for (unsigned p = 0; p < paths->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(paths->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++)
            if (pause->samples[s].stack->depth > 0)
                path_for(paths, &pause->samples[s]);
    }
}

Paths *paths_new(const Stalls *stalls, const Owners *owners)
{
    Paths *paths = paths_empty(stalls, owners);
    for (unsigned p = 0; p < paths->recording->pauses->len; p++)
        collect_pause(paths, p);
    add_uncounted(paths);
    return paths;
}

Paths *paths_within(const Paths *whole, const Owners *owners, const GPtrArray *observations)
{
    Paths *paths = paths_empty(whole->stalls, owners);
    for (unsigned i = 0; i < observations->len; i++)
        count_observation(paths, *(const Observation *)observations->pdata[i]);
    if (whole->threads->has_holders)
        add_uncounted(paths);
    return paths;
}

void paths_free(Paths *paths)
{
    g_hash_table_unref(paths->site_table);
    g_hash_table_unref(paths->path_table);
    g_ptr_array_unref(paths->sites);
    g_ptr_array_unref(paths->counted);
    g_array_unref(paths->observations);
    g_free(paths);
}

const Path *path_of(const Paths *paths, const Sample *sample)
{
    return g_hash_table_lookup(paths->path_table, &(Key){{sample->stack, sample->process}});
}
