/* Which files may be believed. They are mapped, not copied, so one that is rewritten changes under
 * what was parsed from it. Whatever was read is therefore checked afterwards. */
#include "symbols/module.h"

#include <string.h>

typedef struct {
    int fd; /* -1: only the path leads to it */
    const char *path;
    struct stat status;
} Watched;

/* What is known of a descriptor that came with an Image. */
typedef struct {
    struct stat status;
    char *build_id;
} Expected;

typedef enum { TRUST_ALL, TRUST_NO_DWARF, TRUST_NOTHING } Level;

struct Trust {
    GHashTable *expected; /* descriptor -> Expected */
    GHashTable *levels;   /* "device inode" -> Level */
    GPtrArray *used;      /* of Module: since the last check */
    Watched last_used;
    GPtrArray *notes;
    unsigned checked_notes;
};

static void expected_free(gpointer data)
{
    g_free(((Expected *)data)->build_id);
    g_free(data);
}

Trust *trust_new(GPtrArray *notes)
{
    Trust *trust = g_new(Trust, 1);
    *trust = (Trust){g_hash_table_new_full(NULL, NULL, NULL, expected_free),
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     g_ptr_array_new(), .notes = notes};
    return trust;
}

void trust_free(Trust *trust)
{
    g_hash_table_unref(trust->expected);
    g_hash_table_unref(trust->levels);
    g_ptr_array_unref(trust->used);
    g_free(trust);
}

void trust_expect(Trust *trust, int fd, const struct stat *status)
{
    g_hash_table_insert(trust->expected, GINT_TO_POINTER(fd),
                        g_memdup2(&(Expected){*status, NULL}, sizeof(Expected)));
}

static char *key_of(const struct stat *file)
{
    return g_strdup_printf("%ju %ju", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino);
}

static Level level_of(const Trust *trust, const struct stat *file)
{
    g_autofree char *key = key_of(file);
    return GPOINTER_TO_INT(g_hash_table_lookup(trust->levels, key));
}

static void set_level(Trust *trust, const struct stat *file, Level level)
{
    g_hash_table_insert(trust->levels, key_of(file), GINT_TO_POINTER(level));
}

static bool differ(const struct stat *a, const struct stat *b)
{
    return a->st_size != b->st_size || a->st_mtim.tv_sec != b->st_mtim.tv_sec ||
           a->st_mtim.tv_nsec != b->st_mtim.tv_nsec;
}

/* Another file that took its name leaves ours as it was. */
static bool has_changed(const Watched *file)
{
    struct stat now;
    return (file->fd >= 0 ? fstat(file->fd, &now) : stat(file->path, &now)) == 0 &&
           now.st_ino == file->status.st_ino && differ(&now, &file->status);
}

static void note_changed(Trust *trust, const char *path)
{
    notes_add(trust->notes,
              g_strdup_printf("%s changed on disk during the run, so some pauses lack the names, "
                              "lines or callers that it gives. Sample again once it is whole.",
                              path));
}

bool trust_may_open(Trust *trust, const Mapping *mapping, const struct stat *status)
{
    trust->last_used = (Watched){mapping->fd, mapping->path, *status};
    return level_of(trust, status) != TRUST_NOTHING;
}

bool trust_admit(Trust *trust, const Mapping *mapping, const struct stat *status, Module *module)
{
    if (module && !module->trust) {
        module->trust = trust;
        module->debug.opened = level_of(trust, status) == TRUST_NO_DWARF;
        module_watch(module, module->fd, module->path, status);
    }
    Expected *expected = g_hash_table_lookup(trust->expected, GINT_TO_POINTER(mapping->fd));
    if (!expected)
        return true;
    const char *id = module ? module->build_id : NULL;
    if (!differ(status, &expected->status)) {
        expected->build_id = expected->build_id ?: g_strdup(id);
        return true;
    }
    if (!mapping->shared) /* as a compiler at run time maps its code, which is no module */
        note_changed(trust, mapping->path);
    /* What is left of a file that was only cut short is still true. */
    return status->st_size < expected->status.st_size && id && !g_strcmp0(id, expected->build_id);
}

bool module_watch(Module *module, int fd, const char *path, const struct stat *status)
{
    if (module->trust && level_of(module->trust, status) == TRUST_NOTHING)
        return false;
    if (!module->watched)
        module->watched = g_array_new(FALSE, FALSE, sizeof(Watched));
    Watched file = {fd, g_string_chunk_insert_const(module->strings, path), *status};
    g_array_append_val(module->watched, file);
    return true;
}

void module_unwatch_last(Module *module)
{
    g_array_set_size(module->watched, module->watched->len - 1);
}

void trust_use(Trust *trust, Module *module)
{
    if (!module->used)
        g_ptr_array_add(trust->used, module);
    module->used = true;
    trust->last_used = g_array_index(module->watched, Watched, 0);
}

static void blame_last_used(Trust *trust, const char *crash)
{
    const Watched *file = &trust->last_used;
    bool first = level_of(trust, &file->status) == TRUST_ALL;
    set_level(trust, &file->status, first ? TRUST_NO_DWARF : TRUST_NOTHING);
    notes_add(trust->notes,
              g_strdup_printf("pausesample crashed (%s), most likely on %s, and went on "
                              "without %s. If that file is not damaged, this is a bug.",
                              crash, file->path, first ? "its debug info" : "it"));
}

bool trust_check(Trust *trust, const char *crash)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    for (unsigned m = 0; m < trust->used->len; m++) {
        Module *module = trust->used->pdata[m];
        module->used = false;
        for (unsigned i = 0; i < module->watched->len; i++) {
            const Watched *file = &g_array_index(module->watched, Watched, i);
            if (!has_changed(file))
                continue;
            g_ptr_array_add(changed, (char *)file->path);
            if (i > 0) /* the module's own file is for trust_admit to judge */
                set_level(trust, &file->status, TRUST_NOTHING);
        }
    }
    if (crash && trust->last_used.path && has_changed(&trust->last_used))
        g_ptr_array_add(changed, (char *)trust->last_used.path);
    bool sound = !crash && changed->len == 0;
    if (!sound)
        g_ptr_array_set_size(trust->notes, (int)trust->checked_notes);
    for (unsigned i = 0; i < changed->len; i++)
        note_changed(trust, changed->pdata[i]);
    if (crash && changed->len == 0 && trust->last_used.path)
        blame_last_used(trust, crash);
    g_ptr_array_set_size(trust->used, 0);
    trust->last_used.path = NULL;
    trust->checked_notes = trust->notes->len;
    return sound;
}
