/* The text of /proc, and the two kinds of raw bytes that src/arch parses: stacks and code. */
#include "arch/aarch64/aarch64.h"
#include "arch/x86_64/x86_64.h"
#include "fuzz.h"
#include "target/proc/procfs.h"

#include <signal.h>
#include <string.h>

enum { STACK = 0x70000, SEED_SIZE = 1024 };

static char signal_stack[1 << 16];

static void ignore(G_GNUC_UNUSED int number)
{
}

/* A real signal frame, moved to STACK. */
static void seed_signal_stack(void)
{
    stack_t old, stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
    sigaltstack(&stack, &old);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGURG);
    sigaltstack(&old, NULL);
    char *end = signal_stack + sizeof signal_stack;
    char *field = memmem(signal_stack, sizeof signal_stack, &stack.ss_sp, sizeof stack.ss_sp);
    g_assert_nonnull(field);
    char *start = field - 64;
    uint64_t moved = STACK - (start - signal_stack);
    memcpy(field, &moved, sizeof moved);
    fuzz_seed(start, end - start);
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    const char *files[] = {"maps", "stat", "syscall", "status", "io"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename("/proc/self", files[i], NULL), *text = NULL;
        size_t size;
        if (g_file_get_contents(path, &text, &size, NULL))
            fuzz_seed(text, MIN(size, SEED_SIZE));
    }
    const char *rare[] = {"running\n", "-1 0x7ffc0 0x401000\n",
                          "1000-3000 r-xs 00001000 fe:01 7 /a\\012b (deleted)\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(rare); i++)
        fuzz_seed(rare[i], strlen(rare[i]));
    fuzz_seed((const void *)g_strdup_printf, 256);
    fuzz_seed((const void *)g_hash_table_lookup, 256);
    seed_signal_stack();
    return 0;
}

static void check_maps(const char *text)
{
    g_autoptr(GStringChunk) paths = g_string_chunk_new(64);
    g_autoptr(GArray) mappings = maps_parse(text, paths);
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        g_assert_true(maps_find(mappings, mapping->start) == mapping);
        g_assert_true(maps_find(mappings, mapping->end - 1) == mapping);
        g_assert_cmpuint(strlen(mapping->path), <=, strlen(text));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *raw = g_strndup((const char *)data, size), *text = g_strdup(raw);
    TaskStat stat;
    TaskSyscall at;
    const Arch *arch = (const Arch *[]){&X86_64, &I386, &AARCH64}[size % 3];
    check_maps(text);
    if (proc_parse_stat(text, &stat))
        g_assert_cmpuint(strnlen(stat.name, sizeof stat.name), <, sizeof stat.name);
    proc_parse_syscall(arch, text, NULL, &at);
    proc_field(text, "TracerPid", 10);
    proc_field(text, "SigBlk", 16);
    proc_last_field(text, "NSpid");

    Instruction instruction;
    uint64_t frame_size;
    arch->interrupted_sp(data, size, STACK);
    if (arch_decode(arch, data, size, STACK, &instruction))
        g_assert_true(instruction.size > 0 && instruction.size <= size);
    if (size)
        arch_frame_size(arch, data, size, data[size - 1] % size, &frame_size);
    return 0;
}
