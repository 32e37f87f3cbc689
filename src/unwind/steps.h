/* The ways to get from a frame's registers to its caller's. Each sets only the registers that it
 * really knows, and has failed unless pc and sp are among them. */
#pragma once

#include "pausesample/unwind.h"

static inline bool read_word(const Arch *arch, const Memory *memory, uint64_t address,
                             uint64_t *word)
{
    *word = 0;
    return memory_read(memory, address, word, arch->word_size) == arch->word_size;
}

static inline bool has_pc_and_sp(const Registers *registers)
{
    return (registers->known & PC_AND_SP) == PC_AND_SP;
}

static inline CodeTraits code_at(Space *space, uint64_t address)
{
    CodeWindow window = {0};
    for (size_t done = 0; done < sizeof window.bytes;)
        done += space_read_constant(space, address - CODE_WINDOW_REACH + done, window.bytes + done,
                                    sizeof window.bytes - done)
                    ?: 1;
    return space_arch(space)->recognize(&window);
}

static inline bool is_code(Space *space, uint64_t address)
{
    const Mapping *mapping = maps_find(space_image(space)->mappings, address);
    return mapping && mapping->executable;
}

/* ---- cfi.c: libdw's rows, evaluated here ---- */

bool row_is_outermost(Dwarf_Frame *row);
bool row_is_signal_return(Dwarf_Frame *row);
bool row_needs_frame_pointer(const Arch *arch, Dwarf_Frame *row);
bool row_step(const Arch *arch, Dwarf_Frame *row, const Memory *memory, const Registers *frame,
              Registers *caller);

/* ---- remote.c: libunwind ---- */

typedef struct Remote Remote;

Remote *remote_new(Space *space);
void remote_free(Remote *remote);
bool remote_step(Remote *remote, const Memory *memory, const NativeFrame *frame, Registers *caller);
