/* The stage that picks the sites to blame. */
#pragma once

#include "paths.h"

typedef struct {
    const Site *site;
    bool own_time;         /* only the paths that end at `site` */
    GPtrArray *neighbours; /* of Site: the busy lines around it, or NULL */
} Choice;

/* Of Choice, best first. */
GArray *choices_make(const Paths *paths);

/* Which of the links of `path` is the chosen site, or -1. */
int choice_position(const Choice *choice, const Path *path);
/* Whether `path` ends on one of its neighbours. */
bool choice_is_beside(const Choice *choice, const Path *path);
