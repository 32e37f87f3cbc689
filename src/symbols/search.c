/* From a name that a user typed to the places where calls of that function arrive. */
#include "module.h"

#include <dlfcn.h>
#include <string.h>

enum { HIDDEN_VERSION = 0x8000, MAX_NESTING = 200, MAX_LISTED = 6 };

typedef struct {
    const char *raw;
    uint64_t address;
    bool exact;    /* the name is its whole name, not only the last part */
    bool indirect; /* the address is that of code which chooses an implementation */
} SymbolMatch;

/* "update" for "Buffer<float>::update(bool)": what both symbols and debug info spell out. */
static char *identifier_of(const char *name)
{
    g_autofree char *plain = function_name(name);
    plain[strcspn(plain + 1, "(") + 1] = '\0';
    const char *scope = g_strrstr(plain, "::"), *last = scope ? scope + 2 : plain;
    return g_strndup(last + (*last == '~'), strcspn(last + (*last == '~'), "<"));
}

static bool ends_with_name(const char *qualified, const char *name)
{
    size_t length = strlen(qualified), own = strlen(name);
    return g_str_has_suffix(qualified, name) &&
           (length == own || qualified[length - own - 1] == ':');
}

static bool consider(const char *name, SymbolMatch *match)
{
    const char *raw = match->raw, *version = strchr(raw, '@');
    /* Parts of a function are jumped to; an older version of one is not what programs call. */
    if (strstr(raw, ".cold") || strstr(raw, ".part.") || (version && version[1] != '@'))
        return false;
    g_autofree char *plain = function_name(raw);
    g_autofree char *signature = function_signature(raw);
    match->exact =
        strcmp(plain, name) == 0 || strcmp(raw, name) == 0 || strcmp(signature, name) == 0;
    return match->exact || ends_with_name(plain, name) || ends_with_name(signature, name);
}

static bool add_matches(GArray *matches, Elf *elf, const char *table, const char *name)
{
    GElf_Shdr header, other;
    Elf_Data *data = elf_getdata(section_named(elf, table, &header), NULL);
    Elf_Data *versions = data && header.sh_type == SHT_DYNSYM
                             ? elf_getdata(section_named(elf, ".gnu.version", &other), NULL)
                             : NULL;
    g_autofree char *identifier = identifier_of(name);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        GElf_Versym version = 0;
        int type = GELF_ST_TYPE(symbol.st_info);
        SymbolMatch match = {elf_strptr(elf, header.sh_link, symbol.st_name), symbol.st_value,
                             .indirect = type == STT_GNU_IFUNC};
        gelf_getversym(versions, i, &version);
        if ((type == STT_FUNC || match.indirect) && symbol.st_shndx != SHN_UNDEF && match.raw &&
            !(version & HIDDEN_VERSION) &&
            (strstr(match.raw, identifier) || g_str_has_prefix(identifier, "operator")) &&
            consider(name, &match))
            g_array_append_val(matches, match);
    }
    return data != NULL;
}

static GArray *best_matches(Module *module, const char *name)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(SymbolMatch));
    if (!add_matches(all, module->elf, ".symtab", name) &&
        !add_matches(all, module_separate_elf(module), ".symtab", name))
        add_matches(all, module->elf, ".dynsym", name);
    bool exact = false;
    for (unsigned i = 0; i < all->len; i++)
        exact |= g_array_index(all, SymbolMatch, i).exact;
    GArray *best = g_array_new(FALSE, FALSE, sizeof(SymbolMatch));
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < all->len; i++) {
        const SymbolMatch *match = &g_array_index(all, SymbolMatch, i);
        if (match->exact == exact && g_hash_table_add(addresses, GSIZE_TO_POINTER(match->address)))
            g_array_append_vals(best, match, 1);
    }
    return best;
}

/* A compiler's clones, such as f.isra.0 and f.constprop.0, are one function. */
static bool are_one_function(const GArray *matches)
{
    const SymbolMatch *all = (const SymbolMatch *)matches->data;
    for (unsigned i = 1; i < matches->len; i++) {
        size_t length = strcspn(all[0].raw, ".");
        if (strcspn(all[i].raw, ".") != length || strncmp(all[i].raw, all[0].raw, length) != 0 ||
            strcmp(all[i].raw, all[i - 1].raw) == 0 || strstr(all[i].raw, ".lto_priv"))
            return false;
    }
    return true;
}

