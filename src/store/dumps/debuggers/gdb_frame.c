/* `0x4f2 in f (a=1, s=0x40 "x") at a.c:3` */
#include "gdb_frame.h"

#include <string.h>

enum { MAX_CANDIDATES = 32, MAX_ARGS = 64, MAX_VALUE_COLUMNS = 200 };

/* The length of "name=" or "name@entry=" at the start of `text`, or 0. */
static size_t name_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || (text[length] && strchr("_#@$", text[length])) ||
           text[length] & 0x80)
        length++;
    return length > 0 && text[length] == '=' ? length + 1 : 0;
}

static const char *after_quotes(const char *text)
{
    const char *c = text + 1;
    for (; *c && *c != *text; c++)
        c += *c == '\\' && c[1];
    return *c ? c + 1 : c;
}

/* The ")" that ends the list, or the "," before the next name, or the end of the text. */
static const char *end_of_value(const char *text)
{
    for (int depth = 0; *text;) {
        if (*text == '"' || (*text == '\'' && (text[1] == '\\' || (text[1] && text[2] == '\'')))) {
            text = after_quotes(text);
            continue;
        }
        if (depth == 0 &&
            (*text == ')' || (*text == ',' && name_length(text + 1 + strspn(text + 1, " ")))))
            break;
        depth += (*text == '(' || *text == '{') - (depth > 0 && (*text == ')' || *text == '}'));
        text++;
    }
    return text;
}

static bool could_start(const char *text, const char *word)
{
    return strncmp(text, word, MIN(strlen(text), strlen(word))) == 0;
}

/* C++ names hold parentheses too. The arguments are the list that only a place follows. */
static bool find_arguments(const char *text, size_t *open, size_t *close)
{
    const char *start = text;
    for (int i = 0; i < MAX_CANDIDATES && (start = strstr(start, " (")); i++) {
        const char *end = start += strlen(" (");
        end += strspn(end, " ");
        if (*end != ')' && *end != '.' && !name_length(end))
            continue;
        while (*(end = end_of_value(end)) == ',')
            end++;
        if (!*end)
            break;
        const char *rest = end + 1 + strspn(end + 1, " ");
        if (could_start(rest, "at ") || could_start(rest, "from ")) {
            *open = start - 1 - text;
            *close = end - text;
            return true;
        }
    }
    return false;
}

/* Scripts that put eu-stack's frames in gdb's form print no arguments: `0x4f2 in f at a.c:3:7`. */
static const char *place_without_arguments(const char *text)
{
    if (strchr(text, '"'))
        return NULL;
    const char *at = g_strrstr(text, " at ");
    g_autofree char *path = g_strdup(at);
    return at && take_line_number(path) > 0 ? at : g_strrstr(text, " from /");
}

bool gdb_frame_is_whole(const char *text)
{
    size_t open, close;
    if (text[strspn(text, " ")] == '<' && g_str_has_suffix(text, ">")) /* <signal handler called> */
        return true;
    if (!find_arguments(text, &open, &close))
        return place_without_arguments(text);
    g_autofree char *place = g_strstrip(g_strdup(text + close + 1));
    return !*place || g_str_has_prefix(place, "from ") || take_line_number(place) > 0;
}

static char *after_address(char *text)
{
    return g_str_has_prefix(text, "0x") ? text + 2 + strspn(text + 2, "0123456789abcdef") : text;
}

/* As our own values read: a string without its address, so that equal strings are equal. */
static char *plain_value(char *value)
{
    char *rest = after_address(value + (*value == '@'));
    if (*value == '@' && *rest == ':')
        rest = after_address(value = g_strchug(rest + 1));
    if (strcmp(value, "0x0") == 0)
        return g_strdup("NULL");
    bool has_more = rest != value && *rest == ' ';
    if (has_more && strchr(rest, '"'))
        value = strchr(rest, '"');
    else if (has_more && g_str_has_prefix(rest, " <error"))
        *rest = '\0';
    if (!*value || *value == '<' || strcmp(value, "...") == 0) /* optimized out, and the like */
        return NULL;
    g_autofree char *printable = text_printable(value);
    return text_shortened(printable, MAX_VALUE_COLUMNS);
}

static void clear_arg(gpointer arg)
{
    g_free((char *)((Value *)arg)->text);
}

static GArray *parse_arguments(char *list)
{
    GArray *args = g_array_new(FALSE, FALSE, sizeof(Value));
    g_array_set_clear_func(args, clear_arg);
    for (size_t length;
         args->len < MAX_ARGS && (length = name_length(list += strspn(list, " ")));) {
        char *name = list, *value = list + length, *end = (char *)end_of_value(value);
        list = end + (*end != '\0');
        *end = value[-1] = '\0';
        /* "x=x@entry=1" says that x is still 1; "x@entry=1" alone is what it once was. */
        size_t again = name_length(value);
        if (again > strlen("@entry=") &&
            strncmp(value + again - strlen("@entry="), "@entry=", strlen("@entry=")) == 0)
            value += again;
        if (!strchr(name, '@'))
            g_array_append_val(
                args,
                ((Value){.name = name, .text = plain_value(g_strstrip(value)), .spelled = true}));
    }
    return args;
}

void gdb_frame_add(Dump *dump, char *text)
{
    char *name = after_address(g_strstrip(text));
    bool has_address = name != text && g_str_has_prefix(name, " in ");
    name += has_address ? strlen(" in ") : 0;
    /* A frame that shares the address of the one before has that one inlined into it. */
    if (!has_address && *name != '<')
        dump_mark_last_inlined(dump);
    Location location = {.function = name};
    g_autoptr(GArray) args = NULL;
    size_t open, close;
    char *place;
    if (find_arguments(name, &open, &close)) {
        place = name + close;
        name[open] = name[close] = '\0';
        args = parse_arguments(name + open + 1);
    } else if ((place = (char *)place_without_arguments(name))) {
        *place = '\0';
    } else if (strstr(name, " (")) { /* it was cut off */
        *strstr(name, " (") = '\0';
    }
    if (place) {
        place = g_strchug(place + 1);
        location.module = after_prefix(place, "from ");
        location.line = after_prefix(place, "at ") ? take_line_number(place) : 0;
        location.file = after_prefix(place, "at ");
    }
    trim_function(name);
    dump_add_frame(dump, location, args);
}
