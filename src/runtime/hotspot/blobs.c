/* The code cache: which piece of code holds a pc, and which methods run there. */
#include "state.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    FIRST_WITH_IMMUTABLE_DATA = 23,
    MAX_INLINING = 256,
    MAX_HOPS = 1 << 16,
    FREE_SEGMENT = 0xff
};

static const CodeHeap *heap_of(const Jvm *jvm, uint64_t pc)
{
    for (const CodeHeap *heap = jvm->heaps; heap < jvm->heaps + jvm->heap_count; heap++)
        if (pc >= heap->low && pc < heap->end)
            return heap;
    return NULL;
}

bool jvm_is_code(const Jvm *jvm, uint64_t pc)
{
    return heap_of(jvm, pc);
}

static bool has_name(const Jvm *jvm, uint64_t blob, const char *name)
{
    g_autofree char *own = peek_string(
        jvm->peeker, peek_word(jvm->peeker, blob + jvm->layout.blob_name), strlen(name));
    return g_strcmp0(own, name) == 0;
}

/* Each segment's byte in the map says how far to go back toward its block's first. */
bool jvm_find_blob(const Jvm *jvm, uint64_t pc, CodeBlob *blob)
{
    const JvmLayout *layout = &jvm->layout;
    Peeker *peeker = jvm->peeker;
    const CodeHeap *heap = heap_of(jvm, pc);
    if (!heap)
        return false;
    uint64_t segment = (pc - heap->low) >> heap->shift;
    for (uint64_t hops = 0, back; (back = peek_number(peeker, heap->map + segment, 1));
         segment -= back)
        if (back == FREE_SEGMENT || back > segment || hops++ == MAX_HOPS)
            return false;
    uint64_t block = heap->low + (segment << heap->shift), at = block + layout->block_size;
    if (!peek_number(peeker, block + layout->block_used, 1) ||
        pc - at >= peek_number(peeker, at + layout->blob_size, sizeof(int32_t)))
        return false;
    bool is_new = jvm->version >= FIRST_WITH_IMMUTABLE_DATA;
    *blob = (CodeBlob){at,
                       is_new ? at + peek_int(peeker, at + layout->blob_code_offset)
                              : peek_word(peeker, at + layout->blob_code),
                       .frame_size = (int64_t)peek_int(peeker, at + layout->blob_frame_size) * WORD,
                       .complete_at = (int16_t)peek_number(peeker, at + layout->blob_complete, 2),
                       .is_native = has_name(jvm, at, "native nmethod")};
    if (blob->is_native || has_name(jvm, at, "nmethod"))
        blob->method = peek_word(peeker, at + layout->code_method);
    return true;
}

/* A second handler, for calls of method handles, has the next field. */
uint64_t jvm_original_pc_slot(const Jvm *jvm, const CodeBlob *blob, uint64_t pc, uint64_t sp)
{
    const JvmLayout *layout = &jvm->layout;
    for (uint64_t i = 0; i < 2 && blob->method && !blob->is_native; i++) {
        uint64_t handler =
            jvm->version < FIRST_WITH_IMMUTABLE_DATA
                ? peek_word(jvm->peeker, blob->address + layout->code_deopt + i * WORD)
                : blob->address + peek_int(jvm->peeker, blob->address + layout->code_deopt_offset +
                                                            i * sizeof(int32_t));
        if (handler == pc)
            return sp + peek_int(jvm->peeker, blob->address + layout->code_original_pc);
    }
    return 0;
}

/* A compiled method's debug info. Its places are sorted pairs of a code offset and a scope. */
typedef struct {
    uint64_t places, count, scopes, methods;
} BlobTables;

static BlobTables tables_of(const Jvm *jvm, const CodeBlob *blob)
{
    const JvmLayout *layout = &jvm->layout;
    Peeker *peeker = jvm->peeker;
    uint64_t at = blob->address, end;
    BlobTables tables = {0};
    if (jvm->version < FIRST_WITH_IMMUTABLE_DATA) {
        tables.places = at + peek_int(peeker, at + layout->code_places);
        end = at + peek_int(peeker, at + layout->code_places_end);
        tables.scopes = peek_word(peeker, at + layout->code_scopes);
        tables.methods = at + peek_int(peeker, at + layout->code_metadata);
    } else {
        uint64_t data = peek_word(peeker, at + layout->code_immutable);
        tables.places = data + peek_int(peeker, at + layout->code_places);
        end = tables.scopes = data + peek_int(peeker, at + layout->code_scopes_offset);
        tables.methods = layout->blob_mutable != JVM_ABSENT
                             ? peek_word(peeker, at + layout->blob_mutable) +
                                   peek_int(peeker, at + layout->blob_relocations)
                             : at + peek_int(peeker, at + layout->blob_data_offset) +
                                   peek_number(peeker, at + layout->code_metadata, 2);
    }
    tables.count =
        end > tables.places ? MIN((end - tables.places) / layout->place_size, 1 << 20) : 0;
    return tables;
}

static int64_t offset_at(const Jvm *jvm, const BlobTables *tables, uint64_t place)
{
    return peek_int(jvm->peeker, tables->places + place * jvm->layout.place_size);
}

static uint32_t scope_at(const Jvm *jvm, const BlobTables *tables, uint64_t place)
{
    return place < tables->count
               ? peek_int(jvm->peeker,
                          tables->places + place * jvm->layout.place_size + sizeof(int32_t))
               : 0;
}

