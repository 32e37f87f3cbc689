/* The names that people know functions by. */
#include "module.h"

#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else /* as on Fedora and Alpine */
#include <demangle.h>
#endif

#define HAVE_DECL_BASENAME 1

enum { MAX_REFERENCES = 16, MAX_QUALIFIERS = 32, MAX_NAME_SIZE = 16384 };

static void append_piece(const char *piece, size_t size, void *data)
{
    GString *name = data;
    if (name->len < MAX_NAME_SIZE)
        g_string_append_len(name, piece, size);
}

static void erase_abi_tags(GString *name)
{
    for (const char *tag, *end; (tag = strstr(name->str, "[abi:")) && (end = strchr(tag, ']'));)
        g_string_erase(name, tag - name->str, end + 1 - tag);
}

/* Rust goes first, since its older names are valid C++ names too. */
static char *demangled(const char *symbol, int options)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (!rust_demangle_callback(symbol, 0, append_piece, name) &&
        !cplus_demangle_v3_callback(symbol, options, append_piece, g_string_truncate(name, 0)))
        return NULL;
    erase_abi_tags(name);
    return g_strdup(name->str);
}

static void cut_clone_suffix(char *symbol)
{
    static const char *const suffixes[] = {
        "cold", "isra", "part", "constprop", "lto_priv", "localalias", "llvm", "__uniq", "__part",
    };
    for (char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
        size_t length = strcspn(dot + 1, ".");
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
            if (strlen(suffixes[i]) == length && strncmp(dot + 1, suffixes[i], length) == 0)
                *dot = '\0';
    }
}

static char *readable(const char *symbol, int options)
{
    static const char glibc_internal[] = "__GI_";
    if (g_str_has_prefix(symbol, glibc_internal))
        symbol += strlen(glibc_internal);
    g_autofree char *plain = g_strndup(symbol, strcspn(symbol, "@"));
    cut_clone_suffix(plain);
    return demangled(plain, options) ?: g_steal_pointer(&plain);
}

char *function_name(const char *symbol)
{
    return readable(symbol, 0);
}

char *function_signature(const char *symbol)
{
    return readable(symbol, DMGL_PARAMS);
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
    Dwarf_Die declaration = *die, next;
    Dwarf_Attribute attribute;
    for (int i = 0; i < MAX_REFERENCES; i++) {
        if (!dwarf_formref_die(dwarf_attr(&declaration, DW_AT_abstract_origin, &attribute)
                                   ?: dwarf_attr(&declaration, DW_AT_specification, &attribute),
                               &next))
            break;
        declaration = next;
    }
    return declaration;
}

static char *linkage_name(Dwarf_Die *die)
{
    const char *symbol =
        die_text(die, DW_AT_linkage_name) ?: die_text(die, DW_AT_MIPS_linkage_name);
    return symbol ? demangled(symbol, 0) : NULL;
}

static const char *scope_name(Dwarf_Die *scope, const char *member)
{
    const char *name = dwarf_diename(scope);
    if (name)
        return name;
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* gcc gives no linkage name to what other units cannot see. */
static char *qualified_name(Module *module, Dwarf_Die *function, const char *own_name)
{
    GString *name = g_string_new(own_name);
    Dwarf_Die die = die_declaration(function), parent;
    for (int i = 0; i < MAX_QUALIFIERS && module_parent(module, &die, &parent); i++) {
        const char *qualifier = scope_name(&parent, name->str);
        g_string_prepend(g_string_prepend(name, "::"), qualifier);
        die = die_declaration(&parent);
    }
    return g_string_free(name, FALSE);
}

/* A C library defines `__libc_read` and exports it as `read`. */
static const char *public_alias(Module *module, Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;
    Symbol symbol;
    bool found = dwarf_tag(function) == DW_TAG_subprogram &&
                 dwarf_ranges(function, 0, &base, &start, &end) > 0 &&
                 module_symbol(module, start, &symbol) && symbol.start == start;
    return found ? symbol.name : NULL;
}

const char *module_function_name(Module *module, Dwarf_Die *function)
{
    char *name = linkage_name(function);
    if (name)
        return module_keep(module, name);
    const char *own_name = dwarf_diename(function);
    const char *alias = !own_name || own_name[0] == '_' ? public_alias(module, function) : NULL;
    if (alias || !own_name)
        return alias;
    return module_keep(module, qualified_name(module, function, own_name));
}
