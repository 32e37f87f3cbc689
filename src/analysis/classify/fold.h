/* The first stage: the Recording as the reports show it. */
#pragma once

#include "analysis/common/common.h"

/* A folded stack, with what only the raw one could tell. */
typedef struct {
    Key key;
    Stack stack;
    const Stack *raw;
    const Frame *phase;       /* what to blame if none of the user's code is on it, or NULL */
    const Language *language; /* one that its process has frames of, or NULL */
    StackLabels labels;
} Folded;

typedef struct {
    Recording recording; /* all but its pauses is the raw one's */
    GStringChunk *names;
    GHashTable *folded, *made;
    GHashTable *generated; /* the Locations of code that a library made at run time */
} Folding;

Folding *folding_new(const Recording *raw, const AnalysisOptions *options);
void folding_free(Folding *folding);

static inline const Folded *folded_of(const Sample *sample)
{
    return (const Folded *)((const char *)sample->stack - offsetof(Folded, stack));
}
