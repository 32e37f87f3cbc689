#include "views.h"
#include "report/formats.h"
#include "report/words/functions.h"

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
    return fail_usage(error, "there is no pause '%s'. Give --view pause=N a number from 1 to %u",
                      argument, pause_count);
}

static bool check_function(const char *argument, unsigned pause_count G_GNUC_UNUSED, GError **error)
{
    return *argument || fail_usage(error, "this view needs a function's name after the =. "
                                          "--view flat lists them");
}

/* The first is the default. */
static const View VIEWS[] = {
    {"findings", NULL, view_findings, NULL},
    {"tree", NULL, view_tree, NULL},
    {"pauses", NULL, view_pauses, NULL},
    {"pause", "N", view_pause, check_pause},
    {"imports", NULL, view_imports, NULL},
    {"flat", NULL, view_flat, NULL},
    {"bottom-up", NULL, view_bottom_up, NULL},
    {"callers", "FUNCTION", view_callers, check_function},
    {"source", "FUNCTION", view_source, check_function},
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
    fail_usage(error, "there is no view '%s'. Choose from: %s", text, names->str);
    return NULL;
}

bool views_check(const ReportOptions *options, unsigned pause_count, GError **error)
{
    const char *argument;
    const View *view = find_view(options->view, &argument, error);
    return view && (!view->check || view->check(argument, pause_count, error));
}

bool views_check_function(const Analysis *analysis, const ReportOptions *options, GError **error)
{
    const char *argument;
    if (find_view(options->view, &argument, NULL)->check != check_function)
        return true;
    g_autoptr(Profile) profile = profile_new(analysis);
    return function_find(profile, argument, error) != NULL;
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
