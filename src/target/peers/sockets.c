/* Taking a copy of the descriptor would be quicker, but the kernel would then move the socket into
 * our network class. So addresses come from /proc, and the rest from sock_diag, which sees only our
 * own network namespace. */
#include "sockets.h"

#include "pausesample/target.h"
#include "target/proc/procfs.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STATE_CONNECTED = 1, STATE_CONNECTING = 2, STATE_LISTENING = 10 };
enum { MAX_KNOWN = 20000, REPLY_BYTES = 2048 };

/* A line of /proc/net/tcp or the like. */
typedef struct {
    Endpoint own, other;
    uint64_t inode;
    unsigned state;
    int family;
} SocketRow;

struct Sockets {
    int netlink;
    pid_t pid;
    GHashTable *known;  /* inode -> Socket */
    GHashTable *open;   /* the same, for those that may yet become something else */
    GHashTable *missed; /* inodes that a search did not find */
    GArray *tcp, *udp;  /* of SocketRow; NULL until they are needed */
};

static void socket_free(gpointer socket)
{
    g_free(((Socket *)socket)->name);
    g_free(socket);
}

Sockets *sockets_new(void)
{
    Sockets *sockets = g_new0(Sockets, 1);
    sockets->netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    sockets->known = g_hash_table_new_full(NULL, NULL, NULL, socket_free);
    sockets->open = g_hash_table_new_full(NULL, NULL, NULL, socket_free);
    sockets->missed = g_hash_table_new(NULL, NULL);
    return sockets;
}

void sockets_begin(Sockets *sockets, pid_t pid)
{
    sockets->pid = pid;
    g_clear_pointer(&sockets->tcp, g_array_unref);
    g_clear_pointer(&sockets->udp, g_array_unref);
    g_hash_table_remove_all(sockets->open);
    if (g_hash_table_size(sockets->known) > MAX_KNOWN)
        g_hash_table_remove_all(sockets->known);
    if (g_hash_table_size(sockets->missed) > MAX_KNOWN)
        g_hash_table_remove_all(sockets->missed);
}

void sockets_free(Sockets *sockets)
{
    sockets_begin(sockets, 0);
    g_hash_table_unref(sockets->known);
    g_hash_table_unref(sockets->open);
    g_hash_table_unref(sockets->missed);
    if (sockets->netlink >= 0)
        close(sockets->netlink);
    g_free(sockets);
}

/* ---- sock_diag ---- */

typedef struct {
    struct nlmsghdr header;
    char body[REPLY_BYTES];
} DiagMessage;

static bool ask(const Sockets *sockets, const void *request, size_t size, DiagMessage *message)
{
    message->header = (struct nlmsghdr){.nlmsg_len = NLMSG_LENGTH(size),
                                        .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                        .nlmsg_flags = NLM_F_REQUEST};
    memcpy(message->body, request, size);
    ssize_t got = send(sockets->netlink, message, NLMSG_LENGTH(size), 0) > 0
                      ? recv(sockets->netlink, message, sizeof *message, MSG_DONTWAIT)
                      : 0;
    return got >= (ssize_t)NLMSG_HDRLEN && message->header.nlmsg_len <= got &&
           message->header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

/* Attributes follow a fixed part of `skip` bytes. */
static Cursor attribute(const DiagMessage *reply, size_t skip, unsigned type)
{
    ssize_t left = (ssize_t)reply->header.nlmsg_len - (ssize_t)NLMSG_SPACE(skip);
    for (const struct rtattr *part = (const void *)(reply->body + NLMSG_ALIGN(skip));
         RTA_OK(part, left); part = RTA_NEXT(part, left))
        if (part->rta_type == type)
            return cursor_over(RTA_DATA(part), RTA_PAYLOAD(part));
    return cursor_over(NULL, 0);
}

/* ---- Unix sockets ---- */

typedef struct {
    bool found;
    unsigned state, type;
    uint32_t peer;
    char path[112];
} UnixFacts;

static UnixFacts ask_unix(const Sockets *sockets, uint32_t inode)
{
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_ino = inode,
                                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                    .udiag_cookie = {UINT32_MAX, UINT32_MAX}};
    DiagMessage reply;
    struct unix_diag_msg fixed;
    if (!inode || !ask(sockets, &request, sizeof request, &reply))
        return (UnixFacts){0};
    memcpy(&fixed, reply.body, sizeof fixed);
    UnixFacts facts = {true, fixed.udiag_state, .type = fixed.udiag_type};
    Cursor peer = attribute(&reply, sizeof fixed, UNIX_DIAG_PEER);
    Cursor name = attribute(&reply, sizeof fixed, UNIX_DIAG_NAME);
    cursor_copy(&peer, &facts.peer, sizeof facts.peer);
    if (name.left > 0) {
        cursor_copy(&name, facts.path, MIN(name.left, sizeof facts.path - 1));
        facts.path[0] = facts.path[0] ?: '@'; /* an abstract name */
    }
    return facts;
}

