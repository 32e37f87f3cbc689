#include "pausesample/resolve.h"

#include "call_sites.h"
#include "calls.h"
#include "jit.h"
#include "kernel.h"
#include "loading.h"
#include "packages.h"
#include "pausesample/flow.h"
#include "pausesample/runtime.h"
#include "pausesample/values.h"
#include "reader.h"
#include "resolve/stripped/known_calls.h"
#include "tail_calls.h"

#include <errno.h>
#include <inttypes.h>

/* libunwind-ptrace reads all mappings for each module of each Image, which a process that loads
 * hundreds of libraries cannot afford. */
enum { MAX_PROGRAMS = 256, MAX_IMAGES_FOR_LIBUNWIND = 8 };

/* Each crash costs the memory of all that had been read. */
enum { MAX_CRASHES = 16, MAX_ATTEMPTS = 8 };
/* Never touched: given back when memory runs out, so that the pauses can still be reported. */
enum { RESERVE_BYTES = 8 << 20 };

/* What is kept for the latest Image of one process. */
typedef struct {
    Space *space;
    Unwinder *unwinder;
    CallSites sites;
    TailCalls *tail_calls;
    unsigned earlier_images;
} ProcessSymbols;

struct Resolver {
    Recording *recording;
    ResolveOptions options;
    ModuleCache *cache;
    Values *values;
    Flows *flows;
    Sources *sources;
    Packages *packages;
    JitNames *jit;
    Calls *calls;
    KernelNames *kernel;
    GQueue programs;       /* the most recently used first */
    GHashTable *outlined;  /* "build-id loop" */
    GArray *native_frames; /* scratch, like `frames` */
    GPtrArray *frames;
    GHashTable *kept; /* by runtimes */
    unsigned crashes;
    bool starved;
    void *reserve;
};

static ProcessSymbols *program_new(Resolver *resolver, Image *image, unsigned earlier_images)
{
    ProcessSymbols *program = g_new(ProcessSymbols, 1);
    program->space = space_new(resolver->cache, image);
    program->unwinder =
        unwinder_new(program->space, earlier_images < MAX_IMAGES_FOR_LIBUNWIND && !image->is_past
                                         ? UNWIND_WITH_ALL
                                         : UNWIND_WITHOUT_LIBUNWIND);
    program->earlier_images = earlier_images;
    program->sites =
        call_sites_new(resolver->recording, resolver->sources, resolver->flows, program->space);
    program->tail_calls = tail_calls_new(resolver->values, program->space);
    return program;
}

static void program_free(gpointer data)
{
    ProcessSymbols *program = data;
    call_sites_clear(&program->sites);
    tail_calls_free(program->tail_calls);
    unwinder_free(program->unwinder);
    space_free(program->space);
    g_free(program);
}

static ProcessSymbols *take_program(GQueue *programs, pid_t pid)
{
    for (GList *link = programs->head; link; link = link->next) {
        ProcessSymbols *program = link->data;
        if (space_image(program->space)->pid == pid) {
            g_queue_delete_link(programs, link);
            return program;
        }
    }
    return NULL;
}

static ProcessSymbols *program_of(Resolver *resolver, Image *image)
{
    ProcessSymbols *program = take_program(&resolver->programs, image->pid);
    unsigned earlier_images = program ? program->earlier_images + 1 : 0;
    if (program && space_image(program->space) != image)
        g_clear_pointer(&program, program_free);
    if (!program)
        program = program_new(resolver, image, earlier_images);
    if (resolver->programs.length == MAX_PROGRAMS)
        program_free(g_queue_pop_tail(&resolver->programs));
    g_queue_push_head(&resolver->programs, program);
    return program;
}

static GHashTable *new_kept(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
}

Resolver *resolver_new(Recording *recording, const ResolveOptions *options)
{
    Resolver *resolver = g_new(Resolver, 1);
    *resolver = (Resolver){
        .recording = recording,
        .options = *options,
        .cache = module_cache_new(options->download),
        .values = values_new(),
        .flows = flows_new(),
        .sources = sources_new(options->source_maps),
        .packages = packages_new(),
        .jit = jit_names_new(recording),
        .calls = calls_new(recording, options->source),
        .kernel = kernel_names_new(recording, options->source),
        .programs = G_QUEUE_INIT,
        .native_frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame)),
        .outlined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .kept = new_kept(),
        .frames = g_ptr_array_new(),
        .reserve = g_try_malloc(RESERVE_BYTES),
    };
    module_cache_search(resolver->cache, options->debug_folders);
    module_cache_use_tables(resolver->cache, runtimes_open_code_table);
    return resolver;
}

