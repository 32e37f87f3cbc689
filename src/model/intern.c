/* Every value is kept once. A value's parts are interned before it is, so two values are equal
 * exactly when their bytes are; structs are zeroed first to settle their padding. */
#include "intern.h"

#include <string.h>

typedef struct {
    const void *bytes;
    size_t size;
} Blob;

typedef struct {
    GStringChunk *chunk;
    GHashTable *texts; /* raw or printable text -> printable text */
    GHashTable *blobs; /* set of Blob, each followed by its bytes */
} InternPool;

struct Interner {
    InternPool *lasting;
    InternPool *young, *old; /* the first is `lasting` until the Recording is aged */
};

static guint hash_blob(gconstpointer key)
{
    const Blob *blob = key;
    uint64_t hash = blob->size;
    for (size_t i = 0; i + sizeof(uint64_t) <= blob->size; i += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)blob->bytes + i, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (guint)hash;
}

static gboolean blobs_equal(gconstpointer left, gconstpointer right)
{
    const Blob *a = left, *b = right;
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static InternPool *pool_new(void)
{
    InternPool *pool = g_new(InternPool, 1);
    pool->chunk = g_string_chunk_new(1 << 16);
    pool->texts = g_hash_table_new(g_str_hash, g_str_equal);
    pool->blobs = g_hash_table_new_full(hash_blob, blobs_equal, g_free, NULL);
    return pool;
}

static void pool_free(InternPool *pool)
{
    g_hash_table_unref(pool->blobs);
    g_hash_table_unref(pool->texts);
    g_string_chunk_free(pool->chunk);
    g_free(pool);
}

Interner *interner_new(void)
{
    Interner *interner = g_new0(Interner, 1);
    interner->lasting = interner->young = pool_new();
    return interner;
}

static void drop_old(Interner *interner)
{
    g_clear_pointer(&interner->old, pool_free);
    interner->old = interner->young == interner->lasting ? NULL : interner->young;
}

void interner_free(Interner *interner)
{
    drop_old(interner);
    g_clear_pointer(&interner->old, pool_free);
    pool_free(interner->lasting);
    g_free(interner);
}

void recording_age(Recording *recording)
{
    drop_old(recording->interner);
    recording->interner->young = pool_new();
}

static const void *pool_bytes(InternPool *pool, const void *bytes, size_t size)
{
    static const max_align_t nothing;
    if (size == 0)
        return &nothing;
    Blob *blob = g_hash_table_lookup(pool->blobs, &(Blob){bytes, size});
    if (!blob) {
        blob = g_malloc(sizeof *blob + size);
        *blob = (Blob){memcpy(blob + 1, bytes, size), size};
        rescue_insert(pool->blobs, blob, blob);
    }
    return blob->bytes;
}

static const char *pool_text(InternPool *pool, const char *bytes)
{
    if (!bytes)
        return NULL;
    const char *known = g_hash_table_lookup(pool->texts, bytes);
    if (known)
        return known;
    g_autofree char *printable = text_printable(bytes);
    char *key = g_string_chunk_insert(pool->chunk, bytes);
    const char *text = strcmp(printable, bytes) == 0 ? key : pool_text(pool, printable);
    rescue_insert(pool->texts, key, (char *)text);
    return text;
}

static const void *intern(Recording *recording, const void *bytes, size_t size)
{
    return pool_bytes(recording->interner->young, bytes, size);
}

static const void *intern_for_good(Recording *recording, const void *bytes, size_t size)
{
    return pool_bytes(recording->interner->lasting, bytes, size);
}

const char *recording_text(Recording *recording, const char *bytes)
{
    return pool_text(recording->interner->lasting, bytes);
}

const char *recording_passing_text(Recording *recording, const char *bytes)
{
    return pool_text(recording->interner->young, bytes);
}

const Location *recording_location(Recording *recording, const Location *location)
{
    Location own;
    memset(&own, 0, sizeof own);
    own.function = recording_text(recording, location->function);
    own.file = recording_text(recording, location->file);
    own.module = recording_text(recording, location->module);
    own.line = location->line;
    own.function_line = location->function_line;
    own.function_end = location->function_end;
    own.object_line = location->object_line;
    own.language = recording_text(recording, location->language);
    own.inlined = location->inlined;
    own.approximate = location->approximate;
    own.unnamed = location->unnamed;
    own.interpreter = location->interpreter;
    own.clues = recording_text(recording, location->clues);
    own.import = recording_text(recording, location->import);
    return intern_for_good(recording, &own, sizeof own);
}

const Value *recording_values(Recording *recording, const Value *values, unsigned count,
                              bool native)
{
    g_autofree Value *all = g_new0(Value, count);
    for (unsigned i = 0; i < count; i++) {
        Value value = values[i], *own = &all[i];
        if (value.spelled && value.text && value.kind == VALUE_UNKNOWN)
            spelled_recognize(recording, &value, native);
        own->name = recording_passing_text(recording, value.name);
        own->text = recording_passing_text(recording, value.text);
        own->number = value.number;
        own->parts = recording_values(recording, value.parts, value.part_count, native);
        own->part_count = value.part_count;
        own->kind = value.kind;
        own->whole = value.whole && !value.cut && value.kind != VALUE_UNKNOWN;
        own->cut = value.cut;
        own->late = value.late;
        own->spelled = value.spelled && value.text;
        for (unsigned part = 0; part < own->part_count; part++)
            own->whole &= own->parts[part].whole;
    }
    buffers_find(all, count);
    return intern(recording, all, count * sizeof *all);
}

const Loop *recording_loop(Recording *recording, const Loop *loop)
{
    if (loop->outer && loop->outer->depth == MAX_LOOP_DEPTH)
        return loop->outer;
    Loop own;
    memset(&own, 0, sizeof own);
    own.outer = loop->outer;
    own.id = loop->id;
    own.line = loop->line;
    own.last_line = loop->last_line;
    own.scan = recording_text(recording, loop->scan);
    own.size = loop->size;
    own.pass = loop->pass;
    own.at_least = loop->at_least;
    own.endless = loop->endless;
    own.again = loop->again;
    own.depth = loop->outer ? loop->outer->depth + 1 : 1;
    return intern(recording, &own, sizeof own);
}

const Frame *recording_frame(Recording *recording, const Frame *frame)
{
    Frame own;
    memset(&own, 0, sizeof own);
    own.location = frame->location;
    own.loop = frame->loop;
    own.args =
        recording_values(recording, frame->args, frame->arg_count, !frame->location->language);
    own.arg_count = frame->arg_count;
    own.guessed = frame->guessed;
    own.tail_call = frame->tail_call;
    return intern(recording, &own, sizeof own);
}

const Stack *recording_stack(Recording *recording, const Stack *stack)
{
    Stack own;
    memset(&own, 0, sizeof own);
    own.frames = intern(recording, stack->frames, stack->depth * sizeof *stack->frames);
    own.depth = stack->depth;
    own.cut = recording_text(recording, stack->cut);
    return intern(recording, &own, sizeof own);
}

const MachineFrame *recording_machine_frame(Recording *recording, const MachineFrame *frame)
{
    MachineFrame own;
    memset(&own, 0, sizeof own);
    own.module = recording_text(recording, frame->module);
    own.build_id = recording_text(recording, frame->build_id);
    own.offset = frame->offset;
    own.is_return = frame->is_return;
    own.skipped = frame->skipped;
    own.frame_count = frame->frame_count;
    return intern_for_good(recording, &own, sizeof own);
}

const MachineStack *recording_machine_stack(Recording *recording, const MachineStack *stack)
{
    MachineStack own;
    memset(&own, 0, sizeof own);
    own.frames = intern(recording, stack->frames, stack->depth * sizeof *stack->frames);
    for (; own.depth < stack->depth; own.depth++)
        own.span += (uint64_t)own.frames[own.depth]->skipped + own.frames[own.depth]->frame_count;
    return intern(recording, &own, sizeof own);
}

/* By the way that the kernel names a descriptor in /proc. */
static DescriptorKind descriptor_kind(const char *link)
{
    return g_str_has_prefix(link, "pipe:")         ? DESCRIPTOR_PIPE
           : g_str_has_prefix(link, "anon_inode:") ? DESCRIPTOR_ANON_INODE
                                                   : DESCRIPTOR_OTHER;
}

const Call *recording_call(Recording *recording, const Call *call)
{
    Call own;
    memset(&own, 0, sizeof own);
    own.name = recording_text(recording, call->name);
    own.on = recording_passing_text(recording, call->on);
    own.detail = recording_text(recording, call->detail);
    own.timing = call->timing;
    own.seconds = call->seconds;
    own.nanoseconds = call->nanoseconds;
    own.bytes = call->bytes;
    own.on_vague = call->on_vague;
    own.on_kind = call->on ? descriptor_kind(call->on) : call->on_kind;
    own.few_bytes = call->bytes ? call->bytes <= FEW_BYTES : call->few_bytes;
    own.on_number = call->on_number;
    own.for_gil = call->for_gil;
    own.for_peer = call->for_peer;
    own.sealed = call->sealed;
    own.end = call->end;
    own.peer = recording_passing_text(recording, call->peer);
    return intern(recording, &own, sizeof own);
}

const Process *recording_process(Recording *recording, const Process *process)
{
    Process own;
    memset(&own, 0, sizeof own);
    own.pid = process->pid;
    own.name = recording_text(recording, process->name);
    own.program = recording_text(recording, process->program);
    own.command = recording_text(recording, process->command);
    own.definitions = recording_text(recording, process->definitions);
    own.variant = process->variant;
    own.in_core = process->in_core;
    own.in_dump = process->in_dump;
    return intern_for_good(recording, &own, sizeof own);
}
