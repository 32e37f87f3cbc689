/* The processes that a target waits for. They are only read about in /proc. */
#pragma once

#include "descriptors.h"

/* Of pid_t: children, then their children and so on, up to a limit. */
GArray *others_descendants(pid_t pid);
bool others_is_child(pid_t parent, pid_t pid);
bool others_is_busy(pid_t pid);

/* A process that has `link` open in that mode, or 0. Tries `likely`, `pid`'s family, and
 * then, while `may_go_on` agrees, all others. */
pid_t others_find_holder(pid_t pid, const char *link, OpenMode mode, pid_t likely,
                         bool (*may_go_on)(const void *context), const void *context);

/* The process that holds the lock on a file for which `pid` waits, or 0. */
pid_t others_lock_holder(pid_t pid, int fd);

/* Sets the `peer` and `end` of a thread of `pid` that waits for `other`. `attended` is the set of
 * links that the threads of `pid` wait on, or NULL if one of them may be about to use any. */
void others_examine(pid_t pid, pid_t other, GHashTable *attended, ThreadFacts *facts);