/* With all that points into them. */
static void free_modules(void *data)
{
    Resolver *resolver = data;
    values_free(resolver->values);
    flows_free(resolver->flows);
    g_queue_clear_full(&resolver->programs, program_free);
    module_cache_reset(resolver->cache, false);
}

void resolver_free(Resolver *resolver)
{
    if (resolver->starved) /* any of its caches may be half-grown */
        return;
    g_ptr_array_unref(resolver->frames);
    g_hash_table_unref(resolver->outlined);
    g_array_unref(resolver->native_frames);
    if (rescue_run(free_modules, resolver))
        module_cache_reset(resolver->cache, true);
    g_hash_table_unref(resolver->kept);
    sources_free(resolver->sources);
    packages_free(resolver->packages);
    calls_free(resolver->calls);
    kernel_names_free(resolver->kernel);
    jit_names_free(resolver->jit);
    module_cache_free(resolver->cache);
    g_free(resolver->reserve);
    g_free(resolver);
}

static void record_outline(Resolver *resolver, Space *space, const CachedLocations *site,
                           uint64_t loop)
{
    MachineFrame place = {0};
    space_identify(space, site->address, &place);
    if (!place.build_id ||
        !g_hash_table_add(resolver->outlined, g_strdup_printf("%s %" PRIx64, place.build_id, loop)))
        return;
    g_autofree char *text = loop_site_outline(site->loops, loop);
    recording_add_outline(resolver->recording, (Outline){place.build_id, loop, text});
}

static const Loop *read_loops(Resolver *resolver, CallSites *sites, const Activations *thread,
                              unsigned index, const CachedLocations *site, unsigned scope)
{
    const NativeFrame *native = &thread->frames[index];
    bool walked = !native->guessed && native->reached_by != STEP_TAIL_CALL;
    LoopFrame frame = {walked ? &native->registers : &(Registers){.known = 0}, thread->memory,
                       site->address};
    Loop loops[MAX_LOOP_DEPTH];
    unsigned count = site->loops ? loop_site_read(site->loops, scope, &frame, loops) : 0;
    for (unsigned i = 0; i < count && !site->locations[scope]->file; i++)
        record_outline(resolver, thread->space, site, loops[i].id);
    return call_sites_nest(sites, site->locations[scope], loops, count);
}

static void add_frames(Resolver *resolver, CallSites *sites, const Activations *thread,
                       unsigned index, const CachedLocations *site, unsigned *unfilled)
{
    bool described = space_scopes(thread->space, site->address).function_count > 0;
    for (unsigned scope = site->count; scope-- > site->first_shown;) {
        Frame frame = {.location = site->locations[scope],
                       .guessed = thread->frames[index].guessed,
                       .tail_call = thread->frames[index].reached_by == STEP_TAIL_CALL,
                       .loop = read_loops(resolver, sites, thread, index, site, scope)};
        /* Not cached: such code is replaced all the time. */
        if (!frame.location->function && !thread->frames[index].waypoint &&
            !space_image(thread->space)->is_past)
            frame.location =
                jit_names_find(resolver->jit, space_image(thread->space), site->address)
                    ?: frame.location;
        if (resolver->options.arguments && described) {
            const GArray *args = values_arguments(resolver->values, thread, index, scope);
            frame.args = (const Value *)args->data;
            frame.arg_count = args->len;
        }
        Value known[SYSCALL_ARG_COUNT];
        if (resolver->options.arguments && frame.arg_count == 0 && scope + 1 == site->count) {
            frame.args = known;
            frame.arg_count = known_call_arguments(sites, thread, index, frame.location, known);
        }
        resolver->frames->pdata[--*unfilled] =
            (Frame *)recording_frame(resolver->recording, &frame);
    }
}

static void want_source(const Weave *weave, const Location *location, const char *path)
{
    const Image *image = weave->thread->image;
    g_autofree char *whole =
        g_canonicalize_filename(path, *image->folder == '/' ? image->folder : "/");
    sources_want(weave->sources, &(SourceOrigin){whole, image, image->started}, location);
}

static Weave start_weave(Resolver *resolver, const ThreadSnapshot *thread)
{
    return (Weave){resolver->recording,
                   thread,
                   .task_wait = thread->facts.task_wait,
                   .files = packages_note_process(resolver->packages, thread->image),
                   .kept = resolver->kept,
                   .want_source = want_source,
                   .sources = resolver->sources};
}

/* Adds the frames of the thread's runtimes to the native ones in resolver->frames. `woven` says
 * how many Frames each machine frame has, before and after. */
