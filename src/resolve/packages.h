/* The installed software that the code on the stacks belongs to. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

typedef struct Packages Packages;

Packages *packages_new(void);
void packages_free(Packages *packages);

/* Remembers where this process's files are. Nothing is read yet. */
void packages_note_process(Packages *packages, const Image *image);

void packages_record(Packages *packages, Recording *recording);
