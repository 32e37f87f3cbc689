/* What is settled about things on their way into a Recording. */
#pragma once

#include "pausesample/model.h"

Interner *interner_new(void);
void interner_free(Interner *interner);

/* Recording's own copy of an array. `native` is for those that are only spelled. */
const Value *recording_values(Recording *recording, const Value *values, unsigned count,
                              bool native);

/* Gives a value that is only spelled its kind, and says whether it is whole. */
void spelled_recognize(Recording *recording, Value *value, bool native);

/* Of the arguments of a function or the fields of a record: a char* may be a buffer that goes on
 * after a NUL, or ends before it. Those that show signs of it are not whole. */
void buffers_find(Value *values, unsigned count);
