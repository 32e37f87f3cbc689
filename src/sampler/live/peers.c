#include "peers.h"

#include "pausesample/target.h"

#define FIRST_ALLOWANCE_NS (10 * NS_PER_MS)

enum { SHARE_OF_RUN = 20, MAX_NAMES = 10000 };

typedef struct {
    char *name;
    bool connected;
} Peer;

static void peer_free(gpointer peer)
{
    g_free(((Peer *)peer)->name);
    g_free(peer);
}

void peers_init(Peers *peers)
{
    *peers = (Peers){.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, peer_free)};
}

void peers_clear(Peers *peers)
{
    g_hash_table_unref(peers->names);
}

static void look_up(Peers *peers, const ThreadSnapshot *thread)
{
    int64_t began_ns = clock_ns();
    if (g_hash_table_size(peers->names) == MAX_NAMES)
        g_hash_table_remove_all(peers->names);
    Peer *peer = g_new0(Peer, 1);
    peer->name = target_socket_name(thread->image->pid, thread_socket(thread), &peer->connected);
    g_hash_table_insert(peers->names, g_strdup(thread->fd_path), peer);
    peers->spent_ns += clock_ns() - began_ns;
}

void peers_name(Peers *peers, Snapshot *snapshot)
{
    int64_t allowed_ns = FIRST_ALLOWANCE_NS + snapshot->time_ns / SHARE_OF_RUN;
    for (unsigned i = 0; i < snapshot->threads->len; i++) {
        ThreadSnapshot *thread = snapshot->threads->pdata[i];
        if (!thread_socket(thread))
            continue;
        if (peers->spent_ns < allowed_ns && !g_hash_table_contains(peers->names, thread->fd_path))
            look_up(peers, thread);
        const Peer *peer = g_hash_table_lookup(peers->names, thread->fd_path);
        if (peer && peer->name) {
            g_free(thread->fd_path);
            thread->fd_path = g_strdup(peer->name);
            thread->facts.fd_connected = peer->connected;
        }
    }
}
