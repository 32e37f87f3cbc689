/* The CPU limits of a process's cgroup and its ancestors, in either version of the hierarchy. */
#include "pausesample/target.h"

#include <string.h>

static char **read_lines(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    return g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
}

static bool names_cpu(const char *controllers)
{
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);
    return g_strv_contains((const char *const *)names, "cpu");
}

/* A controller that a version 1 hierarchy has is missing from the unified one. */
static char *group_of(const char *proc, pid_t pid, bool *unified)
{
    g_autofree char *file = g_strdup_printf("%d/cgroup", pid), *group = NULL;
    g_auto(GStrv) lines = read_lines(proc, file);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        *unified = !names_cpu(fields[1]);
        if (!*unified)
            return g_strdup(fields[2]);
        if (!*fields[1] && !group)
            group = g_strdup(fields[2]);
    }
    return g_steal_pointer(&group);
}

static void add_if_limited(GPtrArray *groups, const char *name, const char *folder, bool unified)
{
    g_auto(GStrv) quota = read_lines(folder, unified ? "cpu.max" : "cpu.cfs_quota_us");
    g_auto(GStrv) period = unified ? NULL : read_lines(folder, "cpu.cfs_period_us");
    char *rest = NULL;
    double allowed = *quota ? g_ascii_strtod(*quota, &rest) : 0; /* "max" and -1 are no limit */
    const char *length = unified ? rest : *period;
    double each = length ? g_ascii_strtod(length, NULL) : 0;
    if (allowed <= 0 || each <= 0)
        return;
    Cgroup *group = g_new(Cgroup, 1);
    *group = (Cgroup){g_strdup(name), g_strdup(folder), allowed / each};
    g_ptr_array_add(groups, group);
}

/* A mount shows the hierarchy from `root` down: in a container, only the container's part. */
static void add_from_mount(GPtrArray *groups, const char *group, bool unified, const char *root,
                           const char *mount)
{
    size_t hidden = g_str_equal(root, "/") ? 0 : strlen(root);
    if (strncmp(group, root, hidden) != 0 || (group[hidden] && group[hidden] != '/'))
        return;
    g_autofree char *name = g_strdup(group);
    for (char *end = name + strlen(name); end; end = strrchr(name + hidden, '/')) {
        *end = '\0';
        g_autofree char *folder = g_strconcat(mount, name + hidden, NULL);
        if (!g_str_equal(name, "/"))
            add_if_limited(groups, *name ? name : "/", folder, unified);
    }
}

static void cgroup_free(gpointer data)
{
    Cgroup *group = data;
    g_free(group->name);
    g_free(group->folder);
    g_free(group);
}

GPtrArray *cgroups_limiting(const char *proc, pid_t pid)
{
    enum { ROOT = 3, MOUNT = 4, LEAST_FIELDS = 10 };
    GPtrArray *groups = g_ptr_array_new_with_free_func(cgroup_free);
    bool unified = false;
    g_autofree char *group = group_of(proc, pid, &unified);
    if (!group || g_str_has_prefix(group, "/..")) /* outside our cgroup namespace */
        return groups;
    g_auto(GStrv) lines = read_lines(proc, "self/mountinfo");
    for (char **line = lines; *line && groups->len == 0; line++) {
        if (!strstr(*line, unified ? " - cgroup2 " : " - cgroup "))
            continue;
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        unsigned count = g_strv_length(fields);
        if (count < LEAST_FIELDS || !(unified || names_cpu(fields[count - 1])))
            continue;
        g_autofree char *root = g_strcompress(fields[ROOT]), *mount = g_strcompress(fields[MOUNT]);
        add_from_mount(groups, group, unified, root, mount);
    }
    return groups;
}

static bool read_count(const char *line, const char *name, uint64_t *count)
{
    if (!g_str_has_prefix(line, name))
        return false;
    *count = g_ascii_strtoull(line + strlen(name), NULL, 10);
    return true;
}

bool cgroup_read(const Cgroup *group, CgroupCounts *counts)
{
    g_auto(GStrv) lines = read_lines(group->folder, "cpu.stat");
    bool found = false;
    for (char **line = lines; *line; line++) {
        found |= read_count(*line, "nr_periods ", &counts->periods);
        read_count(*line, "nr_throttled ", &counts->throttled_periods);
        read_count(*line, "throttled_time ", &counts->throttled_ns);
        if (read_count(*line, "throttled_usec ", &counts->throttled_ns))
            counts->throttled_ns *= NS_PER_US;
    }
    return found;
}
