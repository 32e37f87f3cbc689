#include "fetcher.h"

#include <string.h>

enum { ARENA_SIZE = 32 << 20, MAX_OBJECT = 1 << 20, WINDOWS = 4 };

struct Fetcher {
    FetchMany *fetch;
    pid_t tid;
    uint8_t *arena;
    size_t used, used_at_round;
    GHashTable *wanted; /* address -> its largest Fetch */
    GPtrArray *round;
    Fetch windows[WINDOWS]; /* the first is the known one; the others take turns */
    unsigned peeks;
};

static const Fetch NOTHING = {0};

Fetcher *fetcher_new(FetchMany *fetch)
{
    Fetcher *fetcher = g_new(Fetcher, 1);
    *fetcher = (Fetcher){fetch, .arena = g_malloc(ARENA_SIZE),
                         .wanted = g_hash_table_new(NULL, NULL), .round = g_ptr_array_new()};
    return fetcher;
}

void fetcher_free(Fetcher *fetcher)
{
    g_ptr_array_unref(fetcher->round);
    g_hash_table_unref(fetcher->wanted);
    g_free(fetcher->arena);
    g_free(fetcher);
}

void fetcher_reset(Fetcher *fetcher, pid_t tid, const Fetch *known)
{
    fetcher->tid = tid;
    fetcher->used = fetcher->used_at_round = 0;
    g_hash_table_remove_all(fetcher->wanted);
    g_ptr_array_set_size(fetcher->round, 0);
    memset(fetcher->windows, 0, sizeof fetcher->windows);
    fetcher->windows[0] = known ? *known : NOTHING;
}

static Fetch *allocate(Fetcher *fetcher, uint64_t address, uint64_t size)
{
    size_t room = sizeof(Fetch) + (size + 7) / 8 * 8;
    if (address < SMALLEST_PAGE || size > MAX_OBJECT || room > ARENA_SIZE - fetcher->used)
        return NULL;
    Fetch *fetch = (Fetch *)(fetcher->arena + fetcher->used);
    fetcher->used += room;
    *fetch = (Fetch){address, (uint8_t *)(fetch + 1), size};
    return fetch;
}

const Fetch *fetcher_want(Fetcher *fetcher, uint64_t address, uint64_t size)
{
    Fetch *fetch = g_hash_table_lookup(fetcher->wanted, GSIZE_TO_POINTER(address));
    if (fetch && fetch->size >= size)
        return fetch;
    fetch = allocate(fetcher, address, size);
    if (!fetch)
        return &NOTHING;
    g_hash_table_insert(fetcher->wanted, GSIZE_TO_POINTER(address), fetch);
    g_ptr_array_add(fetcher->round, fetch);
    return fetch;
}

const Fetch *fetcher_ask(Fetcher *fetcher, uint64_t address, uint64_t size)
{
    const Fetch *fetch = g_hash_table_lookup(fetcher->wanted, GSIZE_TO_POINTER(address));
    if (!fetch)
        fetcher_want(fetcher, address, size);
    return fetch && (const uint8_t *)fetch < fetcher->arena + fetcher->used_at_round ? fetch
                                                                                     : &NOTHING;
}

bool fetcher_run(Fetcher *fetcher)
{
    bool wanted = fetcher->round->len > 0;
    if (wanted)
        fetcher->fetch(fetcher->tid, (Fetch **)fetcher->round->pdata, fetcher->round->len);
    g_ptr_array_set_size(fetcher->round, 0);
    fetcher->used_at_round = fetcher->used;
    return wanted;
}

static Fetch part_of(const Fetch *whole, uint64_t address, uint32_t size)
{
    uint64_t skip = address - whole->address;
    return skip < whole->size ? (Fetch){address, whole->bytes + skip, MIN(size, whole->size - skip)}
                              : NOTHING;
}

/* A frame's callers usually lie just below it, so this reads from the start of the page. */
Fetch fetcher_peek(Fetcher *fetcher, uint64_t address, uint32_t size)
{
    for (int i = 0; i < WINDOWS; i++) {
        Fetch part = part_of(&fetcher->windows[i], address, size);
        if (part.size == size)
            return part;
    }
    uint64_t skip = address % SMALLEST_PAGE;
    Fetch *window = allocate(fetcher, address - skip, skip + size);
    if (!window)
        return NOTHING;
    fetcher->fetch(fetcher->tid, &window, 1);
    fetcher->windows[1 + fetcher->peeks++ % (WINDOWS - 1)] = *window;
    return part_of(window, address, size);
}

uint64_t fetcher_word(Fetcher *fetcher, uint64_t address)
{
    Fetch word = fetcher_peek(fetcher, address, sizeof(uint64_t));
    return fetched_word(&word, 0);
}

uint64_t fetched_number(const Fetch *fetch, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset < fetch->size && size <= fetch->size - offset)
        memcpy(&number, fetch->bytes + offset, size);
    return number;
}
