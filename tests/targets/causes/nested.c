// nested SHAPE: loops within loops, of which only some are a bug.
#include <stdio.h>
#include <string.h>

enum { NAMES = 2000, SIDE = 1000, STAGES = 100 };

static char names[NAMES][16];
static volatile unsigned sink;

__attribute__((noipa)) static int is_valid(const char *name)
{
    for (int i = 0; name[i]; i++)
        if (name[i] == '/' || name[i] == ' ')
            return 0;
    return 1;
}

__attribute__((noipa)) static int each_name(int count, int (*visit)(const char *))
{
    int found = 0;
    for (int i = 0; i < count; i++) // INNER
        found += visit(names[i]);
    return found;
}

__attribute__((noipa)) static int count_valid(int count)
{
    return each_name(count, is_valid) + 1;
}

__attribute__((noipa)) static void prune(int count)
{
    for (int i = 0; i < count; i++) // OUTER
        sink += count_valid(count); // BLAME
}

__attribute__((noipa)) static void shade(int side)
{
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            sink = sink * 31 + x * y;
}

#define STAGE(name)                                                                                \
    __attribute__((noipa, aligned(64))) static void stage_##name(void)                             \
    {                                                                                              \
        for (int i = 0; i < 5000; i++)                                                             \
            __asm__ volatile("");                                                                  \
    }
#define ENTRY(name) stage_##name,
#define FIVE(X, p) X(p##a) X(p##b) X(p##c) X(p##d) X(p##e)
#define TWENTY(X, p) FIVE(X, p##a) FIVE(X, p##b) FIVE(X, p##c) FIVE(X, p##d)
#define HUNDRED(X) TWENTY(X, a) TWENTY(X, b) TWENTY(X, c) TWENTY(X, d) TWENTY(X, e)
HUNDRED(STAGE)

__attribute__((noipa)) static void run_stages(int count)
{
    static void (*const table[])(void) = {HUNDRED(ENTRY)};
    for (int i = 0; i < count; i++)
        table[i]();
}

int main(int argc, char **argv)
{
    for (int i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof names[i], "topic-%d", i);
    puts("ready");
    fflush(stdout);
    for (;;) {
        if (argc > 1 && strcmp(argv[1], "picture") == 0)
            shade(SIDE);
        else if (argc > 1 && strcmp(argv[1], "stages") == 0)
            run_stages(STAGES);
        else
            prune(NAMES);
    }
}
