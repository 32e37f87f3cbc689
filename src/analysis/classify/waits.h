/* What kind of wait a sample of a folded Recording is in. */
#pragma once

#include "fold.h"

Wait wait_of(const Sample *sample);
bool waits_on_pipe(const Sample *sample);
/* All zero for a sample that does not wait. */
WaitEnd wait_end(const Sample *sample);
