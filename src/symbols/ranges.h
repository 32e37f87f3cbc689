/* Address ranges that may overlap, sorted once and then searched. */
#pragma once

#include "pausesample/base.h"

typedef struct {
    uint64_t start, end;
    uint64_t reach; /* the greatest end of this range and all before it */
    size_t item;    /* the owner's; of equal ranges, the one with the lowest item is found */
} AddressRange;

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, size_t item);
void ranges_sort(GArray *ranges);

/* The innermost range that holds `address`, or NULL. */
const AddressRange *ranges_find(const GArray *ranges, uint64_t address);
/* The next best after `found`, or NULL. */
const AddressRange *ranges_next(const GArray *ranges, const AddressRange *found, uint64_t address);

#define FOR_EACH_RANGE_AT(range, ranges, address)                                                  \
    for (const AddressRange *(range) = ranges_find(ranges, address); (range);                      \
         (range) = ranges_next(ranges, range, address))
