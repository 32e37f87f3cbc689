/* Where machine code still has the arguments of a call, and where it must not be believed. */
#include "flat_code.h"
#include "flow/passing.h"

#define CODE(bytes) (bytes), sizeof(bytes) - 1
#define CALL_AND_RETURN "\xff\x15\0\x01\0\0\xc3"

/* Of the first argument, at the last call: "register+offset/size", by DWARF's numbers. */
static char *first_argument(const char *bytes, size_t size, bool in_callee)
{
    FlatCode flat = {.bytes = (const uint8_t *)bytes, .size = size, .ends = {size}};
    g_autoptr(FlowGraph) graph = flat_graph(&flat, 0);
    const Decoded *call = &graph->code[graph->code_count - 2];
    ArgumentPlace places[SYSCALL_ARG_COUNT];
    (in_callee ? passing_since_entry : passing_before_call)(graph, call, places);
    if (places[0].size == 0)
        return g_strdup("unknown");
    int number =
        places[0].base == REGISTER_NONE ? -1 : arch_native()->dwarf_numbers[places[0].base];
    return g_strdup_printf("%d%+d/%d", number, (int)places[0].offset, places[0].size);
}

static void check(const char *bytes, size_t size, bool in_callee, const char *expected)
{
    g_autofree char *found = first_argument(bytes, size, in_callee);
    g_assert_cmpstr(found, ==, expected);
}

static void test_in_the_caller(void)
{
    check(CODE("\x48\x89\xdf" CALL_AND_RETURN), false, "3+0/8");          /* mov %rbx,%rdi */
    check(CODE("\x89\xdf" CALL_AND_RETURN), false, "3+0/4");              /* mov %ebx,%edi */
    check(CODE("\x48\x8d\x7c\x24\x10" CALL_AND_RETURN), false, "7+16/8"); /* lea 16(%rsp),%rdi */
    check(CODE("\xbf\x07\0\0\0" CALL_AND_RETURN), false, "-1+7/8");       /* mov $7,%edi */
    check(CODE("\x48\x89\xc7\x48\x89\xc3" CALL_AND_RETURN), false, "unknown"); /* both from %rax */
    check(CODE("\x48\x89\xfb" CALL_AND_RETURN), false, "3+0/8");               /* mov %rdi,%rbx */
}

static void test_what_the_caller_has_changed_since(void)
{
    check(CODE("\x48\x89\xdf\x48\xff\xc3" CALL_AND_RETURN), false, "unknown"); /* inc %rbx */
    check(CODE("\x48\x8d\x7c\x24\x10\x50" CALL_AND_RETURN), false, "unknown"); /* push %rax */
    check(CODE("\x48\x8b\x3b" CALL_AND_RETURN), false, "unknown");             /* mov (%rbx),%rdi */
    check(CODE("\x74\x03\x48\x89\xdf" CALL_AND_RETURN), false, "unknown");     /* je past the mov */
    check(CODE("\x74\x02\xff\xe0\x48\x89\xdf" CALL_AND_RETURN), false, "unknown"); /* jmp *%rax */
    check(CODE("\x48\x89\xdf\x48\x0f\x44\xf8" CALL_AND_RETURN), false, "unknown"); /* cmove */
}

static void test_in_the_callee(void)
{
    check(CODE("\x48\x89\xfb" CALL_AND_RETURN), true, "3+0/8");
    check(CODE(CALL_AND_RETURN), true, "unknown"); /* its own callee may change %rdi */
    check(CODE("\x74\x03\x48\x89\xfb" CALL_AND_RETURN), true, "unknown"); /* on one way only */
    check(CODE("\x48\x89\xfb\x48\xff\xc3\x75\xfb" CALL_AND_RETURN), true,
          "unknown"); /* a loop moves it */
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/passing/in the caller", test_in_the_caller);
    g_test_add_func("/passing/what the caller has changed since",
                    test_what_the_caller_has_changed_since);
    g_test_add_func("/passing/in the callee", test_in_the_callee);
    return g_test_run();
}
