// Build: gcc -O0 -g
// The slow line is reached at a different depth on each pause, and the
// recursive calls are on a stack many times but count once.
#include <stdio.h>
#include <sys/stat.h>

static int is_cached(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0; // BLAME
}

static int visit(int depth, unsigned shape)
{
    int hits = is_cached("/usr/share/../share/../share/no-such-cache"); // BLAME
    if (depth < 14) {
        hits += visit(depth + 1, shape * 3 + 1);
        if (shape % 3 != 0)
            hits += visit(depth + 2, shape / 2 + depth);
    }
    return hits;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (unsigned shape = 1;; shape++)
        visit(0, shape);
}
