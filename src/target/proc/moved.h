/* Code that a process has copied from its file to other memory at the same address, mostly to get
 * huge pages: anonymous memory, a memfd, or a file in hugetlbfs. */
#pragma once

#include "files.h"

typedef struct Moved Moved;

/* Borrows the process's /proc and task folders, and the chunk that holds its mappings' paths. */
Moved *moved_new(int dir_fd, int task_fd, GStringChunk *paths);
void moved_free(Moved *moved);

/* Compares the copies that are new among all of a process's mappings with their files. */
void moved_update(Moved *moved, const GArray *mappings, pid_t tid, Files *files);

/* The mappings once more, where all bytes that were found to be a file's are mapped from it. */
GArray *moved_restore(const Moved *moved, const GArray *mappings);

/* A copy can be rewritten with no sign in the mappings, so this compares again the pages that these
 * threads point at. Returns whether any has changed; if so, moved_update is due. */
bool moved_recheck(Moved *moved, pid_t tid, ThreadSnapshot *const *threads, unsigned count);
