#pragma once

#include "pausesample/model.h"

Interner *interner_new(void);
void interner_free(Interner *interner);