static void add_runtime_frames(Resolver *resolver, Weave *weave, unsigned *woven)
{
    GPtrArray *frames = resolver->frames;
    weave->groups = g_new(FrameGroup, resolver->native_frames->len);
    weave->beyond = g_ptr_array_new();
    for (unsigned i = 0, next = 0; i < resolver->native_frames->len; i++) {
        const NativeFrame *machine = &g_array_index(resolver->native_frames, NativeFrame, i);
        if (woven[i] == 0)
            continue;
        GPtrArray *own = g_ptr_array_new();
        while (own->len < woven[i])
            g_ptr_array_add(own, frames->pdata[next++]);
        const Frame *outermost = frames->pdata[next - 1];
        weave->groups[weave->group_count++] = (FrameGroup){
            &machine->registers, machine->cfa, machine->waypoint, outermost->location, own};
    }
    runtimes_weave(weave);
    g_ptr_array_set_size(frames, 0);
    for (unsigned i = 0, group = 0; group < weave->group_count; i++) {
        if (woven[i] == 0)
            continue;
        woven[i] = weave->groups[group].frames->len;
        g_ptr_array_extend_and_steal(frames, weave->groups[group++].frames);
    }
    g_ptr_array_extend_and_steal(frames, weave->beyond);
    g_free(weave->groups);
}

static const MachineStack *machine_stack(Resolver *resolver, const Activations *thread,
                                         CachedLocations **sites, const unsigned *woven)
{
    g_autofree const MachineFrame **frames = g_new(const MachineFrame *, thread->frame_count);
    for (unsigned i = 0; i < thread->frame_count; i++) {
        unsigned count = MIN(shown_count(sites[i]), woven[i]);
        MachineFrame frame = {.is_return = !thread->frames[i].exact_pc, woven[i] - count, count};
        const MachineFrame *last = sites[i]->machine;
        if (!last || last->is_return != frame.is_return || last->skipped != frame.skipped ||
            last->frame_count != count) {
            space_identify(thread->space, sites[i]->address, &frame);
            frame.offset += frame.module && frame.is_return;
            sites[i]->machine = recording_machine_frame(resolver->recording, &frame);
        }
        frames[i] = sites[i]->machine;
    }
    return recording_machine_stack(resolver->recording,
                                   &(MachineStack){frames, .depth = thread->frame_count});
}

static Resolved read_stack(Resolver *resolver, Weave *weave, GArray *consulted)
{
    const ThreadSnapshot *thread = weave->thread;
    ProcessSymbols *program = program_of(resolver, thread->image);
    weave->cut = unwinder_walk(program->unwinder, thread, resolver->native_frames);
    tail_calls_insert(program->tail_calls, resolver->native_frames);
    known_calls_insert_stubs(&program->sites, resolver->native_frames);
    ThreadReader memory = thread_reader(thread, program->space, &resolver->options, consulted);
    g_array_set_size(consulted, 0);
    Activations activations = {
        .space = program->space,
        .frames = (const NativeFrame *)resolver->native_frames->data,
        .frame_count = resolver->native_frames->len,
        .vectors = &thread->facts.vectors,
        .memory = &memory.reader,
    };
    g_autofree CachedLocations **sites = g_new0(CachedLocations *, activations.frame_count);
    g_autofree unsigned *woven = g_new0(unsigned, activations.frame_count);
    unsigned depth = 0;
    for (unsigned i = 0; i < activations.frame_count; i++) {
        sites[i] = call_sites_find(&program->sites, native_frame_address(&activations.frames[i]),
                                   i > 0 ? sites[i - 1] : NULL);
        woven[i] = shown_count(sites[i]);
        depth += woven[i];
    }
    g_ptr_array_set_size(resolver->frames, depth);
    jit_names_expire(resolver->jit);
    values_start_thread(resolver->values, &activations);
    for (unsigned i = activations.frame_count; i-- > 0;)
        add_frames(resolver, &program->sites, &activations, i, sites[i], &depth);
    if (thread->runtimes || thread->trail)
        add_runtime_frames(resolver, weave, woven);
    Stack stack = {(const Frame *const *)resolver->frames->pdata, resolver->frames->len,
                   weave->cut};
    return (Resolved){recording_stack(resolver->recording, &stack),
                      .machine = machine_stack(resolver, &activations, sites, woven)};
}

typedef struct {
    Resolver *resolver;
    const ThreadSnapshot *thread;
    GArray *consulted;
    Resolved result;
} ResolveJob;

static void attempt_reading(void *data)
{
    ResolveJob *attempt = data;
    Resolver *resolver = attempt->resolver;
    const ThreadSnapshot *thread = attempt->thread;
    Weave weave = start_weave(resolver, thread);
    Resolved result = read_stack(resolver, &weave, attempt->consulted);
    if (thread->facts.method == CAPTURED_TASKS) {
        Call call = {.name = CALL_AWAIT, .on = weave.awaited, .on_vague = weave.awaited};
        attempt->result = (Resolved){result.stack, recording_call(resolver->recording, &call),
                                     .task_wait = weave.task_wait};
        return;
    }
    Space *space = program_of(resolver, thread->image)->space;
    g_autofree char *loading =
        loading_find(space, thread, resolver->native_frames, !result.stack->cut);
    ThreadReader memory = thread_reader(thread, space, &resolver->options, attempt->consulted);
    result.call = calls_describe(resolver->calls, &memory, weave.waits_for_gil);
    result.loading = recording_text(resolver->recording, loading);
    result.kernel = kernel_names_stack(resolver->kernel, thread->kernel);
    attempt->result = result;
}

