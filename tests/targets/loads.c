// Loads libraries in turn, for half a second. As a library (-DLIBRARY), it is slow to relocate, or
// with -DSLOW_START slow to construct. With "lookup" it only asks the loader for symbols.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#if defined SLOW_START
__attribute__((constructor)) static void start(void)
{
    for (double end = now() + 0.2; now() < end;)
        continue;
}
#elif defined LIBRARY
// Alternating symbols defeat the loader's cache of its last lookup.
struct {
    void *first, *second;
} table[100000] = {[0 ... 99999] = {puts, strcmp}};
#else
static void load(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s", name);
    dlclose(dlopen(path, RTLD_NOW));
}

__attribute__((noinline)) void load_first(const char *name)
{
    load(name);
}

__attribute__((noinline)) void load_second(const char *name)
{
    load(name);
}

int main(int argc, char **argv)
{
    for (double end = now() + 0.5; argc > 1 && now() < end;) {
        if (strcmp(argv[1], "lookup") == 0) {
            dlsym(NULL, "puts");
        } else {
            load_first(argv[1]);
            load_second(argv[2]);
        }
    }
    return 0;
}
#endif
