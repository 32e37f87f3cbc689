#include "counting.h"

#include "pausesample/counter.h"
#include "pausesample/symbols.h"

#include <poll.h>

/* Counting a running process ends once it has cost it this share of the window asked for. */
#define MAX_COST_SHARE 0.1
#define MAX_WINDOW_NS (10 * NS_PER_S)
enum { LOOK_INTERVAL_MS = 2 };

typedef struct {
    const char *function;
    char *process;
    FunctionSearch search;
    GPtrArray *counters;
    uint64_t count;
    bool started;
} CountedFunction;

struct Counting {
    const SamplerOptions *options;
    ModuleCache *cache;
    LoadTracer *tracer;
    double call_seconds; /* what counting one call costs */
    double window_seconds;
    bool capped;
    CountedFunction tallies[MAX_COUNTED];
    unsigned tally_count;
};

Counting *counting_new(const SamplerOptions *options, GError **error)
{
    g_autoptr(Counting) counting = g_new0(Counting, 1);
    counting->options = options;
    counting->cache = module_cache_new(NULL);
    for (const char *const *name = options->counted; name && *name; name++)
        counting->tallies[counting->tally_count++] = (CountedFunction){
            *name, .counters = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free)};
    if (counting->tally_count > 0 && !counter_measure_cost(&counting->call_seconds, error))
        return NULL;
    return g_steal_pointer(&counting);
}

void counting_free(Counting *counting)
{
    for (CountedFunction *tally = counting->tallies;
         tally < counting->tallies + counting->tally_count; tally++) {
        g_ptr_array_unref(tally->counters);
        g_free(tally->process);
        g_free(tally->search.problem);
    }
    module_cache_free(counting->cache);
    g_clear_pointer(&counting->tracer, load_tracer_free);
    g_free(counting);
}

static void start_tally(const Counting *counting, CountedFunction *tally, const Image *image)
{
    for (unsigned i = 0; i < tally->search.entry_count && !tally->search.problem; i++) {
        g_autoptr(GError) error = NULL;
        Counter *counter =
            counter_new(image->pid, tally->search.entries[i], counting->options->children, &error);
        if (counter)
            g_ptr_array_add(tally->counters, counter);
        else
            tally->search.problem = g_strdup(error->message);
    }
    if (tally->search.entry_count > 0 && !tally->started)
        tally->process = g_strdup(image->name);
    tally->started |= tally->search.entry_count > 0;
}

typedef struct {
    ModuleCache *cache;
    Image *image;
    CountedFunction *tally;
} CountSearch;

static void run_search(void *data)
{
    const CountSearch *search = data;
    g_autoptr(Space) space = space_new(search->cache, search->image);
    space_search(space, search->tally->function, &search->tally->search);
}

/* A breakpoint goes only where files that held still have put it. */
static void search_carefully(ModuleCache *cache, Image *image, CountedFunction *tally)
{
    g_autoptr(GError) error = NULL;
    int signal = rescue_run(run_search, &(CountSearch){cache, image, tally});
    if (!module_cache_check(cache, signal ? g_strsignal(signal) : NULL)) {
        module_cache_reset(cache, signal != 0);
        fail(&error, "a file of %s changed or is damaged, so %s could not be found. Try again.",
             image->name, tally->function);
    }
    shortage_check(error ? NULL : &error);
    if (error) {
        g_free(tally->search.problem);
        tally->search = (FunctionSearch){.problem = g_strdup(error->message)};
    }
}

/* Returns whether every function is settled. */
static bool search_image(Image *image, void *data)
{
    Counting *counting = data;
    bool settled = true;
    for (CountedFunction *tally = counting->tallies;
         tally < counting->tallies + counting->tally_count; tally++) {
        if (!tally->search.problem && !(tally->started && counting->options->command)) {
            search_carefully(counting->cache, image, tally);
            start_tally(counting, tally, image);
        }
        settled &= tally->started || tally->search.problem;
    }
    return settled;
}

