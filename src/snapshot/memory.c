#include "pausesample/snapshot.h"

#include <string.h>

void memory_init(Memory *memory)
{
    memory->ranges = g_array_new(FALSE, FALSE, sizeof(MemoryRange));
    memory->bytes = g_byte_array_new();
}

void memory_clear(Memory *memory)
{
    g_clear_pointer(&memory->ranges, g_array_unref);
    g_clear_pointer(&memory->bytes, g_byte_array_unref);
}

void memory_add(Memory *memory, uint64_t address, const void *bytes, size_t size)
{
    MemoryRange range = {address, size, memory->bytes->len};
    g_array_append_val(memory->ranges, range);
    g_byte_array_append(memory->bytes, bytes, size);
}

static const MemoryRange *find_range(const GArray *ranges, uint64_t address)
{
    for (unsigned i = 0; ranges && i < ranges->len; i++) {
        const MemoryRange *range = &g_array_index(ranges, MemoryRange, i);
        if (address - range->address < range->size)
            return range;
    }
    return NULL;
}

size_t memory_read(const Memory *memory, uint64_t address, void *out, size_t size)
{
    size_t done = 0;
    for (const MemoryRange *range;
         done < size && (range = find_range(memory->ranges, address + done));) {
        size_t skip = address + done - range->address;
        size_t count = MIN(size - done, range->size - skip);
        memcpy((char *)out + done, memory->bytes->data + range->offset + skip, count);
        done += count;
    }
    return done;
}

bool memory_update(Memory *memory, const Memory *changes, const GArray *watched)
{
    bool noticed = false;
    for (unsigned i = 0; i < changes->ranges->len; i++) {
        const MemoryRange *change = &g_array_index(changes->ranges, MemoryRange, i);
        for (unsigned j = 0; j < memory->ranges->len; j++) {
            const MemoryRange *range = &g_array_index(memory->ranges, MemoryRange, j);
            uint64_t end = MIN(range->address + range->size, change->address + change->size);
            for (uint64_t at = MAX(range->address, change->address); at < end; at++) {
                uint8_t *old = &memory->bytes->data[range->offset + at - range->address];
                uint8_t now = changes->bytes->data[change->offset + at - change->address];
                noticed = noticed || (*old != now && find_range(watched, at));
                *old = now;
            }
        }
    }
    return noticed;
}
