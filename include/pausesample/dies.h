/* Small questions about debugging entries. Values are sought through abstract origins. */
#pragma once

#include "pausesample/symbols.h"

#include <dwarf.h>

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (bool more_ = dwarf_child(parent, &(child)) == 0; more_;                                   \
         more_ = dwarf_siblingof(&(child), &(child)) == 0)

static inline bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise
                                                                                 : number;
}

static inline const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static inline bool die_has_code(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

static inline unsigned die_address_size(Dwarf_Die *die)
{
    Dwarf_Die unit;
    uint8_t size = 0;
    dwarf_diecu(die, &unit, &size, NULL);
    return size;
}

static inline uint64_t die_entry(Dwarf_Die function)
{
    Dwarf_Addr entry = 0, base, end;
    if (dwarf_entrypc(&function, &entry) != 0) /* a cold part comes second */
        dwarf_ranges(&function, 0, &base, &entry, &end);
    return entry;
}

/* The entry that `die` is an inlined, cloned or out-of-line copy of, or else `die`. */
static inline Dwarf_Die die_origin(Dwarf_Die die)
{
    enum { MAX_HOPS = 8 };
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int hop = 0; hop < MAX_HOPS; hop++) {
        if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &next))
            break;
        die = next;
    }
    return die;
}
