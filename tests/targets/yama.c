// Preloaded: the rule of Yama's ptrace_scope 1, for kernels without it. A process may attach to its
// descendants, and to one that has named it, or an ancestor of it, with PR_SET_PTRACER.
// The folder $YAMA holds those declarations, and a file for each verdict that was reached.
#define _GNU_SOURCE
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SET_PTRACER = 0x59616d61, ATTACH = 16, SEIZE = 0x4206, SLOW_START_US = 200000 };

static int field(const char *path, const char *format)
{
    char line[256];
    int value = 0;
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file) && sscanf(line, format, &value) != 1)
        continue;
    if (file)
        fclose(file);
    return value;
}

static int status_field(int pid, const char *format)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    return field(path, format);
}

static bool descends(int pid, int ancestor)
{
    while (pid > 0 && pid != ancestor)
        pid = status_field(pid, "PPid: %d");
    return pid > 0;
}

static void record(const char *name, int value)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("YAMA"), name);
    FILE *file = fopen(path, "we");
    fprintf(file, "%d\n", value);
    fclose(file);
}

int prctl(int option, long a, long b, long c, long d)
{
    char name[16];
    if (option == SET_PTRACER) {
        usleep(SLOW_START_US); // as on a loaded machine
        snprintf(name, sizeof name, "%d", getpid());
        record(name, (int)a);
    }
    return syscall(SYS_prctl, option, a, b, c, d);
}

long ptrace(int request, int tid, void *address, void *data)
{
    int pid = request == ATTACH || request == SEIZE ? status_field(tid, "Tgid: %d") : 0;
    if (pid) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d", getenv("YAMA"), pid);
        bool allowed = descends(pid, getpid()) || descends(getpid(), field(path, "%d"));
        record(allowed ? "allowed" : "refused", pid);
        if (!allowed) {
            errno = EPERM;
            return -1;
        }
    }
    return syscall(SYS_ptrace, request, tid, address, data);
}
