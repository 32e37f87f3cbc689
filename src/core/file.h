/* What a core file holds. All of it is untrusted. */
#pragma once

#include "pausesample/snapshot.h"

/* A piece of the address space. Only its first `dumped` bytes were written. */
typedef struct {
    uint64_t start, end, offset, dumped;
    unsigned flags; /* as in a program header */
} CoreSegment;

/* The thread's register sets, still as bytes, since some cannot be read without its code. */
typedef struct {
    pid_t tid;
    GBytes *status;
    VectorRegisters vectors;
    uint64_t thread_pointer;
} CoreThread;

typedef struct {
    int fd;
    const char *name;
    const Arch *arch;
    uint64_t size, full_size; /* the second is the greater if it is cut off */
    int64_t written;          /* in seconds since 1970 */
    GArray *segments;         /* by address */

    GArray *threads;
    GArray *files; /* of Mapping, by address, with only their places and paths */
    GStringChunk *strings;
    pid_t pid;
    const char *process_name, *command;
    uint64_t entry, vdso, on_stack; /* addresses, or 0 */
} CoreFile;

/* ---- file.c ---- */

CoreFile *core_file_open(int fd, const char *name, GError **error);
void core_file_free(CoreFile *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoreFile, core_file_free)

const CoreSegment *core_segment(const CoreFile *core, uint64_t address);
/* Like memory_read, for the bytes that the core itself has, within one segment. */
size_t core_read(const CoreFile *core, uint64_t address, void *out, size_t size);

/* ---- notes.c ---- */

void core_read_notes(CoreFile *core, uint64_t offset, uint64_t size);
