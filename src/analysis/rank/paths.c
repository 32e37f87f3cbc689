/* From stacks to lists of sites. Each distinct stack is read once. */
#include "paths.h"

/* For ranking only. Waiters for a lock are the effect of what its holder does, so together they
 * weigh less than one thread. A poller costs little beside a thread that gets work done, or an
 * event loop that waits for the outside world. */
static const double ALL_LOCKED_WEIGHT = 0.6, BYSTANDER_WEIGHT = 0.15;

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
        site->index = paths->sites->len;
        site->mine = owners_is_mine(paths->owners, process, location);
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
        path->library = (Link){function, frame, false};
    }
}

/* Start-up and the like stand for all that is under them, except for a module's name. */
static void fill_with_phase(Paths *paths, Path *path, const Sample *sample)
{
    const Frame *phase = folded_of(sample)->phase;
    path->length = 1;
    path->links = g_new(Link, 1);
    path->links[0] = (Link){site_at(paths, path->process, phase->location, 0), phase, false};
    for (unsigned i = sample->stack->depth; i > 0 && !path->library.site; i--)
        if (sample->stack->frames[i - 1]->location->import)
            set_library(paths, path, sample->stack, i);
}

static void fill_path(Paths *paths, Path *path, const Sample *sample)
{
    typedef struct {
        Key key;
        unsigned link;
    } FirstCall;
    g_autoptr(GHashTable) innermost = key_table_new(g_free);
    GArray *links = g_array_new(FALSE, FALSE, sizeof(Link));
    Claim needed = claim_for_stack(paths, sample);
    for (unsigned i = 0; i < sample->stack->depth; i++) {
        const Frame *frame = sample->stack->frames[i];
        const Location *at = frame->location;
        if (claim_of(paths->owners, at) < needed)
            continue;
        if (links->len == 0)
            set_library(paths, path, sample->stack, i);
        bool added;
        Key function = {{at->function, at->file, at->module, GINT_TO_POINTER(at->function_line)}};
        FirstCall *first = key_table_get(innermost, function, sizeof *first, &added);
        if (added) {
            int line = at->object_line ? at->object_line : at->line;
            Link link = {site_at(paths, path->process, at, line), frame, false};
            first->link = links->len;
            g_array_append_val(links, link);
        } else {
            g_array_index(links, Link, first->link).recursive = true;
        }
    }
    path->length = links->len;
    path->links = (Link *)g_array_free(links, FALSE);
}

static Path *path_for(Paths *paths, const Sample *sample)
{
    bool added;
    Key key = {{sample->stack, sample->process}};
    Path *path = key_table_get(paths->path_table, key, sizeof *path, &added);
    if (added) {
        path->process = sample->process;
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
    g_free(path);
}

static void count_observation(Paths *paths, Observation observation, double weight)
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
    path->weight += weight * stalls_weight(paths->stalls, observation.pause, observation.sample);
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
    for (unsigned s = 0; s < pause->sample_count; s++)
        in_role[threads_role(paths->threads, index, s)]++;
    for (unsigned s = 0; s < pause->sample_count; s++) {
        SampleRole role = threads_role(paths->threads, index, s);
        if (!threads_count_role(paths->threads, role))
            continue;
        double weight = 1;
        if (role == ROLE_LOCKED)
            weight = ALL_LOCKED_WEIGHT / in_role[role];
        else if (role == ROLE_POLLING && (in_role[ROLE_WORKING] || paths->threads->serves))
            weight = BYSTANDER_WEIGHT / in_role[role];
        count_observation(paths, (Observation){&pause->samples[s], .pause = index, .role = role},
                          weight);
    }
}

Paths *paths_new(const Stalls *stalls, const Owners *owners)
{
    const Recording *recording = stalls->threads->recording;
    Paths *paths = g_new(Paths, 1);
    *paths = (Paths){recording,
                     stalls->threads,
                     stalls,
                     owners,
                     key_table_new(g_free),
                     key_table_new(path_free),
                     g_ptr_array_new(),
                     g_ptr_array_new(),
                     .observations = array_new(sizeof(Observation), NULL)};
    for (unsigned p = 0; p < recording->pauses->len; p++)
        collect_pause(paths, p);
    for (unsigned p = 0; p < recording->pauses->len; p++) {
        const Pause *pause = recording_pause(recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++)
            if (pause->samples[s].stack->depth > 0)
                path_for(paths, &pause->samples[s]);
    }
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
