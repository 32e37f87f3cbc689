/* What a Flows keeps of one module. */
#pragma once

#include "graph.h"
#include "pausesample/flow.h"

typedef struct {
    ModuleCode code;
    Space *space; /* these two are those of the latest question */
    uint64_t bias;
    GHashTable *graphs; /* entry -> FlowGraph, or NULL if it has no loops */
    GHashTable *sites;  /* address -> LoopSite or NULL */
    /* These are stripped.c's, and NULL until they are needed. */
    GHashTable *references, *clues, *named_calls, *kept_arguments;
} ModuleFlows;

/* NULL outside modules. */
ModuleFlows *module_at(Flows *flows, Space *space, uint64_t address);
