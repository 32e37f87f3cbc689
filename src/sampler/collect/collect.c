#include "collect.h"

#include "pausesample/resolve.h"
#include "progress.h"
#include "sampler/schedule.h"
#include "thinning.h"
#include "window.h"

#include <string.h>

/* What is kept of a thread that may be "as before" on the next pause. */
typedef struct {
    ThreadSnapshot *thread;
    GArray *consulted;
    Resolved resolved;
    unsigned generation; /* of the Recording, when it was resolved */
} LastSnapshot;

typedef struct {
    SnapshotSource *source;
    Recording *recording;
    Resolver *resolver;
    GArray *samples;              /* of the pause that is arriving */
    GHashTable *earlier, *latest; /* tid -> LastSnapshot: of the last pause, and of this one */
    Image *image;                 /* of the last thread, and its Process */
    const Process *process;
    GHashTable *progress;
    Thinner *thinner; /* NULL on a fixed schedule */
    Look *look;
    PauseWindow window;
} Collector;

static const char *const MISS_REASONS[] = {
    [MISS_NONE] = "it could not be read",
    [MISS_TIMEOUT] = "it did not stop in time",
    [MISS_TRACED] = "another tracer held it",
    [MISS_REFUSED] = "the kernel refused access to it",
    [MISS_GUARDED] = "a stop could cut its large transfers short, and perf is not allowed",
    [MISS_IN_KERNEL] = "it was in the kernel, which perf may not see",
    [MISS_RESTLESS] = "it kept waking and sleeping while it was read",
    [MISS_PERF_REFUSED] = "the kernel refused perf access to it",
    [MISS_BETWEEN_PROGRAMS] = "it was in the middle of an exec or of exiting",
    [MISS_PRIVILEGED] = "its program is setuid or protected, and only root may read it",
    [MISS_32_BIT] = "it runs a kind of 32-bit program that cannot be read",
    [MISS_NO_CPU] = "it was not given a CPU for seconds",
};

static const Process *process_of(Collector *collector, Image *image)
{
    if (image != collector->image) {
        g_clear_pointer(&collector->image, image_unref);
        collector->image = image_ref(image);
        collector->process =
            recording_process(collector->recording, &(Process){.pid = image->pid,
                                                               .name = image->name,
                                                               .program = image->program,
                                                               .command = image->command,
                                                               .in_core = image->is_past});
    }
    return collector->process;
}

static void note_capture(Recording *recording, const ThreadFacts *facts, const Stack *stack)
{
    if (facts->cut_call_short)
        recording_add_note(recording,
                           "A pause may have made %s in thread %d return early with a short count, "
                           "so that thread was not stopped again. --no-stop avoids this.",
                           facts->syscall.name, facts->tid);
    if (facts->miss == MISS_IN_KERNEL)
        recording_add_note(recording,
                           "perf may not see time in the kernel here, so those samples have no "
                           "stack. Run as root, or set kernel.perf_event_paranoid to 1.");
    if (facts->method == CAPTURED_BY_PERF && facts->stack_cut && stack->cut &&
        strstr(stack->cut, "not copied"))
        recording_add_note(recording, "Without a stop the kernel copies a stack only up to 64 KiB "
                                      "or an unused page, so some stacks lack their outer frames.");
}

static void reading_free(gpointer data)
{
    LastSnapshot *reading = data;
    thread_snapshot_free(reading->thread);
    g_array_unref(reading->consulted);
    g_free(reading);
}

static GHashTable *new_readings(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, reading_free);
}

/* Such a thread runs none of the program's code, so its name is all there is to show. */
static const Stack *kernel_worker_stack(Recording *recording, const char *name)
{
    Location place = {.function = g_str_has_prefix(name, "iou-sqp")   ? "io_uring submission poller"
                                  : g_str_has_prefix(name, "iou-wrk") ? "io_uring worker"
                                                                      : "kernel worker",
                      .module = MODULE_KERNEL};
    const Frame *frame =
        recording_frame(recording, &(Frame){.location = recording_location(recording, &place)});
    return recording_stack(recording, &(Stack){&frame, 1, NULL});
}

static void resolve(Collector *collector, LastSnapshot *reading)
{
    const ThreadSnapshot *thread = reading->thread;
    reading->generation = collector->window.generation;
    if (thread->facts.method == CAPTURED_IN_KERNEL)
        reading->resolved.stack = kernel_worker_stack(collector->recording, thread->facts.name);
    else if (thread->facts.method == CAPTURED_NOTHING || thread->facts.method == CAPTURED_AS_BEFORE)
        reading->resolved.stack = recording_stack(
            collector->recording, &(Stack){.cut = MISS_REASONS[thread->facts.miss]});
    else
        reading->resolved = resolver_read(collector->resolver, thread, reading->consulted);
}

