#include "detect.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

static const PythonLayout LAYOUTS[] = {
#include "layouts.inc"
};

/* Before 3.11 the version is in no variable, but each one added functions. */
enum {
    EVALUATOR,
    RUNTIME,
    CODE_TYPE,
    VERSION,
    SINCE_3_8,
    SINCE_3_9,
    SINCE_3_10,
    FREE_THREADED,
    TRACES_REFERENCES,
    SYMBOL_COUNT
};

static const char *const SYMBOLS[SYMBOL_COUNT] = {
    [EVALUATOR] = "PyEval_EvalCode",
    [RUNTIME] = "_PyRuntime",
    [CODE_TYPE] = "PyCode_Type",
    [VERSION] = "Py_Version",
    [SINCE_3_8] = "PyConfig_Clear",
    [SINCE_3_9] = "PyCMethod_New",
    [SINCE_3_10] = "Py_NewRef",
    [FREE_THREADED] = "_Py_MergeZeroLocalRefcount",
    [TRACES_REFERENCES] = "PyModule_Create2TraceRefs",
};

struct PythonFinder {
    GHashTable *files; /* descriptor -> Interpreter, or NULL if it is none */
};

static void interpreter_free(gpointer data)
{
    if (data)
        g_free(((Interpreter *)data)->problem);
    g_free(data);
}

PythonFinder *python_finder_new(void)
{
    elf_version(EV_CURRENT);
    PythonFinder *finder = g_new(PythonFinder, 1);
    finder->files = g_hash_table_new_full(NULL, NULL, NULL, interpreter_free);
    return finder;
}

void python_finder_free(PythonFinder *finder)
{
    g_hash_table_unref(finder->files);
    g_free(finder);
}

static Elf_Scn *find_table(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

/* A fully static interpreter has only the other table, which in most programs is large. */
static void find_symbols(Elf *elf, uint64_t addresses[static SYMBOL_COUNT])
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(
        find_table(elf, SHT_DYNSYM, &header) ?: find_table(elf, SHT_SYMTAB, &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = symbol.st_shndx ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
        if (!name || !g_str_has_prefix(name + (*name == '_'), "Py"))
            continue;
        for (int j = 0; j < SYMBOL_COUNT; j++)
            if (strcmp(name, SYMBOLS[j]) == 0)
                addresses[j] = symbol.st_value;
    }
}

static bool find_segment(Elf *elf, uint64_t address, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == PT_LOAD && address < segment->p_vaddr + segment->p_filesz)
            return true;
    return false;
}

/* 0 if it is none of 3.8 or later. */
static unsigned minor_version(int fd, Elf *elf, const uint64_t addresses[static SYMBOL_COUNT])
{
    GElf_Phdr segment;
    uint32_t version = 0;
    if (!addresses[VERSION])
        return addresses[SINCE_3_10] ? 10 : addresses[SINCE_3_9] ? 9 : addresses[SINCE_3_8] ? 8 : 0;
    if (!find_segment(elf, addresses[VERSION], &segment) ||
        pread(fd, &version, sizeof version,
              addresses[VERSION] - segment.p_vaddr + segment.p_offset) < 0)
        return 0;
    return version >> 24 == 3 ? version >> 16 & 0xff : 0;
}

static Interpreter *examine(int fd, Elf *elf)
{
    uint64_t addresses[SYMBOL_COUNT] = {0};
    GElf_Phdr first;
    find_symbols(elf, addresses);
    if (!addresses[EVALUATOR] || !find_segment(elf, 0, &first))
        return NULL;
    uint64_t base = first.p_vaddr - first.p_offset;
    unsigned minor = minor_version(fd, elf, addresses);
    const char *kind = addresses[FREE_THREADED]       ? "a free-threaded build of "
                       : addresses[TRACES_REFERENCES] ? "a Py_TRACE_REFS build of "
                                                      : "";
    Interpreter *found = g_new(Interpreter, 1);
    *found = (Interpreter){.runtime = addresses[RUNTIME] - base,
                           .code_type = addresses[CODE_TYPE] - base};
    for (size_t i = 0; i < G_N_ELEMENTS(LAYOUTS); i++)
        if (LAYOUTS[i].minor == minor && !*kind && addresses[RUNTIME] && addresses[CODE_TYPE])
            found->layout = &LAYOUTS[i];
    g_autofree char *version = minor ? g_strdup_printf("3.%u", minor) : g_strdup("from before 3.8");
    if (!found->layout)
        found->problem = g_strdup_printf(
            "This is %sPython %s, so only its native frames are shown. Python frames need a "
            "regular build of CPython 3.%u to 3.%u.",
            kind, version, LAYOUTS[0].minor, LAYOUTS[G_N_ELEMENTS(LAYOUTS) - 1].minor);
    return found;
}

static const Interpreter *examine_once(PythonFinder *finder, int fd)
{
    gpointer found;
    if (!g_hash_table_lookup_extended(finder->files, GINT_TO_POINTER(fd), NULL, &found)) {
        Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
        found = examine(fd, elf);
        elf_end(elf);
        g_hash_table_insert(finder->files, GINT_TO_POINTER(fd), found);
    }
    return found;
}

const Interpreter *detect_interpreter(PythonFinder *finder, const Image *image,
                                      const Mapping **first)
{
    for (unsigned i = 0; i < image->mappings->len; i++) {
        const Mapping *mapping = *first = &g_array_index(image->mappings, Mapping, i);
        const char *name = strrchr(mapping->path, '/');
        if (mapping->offset != 0 || mapping->fd < 0 || !name ||
            (!strstr(name, "python") && strcmp(mapping->path, image->program) != 0))
            continue;
        /* Every extension is called x.cpython-NN.so, and none is an interpreter. */
        const Interpreter *found =
            strstr(name, ".cpython-") ? NULL : examine_once(finder, mapping->fd);
        if (found)
            return found;
    }
    return NULL;
}
