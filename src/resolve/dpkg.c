#include "dpkg.h"

#include <string.h>

#define DPKG "/var/lib/dpkg/"

enum { TELLING_LETTERS = 5 };

static bool may_be_packaged(const char *module)
{
    static const char *const FOLDERS[] = {"/usr/", "/lib", "/bin/", "/sbin/", "/opt/", NULL};
    return starts_with_any(module, FOLDERS) && !g_str_has_prefix(module, "/usr/local/");
}

/* Since /lib and /bin became links into /usr, a list may have either name. */
static bool lists_file(const char *list, const char *module)
{
    const char *tail = module + (g_str_has_prefix(module, "/usr/") ? strlen("/usr") : 0);
    for (const char *at = list; (at = strstr(at, tail)); at++) {
        const char *line = at - list >= 4 && g_str_has_prefix(at - 4, "/usr") ? at - 4 : at;
        if (at[strlen(tail)] == '\n' && (line == list || line[-1] == '\n'))
            return true;
    }
    return false;
}

static char *version_of(const char *status, const char *name)
{
    g_autofree char *head = g_strconcat("Package: ", name, "\n", NULL);
    const char *entry = status ? strstr(status, head) : NULL;
    while (entry && entry > status && entry[-1] != '\n')
        entry = strstr(entry + 1, head);
    const char *field = entry ? strstr(entry, "\nVersion: ") : NULL;
    if (!field || g_strstr_len(entry, field - entry, "\n\n"))
        return NULL;
    field += strlen("\nVersion: ");
    return g_strndup(field, strcspn(field, "\n"));
}

static bool is_named_like_one(const char *list, const GPtrArray *modules)
{
    for (unsigned i = 0; i < modules->len; i++) {
        const char *name = strrchr(modules->pdata[i], '/') + 1;
        if (strncmp(list, name, MIN(strlen(name), TELLING_LETTERS)) == 0)
            return true;
    }
    return false;
}

/* Takes those that it has out of `wanted`. Its name is PACKAGE.list or PACKAGE:CPU.list. */
static void search_list(Recording *recording, const char *list_name, GPtrArray *wanted,
                        TargetFiles *files, char **status)
{
    bool newer;
    g_autofree char *path = g_strconcat(DPKG "info/", list_name, NULL);
    g_autofree char *list = files->read(files, path, &newer);
    for (unsigned i = wanted->len; list && i-- > 0;) {
        if (!lists_file(list, wanted->pdata[i]))
            continue;
        *status = *status ?: files->read(files, DPKG "status", &(bool){false});
        g_autofree char *name =
            g_strndup(list_name, MIN(strcspn(list_name, ":"), strlen(list_name) - strlen(".list")));
        g_autofree char *version = newer ? NULL : version_of(*status, name);
        recording_add_package(recording,
                              (Package){g_ptr_array_steal_index(wanted, i), name, version, true});
    }
}

/* There is no index, and the lists have megabytes, so the likely ones go first. */
void dpkg_find_packages(Recording *recording, const GPtrArray *modules, TargetFiles *files)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (unsigned i = 0; i < modules->len; i++)
        if (may_be_packaged(modules->pdata[i]))
            g_ptr_array_add(wanted, modules->pdata[i]);
    g_auto(GStrv) names = wanted->len > 0 ? files->list(files, DPKG "info") : NULL;
    g_autofree char *status = NULL;
    for (int likely = 1; names && likely >= 0; likely--)
        for (char **name = names; *name && wanted->len > 0; name++)
            if (g_str_has_suffix(*name, ".list") && (!likely || is_named_like_one(*name, wanted)))
                search_list(recording, *name, wanted, files, &status);
}
