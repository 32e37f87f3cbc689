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

static inline uint64_t without_signature(Space *space, uint64_t return_address)
{
    return return_address & return_address_mask(space_arch(space), space_image(space)->mappings);
}

/* Code comes from the files, and the stack from a thread's copy. */
typedef struct {
    Space *space;
    const Memory *memory;
} FrameSources;

static inline size_t frame_read_code(void *sources, uint64_t address, void *out, size_t size)
{
    return space_read_constant(((FrameSources *)sources)->space, address, out, size);
}

static inline size_t frame_read_stack(void *sources, uint64_t address, void *out, size_t size)
{
    return memory_read(((FrameSources *)sources)->memory, address, out, size);
}

/* Borrows `sources`. */
static inline FrameReader frame_reader(FrameSources *sources)
{
    return (FrameReader){frame_read_code, frame_read_stack, sources};
}

/* ---- cfi.c: libdw's rows, evaluated here ---- */

bool row_is_outermost(Dwarf_Frame *row);
/* Whether the return address is still in the link register. */
bool row_uses_link(const Arch *arch, Dwarf_Frame *row);
/* How far above sp the function has saved the frame pointer, if the row counts from sp. */
bool row_frame_record(const Arch *arch, Dwarf_Frame *row, uint64_t *offset);
bool row_is_signal_return(Dwarf_Frame *row);
bool row_needs_frame_pointer(const Arch *arch, Dwarf_Frame *row);
bool row_step(const Arch *arch, Dwarf_Frame *row, const Memory *memory, const Registers *frame,
              Registers *caller);

/* ---- frame_sizes.c ---- */

/* Sets the frame pointer from the function's code, if that fixes it. `sizes` remembers answers. */
bool frame_pointer_recover(GHashTable *sizes, Space *space, NativeFrame *frame);

/* ---- link.c ---- */

typedef struct LinkFinder LinkFinder;

LinkFinder *link_finder_new(Space *space, GHashTable *frame_sizes);
void link_finder_free(LinkFinder *finder);
/* A likely return address for a function that has not saved it, and whose caller has `sp`; or 0. */
uint64_t link_find(LinkFinder *finder, const Memory *memory, uint64_t pc, uint64_t sp);
/* Failing that: where a caller that was itself called through a pointer seems to have saved its
 * frame pointer and return address; or 0. */
uint64_t link_find_record(Space *space, const Memory *memory, uint64_t sp);

/* ---- remote.c: libunwind ---- */

typedef struct Remote Remote;

Remote *remote_new(Space *space);
void remote_free(Remote *remote);
bool remote_step(Remote *remote, const Memory *memory, const NativeFrame *frame, Registers *caller);
