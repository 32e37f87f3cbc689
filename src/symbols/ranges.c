#include "ranges.h"

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(AddressRange));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, size_t item)
{
    AddressRange range = {.start = start, .end = end, .item = item};
    if (start < end)
        g_array_append_val(ranges, range);
}

/* The search runs backwards, so what it should prefer comes last. */
static int compare_ranges(const void *left, const void *right)
{
    const AddressRange *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, compare_ranges);
    uint64_t reach = 0;
    for (unsigned i = 0; i < ranges->len; i++) {
        AddressRange *range = &g_array_index(ranges, AddressRange, i);
        range->reach = reach = MAX(reach, range->end);
    }
}

const AddressRange *ranges_next(const GArray *ranges, const AddressRange *found, uint64_t address)
{
    for (; found > (const AddressRange *)ranges->data && found[-1].reach > address; found--)
        if (found[-1].end > address)
            return found - 1;
    return NULL;
}

const AddressRange *ranges_find(const GArray *ranges, uint64_t address)
{
    const AddressRange *all = (const AddressRange *)ranges->data;
    unsigned low = 0, high = ranges->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? ranges_next(ranges, all + low, address) : NULL;
}
