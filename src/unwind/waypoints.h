/* Steps through the frames that a runtime has walked. */
#pragma once

#include "pausesample/unwind.h"

typedef struct {
    const Waypoint *all;
    unsigned count;
    unsigned passed; /* the index after that of the last one that the walk came to */
    GArray *by_pc;   /* of const Waypoint *; NULL if there are none */
} Waypoints;

Waypoints waypoints_of(const ThreadSnapshot *thread);
void waypoints_clear(Waypoints *waypoints);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waypoints, waypoints_clear)

bool waypoints_have_pc(const Waypoints *waypoints, uint64_t pc);

/* Sets the frame's Waypoint if it has one. An anchor with its pc corrects its other registers. */
void waypoints_identify(Waypoints *waypoints, NativeFrame *frame);

/* For a frame whose Waypoint leads on. */
void waypoint_step(NativeFrame *frame, NativeFrame *caller);

/* Makes `caller` the next anchor, if there is one. */
bool waypoints_rejoin(Waypoints *waypoints, NativeFrame *caller);
