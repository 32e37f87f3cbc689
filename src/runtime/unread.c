/* Interpreters that are known only by name. */
#include "pausesample/language.h"

#include <string.h>

static const struct {
    UnreadLanguage language;
    const char *files;     /* without "lib" or a version, between spaces */
    const char *functions; /* the start of its main loop's name, for a program that links it in */
} UNREAD[] = {
    {{"Ruby", "rbspy"}, " ruby ", "vm_exec_core"},
    {{"Perl", "Devel::NYTProf"}, " perl ", "Perl_runops_"},
    {{"PHP", "phpspy or Xdebug's profiler"}, " php php-fpm php-cgi ", "zend_execute"},
    {{"Lua", "LuaJIT's -jp, or a profiler on debug.sethook"}, " lua luajit ", "luaV_execute"},
    {{"bash", "bash -x, with PS4='$EPOCHREALTIME $LINENO '"}, " bash ", NULL},
    {{"a shell", "its -x option"}, " dash zsh ksh ", NULL},
    {{"R", "Rprof or profvis"}, " R ", "Rf_eval"},
    {{".NET", "dotnet-stack or dotnet-trace"}, " coreclr dotnet mono monosgen mono-sgen ", NULL},
    {{"Tcl", "Tcllib's profiler"}, " tcl tclsh ", NULL},
    {{"Erlang or Elixir", "eprof or recon"}, " beam ", NULL},
    {{"Julia", "its Profile module"}, " julia julia-internal ", NULL},
    {{"PyPy", "vmprof"}, " pypy ", NULL},
};

/* " php-fpm " of "/usr/sbin/php-fpm8.2", and " ruby " of "libruby-3.1.so.3.1". */
static char *bare_file_name(const char *module)
{
    const char *name = base_name(module);
    name += g_str_has_prefix(name, "lib") ? strlen("lib") : 0;
    size_t length = strcspn(name, ".0123456789");
    bool has_more = g_ascii_isalpha(name[length + strspn(name + length, G_CSET_DIGITS)]);
    length -= length > 0 && name[length - 1] == '-';
    return has_more ? NULL : g_strdup_printf(" %.*s ", (int)length, name);
}

const UnreadLanguage *unread_language(const Location *location)
{
    /* Code of .NET's JIT has no file, and its walk ends there. */
    bool by_dotnet = location->module && strstr(location->module, "memfd:doublemapper");
    g_autofree char *file = by_dotnet ? g_strdup(" coreclr ") : bare_file_name(location->module);
    for (size_t i = 0; !language_of(location) && i < G_N_ELEMENTS(UNREAD); i++)
        if ((file && strstr(UNREAD[i].files, file)) ||
            (UNREAD[i].functions && location->function &&
             g_str_has_prefix(location->function, UNREAD[i].functions)))
            return &UNREAD[i].language;
    return NULL;
}
