/* A core and its modules together: the address space as the process had it. */
#pragma once

#include "modules.h"

typedef struct {
    CoreFile *core;
    GHashTable *modules;
    GArray *mappings; /* all of them */
    Image *image;
    int vdso_fd;
} CoreProcess;

/* Takes over the core. */
void core_process_init(CoreProcess *process, CoreFile *core, const CoreOptions *options);
void core_process_clear(CoreProcess *process);

/* Like memory_read. Code and constants that the core leaves out come from their files. */
size_t core_process_read(const CoreProcess *process, uint64_t address, void *out, size_t size);

/* ---- threads.c ---- */

/* Its threads, and then their suspended tasks. */
Snapshot *core_process_snapshot(const CoreProcess *process);
