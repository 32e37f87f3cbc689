/* Calls of library functions whose signatures we know, where debug info does not tell them. */
#pragma once

#include "pausesample/values.h"
#include "resolve/call_sites.h"

/* Where such a call has led to a function with no name, puts its PLT entry back among the
 * NativeFrames. */
void known_calls_insert_stubs(CallSites *sites, GArray *frames);

/* The arguments of the frame at `location`, and how many: 0 unless it is such a call and one is
 * known. */
unsigned known_call_arguments(CallSites *sites, const Activations *thread, unsigned index,
                              const Location *location, Value arguments[static SYSCALL_ARG_COUNT]);
