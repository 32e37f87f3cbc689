#include "peeker.h"

#include <string.h>

enum { PAGE = SMALLEST_PAGE, MAX_KEPT_PAGES = 1024, MAX_PAGES = 8192, BITS = 64 };

typedef struct {
    uint64_t address;
    int64_t since_ns; /* it has been seen as it is from then on */
    bool readable, used;
    uint64_t read[PAGE / BITS]; /* a bit for each byte that this reading has had */
    uint8_t bytes[PAGE];
} PeekedPage;

struct Peeker {
    FetchMany *fetch;
    pid_t tid;
    GHashTable *pages; /* by address */
    GPtrArray *used;
    int64_t newest_ns;
};

Peeker *peeker_new(FetchMany *fetch)
{
    Peeker *peeker = g_new(Peeker, 1);
    *peeker =
        (Peeker){fetch, 0, g_hash_table_new_full(NULL, NULL, NULL, g_free), g_ptr_array_new(), 0};
    return peeker;
}

void peeker_free(Peeker *peeker)
{
    g_ptr_array_unref(peeker->used);
    g_hash_table_unref(peeker->pages);
    g_free(peeker);
}

void peeker_begin(Peeker *peeker, pid_t tid)
{
    peeker->tid = tid;
    peeker->newest_ns = 0;
    for (unsigned i = 0; i < peeker->used->len; i++)
        ((PeekedPage *)peeker->used->pdata[i])->used = false;
    g_ptr_array_set_size(peeker->used, 0);
    if (g_hash_table_size(peeker->pages) > MAX_KEPT_PAGES)
        g_hash_table_remove_all(peeker->pages);
}

int64_t peeker_take_newest(Peeker *peeker)
{
    int64_t newest_ns = peeker->newest_ns;
    peeker->newest_ns = 0;
    return newest_ns;
}

bool peek_now(Peeker *peeker, uint64_t address, void *out, size_t size)
{
    Fetch fetch = {address, out, size};
    if (address < SMALLEST_PAGE || size > UINT32_MAX)
        return false;
    peeker->fetch(peeker->tid, &(Fetch *){&fetch}, 1);
    return fetch.size == size;
}

uint64_t peek_word_now(Peeker *peeker, uint64_t address)
{
    uint64_t word;
    return peek_now(peeker, address, &word, sizeof word) ? word : 0;
}

static PeekedPage *page_at(Peeker *peeker, uint64_t address)
{
    PeekedPage *page = g_hash_table_lookup(peeker->pages, GSIZE_TO_POINTER(address));
    if (!page && g_hash_table_size(peeker->pages) < MAX_PAGES) {
        page = g_new0(PeekedPage, 1);
        page->address = address;
        page->readable = peek_now(peeker, address, page->bytes, PAGE);
        page->since_ns = clock_ns();
        g_hash_table_insert(peeker->pages, GSIZE_TO_POINTER(address), page);
    }
    if (page && !page->used) {
        page->used = true;
        memset(page->read, 0, sizeof page->read);
        g_ptr_array_add(peeker->used, page);
    }
    peeker->newest_ns = MAX(peeker->newest_ns, page ? page->since_ns : 0);
    return page && page->readable ? page : NULL;
}

bool peek(Peeker *peeker, uint64_t address, void *out, size_t size)
{
    for (size_t done = 0, count; done < size; done += count) {
        size_t skip = (address + done) % PAGE;
        PeekedPage *page = address >= PAGE ? page_at(peeker, address + done - skip) : NULL;
        if (!page)
            return false;
        count = MIN(size - done, PAGE - skip);
        memcpy((char *)out + done, page->bytes + skip, count);
        for (size_t at = skip; at < skip + count; at++)
            page->read[at / BITS] |= UINT64_C(1) << at % BITS;
    }
    return true;
}

uint64_t peek_number(Peeker *peeker, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return size <= sizeof number && peek(peeker, address, &number, size) ? number : 0;
}

char *peek_string(Peeker *peeker, uint64_t address, size_t limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (char next; text->len <= limit && peek(peeker, address + text->len, &next, 1);) {
        if (!next)
            return g_string_free(g_steal_pointer(&text), FALSE);
        g_string_append_c(text, next);
    }
    return NULL;
}

static bool refresh(PeekedPage *page, const Fetch *now)
{
    bool same = page->readable == (now->size == PAGE);
    page->readable = now->size == PAGE;
    for (size_t i = 0; same && page->readable && i < PAGE / BITS; i++)
        for (uint64_t bits = page->read[i]; bits; bits &= bits - 1) {
            size_t at = i * BITS + __builtin_ctzll(bits);
            same &= page->bytes[at] == now->bytes[at];
        }
    if (!same || memcmp(page->bytes, now->bytes, now->size) != 0)
        page->since_ns = clock_ns();
    memcpy(page->bytes, now->bytes, now->size);
    return same;
}

static gboolean is_unused(G_GNUC_UNUSED gpointer address, gpointer page,
                          G_GNUC_UNUSED gpointer none)
{
    return !((PeekedPage *)page)->used;
}

bool peeker_check(Peeker *peeker)
{
    enum { AT_ONCE = 16 };
    uint8_t bytes[AT_ONCE][PAGE];
    Fetch fetches[AT_ONCE], *items[AT_ONCE];
    PeekedPage **used = (PeekedPage **)peeker->used->pdata;
    bool same = true;
    for (unsigned first = 0; first < peeker->used->len; first += AT_ONCE) {
        unsigned count = MIN(peeker->used->len - first, AT_ONCE);
        for (unsigned i = 0; i < count; i++) {
            fetches[i] = (Fetch){used[first + i]->address, bytes[i], PAGE};
            items[i] = &fetches[i];
        }
        peeker->fetch(peeker->tid, items, count);
        for (unsigned i = 0; i < count; i++)
            same &= refresh(used[first + i], &fetches[i]);
    }
    if (!same) /* the next reading would be led to other pages, which are as old */
        g_hash_table_foreach_remove(peeker->pages, is_unused, NULL);
    return same;
}
