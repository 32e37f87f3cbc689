#include "arch/x86_64/x86_64.h"
#include "pausesample/expression.h"

#include <string.h>

enum { SP = 0x7000, LATE_FROM = 0x8000, UNKNOWN = 0xbad };

#define OP(name, value) ((Dwarf_Op){.atom = DW_OP_##name, .number = (value)})
#define AT(position, name, value) ((Dwarf_Op){DW_OP_##name, (value), 0, (position)})
#define OPS(...)                                                                                   \
    (&(Expression){.ops = (Dwarf_Op[]){__VA_ARGS__},                                               \
                   .count = sizeof((Dwarf_Op[]){__VA_ARGS__}) / sizeof(Dwarf_Op)})
#define TYPE(encoding, size) (DW_ATE_##encoding << 8 | (size))
#define CHECK(expected, ...) g_assert_cmpint(located(&MACHINE, OPS(__VA_ARGS__)), ==, expected)
#define COMPUTES(expected, ...) CHECK(expected, __VA_ARGS__, OP(stack_value, 0))

/* Each byte holds the low byte of its address. */
static size_t read_memory(G_GNUC_UNUSED const Reader *self, uint64_t address, void *out,
                          size_t size, bool *late)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = address + i;
    *late |= address + size > LATE_FROM;
    return address ? size : 0;
}

static bool details(G_GNUC_UNUSED const Expression *expression, const Dwarf_Op *op, Details *out)
{
    static unsigned char block[] = {1, 2, 3, 4, 0, 0, 0, 0};
    *out = (Details){.type_size = op->number & 0xff,
                     .type_encoding = op->number >> 8,
                     .block = {sizeof block, block}};
    return true;
}

static const Reader MEMORY = {read_memory};
static const VectorRegisters VECTORS = {.value = {{9}}, .count = 16};
static const Machine MACHINE = {
    .arch = &X86_64,
    .registers = {.value = {[RBX] = 42, [RDI] = 43, [RSP] = SP}, .known = 1 << RBX | 1 << RSP},
    .vectors = &VECTORS,
    .memory = &MEMORY,
    .bias = 0x10,
    .frame_base = SP + 0x20,
    .stack_floor = SP - 128,
    .details = details,
};

static int32_t located(const Machine *machine, const Expression *expression)
{
    Storage storage;
    int32_t value;
    bool late = false;
    expression_locate(machine, expression, &storage);
    size_t got = storage_read(&storage, &MEMORY, 0, &value, sizeof value, &late);
    return got == sizeof value ? value : UNKNOWN;
}

static void test_locations(void)
{
    CHECK(42, OP(reg3, 0));
    CHECK(UNKNOWN, OP(reg5, 0));
    CHECK(9, OP(regx, 17));
    CHECK(0x1b1a1918, OP(fbreg, -8));
    CHECK(0x15141312, OP(addr, 2));
    for (int tombstone = -2; tombstone <= 1; tombstone++)
        CHECK(UNKNOWN, OP(addr, tombstone));
    CHECK(0x04030201, OP(implicit_value, 0));
    CHECK(UNKNOWN, OP(call_frame_cfa, 0));
    CHECK(UNKNOWN, OP(entry_value, 0), OP(stack_value, 0));
}

static void test_red_zone(void)
{
    CHECK((int32_t)0x83828180, OP(breg7, -128));
    CHECK(UNKNOWN, OP(breg7, -129));
    CHECK(UNKNOWN, OP(breg7, 0), OP(const1u, 200), OP(minus, 0));
    COMPUTES(UNKNOWN, OP(fbreg, -400), OP(deref, 0));
}

static void test_pieces(void)
{
    CHECK(0x0100002a, OP(reg3, 0), OP(piece, 2), OP(breg7, 0), OP(piece, 2));
    Storage storage;
    bool late = false;
    uint8_t bytes[3] = {0};
    expression_locate(&MACHINE,
                      OPS(OP(piece, 1), OP(reg5, 0), OP(piece, 1), OP(reg3, 0), OP(piece, 1)),
                      &storage);
    g_assert_cmpuint(storage_read(&storage, &MEMORY, 0, bytes, 1, &late), ==, 0);
    g_assert_cmpuint(storage_read(&storage, &MEMORY, 1, bytes, 1, &late), ==, 0);
    g_assert_cmpuint(storage_read(&storage, &MEMORY, 2, bytes, 3, &late), ==, 1);
    g_assert_cmpuint(bytes[0], ==, 42);
}

