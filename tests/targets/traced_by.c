// Is orphaned by its parent, then prints whether each tracer that it sees is one of its ancestors.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int field(int pid, const char *name)
{
    char path[64], line[256];
    int value = 0;
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, name, strlen(name)) == 0)
            value = atoi(line + strlen(name));
    if (file)
        fclose(file);
    return value;
}

int main(void)
{
    int parent = getpid();
    if (fork() != 0)
        return 0;
    while (getppid() == parent)
        continue;
    // A process is stopped while it is traced, so a second one has to do the looking.
    int watched = getpid(), tracer = 0;
    if (fork() != 0) {
        while (waitpid(-1, NULL, WNOHANG) == 0)
            continue;
        return 0;
    }
    for (time_t end = time(NULL) + 60; !tracer && time(NULL) < end;)
        tracer = field(watched, "TracerPid:");
    int process = tracer ? field(tracer, "Tgid:") : 0, ancestor = watched;
    while (ancestor && ancestor != process)
        ancestor = field(ancestor, "PPid:");
    puts(!tracer ? "never traced" : ancestor ? "ancestor" : "stranger");
    return 0;
}
