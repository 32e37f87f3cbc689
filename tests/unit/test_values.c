#include "values/format.h"

#include <string.h>

enum { BASE = 0x10000, SIZE = 256 };

/* SIZE bytes at BASE, of which the first `copied` are of the instant. */
typedef struct {
    Reader reader;
    char bytes[SIZE];
    size_t copied;
} FakeMemory;

static size_t read_fake(const Reader *self, uint64_t address, void *out, size_t size, bool *late)
{
    const FakeMemory *memory = (const FakeMemory *)self;
    uint64_t offset = address - BASE;
    if (offset >= SIZE)
        return 0;
    size = MIN(size, SIZE - offset);
    memcpy(out, memory->bytes + offset, size);
    *late |= offset + size > memory->copied;
    return size;
}

/* The text, with " (late)" after it if it is; "unknown" if there is none. */
static char *formatted(const FakeMemory *memory, Type *type, const void *bytes)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    Formatter formatter = {.owned = owned, .memory = &memory->reader};
    Storage storage;
    storage_whole(&storage, (Piece){PIECE_BLOCK, .available = type->size, .block = bytes});
    Value value = format_value(&formatter, type, &storage);
    g_autofree char *text = value_text(&value);
    return g_strconcat(text ?: "unknown", value.late ? " (late)" : "", NULL);
}

#define CHECK(type, c_type, value, expected)                                                       \
    do {                                                                                           \
        g_autofree char *text = formatted(&memory, type, &(c_type){value});                        \
        g_assert_cmpstr(text, ==, expected);                                                       \
    } while (0)

#define SCALAR(name, bytes, sign) (&(Type){.kind = TYPE_##name, .size = bytes, .is_signed = sign})
#define POINTER_TO(type) (&(Type){.kind = TYPE_POINTER, .size = 8, .target = type})
#define STRING POINTER_TO(&((Type){.kind = TYPE_CHARACTER, .size = 1, .is_text = true}))

static void test_scalars(void)
{
    FakeMemory memory = {.reader = {read_fake}};
    CHECK(SCALAR(INTEGER, 4, true), int64_t, 0x77fffffffe, "-2");
    CHECK(SCALAR(INTEGER, 8, true), int64_t, INT64_MIN, "-9223372036854775808");
    CHECK(SCALAR(BOOL, 1, false), char, 2, "unknown");
    CHECK(SCALAR(CHARACTER, 1, true), char, 27, "'\\x1b'");
    CHECK(SCALAR(CHARACTER, 1, true), char, '\'', "'\\''");
    CHECK(SCALAR(CHARACTER, 1, true), char, -61, "-61");
    CHECK(SCALAR(FLOAT, 4, true), float, 0.1F, "0.1");
    CHECK(SCALAR(FLOAT, 8, true), double, 0.1 + 0.2, "0.30000000000000004");
    CHECK(SCALAR(FLOAT, 8, true), double, 5e-324, "5e-324");
}

static void test_enums(void)
{
    FakeMemory memory = {.reader = {read_fake}};
    Field names[] = {{.name = "READ", .offset = 1}, {.name = "SYNC", .offset = 4}};
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(Field));
    Type flags = {.kind = TYPE_ENUM, .size = 4, .fields = g_array_append_vals(fields, names, 2)};
    CHECK(&flags, int, 4, "SYNC");
    CHECK(&flags, int, 5, "READ|SYNC");
    CHECK(&flags, int, 6, "6");
}

static void test_only_shown_bytes_count_as_late(void)
{
    FakeMemory memory = {{read_fake}, "abc", 4};
    CHECK(STRING, uint64_t, BASE, "\"abc\"");
    memory.copied = 3;
    CHECK(STRING, uint64_t, BASE, "\"abc\" (late)");
    memset(memory.bytes, 'x', SIZE);
    memory.copied = 100;
    g_autofree char *cut = g_strdup_printf("\"%.100s\"...", memory.bytes);
    CHECK(STRING, uint64_t, BASE, cut);
}

static void test_unreadable_targets(void)
{
    FakeMemory memory = {.reader = {read_fake}, .bytes = {7, [SIZE - 1] = 'z'}, .copied = SIZE};
    CHECK(STRING, uint64_t, 0, "NULL");
    CHECK(STRING, uint64_t, BASE + SIZE, "0x10100");
    CHECK(STRING, uint64_t, BASE + SIZE - 1, "\"z\"...");
    CHECK(POINTER_TO(SCALAR(INTEGER, 4, true)), uint64_t, BASE, "&7");
    CHECK(POINTER_TO(SCALAR(INTEGER, 4, true)), uint64_t, BASE + SIZE - 1, "0x100ff");
}

static void test_a_type_that_wraps_itself(void)
{
    FakeMemory memory = {.reader = {read_fake}};
    Type cycle = {.kind = TYPE_STRUCT, .size = 8, .shape = {SHAPE_WRAPPER, {{.type = &cycle}}}};
    CHECK(&cycle, uint64_t, 1, "unknown");
}

static void test_random_memory(void)
{
    Type node = {.kind = TYPE_STRUCT, .size = 24};
    Field members[] = {{.name = "next", .type = POINTER_TO(&node)},
                       {.name = "name", .type = STRING, .offset = 8},
                       {.name = "weight", .type = SCALAR(FLOAT, 8, true), .offset = 16},
                       {.name = "itself", .type = &node}};
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(Field));
    node.fields = g_array_append_vals(fields, members, G_N_ELEMENTS(members));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        FakeMemory memory = {.reader = {read_fake}, .copied = round % SIZE};
        for (size_t i = 0; i < SIZE; i += sizeof(uint64_t)) {
            uint64_t word = g_rand_boolean(random) ? BASE + g_rand_int(random) % SIZE
                                                   : g_rand_int(random) * 0x100000001U;
            memcpy(memory.bytes + i, &word, sizeof word);
        }
        g_autofree char *text = formatted(&memory, members[0].type, &(uint64_t){BASE});
        g_autofree char *printable = text_printable(text);
        g_assert_true(g_str_has_prefix(text, "&{next="));
        g_assert_cmpstr(text, ==, printable);
        g_assert_cmpuint(strlen(text), <, 250);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/values/scalars", test_scalars);
    g_test_add_func("/values/enums", test_enums);
    g_test_add_func("/values/only-shown-bytes-count-as-late", test_only_shown_bytes_count_as_late);
    g_test_add_func("/values/unreadable-targets", test_unreadable_targets);
    g_test_add_func("/values/a-type-that-wraps-itself", test_a_type_that_wraps_itself);
    g_test_add_func("/values/random-memory", test_random_memory);
    return g_test_run();
}