static void test_arithmetic(void)
{
    COMPUTES(40, OP(breg3, 0), OP(lit2, 0), OP(minus, 0));
    COMPUTES(-3, OP(consts, -7), OP(lit2, 0), OP(div, 0));
    COMPUTES(-4, OP(consts, -7), OP(lit1, 0), OP(shra, 0));
    COMPUTES(1, OP(consts, -7), OP(lit1, 0), OP(lt, 0));
    COMPUTES(2, OP(lit1, 0), OP(lit2, 0), OP(lit3, 0), OP(rot, 0));
    COMPUTES(UNKNOWN, OP(lit1, 0), OP(lit0, 0), OP(mod, 0));
    COMPUTES(UNKNOWN, OP(consts, INT64_MIN), OP(consts, -1), OP(div, 0));
    COMPUTES(UNKNOWN, OP(lit1, 0), OP(plus, 0));
}

static void test_types(void)
{
    COMPUTES(-1, OP(const1u, 255), OP(convert, TYPE(signed, 1)), OP(convert, TYPE(signed, 4)));
    COMPUTES(255, OP(consts, -1), OP(convert, TYPE(unsigned, 1)), OP(convert, 0));
    COMPUTES(0x41100000, OP(lit3, 0), OP(convert, TYPE(float, 4)), OP(dup, 0), OP(mul, 0));
    COMPUTES(UNKNOWN, OP(lit3, 0), OP(convert, TYPE(float, 8)), OP(lit1, 0), OP(plus, 0));
}

static void test_branches(void)
{
    CHECK(7, AT(0, lit7, 0), AT(1, lit1, 0), AT(2, bra, 1), AT(5, neg, 0), AT(6, stack_value, 0));
    CHECK(-7, AT(0, lit7, 0), AT(1, lit0, 0), AT(2, bra, 1), AT(5, neg, 0), AT(6, stack_value, 0));
    CHECK(UNKNOWN, AT(0, lit7, 0), AT(1, skip, -3));
    CHECK(UNKNOWN, AT(0, lit7, 0), AT(1, skip, -30));
}

static void test_late_memory(void)
{
    COMPUTES(0xff, OP(constu, LATE_FROM - 1), OP(deref_size, 1));
    COMPUTES(UNKNOWN, OP(constu, LATE_FROM), OP(deref_size, 1));
    CHECK(UNKNOWN, OP(constu, LATE_FROM));
    CHECK(UNKNOWN, OP(constu, LATE_FROM - 3));
    CHECK((int32_t)0xfffefdfc, OP(constu, LATE_FROM - 4));
}

/* The sanitizers judge most of this. */
static void test_random_operations(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned found = 0;
    for (int round = 0; round < 200000; round++) {
        Dwarf_Op ops[8];
        Expression expression = {.ops = ops, .count = g_rand_int_range(random, 0, 9)};
        for (size_t i = 0; i < expression.count; i++) {
            int atom = g_rand_boolean(random) ? DW_OP_consts : g_rand_int_range(random, 0, 256);
            uint64_t number = (uint64_t)g_rand_int_range(random, -9, 9) << round % 64;
            ops[i] = (Dwarf_Op){atom, number | round % 9, number, i};
        }
        found += located(&MACHINE, &expression) != UNKNOWN;
    }
    g_assert_cmpuint(found, >, 1000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/expression/locations", test_locations);
    g_test_add_func("/expression/red-zone", test_red_zone);
    g_test_add_func("/expression/pieces", test_pieces);
    g_test_add_func("/expression/arithmetic", test_arithmetic);
    g_test_add_func("/expression/types", test_types);
    g_test_add_func("/expression/branches", test_branches);
    g_test_add_func("/expression/late-memory", test_late_memory);
    g_test_add_func("/expression/random-operations", test_random_operations);
    return g_test_run();
}
