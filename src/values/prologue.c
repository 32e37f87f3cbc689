/* Where a function's frame is set up, and how deep it then is. */
#include "functions.h"

static uint64_t line_address(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
    return address;
}

static size_t first_line_from(Dwarf_Lines *lines, size_t count, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (line_address(lines, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* LLVM marks the end of the prologue. gcc starts its second row of the line table there. */
uint64_t function_find_body(Function *function)
{
    Dwarf_Die unit;
    Dwarf_Lines *lines;
    size_t count;
    if (!dwarf_diecu(&function->die, &unit, NULL, NULL) ||
        dwarf_getsrclines(&unit, &lines, &count) != 0)
        return function->entry;
    uint64_t second = function->entry;
    unsigned rows = 0;
    for (size_t i = first_line_from(lines, count, function->entry); i < count; i++) {
        uint64_t address = line_address(lines, i);
        bool flag = false;
        if (dwarf_haspc(&function->die, address) != 1)
            break;
        if (dwarf_lineendsequence(dwarf_onesrcline(lines, i), &flag) != 0 || flag)
            continue;
        if (dwarf_lineprologueend(dwarf_onesrcline(lines, i), &flag) == 0 && flag)
            return address;
        if (++rows == 2)
            second = address;
    }
    return second;
}

/* 0 unless the CFA is the stack pointer plus a constant. That holds up to *end, which is an
 * address of the debug info. */
static uint64_t depth_at(Space *space, uint64_t address, uint64_t *end)
{
    Dwarf_Frame *row = space_unwind_row(space, address);
    Dwarf_Op *ops;
    size_t count;
    if (!row || dwarf_frame_info(row, NULL, end, NULL) < 0 || dwarf_frame_cfa(row, &ops, &count))
        return 0;
    return count == 1 && ops->atom == DW_OP_bregx && ops->number == ARCH_SP ? ops->number2 : 0;
}

/* A function may put off building its frame until after the marked prologue. Then the depth
 * there is still that of the entry, and is the body's only if it never changes. */
uint64_t function_body_depth(Function *function, Space *space, uint64_t bias)
{
    if (!function->depth_measured) {
        uint64_t end = 0;
        uint64_t at_entry = depth_at(space, function->entry + bias, &end);
        bool frameless = dwarf_haspc(&function->die, end) != 1;
        uint64_t at_body = depth_at(space, function->body + bias, &end);
        function->body_depth = at_body != at_entry || frameless ? at_body : 0;
        function->depth_measured = true;
    }
    return function->body_depth;
}
