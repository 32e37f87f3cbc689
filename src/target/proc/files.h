/* Opening the very files that a process has mapped, while it is still there to ask. */
#pragma once

#include "pausesample/snapshot.h"

/* Keeps each file open once, however many processes map it. */
typedef struct Files Files;

Files *files_new(void);
void files_free(Files *files);

/* `dir_fd` is the process's /proc folder and `tid` a live thread. Both give -1 on failure. */
int files_open_mapped(Files *files, int dir_fd, pid_t tid, const GArray *mappings,
                      const Mapping *mapping);
int files_open_root(Files *files, int dir_fd, pid_t tid);
