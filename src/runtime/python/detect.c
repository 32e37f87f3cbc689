/* Finding interpreters among a process's files, and their versions. */
#include "state.h"

#include "runtime/elf_file.h"

#include <string.h>

static const PythonLayout LAYOUTS[] = {
#include "layouts.inc"
};

enum { EVALUATOR, RUNTIME, VERSION, TRACES_REFERENCES, SYMBOL_COUNT };

static const char *const SYMBOLS[SYMBOL_COUNT] = {
    [EVALUATOR] = "PyEval_EvalCode",
    [RUNTIME] = "_PyRuntime",
    [VERSION] = "Py_Version",
    [TRACES_REFERENCES] = "PyModule_Create2TraceRefs",
};

typedef struct {
    uint64_t addresses[SYMBOL_COUNT];
    uint64_t runtime_index;
    bool imports, imports_wcstok;
} Symbols;

typedef struct {
    unsigned minor; /* 0 if unknown */
    bool free_threaded;
    uint64_t number; /* as in PY_VERSION_HEX, or 0 */
} Version;

static void find_symbols(Elf *elf, GElf_Word table, Symbols *found)
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(find_table(elf, table, &header), NULL);
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";
        if (symbol.st_shndx == SHN_UNDEF && table == SHT_DYNSYM) {
            found->imports |= GELF_ST_BIND(symbol.st_info) == STB_GLOBAL;
            found->imports_wcstok |= strstr(name, "wcstok") != NULL;
        }
        if (symbol.st_shndx == SHN_UNDEF || !g_str_has_prefix(name + (*name == '_'), "Py"))
            continue;
        for (int j = 0; j < SYMBOL_COUNT; j++)
            if (strcmp(name, SYMBOLS[j]) == 0)
                found->addresses[j] = symbol.st_value;
        if (table == SHT_DYNSYM && strcmp(name, SYMBOLS[RUNTIME]) == 0)
            found->runtime_index = i;
    }
}

/* The GOT entry of a dynamic symbol, or 0. */
static uint64_t find_slot(Elf *elf, uint64_t symbol)
{
    GElf_Shdr header;
    Elf_Data *data = symbol ? elf_getdata(find_section(elf, ".rela.dyn", &header), NULL) : NULL;
    GElf_Ehdr file;
    const Arch *arch = gelf_getehdr(elf, &file) ? arch_of_elf(&file, sizeof file) : NULL;
    GElf_Rela entry;
    for (int i = 0; arch && data && gelf_getrela(data, i, &entry); i++)
        if (GELF_R_SYM(entry.r_info) == symbol && GELF_R_TYPE(entry.r_info) == arch->got_relocation)
            return entry.r_offset;
    return 0;
}

static unsigned minor_of(uint64_t hex_version)
{
    return hex_version >> 24 == 3 ? hex_version >> 16 & 0xff : 0;
}

/* The number that ends a constant text after `start`; -1 unless there is just one. */
static int number_in_text(Elf *elf, const char *start)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(find_section(elf, ".rodata", &header), NULL);
    if (!data || !data->d_buf)
        return -1;
    int found = -1;
    const char *at = data->d_buf, *end = at + data->d_size;
    while ((at = memmem(at, end - at, start, strlen(start)))) {
        const char *digits = at += strlen(start);
        int number = 0;
        for (; at < MIN(end, digits + 3) && g_ascii_isdigit(*at); at++)
            number = 10 * number + g_ascii_digit_value(*at);
        if (at == end || *at || at == digits)
            continue;
        if (found >= 0 && found != number)
            return -1;
        found = number;
    }
    return found;
}

/* From the text of sys.implementation.cache_tag, such as "cpython-39". */
static unsigned minor_in_cache_tag(Elf *elf)
{
    int minor = number_in_text(elf, "cpython-3");
    return MAX(minor, 0);
}

/* From 3.13 the runtime describes itself. From 3.11 a variable holds the version, but a linker may
 * have dropped or hidden it. */
static Version find_version(int fd, Elf *elf, const Symbols *symbols)
{
    struct {
        char cookie[8];
        uint64_t version, free_threaded;
    } start;
    uint32_t version;
    if (read_data(fd, elf, symbols->addresses[RUNTIME], &start, sizeof start) &&
        memcmp(start.cookie, "xdebugpy", sizeof start.cookie) == 0)
        return (Version){minor_of(start.version), start.free_threaded, start.version};
    if (read_data(fd, elf, symbols->addresses[VERSION], &version, sizeof version))
        return (Version){minor_of(version), false, version};
    return (Version){.minor = minor_in_cache_tag(elf)};
}

