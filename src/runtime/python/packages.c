/* Which installed distribution a file belongs to. */
#include "state.h"

#include <string.h>

#define SITE_ENDING "-packages/"

/* A file on the stacks, and the distributions that claim it. */
typedef struct {
    const char *path;
    const char *folder; /* NAME-VERSION.dist-info, or NAME-VERSION[-MORE].egg-info */
    unsigned claims;
    bool newer;
} ClaimedFile;

static size_t site_length(const char *path)
{
    const char *ending = g_strrstr(path, SITE_ENDING);
    return ending ? ending + strlen(SITE_ENDING) - path : 0;
}

static void add_claim(ClaimedFile *file, const char *folder, bool newer)
{
    if (file && file->folder != folder)
        *file = (ClaimedFile){file->path, folder, file->claims + 1, newer};
}

static void claim_top_level(GHashTable *wanted, const char *name, const char *folder, bool newer)
{
    GHashTableIter each;
    gpointer path, file;
    for (g_hash_table_iter_init(&each, wanted);
         *name && g_hash_table_iter_next(&each, &path, &file);)
        if (strcspn(path, "/.") == strlen(name) && g_str_has_prefix(path, name))
            add_claim(file, folder, newer);
}

/* RECORD lists each file. Eggs and Debian's packages only name their top-level modules. */
static void read_claims(const char *site, const char *folder, GHashTable *wanted,
                        TargetFiles *files)
{
    bool newer = false;
    g_autofree char *record_path = g_strconcat(site, folder, "/RECORD", NULL);
    g_autofree char *names_path = g_strconcat(site, folder, "/top_level.txt", NULL);
    g_autofree char *record = files->read(files, record_path, &newer);
    g_autofree char *names = record ? NULL : files->read(files, names_path, &newer);
    for (char *rest = record ?: names; rest;) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, ",\r")] = '\0';
        if (record)
            add_claim(g_hash_table_lookup(wanted, line), folder, newer);
        else
            claim_top_level(wanted, line, folder, newer);
    }
}

static void add_if_sure(gpointer key G_GNUC_UNUSED, gpointer value, gpointer recording)
{
    const ClaimedFile *file = value;
    if (file->claims != 1)
        return;
    g_autofree char *stem = g_strndup(file->folder, strrchr(file->folder, '.') - file->folder);
    g_auto(GStrv) parts = g_strsplit(stem, "-", 3);
    recording_add_package(
        recording, (Package){file->path, parts[0], .version = file->newer ? NULL : parts[1]});
}

static void search_site(Recording *recording, const char *site, const GPtrArray *paths,
                        TargetFiles *files)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (unsigned i = 0; i < paths->len; i++) {
        char *path = paths->pdata[i];
        if (site_length(path) == strlen(site) && g_str_has_prefix(path, site))
            g_hash_table_insert(wanted, path + strlen(site),
                                g_memdup2(&(ClaimedFile){.path = path}, sizeof(ClaimedFile)));
    }
    g_auto(GStrv) names = files->list(files, site);
    for (char **name = names; *name; name++)
        if ((g_str_has_suffix(*name, ".dist-info") || g_str_has_suffix(*name, ".egg-info")) &&
            strchr(*name, '-') < strrchr(*name, '.'))
            read_claims(site, *name, wanted, files);
    g_hash_table_foreach(wanted, add_if_sure, recording);
}

void python_find_packages(Recording *recording, const GPtrArray *paths, TargetFiles *files)
{
    g_autoptr(GHashTable) sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < paths->len; i++) {
        char *site = g_strndup(paths->pdata[i], site_length(paths->pdata[i]));
        if (g_hash_table_add(sites, site) && *site)
            search_site(recording, site, paths, files);
    }
}

/* Each file on its own, since other packages may be installed below the same folder. */
void python_note_standard_library(Recording *recording, const char *file, const char *version)
{
    if (file && (g_str_has_prefix(file, "<frozen ") ||
                 ((strstr(file, "/lib/python3.") || strstr(file, "/lib64/python3.")) &&
                  !site_length(file))))
        recording_add_package(recording,
                              (Package){file, PYTHON_LANGUAGE.title, .version = version});
}