static void start_afresh(Resolver *resolver, bool crashed)
{
    if (crashed || rescue_run(free_modules, resolver)) {
        resolver->crashes++;
        g_queue_init(&resolver->programs);
        module_cache_reset(resolver->cache, true);
    }
    resolver->values = values_new();
    resolver->flows = flows_new();
}

/* Outside rescue_run, a failed allocation would end the program and lose the pauses. */
static bool has_memory_to_spare(void)
{
    g_autofree void *probe = g_try_malloc(RESERVE_BYTES / 8);
    return probe;
}

static void give_up_for_memory(Resolver *resolver)
{
    g_clear_pointer(&resolver->reserve, g_free);
    errno = ENOMEM;
    shortage_notice("the debug info");
    start_afresh(resolver, true);
    resolver->kept = new_kept();
    resolver->crashes = MAX_CRASHES;
    resolver->starved = true;
}

void resolver_expect_file(Resolver *resolver, int fd, const struct stat *status)
{
    module_cache_expect(resolver->cache, fd, status);
}

Resolved resolver_read(Resolver *resolver, const ThreadSnapshot *thread, GArray *consulted)
{
    ResolveJob attempt = {resolver, thread, consulted, {0}};
    for (int i = 0; i < MAX_ATTEMPTS && resolver->crashes < MAX_CRASHES; i++) {
        int signal = rescue_run(attempt_reading, &attempt);
        if ((signal && errno == ENOMEM) || !has_memory_to_spare()) {
            give_up_for_memory(resolver);
            break;
        }
        if (module_cache_check(resolver->cache, signal ? g_strsignal(signal) : NULL))
            return attempt.result;
        start_afresh(resolver, signal != 0);
    }
    g_array_set_size(consulted, 0);
    recording_add_note(
        resolver->recording,
        "Some samples have no stack, because pausesample could not read their files.");
    return (Resolved){.stack = recording_stack(resolver->recording,
                                               &(Stack){.cut = "pausesample failed to read it"})};
}

Resolved resolver_read_tasks(Resolver *resolver, const ThreadSnapshot *tasks)
{
    if (tasks->trail) {
        g_autoptr(GArray) consulted = g_array_new(FALSE, FALSE, sizeof(MemoryRange));
        return resolver_read(resolver, tasks, consulted);
    }
    Recording *recording = resolver->recording;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    Weave weave = start_weave(resolver, tasks);
    weave.beyond = frames;
    runtimes_weave(&weave);
    return (Resolved){recording_stack(recording, &(Stack){(const Frame *const *)frames->pdata,
                                                          frames->len, NULL}),
                      .call = recording_call(recording, &(Call){.name = CALL_AWAIT}),
                      .task_wait = weave.task_wait};
}

typedef struct {
    CodeTask *task;
    Space *space;
    Flows *flows;
    void *data;
} ExamineJob;

static void run_examination(void *data)
{
    const ExamineJob *job = data;
    job->task(job->space, job->flows, job->data);
}

bool resolver_examine(Resolver *resolver, pid_t pid, CodeTask *task, void *data)
{
    ProcessSymbols *program = take_program(&resolver->programs, pid);
    if (!program)
        return false;
    g_queue_push_head(&resolver->programs, program);
    int signal =
        rescue_run(run_examination, &(ExamineJob){task, program->space, resolver->flows, data});
    if (module_cache_check(resolver->cache, signal ? g_strsignal(signal) : NULL))
        return true;
    start_afresh(resolver, signal != 0);
    return false;
}

void resolver_age(Resolver *resolver)
{
    calls_forget(resolver->calls);
    recording_age(resolver->recording);
}

void resolver_catch_up(Resolver *resolver)
{
    sources_record(resolver->sources, resolver->recording);
    packages_record(resolver->packages, resolver->recording);
    const GPtrArray *notes = module_cache_notes(resolver->cache);
    for (unsigned i = 0; i < notes->len; i++)
        recording_add_note(resolver->recording, "%s", (const char *)notes->pdata[i]);
}

bool resolver_finish(Resolver *resolver, GError **error)
{
    g_clear_pointer(&resolver->reserve, g_free);
    resolver_catch_up(resolver);
    return shortage_check(error);
}
