/* Names for generated code, from the perf maps that processes write. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

typedef struct JitNames JitNames;

JitNames *jit_names_new(Recording *recording);
void jit_names_free(JitNames *names);

/* Makes the next search look for new lines first. */
void jit_names_expire(JitNames *names);

/* An interned Location, or NULL. */
const Location *jit_names_find(JitNames *names, const Image *image, uint64_t address);
