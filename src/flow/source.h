/* Which loop of the source a loop of the machine code is. */
#pragma once

#include "graph.h"
#include "pausesample/symbols.h"

/* An instruction of a loaded module. */
typedef struct {
    Space *space;
    const FlowGraph *graph;
    uint64_t address, bias; /* at run time */
} LoadedSpot;

typedef struct {
    unsigned scope;      /* among the spot's Locations */
    int line, last_line; /* 0 without debug info */
    bool whole;          /* the lines show no other copy of its body, as peeling would make */
} SourceLoop;

SourceLoop source_loop(const LoadedSpot *spot, const CodeLoop *loop);

char *source_outline(const FlowGraph *graph, const CodeLoop *loop);
/* The spot needs no graph. The answer is never `whole`. */
SourceLoop source_from_outline(const LoadedSpot *spot, const char *outline);
