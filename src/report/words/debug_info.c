#include "debug_info.h"

#include <string.h>

typedef struct {
    const char *id;      /* in os-release */
    const char *server;  /* for DEBUGINFOD_URLS; it is only ever named */
    const char *archive; /* where its -dbgsym packages are; NULL where dnf finds them */
} Distribution;

static const Distribution DISTRIBUTIONS[] = {
    {"debian", "https://debuginfod.debian.net", "the debian-debug archive"},
    {"ubuntu", "https://debuginfod.ubuntu.com", "the ddebs archive"},
    {"fedora", .server = "https://debuginfod.fedoraproject.org"},
    {"centos", .server = "https://debuginfod.centos.org"},
    {"arch", .server = "https://debuginfod.archlinux.org"},
    {"opensuse", .server = "https://debuginfod.opensuse.org"},
};

typedef struct {
    char *command;
    const char *archive, *server;
} Remedy;

static bool is_like(const char *system, const char *id)
{
    g_auto(GStrv) ids = g_strsplit(system ?: "", " ", -1);
    return g_strv_contains((const char *const *)ids, id);
}

/* The user will paste it into a shell, and the target has chosen it. */
static char *shell_word(const char *text)
{
    bool plain = !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-.:=_/~")] &&
                 !strchr("-~", *text);
    return plain ? g_strdup(text) : g_shell_quote(text);
}

static bool is_of_system(const char *module)
{
    static const char *const FOLDERS[] = {"/usr/", "/lib", "/bin/", "/sbin/", NULL};
    return starts_with_any(module, FOLDERS) && !g_str_has_prefix(module, "/usr/local/");
}

static Remedy remedy_for(const Analysis *analysis)
{
    const char *system = analysis->recording->system, *module = analysis->stripped.location->module;
    const Package *package = analysis->stripped.package;
    bool from_dpkg = package && package->from_dpkg;
    Remedy remedy = {0};
    if (!from_dpkg && (!is_of_system(module) || is_like(system, "debian")))
        return remedy;
    /* A derivative's own packages are on no other's server. */
    for (size_t i = 0; system && i < G_N_ELEMENTS(DISTRIBUTIONS); i++)
        if (g_str_has_prefix(system, DISTRIBUTIONS[i].id))
            remedy = (Remedy){NULL, DISTRIBUTIONS[i].archive, DISTRIBUTIONS[i].server};
    g_autofree char *wanted =
        from_dpkg ? g_strconcat(package->name, "-dbgsym", package->version ? "=" : NULL,
                                package->version, NULL)
                  : NULL;
    g_autofree char *word = shell_word(wanted ?: module);
    if (from_dpkg)
        remedy.command = g_strconcat("sudo apt install ", word, NULL);
    else if (is_like(system, "fedora") || is_like(system, "rhel"))
        remedy.command = g_strdup_printf("sudo dnf debuginfo-install $(rpm -qf %s)", word);
    return remedy;
}

char *debug_info_advice(const Analysis *analysis)
{
    bool lacks_lines = analysis->samples.with_lines * 2 < analysis->samples.counted &&
                       !analysis->unread && !analysis->in_jit;
    Remedy remedy = analysis->stripped.location ? remedy_for(analysis) : (Remedy){0};
    g_autofree char *command = remedy.command;
    if (lacks_lines && analysis_is_of_dumps(analysis))
        return g_strdup("These stacks have no lines, so the findings are whole functions.");
    if (!command && !remedy.server)
        return !lacks_lines
                   ? NULL
                   : g_strdup("No debug info, so no lines or arguments. Build with -g "
                              "(optimization can stay "
                              "on), or name a folder that has its debug files with --debug-dir.");
    GString *out = g_string_new(NULL);
    g_string_printf(out, "No debug info for %s. To get names and lines",
                    base_name(analysis->stripped.location->module));
    if (command && remedy.archive)
        g_string_append_printf(out, ", with %s enabled", remedy.archive);
    if (command)
        g_string_append_printf(out, ":\n   %s", command);
    else
        g_string_append_printf(out, ":\n   export DEBUGINFOD_URLS=%s", remedy.server);
    return g_string_free(out, FALSE);
}

json_t *debug_info_json(const Analysis *analysis)
{
    if (!analysis->stripped.location)
        return json_null();
    Remedy remedy = remedy_for(analysis);
    g_autofree char *command = remedy.command;
    const Package *package = analysis->stripped.package ?: &(Package){0};
    return json_pack("{s:s, s:s?, s:s?, s:s?, s:s?}", "module", analysis->stripped.location->module,
                     "package", package->name, "version", package->version, "command", command,
                     "debuginfod", remedy.server);
}
