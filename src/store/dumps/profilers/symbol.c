/* A frame as perf, bpftrace and DTrace print it. */
#include "profilers.h"

#include <string.h>

static bool is_number(const char *text)
{
    const char *digits = after_prefix(text, "0x");
    return digits ? *digits && !digits[strspn(digits, "0123456789abcdef")]
                  : g_strcmp0(after_digits(text), "") == 0;
}

static char *take_module(char *text)
{
    char *tick = strchr(text, '`');
    char *open = g_str_has_suffix(text, ")") ? strstr(text, " (/") ?: strstr(text, " ([") : NULL;
    if (open) {
        take_suffix(text, ")");
        *open = '\0';
        return open + strlen(" (");
    }
    if (tick)
        *tick = '\0';
    return tick ? text : NULL;
}

Location symbol_parse(char *text)
{
    Location location = {.inlined = take_suffix(text, " (inlined)")};
    char *module = take_module(text), *name = module == text ? text + strlen(text) + 1 : text;
    if (after_prefix(name, "[inlined] ")) {
        name += strlen("[inlined] ");
        location.inlined = true;
    }
    char *place = strrchr(name, '@');
    if (place && (location.line = take_line_number(place)) > 0) {
        *place = '\0';
        location.file = place + 1;
    }
    char *offset = strrchr(name, '+');
    if (offset && is_number(offset + 1))
        *offset = '\0';
    trim_function(name);
    location.function = is_number(name) || g_str_equal(name, "[unknown]") ? NULL : name;
    location.module = g_strcmp0(module, "[unknown]") == 0 ? NULL : module;
    if (module && after_prefix(base_name(module), "perf-") && g_str_has_suffix(module, ".map"))
        location.language = LANGUAGE_JIT;
    return location;
}
