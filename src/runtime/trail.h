/* What a runtime finds by walking a thread's stack: Waypoints, and the frames that they stand for.
 */
#pragma once

#include "pausesample/runtime.h"

typedef struct {
    Location location;
    int column; /* from 0, like the next; only source maps need them */
    int function_column;
    const Value *args; /* without parts */
    unsigned arg_count;
    Loop loops[MAX_LOOP_DEPTH]; /* outermost first */
    int loop_columns[MAX_LOOP_DEPTH];
    unsigned loop_count;
    bool guessed;
} TrailFrame;

/* ---- In the helper ---- */

typedef struct {
    GArray *waypoints;
    GString *records;
    int64_t taken_ns; /* the stack was copied no earlier */
} Trail;

void trail_init(Trail *trail, int64_t taken_ns);
/* Frees the trail. NULL if it is empty. */
GBytes *trail_finish(Trail *trail);

/* What follows is by the runtime with this index. */
void trail_begin(Trail *trail, unsigned runtime);
/* The file that holds the runtime. `problem` is NULL, or a sentence on why it cannot be read. */
void trail_add_module(Trail *trail, const char *path, const char *problem);
void trail_add_waypoint(Trail *trail, Waypoint waypoint);
/* Innermost first. They take the place of the last Waypoint's native frames. */
void trail_add_frame(Trail *trail, const TrailFrame *frame);

typedef struct {
    unsigned waypoints;
    size_t records;
} TrailMark;

TrailMark trail_mark(const Trail *trail);
GBytes *trail_since(const Trail *trail, TrailMark mark); /* equal for equal frames */
void trail_rewind(Trail *trail, TrailMark mark);

/* ---- In the front process ---- */

/* What it sets in the frame must last until its next call. */
typedef void TrailPlacer(Weave *weave, TrailFrame *frame);

/* One runtime's part of a trail. */
typedef struct {
    unsigned runtime;
    Cursor records;
} TrailPart;

/* False after the last. `rest` starts as all zeros. */
bool trail_next_part(const ThreadSnapshot *thread, Cursor *rest, TrailPart *part);

/* Puts the part's frames in their groups. Returns the runtime's file, or NULL if it has a problem,
 * which becomes a note. `place` may be NULL. */
const char *trail_weave(Weave *weave, Cursor records, const char *language, TrailPlacer *place);

/* Changes the Location of one of a group's frames. */
void weave_relocate(Weave *weave, const FrameGroup *group, unsigned index,
                    const Location *location);
/* Makes all of them the interpreter's own. */
void weave_hide(Weave *weave, const FrameGroup *group);
/* Adds a frame that has only these names, as the outermost of a group. */
void weave_add_frame(Weave *weave, GPtrArray *frames, Location location);
/* A table that lasts from one stack to the next. It owns its keys, which are strings. */
GHashTable *weave_table(Weave *weave, const char *name, GDestroyNotify free_value);
