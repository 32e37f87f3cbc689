/* Leaves the values out of calls and processes, and keeps what the analysis learns from them. */
#pragma once

#include "pausesample/model.h"

typedef struct Redactor Redactor;

/* What it gives belongs to `recording`. */
Redactor *redactor_new(Recording *recording);
void redactor_free(Redactor *redactor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)

/* `part` numbers the Recording that the call is from. */
const Call *redactor_call(Redactor *redactor, const Call *call, unsigned part);
const Process *redactor_process(Redactor *redactor, const Process *process);