static uint64_t first_place_from(const Jvm *jvm, const BlobTables *tables, int64_t offset)
{
    uint64_t place = 0;
    for (uint64_t step = tables->count; step > 0; step /= 2)
        while (place + step <= tables->count && offset_at(jvm, tables, place + step - 1) < offset)
            place += step;
    return place;
}

bool jvm_is_call_site(const Jvm *jvm, const CodeBlob *blob, uint64_t pc)
{
    if (!blob->method || blob->is_native)
        return blob->frame_size > 0;
    BlobTables tables = tables_of(jvm, blob);
    int64_t offset = (int64_t)(pc - blob->code);
    uint64_t place = first_place_from(jvm, &tables, offset);
    return (place < tables.count && offset_at(jvm, &tables, place) == offset) ||
           jvm_original_pc_slot(jvm, blob, pc, WORD);
}

/* Up to five bytes, of which the high ones say that more follow. From Java 20 none is zero. */
uint32_t jvm_take_number(const Jvm *jvm, uint64_t *address)
{
    enum { FIRST_WITHOUT_ZEROS = 20, FIRST_HIGH = 192, BITS_PER_BYTE = 6, MAX_BYTES = 5 };
    uint32_t number = 0;
    for (unsigned i = 0, byte = FIRST_HIGH; i < MAX_BYTES && byte >= FIRST_HIGH; i++) {
        byte = peek_number(jvm->peeker, (*address)++, 1);
        number += (byte - (byte && jvm->version >= FIRST_WITHOUT_ZEROS)) << i * BITS_PER_BYTE;
    }
    return number;
}

static void read_scopes(const Jvm *jvm, const BlobTables *tables, uint32_t offset, GArray *scopes)
{
    while (offset && scopes->len < MAX_INLINING) {
        uint64_t at = tables->scopes + offset;
        offset = jvm_take_number(jvm, &at);
        uint64_t index = jvm_take_number(jvm, &at);
        JavaScope scope = {index ? peek_word(jvm->peeker, tables->methods + (index - 1) * WORD) : 0,
                           .bytecode = (int)(jvm_take_number(jvm, &at) - 1)};
        uint32_t locals = jvm_take_number(jvm, &at);
        scope.locals = locals ? tables->scopes + locals : 0;
        g_array_append_val(scopes, scope);
    }
}

/* Only calls and safepoints are described. Between two, the next one stands for the code before
 * it, and is certain as far as the last one says the same. */
static void read_nearest(const Jvm *jvm, const BlobTables *tables, int64_t offset, GArray *scopes)
{
    uint64_t next = first_place_from(jvm, tables, offset + 1), last = next;
    while (next < tables->count && !scope_at(jvm, tables, next))
        next++;
    while (last > 0 && !scope_at(jvm, tables, --last))
        continue;
    g_autoptr(GArray) before = g_array_new(FALSE, FALSE, sizeof(JavaScope));
    read_scopes(jvm, tables, scope_at(jvm, tables, next) ?: scope_at(jvm, tables, last), scopes);
    if (next < tables->count && last < next)
        read_scopes(jvm, tables, scope_at(jvm, tables, last), before);
    bool agree = true;
    for (unsigned i = 1; i <= scopes->len; i++) {
        JavaScope *own = &g_array_index(scopes, JavaScope, scopes->len - i);
        const JavaScope *other =
            i <= before->len ? &g_array_index(before, JavaScope, before->len - i) : NULL;
        agree = agree && other && other->method == own->method && other->bytecode == own->bytecode;
        own->approximate = !agree;
        own->locals = 0;
    }
}

void jvm_scopes(const Jvm *jvm, const CodeBlob *blob, uint64_t pc, bool interrupted, GArray *scopes)
{
    BlobTables tables = blob->is_native ? (BlobTables){0} : tables_of(jvm, blob);
    int64_t offset = (int64_t)(pc - blob->code);
    uint64_t place = first_place_from(jvm, &tables, offset);
    if (!interrupted && place < tables.count && offset_at(jvm, &tables, place) == offset)
        read_scopes(jvm, &tables, scope_at(jvm, &tables, place), scopes);
    if (scopes->len == 0 && offset >= blob->complete_at)
        read_nearest(jvm, &tables, offset - !interrupted, scopes);
    if (scopes->len == 0 ||
        g_array_index(scopes, JavaScope, scopes->len - 1).method != blob->method)
        g_array_append_vals(g_array_set_size(scopes, 0),
                            &(JavaScope){blob->method, -1, .approximate = !blob->is_native}, 1);
}

/* A count, and then for each a kind and a number. A place is a bit for "in a register", four bits
 * of type, and an offset in units of four bytes. */
uint64_t jvm_second_local(const Jvm *jvm, const Walker *walker, const JavaScope *scope, uint64_t sp)
{
    enum { PLACE, CONSTANT_OBJECT = 2, OBJECT_ON_STACK = 2 << 1, KIND_MASK = 31, OFFSET_SHIFT = 5 };
    uint64_t at = scope->locals;
    if (!at || jvm_take_number(jvm, &at) < 2)
        return 0;
    uint32_t first = jvm_take_number(jvm, &at);
    jvm_take_number(jvm, &at);
    if ((first != PLACE && first != CONSTANT_OBJECT) || jvm_take_number(jvm, &at) != PLACE)
        return 0;
    uint32_t place = jvm_take_number(jvm, &at);
    return (place & KIND_MASK) == OBJECT_ON_STACK
               ? walker_word(walker, sp + (place >> OFFSET_SHIFT) * sizeof(int32_t))
               : 0;
}
