/* The Recording as the reports show it: without an interpreter's own frames, and with the import
 * machinery's folded into one `import NAME` for each module. The rest is shared with the raw one.
 */
#include "fold.h"

#include <string.h>

typedef struct {
    Key key;
    Location location;
    Frame frame;
} MadeFrame;

typedef struct {
    Key key;
    Call call;
} MadeCall;

typedef struct {
    Folding *folding;
    const Recording *raw;
    const AnalysisOptions *options;
    GHashTable *languages; /* a Key for each process and Language that it has frames of */
} Folder;

static void free_folded(gpointer data)
{
    g_free((gpointer)((Folded *)data)->stack.frames);
    g_free(data);
}

static const Frame *made_frame(Folder *folder, Location location)
{
    location.function = g_string_chunk_insert_const(folder->folding->names, location.function);
    Key key = {{location.function, location.file, GINT_TO_POINTER(location.line)}};
    MadeFrame *made = key_table_get(folder->folding->made, key, sizeof *made, NULL);
    made->location = location;
    made->frame.location = &made->location;
    return &made->frame;
}

/* An equal frame with a Location of its own, so that it can have another owner. */
static const Frame *generated_frame(Folder *folder, const Frame *frame)
{
    MadeFrame *made = key_table_get(folder->folding->made, (Key){{frame}}, sizeof *made, NULL);
    made->location = *frame->location;
    made->frame = *frame;
    made->frame.location = &made->location;
    g_hash_table_add(folder->folding->generated, &made->location);
    return &made->frame;
}

static const Frame *import_frame(Folder *folder, const Location *at, const Location *importer)
{
    g_autofree char *function = g_strconcat("import ", at->import, NULL);
    const Frame *frame = made_frame(folder, (Location){.function = function,
                                                       .file = importer ? importer->file : NULL,
                                                       .module = importer ? importer->module : NULL,
                                                       .line = importer ? importer->line : 0,
                                                       .language = at->language,
                                                       .import = at->import});
    bool generated = g_hash_table_contains(folder->folding->generated, importer);
    return generated ? generated_frame(folder, frame) : frame;
}

static bool waits_for_gil(const Sample *sample)
{
    const Call *call = sample->call;
    bool in_futex =
        call && call->on && sample->state == THREAD_WAITING && g_strcmp0(call->name, "futex") == 0;
    for (unsigned i = 0; in_futex && language_at(i); i++)
        if (language_at(i)->gil_symbol && g_str_has_prefix(call->on, language_at(i)->gil_symbol))
            return true;
    return call && call->for_gil;
}

static const Call *gil_call(Folder *folder, const Call *call)
{
    MadeCall *made = key_table_get(folder->folding->made, (Key){{call}}, sizeof *made, NULL);
    made->call = (Call){.name = call->name, .on = "the GIL", .for_gil = true};
    return &made->call;
}

/* Until the program's own entry point runs, the outermost frame is the dynamic loader's. */
static bool starts_in_loader(const Stack *stack)
{
    static const char *const LOADERS[] = {"/ld-linux", "/ld-2.", NULL};
    return stack->depth > 0 && !stack->cut &&
           contains_any(stack->frames[stack->depth - 1]->location->module, LOADERS);
}

static const Frame *loading_frame(Folder *folder, const Sample *sample)
{
    if (!sample->loading)
        return starts_in_loader(sample->stack)
                   ? made_frame(folder, (Location){.function = "loading libraries"})
                   : NULL;
    g_autofree char *library = g_path_get_basename(sample->loading);
    g_autofree char *function = g_strconcat("loading ", library, NULL);
    return made_frame(folder, (Location){.function = function});
}

static bool is_generated(const Folder *folder, const Location *at, const Location *caller,
                         const Process *process)
{
    bool by_library = code_labels(caller).role != CODE_USERS ||
                      g_hash_table_contains(folder->folding->generated, caller);
    return language_of(at)->is_generated && language_of(at)->is_generated(at, process, by_library);
}

