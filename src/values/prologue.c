/* How deep a function's frame is once it is set up. */
#include "functions.h"

#define UNKNOWN_DEPTH UINT64_MAX

/* UNKNOWN_DEPTH unless the CFA is the stack pointer plus a constant. That holds up to *end, which
 * is an address of the debug info. */
static uint64_t depth_at(Space *space, uint64_t address, uint64_t *end)
{
    Dwarf_Frame *row = space_unwind_row(space, address);
    Dwarf_Op *ops;
    size_t count;
    if (!row || dwarf_frame_info(row, NULL, end, NULL) < 0 || dwarf_frame_cfa(row, &ops, &count))
        return UNKNOWN_DEPTH;
    bool from_sp = count == 1 && ops->atom == DW_OP_bregx &&
                   arch_register(space_arch(space), ops->number) == REGISTER_SP;
    return from_sp ? ops->number2 : UNKNOWN_DEPTH;
}

/* A function may put off building its frame until after the marked prologue. Then the depth
 * there is still that of the entry, and is the body's only if it never changes. */
uint64_t function_body_depth(Subprogram *function, Space *space, uint64_t bias)
{
    if (!function->depth_measured) {
        uint64_t end = 0;
        uint64_t at_entry = depth_at(space, function->entry + bias, &end);
        bool frameless = dwarf_haspc(&function->die, end) != 1;
        uint64_t at_body = depth_at(space, function->body + bias, &end);
        function->body_depth = at_body != at_entry || frameless ? at_body : UNKNOWN_DEPTH;
        function->depth_measured = true;
    }
    return function->body_depth;
}