static char *problem_of(const CountedFunction *tally)
{
    if (tally->search.problem || tally->started)
        return g_strdup(tally->search.problem);
    if (tally->search.inlined)
        return g_strdup_printf("%s is inlined wherever it is used, so there are no calls to count. "
                               "Count its caller, or build with -fno-inline.",
                               tally->function);
    return g_strdup_printf("no function called %s was found. Spell it as the report does. It may "
                           "be inlined, its program may be stripped, or it may not be native code.",
                           tally->function);
}

/* Returns what the counting has cost so far, in seconds. */
static double read_tallies(Counting *counting)
{
    uint64_t total = 0;
    for (CountedFunction *tally = counting->tallies;
         tally < counting->tallies + counting->tally_count; tally++) {
        tally->count = 0;
        for (unsigned i = 0; i < tally->counters->len; i++)
            tally->count += counter_read(tally->counters->pdata[i]);
        total += tally->count;
    }
    return (double)total * counting->call_seconds;
}

static void remove_counters(Counting *counting)
{
    for (unsigned i = 0; i < counting->tally_count; i++)
        g_ptr_array_set_size(counting->tallies[i].counters, 0);
}

static bool has_news(int fd, int milliseconds)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, milliseconds) > 0;
}

static void count_for_window(Counting *counting, Capture *capture)
{
    uint64_t before[MAX_COUNTED] = {0};
    int64_t wanted_ns = MIN(counting->options->duration_ns, MAX_WINDOW_NS), began = clock_ns();
    read_tallies(counting);
    for (unsigned i = 0; i < counting->tally_count; i++)
        before[i] = counting->tallies[i].count;
    for (bool ended = false; !ended;) {
        ended = has_news(counting->options->finish_fd, LOOK_INTERVAL_MS) ||
                !capture_has_processes(capture);
        counting->capped = read_tallies(counting) > MAX_COST_SHARE * (double)wanted_ns / NS_PER_S;
        ended |= counting->capped || clock_ns() - began >= wanted_ns;
    }
    counting->window_seconds = (double)(clock_ns() - began) / NS_PER_S;
    for (unsigned i = 0; i < counting->tally_count; i++)
        counting->tallies[i].count -= before[i];
}

bool counting_take_window(Counting *counting, Capture *capture, GError **error)
{
    if (counting->tally_count == 0)
        return true;
    g_autoptr(GPtrArray) images = capture_images(capture);
    for (unsigned i = 0; i < images->len; i++)
        search_image(images->pdata[i], counting);
    for (unsigned i = 0; i < counting->tally_count; i++) {
        g_autofree char *problem = problem_of(&counting->tallies[i]);
        if (problem)
            return fail(error, "--count: %s", problem);
    }
    count_for_window(counting, capture);
    remove_counters(counting);
    return true;
}

void counting_follow_command(Counting *counting, int gate)
{
    counting->tracer = load_tracer_start(gate, search_image, counting);
}

void counting_finish(Counting *counting, Recording *recording)
{
    int refusal = counting->tracer ? load_tracer_stop(counting->tracer) : 0;
    if (refusal) {
        recording_add_note(
            recording, "--count: the command could not be traced (%s), so no calls were counted.",
            g_strerror(refusal));
        return;
    }
    if (counting->tracer)
        read_tallies(counting);
    if (counting->capped)
        recording_add_note(
            recording,
            "Counting ended early, to cost the target no more than a tenth of the time asked for.");
    for (CountedFunction *tally = counting->tallies;
         tally < counting->tallies + counting->tally_count; tally++) {
        g_autofree char *problem = problem_of(tally);
        CallCount count = {
            .function = recording_text(recording, tally->function),
            .process = recording_text(recording, tally->process),
            .count = tally->count,
            .seconds = counting->tracer ? MAX(recording->command_seconds, recording->seconds)
                                        : counting->window_seconds,
            .cost_seconds = (double)tally->count * counting->call_seconds,
            .whole_run = counting->tracer && recording->command_seconds > 0,
            .during_pauses = counting->tracer,
            .caveat = recording_text(recording, tally->search.caveat),
        };
        if (problem)
            recording_add_note(recording, "--count: %s", problem);
        else
            g_array_append_val(recording->counts, count);
    }
}
