#include "common.h"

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

GArray *array_new(size_t element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

void *array_element_for(GArray *array, GHashTable *places, Key key)
{
    struct {
        Key key;
        size_t index;
    } * place;
    bool added;
    place = key_table_get(places, key, sizeof *place, &added);
    if (added) {
        place->index = array->len;
        g_array_set_size(array, array->len + 1);
    }
    return array->data + place->index * g_array_get_element_size(array);
}
