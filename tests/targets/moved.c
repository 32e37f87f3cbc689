// Moves its own code to other memory at the same address, as huge-page loaders do.
// Usage: moved MEMORY EXTENT [ACTION]. It may be a library too, whose main the program borrows.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))
enum { PAGE = 4096 };

static volatile long sink;
static volatile int depth = 42;
static const char *volatile reason = "because";
static char *text, *text_end, *first, *last;

KEEP __attribute__((aligned(PAGE))) static void spin(int n)
{
    // clang-format off
    for (;;) sink += n; // SPIN
    // clang-format on
}

KEEP __attribute__((aligned(PAGE))) static void middle(const char *why)
{
    void (*volatile callee)(int) = spin;
    callee(depth); // MIDDLE
    sink += *why;
}

// Its place is taken by other code that begins and goes on alike, but for two bytes.
void victim(void);
extern unsigned char victim_loop[] __attribute__((visibility("hidden")));
__asm__(".text; .hidden victim; .type victim, @function; victim: .cfi_startproc\n"
        "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp\n"
        "victim_loop: xchg %ax, %ax; .fill 64, 1, 0x90; 1: jmp 1b\n"
        ".cfi_endproc; .size victim, . - victim; .fill 64, 1, 0xcc");

static void rewrite(int signal)
{
    memcpy(victim_loop, "\x31\xc0", 2);
    write(1, signal ? "rewritten\n" : "", signal ? 10 : 0);
}

static int find_self(struct dl_phdr_info *module, size_t size, void *unused)
{
    first = text = NULL;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        size_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        last = (char *)((start + segment->p_memsz + PAGE - 1) & -PAGE);
        first = first ?: (char *)(start & -PAGE);
        if (segment->p_flags & PF_X)
            text = (char *)(start & -PAGE), text_end = last;
    }
    return first <= (char *)spin && (char *)spin < last;
}

static void move(const char *memory, char *start, char *end, int protection)
{
    size_t size = end - start;
    int fd = !strcmp(memory, "anonymous") ? -1
             : !strcmp(memory, "memfd")   ? memfd_create("code", 0)
                                          : open(memory, O_RDWR | O_CREAT, 0700);
    if (fd >= 0)
        ftruncate(fd, size);
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    memcpy(copy, start, size);
    if (mprotect(copy, size, protection) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
        abort();
}

int main(int argc, char **argv)
{
    const char *extent = argv[2], *action = argc > 3 ? argv[3] : "";
    int protection = PROT_READ | PROT_EXEC | (*action ? PROT_WRITE : 0);
    dl_iterate_phdr(find_self, NULL);
    if (!strcmp(extent, "page"))
        move(argv[1], (char *)spin, (char *)spin + PAGE, protection);
    else if (!strcmp(extent, "text"))
        move(argv[1], text, text_end, protection);
    else
        move(argv[1], first, last, protection | PROT_WRITE);
    if (!strcmp(action, "generate")) // push %rbp; mov %rsp,%rbp; jmp .
        memcpy(memset(spin, 0xcc, 64), "\x55\x48\x89\xe5\xeb\xfe", 6);
    if (!strcmp(action, "patch"))
        rewrite(0);
    signal(SIGUSR1, rewrite);
    write(1, "ready\n", 6);
    if (!strcmp(action, "patch") || !strcmp(action, "await"))
        victim();
    middle(reason); // MAIN
    return sink;
}
