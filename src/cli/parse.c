#include "parse.h"

#include <string.h>

#define MAX_DURATION_S (30 * 24 * 3600)

bool parse_duration(const char *option, const char *text, bool allow_zero, int64_t *ns,
                    GError **error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},   {"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
                 {"m", 60}, {"min", 60},  {"h", 3600}};
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    bool plain = unit > text && unit == text + strspn(text, "0123456789.");
    for (size_t i = 0; plain && i < G_N_ELEMENTS(units); i++) {
        if (strcmp(unit, units[i].name) != 0)
            continue;
        double seconds = number * units[i].seconds;
        if (seconds > MAX_DURATION_S)
            return fail_usage(error, "%s can be at most 30 days (720h), not '%s'.", option, text);
        *ns = (int64_t)(seconds * NS_PER_S);
        if (*ns > 0 || allow_zero)
            return true;
    }
    return fail_usage(error, "%s takes a duration%s such as 2, 1.5s, 500ms or 3m, not '%s'.",
                      option, allow_zero ? "" : " above zero,", text);
}

bool parse_pids(const char *text, GArray *pids, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", \t\n", -1);
    unsigned before = pids->len;
    for (char **word = words; *word; word++) {
        uint64_t number;
        if (!**word)
            continue;
        if (!g_ascii_string_to_unsigned(*word, 10, 1, INT32_MAX, &number, NULL))
            return fail_usage(error,
                              "-p takes process ids, such as 4711 or 4711,4712, not '%s'. "
                              "`pgrep -a NAME` finds them.",
                              *word);
        pid_t pid = (pid_t)number;
        g_array_append_val(pids, pid);
    }
    return pids->len > before ||
           fail_usage(error, "-p got no process id. Check that the program is running.");
}
