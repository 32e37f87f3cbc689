/* Names the sockets of a pause at once. The front process may be a second behind, and a client
 * often keeps a connection for a single request. */
#pragma once

#include "pausesample/snapshot.h"

typedef struct {
    GHashTable *names; /* "socket:[inode]" -> what is known of it */
    int64_t spent_ns;
} Peers;

void peers_init(Peers *peers);
void peers_clear(Peers *peers);

/* Replaces each fd_path of a socket by its name. The kernel's list can be long, so this takes at
 * most a twentieth of the run, and leaves the rest to the front process. */
void peers_name(Peers *peers, Snapshot *snapshot);
