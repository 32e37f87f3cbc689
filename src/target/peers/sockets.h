/* What a process's sockets are, and who is at their other ends. */
#pragma once

#include "pausesample/snapshot.h"

typedef enum {
    SOCKET_OTHER, /* closed, unconnected or of another family */
    SOCKET_LISTENING,
    SOCKET_ACCEPTED,
    SOCKET_MADE, /* by connect() */
    SOCKET_PAIR,
} SocketKind;

typedef struct {
    uint32_t address[4];
    uint16_t port;
} Endpoint;

typedef struct {
    SocketKind kind;
    char *name; /* as in "tcp 10.0.0.7:5432"; NULL if it was not found */
    uint64_t inode;
    /* If that is on this machine: the other end, or the listener that has yet to accept it. */
    uint64_t peer;
    bool queued;
    bool tcp;
    int family;
    Endpoint own, other;
} Socket;

typedef enum { SPOKE_UNKNOWN, SPOKE_HERE, SPOKE_THERE, SPOKE_NOBODY } Speaker;

typedef struct Sockets Sockets;

Sockets *sockets_new(void);
void sockets_free(Sockets *sockets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sockets, sockets_free)

/* Before each process of each pause. It ends the life of all Sockets given out so far. */
void sockets_begin(Sockets *sockets, pid_t pid);
const Socket *sockets_find(Sockets *sockets, uint64_t inode);        /* never NULL */
const Socket *sockets_known(const Sockets *sockets, uint64_t inode); /* costs nothing; or NULL */
/* Which end of a TCP connection last sent data, and how long ago. */
Speaker sockets_last_speaker(Sockets *sockets, const Socket *socket, unsigned *age_ms);
