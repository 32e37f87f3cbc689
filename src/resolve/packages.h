/* The installed software that the code on the stacks belongs to. */
#pragma once

#include "pausesample/language.h"
#include "pausesample/snapshot.h"

typedef struct Packages Packages;

Packages *packages_new(void);
void packages_free(Packages *packages);

/* Remembers where this process's files are. Nothing is read yet. NULL if they are gone. */
TargetFiles *packages_note_process(Packages *packages, const Image *image);

void packages_record(Packages *packages, Recording *recording);
