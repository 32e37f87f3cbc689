/* Telling a wait for work from a wait for a reply. docs/waiting.md gives the reasons. */
#pragma once

#include "descriptors.h"
#include "sockets.h"

/* One process on one pause. */
typedef struct {
    pid_t pid;
    unsigned thread_count;
    Sockets *sockets;
    GHashTable *links;    /* as descriptors_list gives them */
    GHashTable *attended; /* the set of those that its threads wait on */
    bool all_known;       /* no thread runs, or waits on what could not be read */
    bool has_sleeper;     /* some thread will wake by itself, and might then use any of them */
    Service service;
} Household;

static inline const char *household_link(const Household *house, int fd)
{
    return g_hash_table_lookup(house->links, GINT_TO_POINTER(fd));
}

Service service_of(const Household *house);

typedef struct {
    Need need;
    const WatchedFd *on; /* the descriptor that it hangs on, or NULL */
    bool several;        /* it may hang on another address as well */
} WaitVerdict;

/* `watched` is what one thread or task waits on. */
WaitVerdict needs_judge(const Household *house, const GArray *watched, bool is_task);
