/* Weaves a thread's Python frames into its native ones. */
#pragma once

#include "pausesample/python.h"
#include "pausesample/unwind.h"
#include "sources.h"

/* The native frames that one machine frame gave: its inlined calls, and itself. */
typedef struct {
    const NativeFrame *machine;
    const Frame *const *frames;
    unsigned count;
} NativeGroup;

static inline const Location *group_location(const NativeGroup *group)
{
    return group->frames[group->count - 1]->location;
}

typedef struct {
    Recording *recording;
    Sources *sources;
    const ThreadSnapshot *thread;
} MergeContext;

/* Fills `frames` with both kinds, innermost first. Returns the stack's `cut`. */
const char *python_merge_frames(const MergeContext *context, const PythonStack *python,
                                const GArray *groups, const char *native_cut, GPtrArray *frames);
