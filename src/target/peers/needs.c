#include "needs.h"

#include <string.h>
#include <unistd.h>

enum { MAX_CONNECTIONS_ASKED = 64, RECENT_MS = 10000 };

/* Whether something is outstanding on a connection. Two of these are added up. */
typedef enum { OUTSTANDING_NO, OUTSTANDING_MAYBE, OUTSTANDING_YES } Outstanding;

static const Socket *socket_of(const Household *house, const char *link)
{
    static const Socket NONE = {.kind = SOCKET_OTHER};
    return link_socket(link) ? sockets_find(house->sockets, link_socket(link)) : &NONE;
}

/* A client has a UDP socket with a port too, as for looking up names. */
static bool is_listener(const Socket *socket)
{
    return socket->kind == SOCKET_LISTENING && (socket->tcp || !socket->family);
}

static Service service_to(const Household *house, const Socket *client, bool attended,
                          bool takes_clients)
{
    unsigned age_ms;
    Speaker speaker = sockets_last_speaker(house->sockets, client, &age_ms);
    if (speaker == SPOKE_HERE)
        return SERVICE_IDLE;
    /* Where nothing tells who spoke, this may be a subscriber that is only ever written to. */
    bool telling = speaker == SPOKE_THERE || (house->thread_count == 1 && !takes_clients) ||
                   (client->tcp && age_ms > 0 && age_ms < RECENT_MS);
    if (!attended && house->all_known && telling)
        return SERVICE_NEGLECTS;
    return speaker == SPOKE_THERE ? SERVICE_OWES
           : age_ms < RECENT_MS   ? SERVICE_MAY_OWE
                                  : SERVICE_IDLE;
}

/* A listener that nobody waits on may only have been made for a child. */
Service service_of(const Household *house)
{
    g_autoptr(GPtrArray) clients = g_ptr_array_new();
    Service service = SERVICE_NONE;
    bool takes_clients = false;
    GHashTableIter each;
    gpointer link;
    for (g_hash_table_iter_init(&each, house->links); g_hash_table_iter_next(&each, NULL, &link);) {
        const Socket *socket = socket_of(house, link);
        if (socket->kind == SOCKET_ACCEPTED)
            g_ptr_array_add(clients, link);
        else if (!is_listener(socket) || !g_hash_table_contains(house->attended, link))
            continue;
        service = SERVICE_IDLE;
        takes_clients |= g_hash_table_contains(house->attended, link);
    }
    for (unsigned i = 0, asked = 0; i < clients->len; i++) {
        bool attended = g_hash_table_contains(house->attended, clients->pdata[i]);
        if (service == SERVICE_NEGLECTS || (attended && service == SERVICE_OWES) ||
            asked++ >= MAX_CONNECTIONS_ASKED)
            continue;
        Service one =
            service_to(house, socket_of(house, clients->pdata[i]), attended, takes_clients);
        service = MAX(service, one);
    }
    return service;
}

/* A desktop program connects to these, and then waits on them for its user. */
static bool brings_events(const Socket *socket)
{
    static const char *const BUSES[] = {"/.X11-unix/", "/.ICE-unix/", "/wayland-",
                                        "dbus",        "/at-spi",     "/pulse/",
                                        "/pipewire-",  "/systemd/",   NULL};
    return contains_any(socket->name, BUSES) || g_str_has_suffix(socket->name, "/bus");
}

static bool is_terminal(const char *link)
{
    static const char *const TERMINALS[] = {"/dev/pts/", "/dev/tty", "/dev/ptmx", NULL};
    return starts_with_any(link, TERMINALS);
}

static Outstanding request_on(const Household *house, const Socket *socket,
                              const WatchedFd *watched)
{
    unsigned age_ms;
    Speaker speaker = sockets_last_speaker(house->sockets, socket, &age_ms);
    if (watched->for_writing || speaker == SPOKE_HERE || socket->queued)
        return OUTSTANDING_YES;
    return speaker != SPOKE_THERE && age_ms < RECENT_MS ? OUTSTANDING_MAYBE : OUTSTANDING_NO;
}

/* A server keeps connections open to others while it has nothing to do. A task that reads from one
 * is better evidence than an event loop that watches it. */
static bool serves_client(Service service, Outstanding request, bool is_task)
{
    Outstanding owed = service >= SERVICE_OWES      ? OUTSTANDING_YES
                       : service == SERVICE_MAY_OWE ? OUTSTANDING_MAYBE
                                                    : OUTSTANDING_NO;
    return owed && request && (is_task || owed == OUTSTANDING_YES || request == OUTSTANDING_YES);
}

WaitVerdict needs_judge(const Household *house, const GArray *watched, bool is_task)
{
    const WatchedFd *best = NULL;
    Outstanding request = OUTSTANDING_NO;
    bool takes_work = false, takes_input = false, several = false;
    const char *asked_of = NULL;
    for (unsigned i = 0, asked = 0; i < watched->len; i++) {
        const WatchedFd *one = &g_array_index(watched, WatchedFd, i);
        const char *link = household_link(house, one->fd);
        const Socket *socket = socket_of(house, link);
        takes_input |= watched->len > 1 && (one->fd == STDIN_FILENO || is_terminal(link));
        takes_work |= (socket->kind == SOCKET_ACCEPTED && !one->for_writing) || is_listener(socket);
        if (socket->kind != SOCKET_MADE)
            continue;
        if (brings_events(socket)) {
            takes_input = true;
        } else if (asked++ < MAX_CONNECTIONS_ASKED) {
            Outstanding here = request_on(house, socket, one);
            several |= here && asked_of && !g_str_equal(asked_of, socket->name);
            asked_of = here ? socket->name : asked_of;
            best = !best || here > request ? one : best;
            request = MAX(request, here);
        }
    }
    if (best && (house->service == SERVICE_NONE ? request == OUTSTANDING_YES
                                                : serves_client(house->service, request, is_task)))
        return (WaitVerdict){NEED_ANSWER, best, several};
    if (takes_work || takes_input)
        return (WaitVerdict){.need = NEED_WORK};
    return (WaitVerdict){best ? NEED_DATA : NEED_UNKNOWN, best, several};
}