/* An accepted socket has its listener's name. Until it is accepted, it has no inode. */
static bool find_unix(const Sockets *sockets, Socket *socket)
{
    UnixFacts own = ask_unix(sockets, socket->inode), other = ask_unix(sockets, own.peer);
    bool connected = own.peer || (own.state == STATE_CONNECTED && own.type != SOCK_DGRAM);
    socket->peer = own.peer;
    if (*other.path) {
        socket->kind = SOCKET_MADE;
        socket->name = g_strconcat("unix ", other.path, NULL);
    } else if (*own.path) {
        socket->kind = connected ? SOCKET_ACCEPTED : SOCKET_LISTENING;
        socket->name = g_strconcat("unix socket at ", own.path, NULL);
    } else if (connected) {
        socket->queued = !own.peer;
        socket->kind = own.peer ? SOCKET_PAIR : SOCKET_MADE;
        socket->name = g_strdup(own.peer ? "a unix socket pair" : "a unix socket");
    }
    return own.found;
}

/* ---- Internet sockets ---- */

/* From "0100007F:1F90": words in the CPU's byte order, then the port. An IPv4 address is given in
 * its IPv6 form, so that the two ends of a connection compare equal. */
static Endpoint parse_endpoint(const char *text)
{
    enum { DIGITS = 8 };
    Endpoint endpoint = {.address[2] = htonl(0xffff)};
    size_t digits = strcspn(text, ":"), words = MIN(digits / DIGITS, 4);
    for (size_t i = 0; i < words; i++) {
        char word[DIGITS + 1] = "";
        memcpy(word, text + DIGITS * i, DIGITS);
        endpoint.address[4 - words + i] = strtoul(word, NULL, 16);
    }
    endpoint.port = text[digits] ? strtoul(text + digits + 1, NULL, 16) : 0;
    return endpoint;
}

static bool same_endpoint(const Endpoint *a, const Endpoint *b)
{
    return a->port == b->port && memcmp(a->address, b->address, sizeof a->address) == 0;
}

static char *endpoint_text(const Endpoint *endpoint, int family)
{
    char address[INET6_ADDRSTRLEN];
    inet_ntop(family, &endpoint->address[family == AF_INET ? 3 : 0], address, sizeof address);
    return g_strdup_printf(family == AF_INET ? "%s:%u" : "[%s]:%u", address, endpoint->port);
}

static void add_rows(GArray *rows, pid_t pid, const char *protocol, int family)
{
    g_autofree char *text =
        proc_text(AT_FDCWD, "/proc/%d/net/%s%s", pid, protocol, family == AF_INET ? "" : "6");
    char *rest = text, own[48], other[48], state[4], inode[24];
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (sscanf(line, "%*s %47s %47s %3s %*s %*s %*s %*s %*s %23s", own, other, state, inode) !=
            4)
            continue;
        SocketRow row = {parse_endpoint(own), parse_endpoint(other), strtoull(inode, NULL, 10),
                         strtoul(state, NULL, 16), family};
        if (row.inode || row.state == STATE_CONNECTED)
            g_array_append_val(rows, row);
    }
}

static const GArray *rows_of(Sockets *sockets, bool tcp)
{
    GArray **rows = tcp ? &sockets->tcp : &sockets->udp;
    if (!*rows) {
        *rows = g_array_new(FALSE, FALSE, sizeof(SocketRow));
        add_rows(*rows, sockets->pid, tcp ? "tcp" : "udp", AF_INET);
        add_rows(*rows, sockets->pid, tcp ? "tcp" : "udp", AF_INET6);
    }
    return *rows;
}

static bool listens_at(const SocketRow *row, const Endpoint *endpoint)
{
    bool any_address = !row->own.address[0] && !row->own.address[1] && !row->own.address[3];
    return row->state == STATE_LISTENING && row->own.port == endpoint->port &&
           (any_address || same_endpoint(&row->own, endpoint));
}

static void find_other_end(const GArray *rows, Socket *socket)
{
    uint64_t listener = 0;
    for (unsigned i = 0; i < rows->len; i++) {
        const SocketRow *row = &g_array_index(rows, SocketRow, i);
        if (listens_at(row, &socket->own))
            socket->kind = SOCKET_ACCEPTED;
        if (listens_at(row, &socket->other))
            listener = row->inode;
        if (same_endpoint(&row->own, &socket->other) && same_endpoint(&row->other, &socket->own)) {
            socket->peer = row->inode;
            socket->queued = !row->inode;
        }
    }
    socket->peer = socket->queued ? listener : socket->peer;
}

