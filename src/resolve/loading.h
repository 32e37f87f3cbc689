/* Whether a thread is loading a library, and which. It needs no debug info for the loader. */
#pragma once

#include "pausesample/unwind.h"

/* `frames` are the thread's NativeFrames, and `complete` says that they reach its outermost one.
 * Returns a file name to free, "libraries" if that is in doubt, or NULL if it is not loading. */
char *loading_find(Space *space, const ThreadSnapshot *thread, const GArray *frames, bool complete);