/* A thread that has not run is resolved again only if others wrote to what its values rest on. */
static const LastSnapshot *read_thread(Collector *collector, const ThreadSnapshot *thread)
{
    gpointer tid = GINT_TO_POINTER(thread->facts.tid);
    LastSnapshot *reading = NULL;
    if (thread->facts.method == CAPTURED_AS_BEFORE &&
        g_hash_table_steal_extended(collector->earlier, tid, NULL, (gpointer *)&reading)) {
        if (thread->runtimes) {
            g_clear_pointer(&reading->thread->runtimes, g_bytes_unref);
            reading->thread->runtimes = g_bytes_ref(thread->runtimes);
        }
        if (memory_update(&reading->thread->memory, &thread->memory, reading->consulted) ||
            thread->runtimes || reading->generation != collector->window.generation) {
            image_unref(reading->thread->image);
            reading->thread->image = image_ref(thread->image);
            resolve(collector, reading);
        }
    } else {
        reading = g_new0(LastSnapshot, 1);
        reading->thread = thread_snapshot_copy(thread);
        reading->consulted = g_array_new(FALSE, FALSE, sizeof(MemoryRange));
        resolve(collector, reading);
    }
    g_hash_table_insert(collector->latest, tid, reading);
    return reading;
}

static void add_thread(Collector *collector, const ThreadSnapshot *thread)
{
    static const ThreadState states[] = {[SEEN_RUNNING] = THREAD_RUNNING,
                                         [SEEN_ASLEEP] = THREAD_WAITING,
                                         [SEEN_STOPPED] = THREAD_STOPPED};
    Recording *recording = collector->recording;
    const ThreadFacts *facts = &thread->facts;
    Resolved resolved = facts->method == CAPTURED_TASKS
                            ? resolver_read_tasks(collector->resolver, thread)
                            : read_thread(collector, thread)->resolved;
    Sample sample = {
        .stack = resolved.stack,
        .machine = resolved.machine,
        .call = call_with_end(recording, resolved.call, thread),
        .kernel = resolved.kernel,
        .holds_gil = facts->holds_gil,
        .loading = resolved.loading,
        .process = process_of(collector, thread->image),
        .name = recording_passing_text(recording, facts->name),
        .tid = facts->tid,
        .holder = facts->holder,
        .state = states[facts->state],
        .stopped_us = (float)facts->stopped_ns / NS_PER_US,
        .wakeups = facts->wakeups,
        .uninterruptible = facts->uninterruptible,
        .service = facts->service,
        .busy_children = facts->busy_children,
        .event_loop = facts->event_loop,
        .ready_tasks = facts->ready_tasks,
        .task_wait = resolved.task_wait,
        .tasks = facts->tasks,
    };
    /* Thousands of sleepers would fill the file with the same numbers. */
    if (sample.state == THREAD_RUNNING || facts->method != CAPTURED_AS_BEFORE) {
        sample.cpu_ns = facts->cpu_ns;
        sample.queued_ns = facts->queued_ns;
        sample.counts = facts->counts;
    }
    note_capture(recording, facts, sample.stack);
    recording->stopped_us += sample.stopped_us;
    g_array_append_val(collector->samples, sample);
}

static void add_pause(Collector *collector, const Event *event)
{
    int64_t time_ns = event->time_ns;
    Recording *recording = collector->recording;
    if (time_ns != TIME_OF_WARM_UP) {
        recording->seconds = (double)time_ns / NS_PER_S - collector->window.start;
        recording_add_pause(recording, recording->seconds, (const Sample *)collector->samples->data,
                            collector->samples->len);
        recording->events = event->occurrences;
        g_array_index(recording->pauses, Pause, recording->pauses->len - 1).events =
            event->occurrences;
        if (collector->source->observe)
            collector->source->observe(collector->source,
                                       recording_pause(recording, recording->pauses->len - 1));
        if (collector->thinner)
            thinner_step(collector->thinner);
    }
    g_array_set_size(collector->samples, 0);
    g_hash_table_unref(collector->earlier);
    collector->earlier = collector->latest;
    collector->latest = new_readings();
}

