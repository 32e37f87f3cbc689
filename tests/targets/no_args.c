// Programs whose verdict rests on a fact about a value. argv[1] picks one.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef LIBRARY
__attribute__((constructor)) static void take_long(void)
{
    sleep(600);
}
#endif

static void ask_slow_server(void)
{
    int ends[2];
    char byte = 0;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (!fork()) {
        close(ends[0]);
        while (read(ends[1], &byte, 1) > 0 && usleep(50000) == 0 && write(ends[1], &byte, 1) > 0)
            ;
        _exit(0);
    }
    while (write(ends[0], &byte, 1) > 0) {
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1); // POLL
        if (read(ends[0], &byte, 1) < 0)
            break;
    }
}

static void write_little(int fd)
{
    while (write(fd, &(long){1}, sizeof(long)) > 0)
        ;
}

// Each step of the path takes the kernel a while, so nearly all of the time is in openat.
static void open_in_turn(const char *first, const char *second, int steps)
{
    int folders[2] = {first ? open(first, O_RDONLY) : AT_FDCWD,
                      second ? open(second, O_RDONLY) : AT_FDCWD};
    char path[2048] = "";
    for (int i = 0; i < steps; i++)
        strcat(path, "./");
    for (unsigned turn = 0;; turn++)
        close(openat(folders[turn % 2], path, O_RDONLY));
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    if (strcmp(argv[1], "poll") == 0)
        ask_slow_server();
    if (strcmp(argv[1], "tiny") == 0)
        write_little(open(argv[2], O_WRONLY | O_CREAT, 0600));
    if (strcmp(argv[1], "eventfd") == 0)
        write_little(eventfd(0, 0));
    if (strcmp(argv[1], "reopen") == 0)
        open_in_turn(NULL, NULL, 250);
    if (strcmp(argv[1], "long_path") == 0)
        open_in_turn(NULL, NULL, 1000);
    if (strcmp(argv[1], "two_folders") == 0)
        open_in_turn("/", argv[2], 250);
    if (strcmp(argv[1], "dlopen") == 0)
        dlopen(strdup(argv[2]), RTLD_NOW);
    return argc;
}
