/* Puts back the frames that tail calls took off a stack. */
#pragma once

#include "pausesample/values.h"

/* Remembers the answers for one Space. */
typedef struct TailCalls TailCalls;

TailCalls *tail_calls_new(Values *values, Space *space);
void tail_calls_free(TailCalls *calls);

/* Adds to an array of NativeFrame. */
void tail_calls_insert(TailCalls *calls, GArray *frames);
