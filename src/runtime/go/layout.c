/* Where goroutines and threads are, and their fields. No symbol or table of versions is needed: a
 * Go program describes its types, the runtime's own included. */
#include "state.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    TYPE_KIND = 23,
    KIND_MASK = 31,
    KIND_STRUCT = 25,
    POINTER_TARGET = 48,
    STRUCT_FIELDS = 56,
    MAX_FIELDS = 256,
    MAX_VARIABLES_SIZE = 64 << 20,
};

typedef struct {
    uint64_t name, type, offset;
} GoField;

/* A name is a byte of flags, its length and its text. */
static bool has_name(Peeker *peeker, const GoField *field, const char *name)
{
    char text[32];
    size_t length = strlen(name);
    return peek(peeker, field->name + 1, text, length + 1) && (size_t)text[0] == length &&
           memcmp(text + 1, name, length) == 0;
}

/* All zeros if there is none. */
static GoField find_field(Peeker *peeker, uint64_t type, const char *name)
{
    bool is_struct = (peek_number(peeker, type + TYPE_KIND, 1) & KIND_MASK) == KIND_STRUCT;
    uint64_t fields = peek_word(peeker, type + STRUCT_FIELDS);
    uint64_t count = is_struct ? peek_word(peeker, type + STRUCT_FIELDS + WORD) : 0;
    GoField field;
    for (uint64_t i = 0; i < MIN(count, MAX_FIELDS); i++)
        if (peek(peeker, fields + i * sizeof field, &field, sizeof field) &&
            has_name(peeker, &field, name))
            return field;
    return (GoField){0};
}

typedef struct {
    Peeker *peeker;
    unsigned shift; /* Go 1.18 keeps a flag in an offset's lowest bit */
    uint32_t *size;
    bool failed;
} FieldSearch;

static uint32_t offset_of(FieldSearch *search, uint64_t type, const char *name, uint32_t base)
{
    GoField field = find_field(search->peeker, type, name);
    uint64_t offset = base + (field.offset >> search->shift);
    search->failed |= !field.name || offset > MAX_RECORD_SIZE - WORD;
    *search->size = MAX(*search->size, offset + WORD);
    return offset;
}

static bool read_layout(Peeker *peeker, uint64_t goroutine, GoLayout *layout)
{
    *layout = (GoLayout){0};
    FieldSearch search = {peeker, find_field(peeker, goroutine, "stackguard0").offset > 2 * WORD,
                          &layout->goroutine_size, false};
    uint64_t saved = find_field(peeker, goroutine, "sched").type;
    uint64_t thread = peek_word(peeker, find_field(peeker, goroutine, "m").type + POINTER_TARGET);
    uint32_t base = offset_of(&search, goroutine, "sched", 0);
    layout->sp = offset_of(&search, saved, "sp", base);
    layout->pc = offset_of(&search, saved, "pc", base);
    layout->link = offset_of(&search, saved, "lr", base);
    layout->self = offset_of(&search, saved, "g", base);
    layout->call_sp = offset_of(&search, goroutine, "syscallsp", 0);
    layout->call_pc = offset_of(&search, goroutine, "syscallpc", 0);
    layout->thread = offset_of(&search, goroutine, "m", 0);
    layout->status = offset_of(&search, goroutine, "atomicstatus", 0);
    layout->id = offset_of(&search, goroutine, "goid", 0);
    search.size = &layout->thread_size;
    layout->current = offset_of(&search, thread, "curg", 0);
    layout->for_signals = offset_of(&search, thread, "gsignal", 0);
    layout->locked = offset_of(&search, thread, "lockedg", 0);
    layout->tid = offset_of(&search, thread, "procid", 0);
    layout->next = offset_of(&search, thread, "alllink", 0);
    layout->vdso_sp = offset_of(&search, thread, "vdsoSP", 0);
    layout->vdso_pc = offset_of(&search, thread, "vdsoPC", 0);
    return !search.failed && offset_of(&search, goroutine, "stack", 0) == 0 &&
           offset_of(&search, thread, "g0", 0) == 0 && !search.failed;
}

Goroutine go_goroutine(const GoLayout *layout, const Fetch *record)
{
    enum { BEING_SCANNED = 0x1000 };
    return (Goroutine){{fetched_word(record, 0), fetched_word(record, WORD)},
                       fetched_word(record, layout->sp),
                       fetched_word(record, layout->pc),
                       fetched_word(record, layout->link),
                       fetched_word(record, layout->call_sp),
                       fetched_word(record, layout->call_pc),
                       fetched_word(record, layout->id),
                       fetched_int(record, layout->status) & ~BEING_SCANNED};
}

/* Both the slice of all goroutines and the head of the list of threads point at a word that points
 * at a goroutine. Each round of reads serves all variables. */
static void find_variables(GoProcess *go, const uint64_t *words, size_t count, uint64_t address)
{
    enum { ROUNDS = 3 };
    /* The same in both rounds: a run queue points straight at a goroutine, which is read once. */
    uint64_t size = go->layout.goroutine_size;
    Fetcher *fetcher = fetcher_new(go->fetch);
    fetcher_reset(fetcher, go->reader, NULL);
    for (int round = 0; round < ROUNDS; round++, fetcher_run(fetcher)) {
        for (size_t i = 0; i < count; i++) {
            if (!words[i] || words[i] % WORD)
                continue;
            uint64_t goroutine = fetched_word(fetcher_ask(fetcher, words[i], size), 0);
            if (!goroutine || goroutine % WORD)
                continue;
            const Fetch *record = fetcher_ask(fetcher, goroutine, size);
            if (round < ROUNDS - 1)
                continue;
            if (fetched_word(record, go->layout.thread) == words[i])
                g_array_append_vals(go->thread_lists, &(uint64_t){address + i * WORD}, 1);
            else if (fetched_word(record, go->layout.self) == goroutine && i + 2 < count &&
                     words[i + 1] - 1 < words[i + 2] && words[i + 2] <= INT32_MAX)
                go->goroutines = go->goroutines ?: address + i * WORD;
        }
    }
    fetcher_free(fetcher);
}

void go_find_roots(GoProcess *go)
{
    const GoFile *file = go->file;
    bool known = false;
    for (unsigned i = 0; !known && i < MAX_TYPE_CANDIDATES && file->types[i]; i++)
        known = read_layout(go->peeker, file->types[i] + go->bias, &go->layout);
    peeker_check(go->peeker); /* the loader may not have relocated them yet */
    size_t size = MIN(file->variables_end - file->variables, MAX_VARIABLES_SIZE);
    g_autofree uint64_t *words = g_malloc(size);
    g_array_set_size(go->thread_lists, 0);
    if (known && peek_now(go->peeker, file->variables + go->bias, words, size))
        find_variables(go, words, size / WORD, file->variables + go->bias);
}
