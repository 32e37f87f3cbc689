/* A shop that looks up prices in a server of its own, which runs as its child. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static void serve(int client)
{
    for (int item; read(client, &item, sizeof item) > 0;) {
        usleep(30000); /* stands for a slow disk, or a distant network */
        int price = item % 90 + 10;
        write(client, &price, sizeof price);
    }
}

static int price_of(int server, int item)
{
    int price = 0;
    write(server, &item, sizeof item);
    poll(&(struct pollfd){server, POLLIN}, 1, -1);
    read(server, &price, sizeof price);
    return price;
}

int main(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (fork() == 0) {
        close(ends[0]);
        serve(ends[1]);
        return 0;
    }
    close(ends[1]);
    for (long total = 0, item = 0;; item++)
        total += price_of(ends[0], item);
}