/* Before 3.11 the last number is only in a text, such as "3.9.23". */
static void spell_version(Elf *elf, Version version, Interpreter *out)
{
    g_autofree char *start = g_strdup_printf("3.%u.", version.minor);
    int micro = version.number ? (int)(version.number >> 8 & 0xff) : number_in_text(elf, start);
    g_snprintf(out->version, sizeof out->version, micro < 0 ? "3.%u" : "3.%u.%d", version.minor,
               micro);
}

static const PythonLayout *find_layout(Version version)
{
    for (size_t i = 0; i < G_N_ELEMENTS(LAYOUTS); i++)
        if (LAYOUTS[i].minor == version.minor && LAYOUTS[i].free_threaded == version.free_threaded)
            return &LAYOUTS[i];
    return NULL;
}

/* NULL if nothing keeps us from reading its frames. */
static char *describe_problem(Version version, const Symbols *symbols)
{
    g_autofree char *name = version.minor ? g_strdup_printf("Python 3.%u", version.minor)
                                          : g_strdup("an unknown Python");
    if (symbols->addresses[TRACES_REFERENCES] || !find_layout(version))
        return g_strdup_printf(
            "This is %s%s, so only its native frames are shown. Python frames need a "
            "regular build of CPython 3.%u to 3.%u.",
            symbols->addresses[TRACES_REFERENCES] ? "a Py_TRACE_REFS build of "
            : version.free_threaded               ? "a free-threaded build of "
                                                  : "",
            name, LAYOUTS[0].minor, LAYOUTS[G_N_ELEMENTS(LAYOUTS) - 1].minor);
    if (!symbols->addresses[RUNTIME])
        return g_strdup_printf("This program has %s linked in but lacks the symbol _PyRuntime, so "
                               "only native frames are shown. Do not strip it, or link it with "
                               "-rdynamic.",
                               name);
    return NULL;
}

/* From 3.10 the runtime has a section of its own, which outlives stripping. Before that, the size
 * of CPython's static types rules out most files without a look at their symbols. */
static Interpreter *examine(int fd, Elf *elf)
{
    enum { LEAST_DATA = 64 << 10 };
    GElf_Shdr section, data;
    GElf_Phdr first;
    bool has_section = find_section(elf, ".PyRuntime", &section);
    bool has_data = find_section(elf, ".data", &data) && data.sh_size >= LEAST_DATA;
    if ((!has_section && !has_data) || !find_segment(elf, 0, &first))
        return NULL;
    Symbols symbols = {0};
    uint64_t *addresses = symbols.addresses;
    find_symbols(elf, SHT_DYNSYM, &symbols);
    /* The full table is large in most programs. CPython calls wcstok, which few others do. */
    if (!has_section && !addresses[EVALUATOR] && symbols.imports && !symbols.imports_wcstok)
        return NULL;
    if (!addresses[EVALUATOR] || !addresses[RUNTIME])
        find_symbols(elf, SHT_SYMTAB, &symbols);
    if (has_section && !addresses[RUNTIME])
        addresses[RUNTIME] = section.sh_addr;
    /* A program that only uses libpython may have a copy of _PyRuntime, but has no cache tag. */
    Version version = has_section || addresses[EVALUATOR]
                          ? find_version(fd, elf, &symbols)
                          : (Version){.minor = minor_in_cache_tag(elf)};
    if (!has_section && !addresses[EVALUATOR] && !version.minor)
        return NULL;
    uint64_t base = first.p_vaddr - first.p_offset, slot = find_slot(elf, symbols.runtime_index);
    g_autofree char *problem =
        is_32_bit(elf) ? g_strdup("This is a 32-bit Python, so only its native frames are shown. "
                                  "Python frames need a 64-bit build.")
                       : describe_problem(version, &symbols);
    size_t size = strlen(problem ?: "") + 1;
    Interpreter *found = g_malloc(sizeof *found + size);
    *found = (Interpreter){problem ? NULL : find_layout(version), addresses[RUNTIME] - base,
                           .runtime_slot = slot ? slot - base : 0};
    spell_version(elf, version, found);
    memcpy(found->problem, problem ?: "", size);
    return found;
}

void *python_detect(const Mapping *first)
{
    /* Every extension is called x.cpython-NN.so, and none is an interpreter. */
    const char *name = strrchr(first->path, '/');
    if (!name || strstr(name, ".cpython-"))
        return NULL;
    Elf *elf = open_elf(first->fd);
    Interpreter *found = examine(first->fd, elf);
    elf_end(elf);
    return found;
}
