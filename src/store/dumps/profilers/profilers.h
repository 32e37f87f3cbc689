/* What the readers of profilers' text share. */
#pragma once

#include "store/dumps/dump.h"

/* ---- symbol.c ---- */

/* "name+0x1f (/path/of/module)", "module`name+0x1f", "name+31@file.c:12" or an address. Changes the
 * text, which the Location points into. */
Location symbol_parse(char *text);

/* ---- weights.c ---- */

/* Stacks with a number each. Only all of them together tell whether those count samples. */
typedef struct {
    GArray *stacks;
    double total;
    uint64_t divisor;   /* of all the numbers */
    unsigned off_cpu;   /* stacks that end in the kernel's scheduler */
    const char *reason; /* why they are no counts; a reader may set it */
} Weights;

Weights weights_begin(void);
void weights_clear(Weights *weights);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Weights, weights_clear)

/* False unless all of the text is a number that can be a weight. */
bool weight_parse(const char *text, double *weight);
/* Ends the dump's thread. */
void weights_add(Weights *weights, Dump *dump, double weight);
/* Makes the pauses. Returns whether the numbers were taken for counts. */
bool weights_settle(Weights *weights, Dump *dump);
