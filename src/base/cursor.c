#include "pausesample/base.h"

#include <string.h>

Cursor cursor_over(const void *bytes, size_t size)
{
    return (Cursor){.next = bytes, .left = size};
}

const void *cursor_take(Cursor *cursor, size_t size)
{
    if (cursor->failed || size > cursor->left) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *taken = cursor->next;
    cursor->next += size;
    cursor->left -= size;
    return taken;
}

void cursor_copy(Cursor *cursor, void *out, size_t size)
{
    const void *taken = cursor_take(cursor, size);
    if (taken)
        memcpy(out, taken, size);
    else
        memset(out, 0, size);
}