/* Asked only at the end of a round: each look is one more chance to be fooled. */
static bool has_enough(Recording *recording, const SamplerOptions *options)
{
    unsigned taken = recording->pauses->len;
    if (!options->enough || taken != recording->pauses_wanted)
        return false;
    if (options->enough(recording, options->context))
        return true;
    recording->pauses_wanted = schedule_after_round(taken, MAX_PAUSES_UNTIL_SURE);
    if (recording->pauses_wanted == taken)
        recording_add_note(recording,
                           "--until-sure reached its cap of %d pauses with nothing sure.",
                           MAX_PAUSES_UNTIL_SURE);
    return false;
}

static void note_schedule(Recording *recording, const SamplerOptions *options)
{
    const double least_delay = 0.25, wanted = (double)options->duration_ns / NS_PER_S;
    bool cut = recording->pauses->len < recording->pauses_wanted;
    if (wanted == 0 || options->event || options->enough || options->watch ||
        recording->ending != ENDED_ON_SCHEDULE ||
        (!cut && recording->seconds < MAX(1.25 * wanted, wanted + least_delay)))
        return;
    g_autofree char *took = text_duration(recording->seconds), *asked = text_duration(wanted);
    recording_add_note(recording,
                       "The schedule could not be kept: %u of %u pauses took %s, not %s.%s",
                       recording->pauses->len, recording->pauses_wanted, took, asked,
                       cut ? " Threads had to wait for a CPU before they could be read." : "");
}

static void follow(Collector *collector, const SamplerOptions *options, GError **error)
{
    Recording *recording = collector->recording;
    for (;;) {
        Event event = collector->source->next(collector->source);
        switch (event.kind) {
        case EVENT_FILE:
            resolver_expect_file(collector->resolver, event.fd, &event.status);
            break;
        case EVENT_THREAD:
            add_thread(collector, event.thread);
            thread_snapshot_free(event.thread);
            break;
        case EVENT_PAUSE:
            add_pause(collector, &event);
            if (has_enough(recording, options))
                return;
            if (options->progress)
                options->progress(MIN(recording->pauses->len, recording->pauses_wanted),
                                  recording->pauses_wanted);
            if (collector->look)
                look_after_pause(collector->look, recording, collector->resolver);
            if (options->watch && event.time_ns != TIME_OF_WARM_UP)
                window_slide(&collector->window, recording, collector->resolver, options);
            break;
        case EVENT_POSITION:
            if (!options->watch)
                progress_add(recording, collector->progress, &event.position);
            break;
        case EVENT_FAILURE:
            fail(error, "%s", event.failure);
            recording->ending = ENDED_BY_FAILURE;
            return;
        case EVENT_END:
            recording->ending = event.ending;
            recording->seconds = (double)event.time_ns / NS_PER_S - collector->window.start;
            recording->events = event.occurrences;
            if (event.unwatched)
                recording_add_note(
                    recording,
                    "The events of %u thread%s are left out: the kernel refused perf access, or "
                    "`ulimit -l` is too low.",
                    event.unwatched, event.unwatched == 1 ? "" : "s");
            note_schedule(recording, options);
            return;
        }
    }
}

Recording *collect_pauses(SnapshotSource *source, const SamplerOptions *options, Look *look,
                          GError **error)
{
    Recording *recording = recording_new();
    g_autoptr(Resolver) resolver =
        resolver_new(recording, &(ResolveOptions){source, options->arguments, options->source_maps,
                                                  options->download, options->debug_folders});
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(Sample));
    g_autoptr(GHashTable) progress = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Thinner) thinner =
        options->duration_ns && !options->event ? NULL : thinner_new(recording, options->seed);
    Collector collector = {source,
                           recording,
                           resolver,
                           samples,
                           new_readings(),
                           new_readings(),
                           .progress = progress,
                           .thinner = thinner,
                           .look = look};
    recording->pauses_wanted = options->pauses;
    recording->event = recording_text(recording, options->event);
    if (options->progress)
        options->progress(0, options->pauses);
    GError *failure = NULL;
    follow(&collector, options, &failure);
    if (source->finish)
        source->finish(source, recording);
    if (thinner)
        thinner_finish(thinner);
    if (look)
        look_finish(look, recording, resolver);
    progress_finish(recording, progress);
    g_hash_table_unref(collector.earlier);
    g_hash_table_unref(collector.latest);
    g_clear_pointer(&collector.image, image_unref);
    resolver_finish(resolver, failure ? NULL : &failure);
    if (failure) {
        recording_add_note(recording, "pausesample failed: %s", failure->message);
        g_propagate_error(error, failure);
    }
    return recording;
}
