/* Value formatting: every type of real C, C++ and Rust programs, over any memory. */
#include "fuzz.h"
#include "values/format.h"

#include <fcntl.h>
#include <string.h>

enum { BASE = 0x10000, SEED_WORDS = 32, MAX_LENGTH = 1000 };

/* The input itself, at BASE. Bytes from `copied` on are late, and are xored with `change`. */
typedef struct {
    Reader reader;
    const uint8_t *bytes;
    size_t size, copied;
    uint8_t change;
} FakeMemory;

static GHashTable *table;
static GPtrArray *types, *programs;

static size_t read_fake(const Reader *self, uint64_t address, void *out, size_t size, bool *late)
{
    const FakeMemory *memory = (const FakeMemory *)self;
    uint64_t offset = address - BASE;
    if (offset >= memory->size)
        return 0;
    size = MIN(size, memory->size - offset);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] =
            memory->bytes[offset + i] ^ (offset + i < memory->copied ? 0 : memory->change);
    *late |= offset + size > memory->copied;
    return size;
}

static const char *function_at(G_GNUC_UNUSED const Formatter *self, uint64_t address)
{
    return address % 2 ? NULL : "function";
}

static void locate(G_GNUC_UNUSED const Formatter *self, G_GNUC_UNUSED Dwarf_Attribute target,
                   Storage *storage)
{
    storage_whole(storage, (Piece){PIECE_MEMORY, .address = BASE});
}

static void collect_types(Dwarf_Die *parent)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, parent) {
        unsigned known = g_hash_table_size(table);
        Type *type = type_of(table, &child);
        if (g_hash_table_size(table) > known)
            g_ptr_array_add(types, type);
        collect_types(&child);
    }
}

static void add_program(const char *compiler, const char *source)
{
    g_autofree char *program = g_strdup_printf("program%u", programs->len);
    g_autofree char *folder = g_shell_quote(g_getenv("TARGETS"));
    g_autofree char *command =
        g_strdup_printf("%s -g -o %s %s/%s", compiler, program, folder, source);
    int status;
    g_assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) && !status);
    Dwarf *dwarf = dwarf_begin(open(program, O_RDONLY | O_CLOEXEC), DWARF_C_READ);
    g_ptr_array_add(programs, dwarf);
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        if (strstr(dwarf_diename(&root), source)) /* not all of Rust's library */
            collect_types(&root);
}

/* Each type over memory in which every word is a good pointer, or a small number. */
int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    table = types_new();
    types = g_ptr_array_new();
    programs = g_ptr_array_new();
    add_program("gcc", "values_spin.c");
    add_program("g++ -std=c++17", "values_library.cpp");
    add_program("rustc -Ccodegen-units=1", "values_library.rs");
    for (unsigned i = 0; i < types->len * 2; i++) {
        uint64_t seed[SEED_WORDS] = {i / 2};
        for (unsigned word = 1; word < SEED_WORDS; word++)
            seed[word] = i % 2 && word % 2 == 0 ? word / 4 : BASE + word * 8;
        fuzz_seed(seed, sizeof seed);
    }
    return 0;
}

/* NULL if unknown. */
static char *formatted(Type *type, const Storage *storage, const FakeMemory *memory, bool *late)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    Formatter formatter = {owned, &memory->reader, function_at, locate, false};
    Value value = format_value(&formatter, type, storage);
    *late = value.late;
    return value_text(&value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    Type *type = types->pdata[fuzz_number(&input, 4) % types->len];
    size_t late_bytes = fuzz_number(&input, 1);
    Storage storage = {.count = 3};
    storage.pieces[0] = (Piece){PIECE_MEMORY, fuzz_number(&input, 1), .address = BASE};
    storage.pieces[1].kind = fuzz_number(&input, 1) % 2 ? PIECE_POINTER : PIECE_HOLE;
    storage.pieces[1].size = fuzz_number(&input, 1);
    storage.pieces[2] = (Piece){PIECE_MEMORY, UINT64_MAX,
                                .address = BASE + storage.pieces[0].size + storage.pieces[1].size};
    FakeMemory memory = {
        {read_fake}, input.next, input.left, input.left - MIN(input.left, late_bytes), 0};
    bool late;
    g_autofree char *text = formatted(type, &storage, &memory, &late);
    if (!text)
        return 0;
    g_autofree char *printable = text_printable(text);
    g_assert_cmpstr(text, ==, printable);
    g_assert_cmpuint(strlen(text), <, MAX_LENGTH);
    if (late)
        return 0;
    /* What is not late stays, whatever the late bytes hold; at most, they reveal more. */
    memory.change = 0x55;
    g_autofree char *again = formatted(type, &storage, &memory, &late);
    if (!late)
        g_assert_cmpstr(text, ==, again);
    return 0;
}
