/* The stage that picks the sites to blame. */
#pragma once

#include "charges.h"

typedef struct {
    const Site *site;
    bool own_time; /* only the paths that are charged to `site` */
    const Charge *charges;
} Choice;

/* Of Choice, best first. */
GArray *choices_make(const Paths *paths, const Charge *charges, unsigned most);

/* Which of the links of `path` the chosen site is or speaks for, or -1. */
int choice_position(const Choice *choice, const Path *path);
