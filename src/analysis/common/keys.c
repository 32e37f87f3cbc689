#include "analysis/state.h"

#include <string.h>

static guint hash_key(gconstpointer data)
{
    const Key *key = data;
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(key->part); i++)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)key->part[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash >> 32;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Key)) == 0;
}

GHashTable *key_table_new(GDestroyNotify free_entry)
{
    return g_hash_table_new_full(hash_key, keys_equal, free_entry, NULL);
}

void *key_table_get(GHashTable *table, Key key, size_t size, bool *added)
{
    Key *entry = g_hash_table_lookup(table, &key);
    if (added)
        *added = !entry;
    if (!entry) {
        entry = g_malloc0(size);
        *entry = key;
        g_hash_table_add(table, entry);
    }
    return entry;
}
