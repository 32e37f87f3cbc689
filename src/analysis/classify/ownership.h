/* The stage that says whose code each frame is. */
#pragma once

#include "fold.h"

/* How good a claim code has to be the user's. In each process the best claim wins. */
typedef enum {
    CLAIM_RUNTIME,
    CLAIM_SYSTEM,
    CLAIM_PACKAGE,
    CLAIM_LOCAL,
    CLAIM_SOURCE,
    CLAIM_STATED
} Claim;

typedef struct {
    GHashTable *claims;  /* by Location */
    GHashTable *needed;  /* by Process */
    GHashTable *adopted; /* NULL, or Locations that count as named by --mine */
} Owners;

Owners *owners_new(const Folding *folding, const AnalysisOptions *options);
void owners_free(Owners *owners);

Claim claim_of(const Owners *owners, const Location *location);
Claim claim_needed(const Owners *owners, const Process *process);
bool owners_is_mine(const Owners *owners, const Process *process, const Location *location);
