/* The limits on what is read in one go, all files together. */
#pragma once

#include "pausesample/model.h"

enum {
    MAX_BYTES = 256 << 20, /* once decompressed */
    MAX_STORED_PAUSES = 1000000,
    MAX_WORK = 50000000,
    MAX_REMARKS = 10000, /* notes, counts and file positions */
};

typedef struct {
    uint64_t bytes, pauses, work, remarks;
} Spent;

/* A few bytes can name a deep stack again and again, so size alone does not bound the time that
 * a report takes. Work is counted in frames; an argument or 256 bytes of text count as one. */
uint64_t work_of_stack(const Stack *stack);
/* What the sample at `index` in its pause adds to its stack's work. */
uint64_t work_of_sample(const Sample *sample, unsigned index);

bool budget_check(const Spent *spent, const char *name, GError **error);
