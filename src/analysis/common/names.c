/* What a function's name tells. */
#include "common.h"

#include <string.h>

char *bare_name(const char *function)
{
    static const char *const PREFIXES[] = {"_",    "GI_",     "libc_",  "IO_",
                                           "new_", "isoc99_", "isoc23_"};
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES);) {
        bool found = g_str_has_prefix(function, PREFIXES[i]);
        function += found ? strlen(PREFIXES[i]) : 0;
        i = found ? 0 : i + 1;
    }
    GString *out = g_string_new(NULL);
    unsigned nesting = 0;
    for (const char *c = function; *c && *c != '@'; c++) {
        if (nesting > 0)
            nesting += (*c == '<') - (*c == '>' && c[-1] != '-');
        else if (*c == '<' && c > function && !strchr(":<", c[-1]) &&
                 !g_str_has_suffix(out->str, "operator"))
            nesting = 1;
        else
            g_string_append_c(out, *c);
    }
    g_string_replace(out, "__cxx11::", "", 0);
    g_string_replace(out, "std::__1::", "std::", 0);
    return g_strchomp(g_string_free(out, FALSE));
}

/* The last part of a qualified name, outside template arguments; *owner is the part before. */
static const char *last_name(const char *function, const char **owner)
{
    const char *name = *owner = function;
    int nesting = 0;
    for (const char *c = function; *c; c++) {
        nesting += (*c == '<') - (*c == '>');
        if (nesting == 0 && c[0] == ':' && c[1] == ':') {
            *owner = name;
            name = c + 2;
        }
    }
    return name;
}

char *name_in_call(const char *function)
{
    g_autofree char *bare = bare_name(function);
    const char *owner, *name = last_name(bare, &owner), *dot = strrchr(name, '.');
    name = dot ? dot + 1 : name;
    const char *suffix = *name ? strstr(name + 1, "__") : NULL; /* of an alias within a library */
    return g_strndup(name, suffix ? (size_t)(suffix - name) : strlen(name));
}

Lifetime lifetime_of(const char *function)
{
    if (!function)
        return LIFETIME_NONE;
    const char *owner, *name = last_name(function, &owner);
    size_t length = strcspn(name, "<");
    if (name[0] == '~')
        return LIFETIME_ENDS;
    return name != owner && !strncmp(name, owner, length) && strchr("<:", owner[length])
               ? LIFETIME_BEGINS
               : LIFETIME_NONE;
}

char *type_name(const char *function)
{
    const char *owner, *name = last_name(function, &owner);
    name += name[0] == '~';
    name += g_str_has_prefix(name, "basic_") ? strlen("basic_") : 0;
    return g_strndup(name, strcspn(name, "<"));
}
