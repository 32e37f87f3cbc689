#include "course.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_WIDTH = 90 };

static void put_line(const Course *course, Tone tone, const char *text, size_t size)
{
    static const char *const codes[] = {"0", "1", "2", "32", "31"};
    if (course->options.color && tone != TONE_PLAIN)
        printf("\033[%sm%.*s\033[0m\n", codes[tone], (int)size, text);
    else
        printf("%.*s\n", (int)size, text);
}

void say(const Course *course, Tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    size_t width = CLAMP(course->options.width, 20, MAX_TEXT_WIDTH) - 1;
    for (const char *rest = text; *rest; rest += strspn(rest, " ")) {
        const char *space = strlen(rest) > width ? memrchr(rest, ' ', width + 1) : NULL;
        size_t size = space                  ? (size_t)(space - rest)
                      : strlen(rest) > width ? strcspn(rest, " ")
                                             : strlen(rest);
        put_line(course, tone, rest, size);
        rest += size;
    }
    putchar('\n');
    fflush(stdout);
}

void show(const Course *course, Tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *cut = text_shortened(text, course->options.width);
    put_line(course, tone, cut, strlen(cut));
}

char *ask(Course *course, const char *prompt)
{
    if (course->left || !course->options.interactive)
        return course->left ? NULL : g_strdup("");
    printf("%s (q leaves) ", prompt);
    fflush(stdout);
    char *line = NULL;
    size_t capacity = 0;
    bool read = getline(&line, &capacity, stdin) >= 0;
    course->left = !read || g_ascii_strcasecmp(g_strstrip(line), "q") == 0;
    char *answer = course->left ? NULL : g_strdup(line);
    free(line);
    putchar('\n');
    return answer;
}

bool show_source(Course *course, const char *name, GError **error)
{
    g_autofree char *text = lesson_file_read(course->folder, name, error);
    if (!text)
        return false;
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    show(course, TONE_STRONG, "%s", name);
    for (int i = 0; lines[i]; i++)
        if (*lines[i] && !g_str_has_prefix(lines[i], "#include"))
            show(course, TONE_PLAIN, "%5d | %s", i + 1, lines[i]);
    putchar('\n');
    return true;
}
