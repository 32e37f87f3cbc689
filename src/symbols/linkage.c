/* From the name that a call site gives to the function that the linker bound it to. */
#include "module.h"

#include <string.h>

/* A name that leads to several addresses, or to code that is chosen at load time. */
#define AMBIGUOUS UINT64_MAX

static void add_names(Module *module, GHashTable *names, Elf *elf, const char *section_name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section_named(elf, section_name, &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";
        if (strchr(name, '@'))
            name = module_keep(module, g_strndup(name, strcspn(name, "@")));
        uint64_t earlier = GPOINTER_TO_SIZE(g_hash_table_lookup(names, name));
        bool sure = type == STT_FUNC && (!earlier || earlier == symbol.st_value);
        g_hash_table_insert(names, (char *)name,
                            GSIZE_TO_POINTER(sure ? symbol.st_value : AMBIGUOUS));
    }
}

bool module_function_named(Module *module, const char *name, bool exported, uint64_t *address)
{
    GHashTable **names = exported ? &module->exported_names : &module->all_names;
    if (!*names) {
        *names = g_hash_table_new(g_str_hash, g_str_equal);
        add_names(module, *names, module->elf, exported ? ".dynsym" : ".symtab");
        if (!exported)
            add_names(module, *names, module_separate_elf(module), ".symtab");
    }
    *address = GPOINTER_TO_SIZE(g_hash_table_lookup(*names, name));
    return *address != AMBIGUOUS;
}
