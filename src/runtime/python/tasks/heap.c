#include "heap.h"

#include <string.h>

enum { WORD = 8, MAX_PAGES = 1 << 16, MAX_ITEMS = 1 << 20, MAX_KEYS = 1 << 15, MAX_BASES = 8 };
enum { NAME_BYTES = 64, TEXT_BYTES = 1024 };
enum { HAS_INLINE_VALUES = 1 << 2, HAS_MANAGED_DICT = 1 << 4 }; /* among a type's flags */

struct Heap {
    const PythonLayout *layout;
    FetchMany *fetch;
    pid_t tid;
    GHashTable *pages;         /* address -> its bytes, or NULL */
    GHashTable *names, *texts; /* address -> text */
};

Heap *heap_new(const CPython *runtime, pid_t tid)
{
    Heap *heap = g_new(Heap, 1);
    *heap = (Heap){&runtime->layout,
                   runtime->fetch,
                   tid,
                   g_hash_table_new_full(NULL, NULL, NULL, g_free),
                   g_hash_table_new_full(NULL, NULL, NULL, g_free),
                   g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return heap;
}

void heap_free(Heap *heap)
{
    g_hash_table_unref(heap->pages);
    g_hash_table_unref(heap->names);
    g_hash_table_unref(heap->texts);
    g_free(heap);
}

const PythonLayout *heap_layout(const Heap *heap)
{
    return heap->layout;
}

static const uint8_t *page_at(Heap *heap, uint64_t address)
{
    gpointer key = GSIZE_TO_POINTER(address / SMALLEST_PAGE), bytes;
    if (!key || g_hash_table_lookup_extended(heap->pages, key, NULL, &bytes))
        return key ? bytes : NULL;
    if (g_hash_table_size(heap->pages) == MAX_PAGES)
        g_hash_table_remove_all(heap->pages);
    Fetch page = {address - address % SMALLEST_PAGE, g_malloc(SMALLEST_PAGE), SMALLEST_PAGE};
    heap->fetch(heap->tid, &(Fetch *){&page}, 1);
    if (page.size < SMALLEST_PAGE)
        g_clear_pointer(&page.bytes, g_free);
    g_hash_table_insert(heap->pages, key, page.bytes);
    return page.bytes;
}

static size_t read_bytes(Heap *heap, uint64_t address, void *out, size_t size)
{
    size_t done = 0;
    for (const uint8_t *page; done < size && (page = page_at(heap, address + done));) {
        size_t skip = (address + done) % SMALLEST_PAGE,
               part = MIN(size - done, SMALLEST_PAGE - skip);
        memcpy((char *)out + done, page + skip, part);
        done += part;
    }
    return done;
}

uint64_t heap_number(Heap *heap, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return read_bytes(heap, address, &number, size) == size ? number : 0;
}

uint64_t heap_word(Heap *heap, uint64_t address)
{
    return heap_number(heap, address, WORD);
}

uint64_t heap_member(Heap *heap, uint64_t object, unsigned index)
{
    return heap_word(heap, object + heap->layout->object.head + (uint64_t)WORD * index);
}

static const char *c_string(Heap *heap, uint64_t address)
{
    char *name = g_hash_table_lookup(heap->names, GSIZE_TO_POINTER(address));
    if (!name) {
        name = g_malloc0(NAME_BYTES + 1);
        read_bytes(heap, address, name, NAME_BYTES);
        g_hash_table_insert(heap->names, GSIZE_TO_POINTER(address), name);
    }
    return name;
}

static const char *name_of_type(Heap *heap, uint64_t type)
{
    return c_string(heap, heap_word(heap, type + heap->layout->object.type_name));
}

static uint64_t type_of(Heap *heap, uint64_t object)
{
    return heap_word(heap, object + heap->layout->object.type);
}

const char *heap_type(Heap *heap, uint64_t object)
{
    return name_of_type(heap, type_of(heap, object));
}

bool heap_is(Heap *heap, uint64_t object, const char *type)
{
    return strcmp(heap_type(heap, object), type) == 0;
}

bool heap_inherits(Heap *heap, uint64_t object, const char *name)
{
    uint64_t type = type_of(heap, object);
    for (unsigned i = 0; type && i < MAX_BASES;
         i++, type = heap_word(heap, type + heap->layout->heap.type_base))
        if (strcmp(name_of_type(heap, type), name) == 0)
            return true;
    return false;
}

const char *heap_text(Heap *heap, uint64_t object)
{
    char *known = g_hash_table_lookup(heap->texts, GSIZE_TO_POINTER(object));
    if (known)
        return known;
    uint8_t bytes[TEXT_BYTES];
    Fetch fetch = {object, bytes, read_bytes(heap, object, bytes, heap->layout->text.wide_data)};
    GString *text = g_string_new(NULL);
    if (heap_is(heap, object, "str")) {
        fetch.size = read_bytes(heap, object, bytes,
                                MIN(text_object_size(heap->layout, &fetch), sizeof bytes));
        text_object_append(heap->layout, &fetch, text);
    }
    known = g_string_free(text, FALSE);
    g_hash_table_insert(heap->texts, GSIZE_TO_POINTER(object), known);
    return known;
}

bool heap_real(Heap *heap, uint64_t object, double *value)
{
    const PythonLayout *layout = heap->layout;
    uint8_t bytes[OBJECT_BYTES];
    Fetch fetch = {object, bytes, read_bytes(heap, object, bytes, layout->object.digits + WORD)};
    if (heap_is(heap, object, "float"))
        return read_bytes(heap, object + layout->object.float_value, value, sizeof *value) ==
               sizeof *value;
    bool negative;
    uint64_t digits = int_digit_count(layout, &fetch, &negative);
    *value = digits ? (negative ? -1.0 : 1.0) * fetched_int(&fetch, layout->object.digits) : 0;
    return digits <= 1 && heap_is(heap, object, "int");
}

/* A dict's entries follow its table of indices. Each ends with a key and a value. */
typedef struct {
    uint64_t first, count, size;
} DictEntries;

static DictEntries entries_of(Heap *heap, uint64_t keys)
{
    enum { OLD_SIZE = 8, OLD_COUNT = 32, OLD_INDICES = 40, WITH_HASH = 24, WITHOUT_HASH = 16 };
    const PythonLayout *layout = heap->layout;
    if (layout->minor >= 11)
        return (DictEntries){
            keys + layout->heap.keys_indices +
                (UINT64_C(1) << heap_number(heap, keys + layout->heap.keys_index_bytes, 1) % 64),
            heap_word(heap, keys + layout->heap.keys_count),
            heap_number(heap, keys + layout->heap.keys_kind, 1) ? WITHOUT_HASH : WITH_HASH};
    uint64_t slots = heap_word(heap, keys + OLD_SIZE);
    return (DictEntries){keys + OLD_INDICES +
                             slots * (slots <= UINT8_MAX    ? 1
                                      : slots <= UINT16_MAX ? 2
                                                            : 4),
                         heap_word(heap, keys + OLD_COUNT), WITH_HASH};
}

/* `values` is 0 unless the keys are shared by the instances of a class. */
static uint64_t look_up(Heap *heap, uint64_t keys, uint64_t values, const char *name)
{
    DictEntries entries = entries_of(heap, keys);
    for (uint64_t i = 0; i < MIN(entries.count, MAX_KEYS); i++) {
        uint64_t value = entries.first + (i + 1) * entries.size - WORD,
                 key = heap_word(heap, value - WORD);
        if (key && strcmp(heap_text(heap, key), name) == 0)
            return heap_word(heap,
                             values ? values + heap->layout->heap.values_items + WORD * i : value);
    }
    return 0;
}

uint64_t heap_lookup(Heap *heap, uint64_t dict, const char *key)
{
    const PythonLayout *layout = heap->layout;
    return heap_is(heap, dict, "dict")
               ? look_up(heap, heap_word(heap, dict + layout->heap.dict_keys),
                         heap_word(heap, dict + layout->heap.dict_values), key)
               : 0;
}

/* From 3.11 an instance may have only the values, and its dict lies before its header. */
static uint64_t in_instance_dict(Heap *heap, uint64_t object, const char *name)
{
    enum { VALID_BYTE = 3 };
    const PythonLayout *layout = heap->layout;
    uint64_t type = type_of(heap, object),
             flags = heap_word(heap, type + layout->object.type_flags);
    if (layout->minor <= 10 || !(flags & HAS_MANAGED_DICT)) {
        int64_t offset = (int64_t)heap_word(heap, type + layout->heap.type_dict_offset);
        return offset > 0 ? heap_lookup(heap, heap_word(heap, object + offset), name) : 0;
    }
    uint64_t dict = heap_word(heap, object - (uint64_t)WORD * (layout->free_threaded ? 1 : 3)),
             values = 0;
    if (layout->minor == 11) {
        values = heap_word(heap, object - (uint64_t)WORD * 4);
    } else if (layout->minor == 12) {
        values = dict & 1 ? dict + 1 : 0;
    } else if (flags & HAS_INLINE_VALUES) {
        values = object + (layout->minor == 13 ? layout->object.head
                                               : heap_word(heap, type + layout->heap.type_size));
        values = heap_number(heap, values + VALID_BYTE, 1) ? values : 0;
    }
    return values ? look_up(heap, heap_word(heap, type + layout->heap.type_keys), values, name)
                  : heap_lookup(heap, dict, name);
}

/* A PyMemberDef has a name, a kind, an offset, flags and a text. */
static uint64_t in_slots(Heap *heap, uint64_t object, const char *name)
{
    enum {
        MEMBER_BYTES = 5 * WORD,
        KIND_AT = WORD,
        OFFSET_AT = 2 * WORD,
        SLOT_KIND = 16,
        MAX_SLOTS = 64
    };
    uint64_t type = type_of(heap, object);
    for (unsigned base = 0; type && base < MAX_BASES; base++) {
        uint64_t member = heap_word(heap, type + heap->layout->heap.type_members);
        for (unsigned i = 0; i < MAX_SLOTS && heap_word(heap, member); i++, member += MEMBER_BYTES)
            if (heap_number(heap, member + KIND_AT, sizeof(int)) == SLOT_KIND &&
                strcmp(c_string(heap, heap_word(heap, member)), name) == 0)
                return heap_word(heap, object + heap_word(heap, member + OFFSET_AT));
        type = heap_word(heap, type + heap->layout->heap.type_base);
    }
    return 0;
}

uint64_t heap_attribute(Heap *heap, uint64_t object, const char *name)
{
    return in_instance_dict(heap, object, name) ?: in_slots(heap, object, name);
}

void heap_items(Heap *heap, uint64_t container, GArray *items)
{
    const PythonLayout *layout = heap->layout;
    bool is_set = heap_is(heap, container, "set");
    if (!is_set && !heap_is(heap, container, "list"))
        return;
    uint64_t first =
        heap_word(heap, container + (is_set ? layout->heap.set_table : layout->heap.list_items));
    uint64_t count =
        heap_word(heap, container + (is_set ? layout->heap.set_mask : layout->object.size)) +
        is_set;
    for (uint64_t i = 0; i < MIN(count, MAX_ITEMS); i++) {
        uint64_t item = heap_word(heap, first + i * WORD * (1 + is_set));
        if (item)
            g_array_append_val(items, item);
    }
}
