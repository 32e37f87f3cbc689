/* Counting in two passes: each distinct stack marks its Tallies once, and each sample then only
 * raises those. */
#pragma once

#include "pausesample/profile.h"

typedef struct {
    const Profile *profile;
    const Trace *trace; /* the one that is marking */
    GPtrArray *marked;
} TallyCounter;

/* Calls `mark` for each Trace, then counts the pauses of the Tallies that it marked. */
void tally_traces(const Profile *profile, void (*mark)(TallyCounter *counter, void *data),
                  void *data);
/* Marks with the arguments of the Trace's frame. False if it had marked this Tally already. */
bool tally_mark(TallyCounter *counter, Tally *tally, unsigned frame);
void tally_clear(Tally *tally);
