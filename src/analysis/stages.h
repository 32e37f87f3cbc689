/* The results of the stages, in the order in which they run. Each reads only earlier ones. */
#pragma once

#include "analysis/rank/choose.h"

struct Stages {
    Folding *folding;
    Threads *threads;
    Stalls *stalls;
    Owners *owners;
    Paths *paths;
    Nests *nests;
    Charge *charges;
    GArray *choices;    /* one for each finding */
    GPtrArray *insides; /* of Paths, which the findings' `inside` point into */
};