/* Whoever names an interpreter's source as theirs wants to see the built-in that a line runs. */
static bool is_claimed_builtin(const Folder *folder, const Stack *stack, unsigned index)
{
    if (!patterns_match(folder->options->mine, stack->frames[index]->location->file))
        return false;
    while (index-- > 0)
        if (stack->frames[index]->location->language)
            return false;
    return true;
}

static void fold_frames(Folder *folder, Folded *folded, const Sample *sample, bool hide_interpreter)
{
    const Stack *raw = sample->stack;
    const Frame **frames = g_new(const Frame *, raw->depth + 1), **next = frames + raw->depth;
    const Location *caller = NULL; /* the nearest frame of a language outside, machinery apart */
    for (unsigned i = folded->labels.pool_frames ?: raw->depth; i-- > 0;) {
        const Frame *frame = raw->frames[i];
        const Location *at = frame->location;
        if (at->import) {
            *--next = import_frame(folder, at, caller);
        } else if (!language_of(at)) {
            if (!at->interpreter || !hide_interpreter || is_claimed_builtin(folder, raw, i))
                *--next = frame;
        } else if (!folded->labels.imports || !code_labels(at).import_machinery) {
            if (caller && is_generated(folder, at, caller, sample->process))
                frame = generated_frame(folder, frame);
            *--next = frame;
            caller = frame->location;
        }
    }
    unsigned depth = frames + raw->depth - next;
    if (depth == 0 && raw->depth > 0) { /* an empty stack would read as a missed sample */
        *--next = raw->frames[0];
        depth = 1;
    }
    if (depth > 0)
        memmove(frames, next, depth * sizeof *frames);
    folded->stack = (Stack){frames, depth, raw->cut};
}

static void label_stack(Folder *folder, Folded *folded, const Sample *sample)
{
    const Language *language;
    for (unsigned i = 0; (language = language_at(i)); i++) {
        bool present =
            g_hash_table_contains(folder->languages, &(Key){{sample->process, language}});
        folded->language = present ? language : folded->language;
        if (language->label_stack)
            language->label_stack(folder->raw, sample, present, &folded->labels);
        if (folded->labels.phase && !folded->phase)
            folded->phase = made_frame(
                folder, (Location){.function = folded->labels.phase, .language = language->name});
    }
    folded->phase = folded->phase ?: loading_frame(folder, sample);
}

static const Stack *fold_stack(Folder *folder, const Sample *sample)
{
    bool added;
    Key key = {{sample->stack, sample->process, sample->loading,
                GINT_TO_POINTER((sample->tid == sample->process->pid) +
                                2 * (sample->state == THREAD_WAITING))}};
    Folded *folded = key_table_get(folder->folding->folded, key, sizeof *folded, &added);
    if (added) {
        folded->raw = sample->stack;
        label_stack(folder, folded, sample);
        /* Where a language's frames could not be read, its interpreter's are all there is. */
        fold_frames(folder, folded, sample, folded->language && !folder->options->native);
    }
    return &folded->stack;
}

/* The one thread that waits for a pool's results, or the first of several in one place; or NULL. */
static const Sample *pool_client(const Pause *pause)
{
    const Sample *client = NULL;
    for (const Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
         sample++) {
        if (!folded_of(sample)->labels.awaits_pool)
            continue;
        if (client && !stacks_share_places(client->stack, sample->stack))
            return NULL;
        client = client ?: sample;
    }
    return client;
}

