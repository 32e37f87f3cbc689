/* What the readers of other tools' text share: lines in, stacks out. */
#pragma once

#include "store/readers.h"

enum { MAX_LINE_BYTES = 1 << 20 };

/* The next line that is not blank, without its ending, a byte order mark or colour codes. What
 * lies beyond MAX_LINE_BYTES is dropped. */
bool next_line(Cursor *text, GString *line);

/* Whether one of the lines at the start of a file passes the test. */
bool any_line(const char *start, bool (*test)(const char *line));

/* "ns::f(int) const" is "ns::f", and "__GI_read@@GLIBC_2.2.5" is "read". */
void trim_function(char *name);

/* Takes ":12" or ":12:5" off the end of a path, and returns the line; 0 if there is none. */
int take_line_number(char *path);

typedef struct {
    Input *input;
    Recording *recording;
    Sample thread;   /* the reader sets its tid and name before its frames */
    const char *cut; /* of its stack */
    GPtrArray *frames;
    GArray *samples;
    GHashTable *tids; /* in this pause */
} Dump;

Dump dump_begin(Input *input, Recording *recording);
void dump_clear(Dump *dump);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dump, dump_clear)

/* Adds the next frame outward. */
void dump_add_frame(Dump *dump, Location location, const GArray *args);
void dump_mark_last_inlined(Dump *dump);

/* Each does nothing if there is nothing to end. A thread seen twice starts another pause. */
void dump_end_thread(Dump *dump);
void dump_end_pause(Dump *dump, unsigned times);

/* False if the input has passed a limit. */
bool dump_check(const Dump *dump, GError **error);
bool dump_finish(Dump *dump, GError **error);

/* Says what was expected of a file that holds no stack. Returns false. */
bool dump_refuse(const char *name, GError **error);

/* ---- gdb_frame.c ---- */

/* Whether the text, after "#N", can be all of it. Otherwise gdb or a terminal has wrapped it. */
bool gdb_frame_is_whole(const char *text);

/* Changes the text. */
void gdb_frame_add(Dump *dump, char *text);
