/* Names for a thread's frames in the kernel. */
#pragma once

#include "pausesample/source.h"

typedef struct KernelNames KernelNames;

KernelNames *kernel_names_new(Recording *recording, SnapshotSource *source);
void kernel_names_free(KernelNames *names);

/* From a ThreadSnapshot's `kernel`. NULL if that is, or if any of the frames has no name. */
const Stack *kernel_names_stack(KernelNames *names, const char *frames);
