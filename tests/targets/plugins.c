// plugins MODE ARG...: a program whose code changes while it runs. With -DNAME=x it is a plug-in.
#include <time.h>

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

#ifdef NAME
__attribute__((noinline)) static void NAME(double end)
{
    while (now() < end)
        continue;
}

void run(double seconds)
{
    NAME(now() + seconds);
}
#else
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void run_plugin(const char *path, double seconds)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(double))dlsym(library, "run"))(seconds);
    dlclose(library);
}

static void first(const char *path, double seconds)
{
    run_plugin(path, seconds);
}

static void second(const char *path, double seconds)
{
    run_plugin(path, seconds);
}

static volatile sig_atomic_t told_to_go_on;

static void go_on(int number)
{
    told_to_go_on = number;
}

static void before_exec(void)
{
    while (!told_to_go_on)
        continue;
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "hold") == 0)
        dlopen(argv[2], RTLD_NOW);
    signal(SIGUSR1, go_on);
    puts("ready");
    fflush(stdout);
    if (strcmp(argv[1], "hold") == 0)
        first(argv[2], 1e9);
    while (strcmp(argv[1], "swap") == 0) {
        first(argv[2], atof(argv[4]));
        second(argv[3], atof(argv[4]));
    }
    before_exec();
    return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
#endif
