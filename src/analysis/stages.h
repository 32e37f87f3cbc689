/* The results of the stages, in the order in which they run. Each reads only earlier ones. */
#pragma once

#include "analysis/rank/paths.h"

struct Stages {
    Folding *folding;
    Threads *threads;
    Stalls *stalls;
    Owners *owners;
    Paths *paths;
};
