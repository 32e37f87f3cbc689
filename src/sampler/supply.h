/* How much CPU the target may have: the CPUs that it may run on, and its cgroups' limits. */
#pragma once

#include "pausesample/model.h"

typedef struct Supply Supply;

Supply *supply_new(Recording *recording);
/* After each pause, while its threads are still there to be asked. */
void supply_observe(Supply *supply, const Pause *pause);
/* Puts the result in the Recording, and frees `supply`. */
void supply_finish(Supply *supply);
