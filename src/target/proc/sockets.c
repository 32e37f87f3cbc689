/* Who is at the other end of a socket. Taking a copy of the descriptor would be quicker, but the
 * kernel would then move the socket into our network class. */
#include "pausesample/target.h"

#include "procfs.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From "0100007F:1F90": words in the CPU's byte order, then the port. NULL if the port is 0. */
static char *endpoint(const char *text)
{
    uint32_t words[4] = {0};
    size_t digits = strcspn(text, ":");
    unsigned long port = text[digits] ? strtoul(text + digits + 1, NULL, 16) : 0;
    if (port == 0 || (digits != 8 && digits != 32))
        return NULL;
    for (size_t i = 0; i < digits / 8; i++) {
        g_autofree char *word = g_strndup(text + 8 * i, 8);
        words[i] = strtoul(word, NULL, 16);
    }
    char address[INET6_ADDRSTRLEN];
    inet_ntop(digits == 8 ? AF_INET : AF_INET6, words, address, sizeof address);
    return g_strdup_printf(digits == 8 ? "%s:%lu" : "[%s]:%lu", address, port);
}

static char *find_internet(pid_t pid, const char *table, const char *inode, bool *connected)
{
    g_autofree char *text = proc_text(AT_FDCWD, "/proc/%d/net/%s", pid, table);
    char *rest = text, local[48], remote[48], number[24];
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23s", local, remote, number) !=
                3 ||
            strcmp(number, inode) != 0)
            continue;
        g_autofree char *own = endpoint(local), *peer = endpoint(remote);
        *connected = peer;
        return g_strdup_printf("%.3s %s%s", table, peer ? "" : "socket at ", peer ?: own ?: "no address");
    }
    return NULL;
}

/* The path that a unix socket is bound to, or NULL; and its peer's inode. */
static char *ask_unix(int netlink, uint32_t inode, uint32_t *peer)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                  .udiag_cookie = {UINT32_MAX, UINT32_MAX}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        char attributes[512];
    } reply;
    ssize_t size = send(netlink, &request, sizeof request, 0) > 0
                       ? recv(netlink, &reply, sizeof reply, MSG_DONTWAIT)
                       : 0;
    if (size < (ssize_t)NLMSG_LENGTH(sizeof reply.body) ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return NULL;
    char *path = NULL;
    size -= NLMSG_LENGTH(sizeof reply.body);
    for (struct rtattr *part = (struct rtattr *)reply.attributes; RTA_OK(part, size);
         part = RTA_NEXT(part, size)) {
        char *bytes = RTA_DATA(part);
        if (part->rta_type == UNIX_DIAG_PEER)
            memcpy(peer, bytes, sizeof *peer);
        if (part->rta_type == UNIX_DIAG_NAME && !path && RTA_PAYLOAD(part) > 0) {
            bytes[0] = bytes[0] ?: '@'; /* an abstract name */
            path = g_strndup(bytes, RTA_PAYLOAD(part));
        }
    }
    return path;
}

/* This sees only our own network namespace. */
static char *find_unix(uint32_t inode, bool *connected)
{
    int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (netlink < 0)
        return NULL;
    uint32_t peer = 0, ourselves = 0;
    g_autofree char *own = ask_unix(netlink, inode, &peer);
    g_autofree char *theirs = peer ? ask_unix(netlink, peer, &ourselves) : NULL;
    close(netlink);
    *connected = peer;
    if (theirs || own)
        return g_strdup_printf("unix %s%s", theirs ? "" : "socket at ", theirs ?: own);
    return peer ? g_strdup("a unix socket pair") : NULL;
}

char *target_socket_name(pid_t pid, uint64_t inode, bool *connected)
{
    static const char *const tables[] = {"tcp", "tcp6", "udp", "udp6"};
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, inode);
    char *name = find_unix(inode, connected);
    for (size_t i = 0; !name && i < G_N_ELEMENTS(tables); i++)
        name = find_internet(pid, tables[i], number, connected);
    return name;
}
