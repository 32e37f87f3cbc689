/* Following a process's address space, and making an Image of the code that a pause saw. */
#pragma once

#include "files.h"

typedef struct Layout Layout;

/* Borrows the process's /proc folder and its task folder. */
Layout *layout_new(pid_t pid, int dir_fd, int task_fd);
void layout_free(Layout *layout);

/* Before a pause: reads the mappings through one of `tids`. False if the process has none. */
bool layout_begin(Layout *layout, const GArray *tids, Files *files);
const GArray *layout_mappings(const Layout *layout);
const Image *layout_image(const Layout *layout); /* may be NULL */
pid_t layout_reader(const Layout *layout);       /* the thread that showed them */
uint64_t layout_stack_start(const Layout *layout);

/* While a thread is stopped. A library may be swapped out and back between the other two calls, so
 * for a process that has been seen to unload code, this reads the mappings once more. */
void layout_witness(Layout *layout);

/* After it has read these threads: the code that was surely there. Where a file took another's
 * place during the pause, neither is in the Image. It is the same Image as long as nothing changes,
 * and NULL if the mappings could never be read. */
Image *layout_end(Layout *layout, const GArray *tids, Files *files, ThreadSnapshot *const *threads,
                  unsigned count);
