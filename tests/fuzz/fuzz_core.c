/* A core file, from its headers to its stacks. Its files are looked for in an empty folder. */
#include "fuzz.h"
#include "pausesample/sampler.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CODE = 0x400000, STACK = 0x7000000, SEGMENT_SIZE = 256, STATUS_WORDS = 49 };

static int empty_root;

static void add_note(GByteArray *notes, uint32_t type, const void *body, uint32_t size)
{
    const uint32_t header[] = {sizeof "CORE", size, type};
    g_byte_array_append(notes, (const uint8_t *)header, sizeof header);
    g_byte_array_append(notes, (const uint8_t *)"CORE\0\0\0", 8);
    g_byte_array_append(notes, body, size);
}

/* The last three arguments count words of NT_PRSTATUS. */
static void seed(unsigned machine, unsigned status_words, unsigned pc, unsigned sp)
{
    g_autoptr(GByteArray) notes = g_byte_array_new();
    uint64_t status[STATUS_WORDS] = {[4] = 77};
    status[pc] = CODE + 64;
    status[sp] = STACK + 64;
    const uint64_t process[17] = {[3] = 77, [5] = 'a'},
                   entry[] = {AT_ENTRY, CODE, AT_RANDOM, STACK};
    const uint64_t files[] = {1, SMALLEST_PAGE, CODE, CODE + SMALLEST_PAGE, 0, '/' | 'a' << 8};
    add_note(notes, NT_PRSTATUS, status, status_words * 8);
    add_note(notes, NT_PRPSINFO, process, sizeof process);
    add_note(notes, NT_AUXV, entry, sizeof entry);
    add_note(notes, NT_FILE, files, sizeof files);

    struct Start {
        Elf64_Ehdr header;
        Elf64_Phdr segments[3];
        uint64_t code[SEGMENT_SIZE / 8], stack[SEGMENT_SIZE / 8];
    } start = {{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                .e_type = ET_CORE,
                .e_machine = machine,
                .e_version = EV_CURRENT,
                .e_phoff = sizeof start.header,
                .e_phentsize = sizeof *start.segments,
                .e_phnum = G_N_ELEMENTS(start.segments)},
               {{PT_NOTE, .p_offset = sizeof start, .p_filesz = notes->len},
                {PT_LOAD, PF_R | PF_X, offsetof(struct Start, code), CODE, .p_filesz = SEGMENT_SIZE,
                 .p_memsz = SMALLEST_PAGE},
                {PT_LOAD, PF_R | PF_W, offsetof(struct Start, stack), STACK,
                 .p_filesz = SEGMENT_SIZE, .p_memsz = SEGMENT_SIZE}},
               .stack = {[8] = STACK + 128, CODE + 80}};
    g_byte_array_prepend(notes, (const uint8_t *)&start, sizeof start);
    fuzz_seed(notes->data, notes->len);
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_mkdir_with_parents("empty", 0755);
    empty_root = open("empty", O_PATH);
    seed(EM_X86_64, 42, 30, 33);
    seed(EM_AARCH64, STATUS_WORDS, 46, 45);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("core", 0);
    g_assert_cmpint(write(fd, data, size), ==, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording =
        sampler_read_core(fd, "core", &(CoreOptions){.root_fd = empty_root},
                          &(SamplerOptions){.arguments = true}, &error);
    g_assert_true(!recording != !error);
    for (unsigned i = 0; recording && i < recording->notes->len; i++)
        g_assert_null(strstr(recording->notes->pdata[i], "pausesample crashed"));
    close(fd);
    return 0;
}
