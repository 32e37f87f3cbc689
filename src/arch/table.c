#include "arch/aarch64/aarch64.h"
#include "arch/x86_64/x86_64.h"

#include <elf.h>

static const Arch *const ARCHES[] = {&X86_64, &I386, &AARCH64};

const Arch *arch_native(void)
{
#if defined __x86_64__
    return &X86_64;
#elif defined __aarch64__
    return &AARCH64;
#else
#error "pausesample builds for x86-64 and aarch64 only"
#endif
}

const Arch *arch_of_elf(const void *header, size_t size)
{
    Elf32_Ehdr elf; /* both classes begin alike */
    Cursor bytes = cursor_over(header, size);
    cursor_copy(&bytes, &elf, sizeof elf);
    for (size_t i = 0; i < G_N_ELEMENTS(ARCHES); i++)
        if (elf.e_ident[EI_CLASS] == ARCHES[i]->elf_class && elf.e_ident[EI_DATA] == ELFDATA2LSB &&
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

Registers registers_in_order(Cursor *words, size_t word_size, const int *order, size_t count)
{
    Registers registers = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        cursor_copy(words, &word, word_size);
        if (order[i] != REGISTER_NONE)
            registers_set(&registers, order[i], word);
    }
    return registers;
}
