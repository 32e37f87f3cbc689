#include "views.h"
#include "formats.h"

#include <string.h>

enum { DEFAULT_WIDTH = 100, WIDEST = 160 };

typedef struct {
    const char *name;
    const char *argument; /* its name in messages; NULL if the view takes none */
    void (*write)(Page *page, const Analysis *analysis, const char *argument);
    bool (*check)(const char *argument, unsigned pause_count, GError **error);
} View;

static bool check_pause(const char *argument, unsigned pause_count, GError **error)
{
    if (pause_count > 0 && g_ascii_string_to_unsigned(argument, 10, 1, pause_count, NULL, NULL))
        return true;
    g_autofree char *given = text_printable(argument);
    return fail_usage(error, "there is no pause '%s'. Give --view pause=N a number from 1 to %u",
                      given, pause_count);
}

/* The first is the default. */
static const View VIEWS[] = {
    {"findings", NULL, view_findings, NULL}, {"tree", NULL, view_tree, NULL},
    {"pauses", NULL, view_pauses, NULL},     {"pause", "N", view_pause, check_pause},
    {"imports", NULL, view_imports, NULL},
};

static const View *find_view(const char *text, const char **argument, GError **error)
{
    const char *equals = text ? strchr(text, '=') : NULL;
    *argument = equals ? equals + 1 : NULL;
    if (!text)
        return VIEWS;
    g_autofree char *name = g_strndup(text, strcspn(text, "="));
    g_autoptr(GString) names = g_string_new(NULL);
    for (const View *view = VIEWS; view < VIEWS + G_N_ELEMENTS(VIEWS); view++) {
        if (g_str_equal(name, view->name) && !view->argument == !equals)
            return view;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", view->name);
        if (view->argument)
            g_string_append_printf(names, "=%s", view->argument);
    }
    g_autofree char *given = text_printable(text);
    fail_usage(error, "there is no view '%s'. Choose from: %s", given, names->str);
    return NULL;
}

bool views_check(const ReportOptions *options, unsigned pause_count, GError **error)
{
    const char *argument;
    const View *view = find_view(options->view, &argument, error);
    return view && (!view->check || view->check(argument, pause_count, error));
}

void views_write(const Analysis *analysis, const ReportOptions *options, FILE *out)
{
    Page page = {
        .out = out,
        .width = options->width ? MIN(options->width, WIDEST) : DEFAULT_WIDTH,
        .color = options->color,
        .max_lines = UNLIMITED,
    };
    const char *argument;
    find_view(options->view, &argument, NULL)->write(&page, analysis, argument);
}
