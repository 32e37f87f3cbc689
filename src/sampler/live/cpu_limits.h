/* How much CPU the target may have: the CPUs that it may run on, and its cgroups' limits. */
#pragma once

#include "pausesample/model.h"

typedef struct CpuLimits CpuLimits;

CpuLimits *cpu_limits_new(void);
/* After each pause, while its threads are still there to be asked. */
void cpu_limits_observe(CpuLimits *limits, const Pause *pause);
/* Puts the result in the Recording, and frees `limits`. */
void cpu_limits_finish(CpuLimits *limits, Recording *recording);