static char *describe_ambiguity(const GArray *matches, const char *name)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "%s is ambiguous: %u functions have that name. Give one of these, or the "
                    "symbol in brackets:",
                    name, matches->len);
    for (unsigned i = 0; i < MIN(matches->len, MAX_LISTED); i++) {
        const char *raw = g_array_index(matches, SymbolMatch, i).raw;
        g_autofree char *signature = function_signature(raw);
        g_string_append_printf(text, "%s %s [%s]", i ? ";" : "", signature, raw);
    }
    g_string_append(text, matches->len > MAX_LISTED ? "; and more." : ".");
    return g_string_free(text, FALSE);
}

static bool is_dropped(Module *module, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    if (dwarf_tag(die) != DW_TAG_subprogram || !die_has_code(die))
        return false;
    return dwarf_ranges(die, 0, &base, &start, &end) <= 0 || !module_has_code_at(module, start) ||
           !module_may_have_function(module, start, end);
}

static bool inlines(Module *module, Dwarf_Die *parent, const char *identifier, const char *name,
                    int depth)
{
    Dwarf_Die die;
    if (depth >= MAX_NESTING)
        return false;
    FOR_EACH_CHILD (die, parent) {
        const char *own = dwarf_tag(&die) == DW_TAG_inlined_subroutine ? dwarf_diename(&die) : NULL;
        if (own && strstr(own, identifier) &&
            ends_with_name(module_function_name(module, &die) ?: "", name))
            return true;
        if (inlines(module, &die, identifier, name, depth + 1) && !is_dropped(module, &die))
            return true;
    }
    return false;
}

static bool is_inlined(Module *module, const char *name)
{
    /* The system's libraries are large, and programs call them through their symbols. */
    if (g_str_has_prefix(module->path, "/usr/lib") || g_str_has_prefix(module->path, "/lib"))
        return false;
    g_autofree char *identifier = identifier_of(name);
    g_autofree char *plain = function_name(name);
    plain[strcspn(plain + 1, "(") + 1] = '\0';
    Enclosing unused;
    module_enclosing(module, 0, &unused); /* makes the index that qualified names need */
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(module_dwarf(module), cu, &cu, NULL, NULL, &unit, NULL) == 0;)
        if (inlines(module, &unit, identifier, plain, 0))
            return true;
    return false;
}

/* If we have the very same library loaded, it chose the same implementation for this CPU. */
static uint64_t chosen_implementation(const Module *module, const char *name)
{
    void *address = library_function(module->path, name, true);
    Dl_info info;
    uint64_t offset =
        address && dladdr(address, &info) ? (char *)address - (char *)info.dli_fbase : 0;
    size_t size = 0;
    const uint8_t *theirs = offset ? module_constant_bytes(module, offset, &size) : NULL;
    enum { COMPARED = 64 };
    bool same = theirs && size >= COMPARED && memcmp(theirs, address, COMPARED) == 0;
    return same ? offset : 0;
}

void module_search(Module *module, uint64_t bias, const char *name, FunctionSearch *search)
{
    if (g_hash_table_contains(module->searched, name))
        return;
    uint64_t entry = module->table ? module->table->entry(module->table, name) : 0;
    if (entry) {
        search->entries[search->entry_count++] = bias + entry;
        search->caveat = "Calls that were inlined are not counted, and one that has to wait for "
                         "a larger stack or for its turn counts twice.";
        return;
    }
    g_autoptr(GArray) matches = best_matches(module, name);
    bool inlined = is_inlined(module, name);
    if (matches->len == 0) {
        search->inlined |= inlined;
        g_hash_table_add(module->searched, g_strdup(name));
        return;
    }
    if (!are_one_function(matches) || matches->len > MAX_ENTRIES) {
        search->problem = describe_ambiguity(matches, name);
        return;
    }
    const SymbolMatch *first = &g_array_index(matches, SymbolMatch, 0);
    uint64_t chosen = first->indirect ? chosen_implementation(module, name) : 0;
    if (first->indirect && !chosen) {
        search->problem = g_strdup_printf("%s chooses among several implementations when it is "
                                          "loaded. Count the one that `--view pauses` shows.",
                                          name);
        return;
    }
    for (; search->entry_count < matches->len; search->entry_count++)
        search->entries[search->entry_count] =
            bias + (chosen ?: first[search->entry_count].address);
    Symbol symbol;
    bool folded =
        module_symbol(module, first->address, &symbol) && module_is_folded(module, &symbol);
    search->caveat =
        folded    ? "The linker folded it with identical functions, whose calls are counted too."
        : inlined ? "It is also inlined in places, and those calls are not counted."
        : chosen  ? "Other functions may share its code, as memmove does memcpy's."
                  : NULL;
}
