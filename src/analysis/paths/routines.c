/* What kind of function a frame is in: by its length, or for a library's by its bare_name(). */
#include "paths.h"

#include <string.h>

/* Each goes through all of its input. A variant such as strlen_avx2 begins with its name. */
static const char *const SCANS[] = {
    "strlen",
    "strnlen",
    "wcslen",
    "strchr",
    "strrchr",
    "strstr",
    "strcat",
    "strspn",
    "strcspn",
    "memchr",
    "memrchr",
    "rawmemchr",
    "memmem",
    "memmove",
    "memcpy",
    "strcpy",
    "stpcpy",
    "lfind",
    "std::find_if",
    "std::find",
    "std::count",
    "std::remove",
    "std::distance",
    "std::advance",
    "std::max_element",
    "std::min_element",
    "std::accumulate",
    "std::vector::erase",
    "std::vector::insert",
    "std::basic_string::find",
    "std::basic_string::erase",
    "alloc::vec::Vec::remove",
    "alloc::vec::Vec::insert",
    "core::iter::traits::iterator::Iterator::nth",
};

/* Each call is short, so time in one means that something else makes many. */
static const char *const SHORT_CALLS[] = {"strcmp",
                                          "strncmp",
                                          "strcasecmp",
                                          "strncasecmp",
                                          "memcmp",
                                          "bcmp",
                                          "tolower",
                                          "toupper",
                                          "ctype_",
                                          "malloc",
                                          "calloc",
                                          "realloc",
                                          "free",
                                          "cfree",
                                          "memset",
                                          "operator new",
                                          "operator delete",
                                          "std::operator==",
                                          "std::operator!=",
                                          "std::basic_string::compare",
                                          "std::vector::operator[]",
                                          "std::vector::size",
                                          "gnu_cxx::",
                                          NULL};

static const char *scan_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SCANS); i++)
        if (g_str_has_prefix(name, SCANS[i]))
            return SCANS[i];
    return NULL;
}

/* A line that was not recorded counts as code. */
int function_size(const Recording *recording, const Location *location)
{
    enum { LONG_FUNCTION = 200 };
    static const char *const NO_CODE[] = {"#", "//", "/*", "* ", "*/", NULL};
    if (!location->function_line || location->function_end < location->function_line)
        return 0;
    int size = 0, last = MIN(location->function_end, location->function_line + LONG_FUNCTION);
    bool in_docstring = false;
    for (int line = location->function_line; line <= last; line++) {
        const char *text = recording_source(recording, location->file, line) ?: "?";
        text += strspn(text, " {}");
        const char *quotes = strstr(text, "\"\"\"");
        size += *text && !in_docstring && !quotes && !starts_with_any(text, NO_CODE);
        in_docstring ^= quotes && !strstr(quotes + 3, "\"\"\"");
    }
    return MAX(size, 1);
}

bool in_c_library(const Location *location)
{
    static const char *const MODULES[] = {"libc.so", "libc-2", "ld-linux", "ld-musl", NULL};
    return !location->language && starts_with_any(base_name(location->module), MODULES);
}

void path_judge_library(Path *path)
{
    const Location *callee = path->library.site ? &path->library.site->location : NULL;
    if (!callee || !callee->function || language_of(callee)) {
        path->costly = callee;
        return;
    }
    g_autofree char *name = bare_name(callee->function);
    const char *scan = scan_named(name);
    /* An interpreter copies and allocates whatever the line says. */
    path->scan = language_of(&path->links[0].site->location) ? NULL : scan;
    path->costly = !path->computes && !scan && !starts_with_any(name, SHORT_CALLS) &&
                   !(callee->unnamed && in_c_library(callee));
}
