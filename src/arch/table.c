#include "arch/x86_64/x86_64.h"

#include <elf.h>

static const Arch *const ARCHES[] = {&X86_64};

const Arch *arch_native(void)
{
#ifdef __x86_64__
    return &X86_64;
#else
#error "src/arch has no description of this CPU"
#endif
}

const Arch *arch_of_elf(const void *header, size_t size)
{
    Elf32_Ehdr elf; /* both classes begin alike */
    Cursor bytes = cursor_over(header, size);
    cursor_copy(&bytes, &elf, sizeof elf);
    for (size_t i = 0; i < G_N_ELEMENTS(ARCHES); i++)
        if (elf.e_ident[EI_CLASS] == ARCHES[i]->elf_class &&
            elf.e_machine == ARCHES[i]->elf_machine)
            return ARCHES[i];
    return NULL;
}

int arch_register(const Arch *arch, uint64_t number)
{
    for (int index = 0; index < arch->register_count; index++)
        if (arch->dwarf_numbers[index] == number)
            return index;
    return REGISTER_NONE;
}
