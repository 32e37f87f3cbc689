// waits MODE [PATH]: threads that wait for things with known names.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *path;
static char buffer[1 << 16];
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_barrier_t both;

static int connected(void *address, socklen_t size)
{
    int family = *(sa_family_t *)address;
    int server = socket(family, SOCK_STREAM, 0), client = socket(family, SOCK_STREAM, 0);
    if (bind(server, address, size) || listen(server, 1) || getsockname(server, address, &size) ||
        connect(client, address, size) || accept(server, NULL, NULL) < 0)
        _exit(2);
    return client;
}

static void *on_tcp(void *unused)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int fd = connected(&address, sizeof address);
    dprintf(STDERR_FILENO, "%d\n", ntohs(address.sin_port));
    return recv(fd, buffer, 512, 0) ? unused : NULL;
}

static void *on_unix(void *unused)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s.sock", path);
    return read(connected(&address, sizeof address), buffer, 1) ? unused : NULL;
}

static void *on_fifo(void *unused)
{
    mkfifo(path, 0600);
    return read(open(path, O_RDWR), buffer, 4096) ? unused : NULL;
}

static void *on_sleep(void *unused)
{
    nanosleep(&(struct timespec){.tv_sec = 90}, NULL);
    return unused;
}

static void *on_poll(void *unused)
{
    poll(NULL, 0, 100000);
    return unused;
}

static void *on_child(void *unused)
{
    pid_t child = fork();
    if (child == 0)
        pause();
    waitpid(child, NULL, 0);
    return unused;
}

static void *lock_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(first == &ledger ? &accounts : &ledger);
    return NULL;
}

int main(int argc, char **argv)
{
    void *(*const waits[])(void *) = {on_tcp, on_unix, on_fifo, on_sleep, on_poll, on_child};
    const char *mode = argv[1];
    pthread_t thread;
    path = argv[argc - 1];
    pthread_barrier_init(&both, NULL, 2);
    for (int i = 0; strcmp(mode, "all") == 0 && i < 6; i++)
        pthread_create(&thread, NULL, waits[i], NULL);
    for (int i = 0; strcmp(mode, "deadlock") == 0 && i < 2; i++)
        pthread_create(&thread, NULL, lock_both, i ? &accounts : &ledger);
    usleep(200000);
    puts("ready");
    fflush(stdout);
    int fd = strcmp(mode, "read") == 0 ? open(path, O_RDONLY) : -1;
    while (read(fd, buffer, 1) == 1)
        continue;
    for (struct stat info; strcmp(mode, "stat") == 0;)
        stat(path, &info);
    pause();
}