/* What a pool does to hand out tasks is done for the line that gave them. */
static void graft_pool_work(Folder *folder, const Pause *pause)
{
    const Sample *client = pool_client(pause);
    for (Sample *sample = pause->samples; client && sample < pause->samples + pause->sample_count;
         sample++) {
        const Folded *own = folded_of(sample);
        bool sends = sample->call && g_str_has_prefix(sample->call->name, "write");
        if (!own->labels.pool_frames || !(sample->state == THREAD_RUNNING || sends))
            continue;
        bool added;
        Folded *both = key_table_get(folder->folding->folded, (Key){{own, client->stack}},
                                     sizeof *both, &added);
        if (added) {
            const Stack *outer = client->stack;
            unsigned first = 0;
            while (first + 1 < outer->depth &&
                   !(outer->frames[first + 1]->location->language &&
                     code_labels(outer->frames[first + 1]->location).role == CODE_USERS))
                first++;
            unsigned depth = own->stack.depth + outer->depth - first;
            const Frame **frames = g_new(const Frame *, depth);
            memcpy(frames, own->stack.frames, own->stack.depth * sizeof *frames);
            memcpy(frames + own->stack.depth, outer->frames + first,
                   (outer->depth - first) * sizeof *frames);
            *both = (Folded){both->key,  {frames, depth, outer->cut}, own->raw, NULL, own->language,
                             own->labels};
        }
        sample->stack = &both->stack;
    }
}

static void add_languages(GHashTable *languages, const Sample *sample)
{
    const char *last = NULL;
    for (unsigned i = 0; i < sample->stack->depth; i++) {
        const Location *at = sample->stack->frames[i]->location;
        if (at->language && at->language != last)
            key_table_get(languages, (Key){{sample->process, language_of(at)}}, sizeof(Key), NULL);
        last = at->language ?: last;
    }
}

static GHashTable *find_languages(const Recording *raw)
{
    GHashTable *languages = key_table_new(g_free);
    for (unsigned p = 0; p < raw->pauses->len; p++)
        for (unsigned s = 0; s < recording_pause(raw, p)->sample_count; s++)
            add_languages(languages, &recording_pause(raw, p)->samples[s]);
    return languages;
}

/* After a stop the kernel resumes a timed wait as restart_syscall. It is still the same call. */
static void name_resumed_call(Sample *sample, const GArray *earlier)
{
    if (!sample->call || g_strcmp0(sample->call->name, "restart_syscall") != 0 || earlier->len == 0)
        return;
    const Sample *before = thread_in_pause(&g_array_index(earlier, Pause, earlier->len - 1),
                                           sample->process, sample->tid);
    if (before && before->call && stacks_share_places(before->stack, sample->stack) &&
        sample->wakeups == 0)
        sample->call = before->call;
}

static void clear_pause(gpointer pause)
{
    g_free(((Pause *)pause)->samples);
}

Folding *folding_new(const Recording *raw, const AnalysisOptions *options)
{
    Folding *folding = g_new(Folding, 1);
    folding->names = g_string_chunk_new(1024);
    folding->made = key_table_new(g_free);
    folding->folded = key_table_new(free_folded);
    folding->generated = g_hash_table_new(NULL, NULL);
    folding->recording = *raw;
    folding->recording.pauses = g_array_new(FALSE, FALSE, sizeof(Pause));
    g_array_set_clear_func(folding->recording.pauses, clear_pause);

    g_autoptr(GHashTable) languages = find_languages(raw);
    Folder folder = {folding, raw, options, languages};
    for (unsigned p = 0; p < raw->pauses->len; p++) {
        Pause pause = *recording_pause(raw, p);
        pause.samples = memcpy(g_new(Sample, pause.sample_count + 1), pause.samples,
                               pause.sample_count * sizeof(Sample));
        for (unsigned s = 0; s < pause.sample_count; s++) {
            Sample *sample = &pause.samples[s];
            if (waits_for_gil(sample))
                sample->call = gil_call(&folder, sample->call);
            sample->stack = fold_stack(&folder, sample);
            name_resumed_call(sample, folding->recording.pauses);
        }
        graft_pool_work(&folder, &pause);
        g_array_append_val(folding->recording.pauses, pause);
    }
    return folding;
}

void folding_free(Folding *folding)
{
    g_array_unref(folding->recording.pauses);
    g_hash_table_unref(folding->generated);
    g_hash_table_unref(folding->folded);
    g_hash_table_unref(folding->made);
    g_string_chunk_free(folding->names);
    g_free(folding);
}
