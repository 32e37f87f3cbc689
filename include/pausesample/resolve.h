/* From a thread's raw bytes to a Stack in a Recording. Never runs while a thread is stopped. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

typedef struct {
    bool arguments;
    const char *const *source_maps; /* NULL, or NULL-terminated "OLD=NEW" */
    /* If not NULL, debuginfod is used. It gets the bytes so far and in all; false cancels. */
    bool (*download)(const char *module, int64_t done, int64_t total);
    /* Reads a process's memory as it is now, like memory_read. What it gives is marked late. */
    size_t (*read_live)(pid_t pid, uint64_t address, void *out, size_t size);
    char *(*socket_name)(pid_t pid, uint64_t inode);
} ResolveOptions;

typedef struct Resolver Resolver;

Resolver *resolver_new(Recording *recording, const ResolveOptions *options);
void resolver_free(Resolver *resolver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolver, resolver_free)

/* For a thread that has registers and memory. Its process may be gone. `consulted` gets a
 * MemoryRange for each piece of memory that a value rests on. */
const Stack *resolver_stack(Resolver *resolver, const ThreadSnapshot *thread, GArray *consulted);

/* Sample.loading for the thread that resolver_stack was last given, and the Stack that it made. */
const char *resolver_loading(Resolver *resolver, const ThreadSnapshot *thread, const Stack *stack);

/* NULL outside a system call. */
const Call *resolver_call(Resolver *resolver, const ThreadSnapshot *thread, GArray *consulted);

/* After the last stack: adds source lines, and notes on debug info that could not be used. */
void resolver_finish(Resolver *resolver);
