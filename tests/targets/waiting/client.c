/* client CALL ROLE: waits in one of several calls, as a client or as a server. */
#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

static void await_any(const char *call, const int *fds, int count)
{
    struct pollfd polled[4];
    fd_set set;
    FD_ZERO(&set);
    int epoll = epoll_create1(0);
    for (int i = 0; i < count; i++) {
        polled[i] = (struct pollfd){fds[i], POLLIN};
        FD_SET(fds[i], &set);
        epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){EPOLLIN});
    }
    puts("ready");
    fflush(stdout);
    if (strcmp(call, "poll") == 0)
        poll(polled, count, -1); // POLL
    else if (strcmp(call, "ppoll") == 0)
        ppoll(polled, count, NULL, NULL); // PPOLL
    else if (strcmp(call, "select") == 0)
        select(FD_SETSIZE, &set, NULL, NULL, NULL); // SELECT
    else
        epoll_wait(epoll, &(struct epoll_event){0}, 1, -1); // EPOLL
}

static int connect_to(int port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? fd : -1;
}

/* The roles: "asks" a question of PORT. A "server" has been given a listener, and keeps a
 * connection to PORT; a "proxy" also takes a request, and passes it on. */
int main(int argc, char **argv)
{
    char byte;
    int upstream = connect_to(atoi(argv[3])), fds[4] = {eventfd(0, 0), upstream}, count = 2;
    if (strcmp(argv[2], "asks") != 0) {
        fds[count++] = atoi(argv[4]);
        fds[count++] = accept(fds[2], NULL, NULL);
    }
    if (strcmp(argv[2], "proxy") == 0)
        read(fds[3], &byte, 1);
    if (strcmp(argv[2], "server") != 0)
        write(upstream, "?", 1);
    await_any(argv[1], fds, count);
}