/* Returns whether it will stay what it is. */
static bool find_internet(Sockets *sockets, bool tcp, Socket *socket)
{
    const GArray *rows = rows_of(sockets, tcp);
    for (unsigned i = 0; i < rows->len; i++) {
        const SocketRow *row = &g_array_index(rows, SocketRow, i);
        if (row->inode != socket->inode)
            continue;
        bool connected = row->other.port;
        g_autofree char *place = endpoint_text(connected ? &row->other : &row->own, row->family);
        *socket =
            (Socket){connected ? SOCKET_MADE : SOCKET_LISTENING,
                     g_strconcat(tcp ? "tcp " : "udp ", connected ? "" : "socket at ", place, NULL),
                     row->inode,
                     .tcp = tcp,
                     row->family,
                     row->own,
                     row->other};
        if (connected)
            find_other_end(rows, socket);
        return row->state != STATE_CONNECTING;
    }
    return false;
}

const Socket *sockets_known(const Sockets *sockets, uint64_t inode)
{
    return g_hash_table_lookup(sockets->known, GSIZE_TO_POINTER(inode))
               ?: g_hash_table_lookup(sockets->open, GSIZE_TO_POINTER(inode));
}

const Socket *sockets_find(Sockets *sockets, uint64_t inode)
{
    const Socket *known = sockets_known(sockets, inode);
    if (known)
        return known;
    Socket *socket = g_new0(Socket, 1);
    socket->inode = inode;
    bool settled =
        find_unix(sockets, socket) ? socket->name != NULL : find_internet(sockets, true, socket);
    if (!settled && !socket->name)
        settled = find_internet(sockets, false, socket);
    /* One of another family must not cost a search on every pause. */
    settled |= !socket->name && !g_hash_table_add(sockets->missed, GSIZE_TO_POINTER(inode));
    g_hash_table_insert(settled && !socket->queued ? sockets->known : sockets->open,
                        GSIZE_TO_POINTER(inode), socket);
    return socket;
}

Speaker sockets_last_speaker(Sockets *sockets, const Socket *socket, unsigned *age_ms)
{
    struct inet_diag_req_v2 request = {
        .sdiag_family = socket->family,
        .sdiag_protocol = IPPROTO_TCP,
        .idiag_ext = 1 << (INET_DIAG_INFO - 1),
        .id = {htons(socket->own.port), htons(socket->other.port),
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    size_t first = socket->family == AF_INET ? 3 : 0, size = (4 - first) * sizeof(uint32_t);
    memcpy(request.id.idiag_src, &socket->own.address[first], size);
    memcpy(request.id.idiag_dst, &socket->other.address[first], size);
    DiagMessage reply;
    struct inet_diag_msg fixed;
    struct tcp_info info = {0};
    *age_ms = 0;
    if (!socket->tcp || !ask(sockets, &request, sizeof request, &reply))
        return SPOKE_UNKNOWN;
    memcpy(&fixed, reply.body, sizeof fixed);
    Cursor bytes = attribute(&reply, sizeof fixed, INET_DIAG_INFO);
    if (fixed.idiag_inode != socket->inode ||
        bytes.left < offsetof(struct tcp_info, tcpi_delivery_rate))
        return SPOKE_UNKNOWN;
    cursor_copy(&bytes, &info, MIN(bytes.left, sizeof info));
    *age_ms = MIN(info.tcpi_last_data_sent, info.tcpi_last_data_recv);
    if (!info.tcpi_data_segs_in || !info.tcpi_data_segs_out)
        return info.tcpi_data_segs_in    ? SPOKE_THERE
               : info.tcpi_data_segs_out ? SPOKE_HERE
                                         : SPOKE_NOBODY;
    if (info.tcpi_last_data_sent == info.tcpi_last_data_recv) /* within one tick */
        return SPOKE_UNKNOWN;
    return info.tcpi_last_data_sent < info.tcpi_last_data_recv ? SPOKE_HERE : SPOKE_THERE;
}

char *target_socket_name(pid_t pid, uint64_t inode, bool *connected)
{
    g_autoptr(Sockets) sockets = sockets_new();
    sockets_begin(sockets, pid);
    const Socket *socket = sockets_find(sockets, inode);
    *connected = socket->kind > SOCKET_LISTENING;
    return g_strdup(socket->name);
}
