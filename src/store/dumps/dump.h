/* What the readers of other tools' text share: lines in, stacks out. */
#pragma once

#include "store/readers.h"

/* ---- lines.c ---- */

enum { MAX_LINE_BYTES = 1 << 20 };

/* The next line that is not blank, without its ending, a byte order mark or colour codes, and with
 * plain spaces for no-break ones. What lies beyond MAX_LINE_BYTES is dropped. */
bool next_line(Cursor *text, GString *line);

/* Whether one of the lines at the start of a file passes the test. */
bool any_line(const char *start, bool (*test)(const char *line));

const char *after_spaces(const char *text);
/* Each gives NULL unless the text starts so. The second takes NULL too. */
const char *after_prefix(const char *text, const char *prefix);
const char *after_digits(const char *text);

/* Whether it did end so. */
bool take_suffix(char *text, const char *suffix);

/* "ns::f(int) const" is "ns::f", and "__GI_read@@GLIBC_2.2.5" is "read". */
void trim_function(char *name);

/* Takes ":12" or ":12:5" off the end of a path, and returns the line; 0 if there is none. */
int take_line_number(char *path);

/* ---- dump.c ---- */

typedef struct {
    Input *input;
    Recording *recording;
    Cursor text;
    GString *line;
    /* The reader sets what the dump says of it. A state that is left THREAD_UNKNOWN, and the call
     * of a waiting thread, are guessed from the frames. */
    Sample thread;
    const char *cut; /* of its stack */
    GPtrArray *frames;
    GArray *samples;
    GHashTable *tids;    /* in this pause -> the index of its sample */
    GHashTable *numbers; /* for dump_thread_number */
    bool one_instant;    /* a thread that is seen twice is only printed twice */
    unsigned unread_lines, first_unread;
} Dump;

Dump dump_begin(Input *input, Recording *recording);
void dump_clear(Dump *dump);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dump, dump_clear)

/* Without the spaces around it, which `line` still starts with. NULL at the end, or past a limit.
 */
char *dump_next_line(Dump *dump);
/* Of that line, from 1. It counts from the start each time. */
unsigned dump_line_number(const Dump *dump);
/* That line belongs to the stacks and makes no sense. A note will name it. */
void dump_pass_over(Dump *dump);

/* For threads that are known only by an address: 1 for the first, and so on. */
int dump_thread_number(Dump *dump, const char *key);
bool dump_has_thread(const Dump *dump, int tid);

/* Adds the next frame outward. */
void dump_add_frame(Dump *dump, Location location, const GArray *args);
/* The same, in the language that its file tells. */
void dump_add_script_frame(Dump *dump, Location location, const GArray *args);
void dump_mark_last_inlined(Dump *dump);
/* The frames from `first` on are the kernel's. */
void dump_take_kernel_frames(Dump *dump, unsigned first);
/* Whether a function among the innermost `depth` has one of these in its name. */
bool dump_passes_through(const Dump *dump, unsigned depth, const char *const *parts);
void dump_set_wait(Dump *dump, Call call);

/* Ends the thread without adding it to the pause. False if it has no stack. */
bool dump_take_thread(Dump *dump, Sample *sample);
/* Each does nothing if there is nothing to end. A thread seen twice starts another pause. */
void dump_end_thread(Dump *dump);
void dump_end_pause(Dump *dump, unsigned times);

/* False if the input has passed a limit. */
bool dump_check(const Dump *dump, GError **error);
bool dump_finish(Dump *dump, GError **error);

/* Says what was expected of a file that holds no stack. Returns false. */
bool dump_refuse(const char *name, GError **error);

/* ---- waits.c ---- */

/* What the innermost frames show a thread to wait in. It has no name if they show no wait. */
Call wait_shown_by(const Stack *stack);
