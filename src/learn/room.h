/* The state of a lesson in progress, and what its script can make happen. */
#pragma once

#include "pausesample/analysis.h"
#include "pausesample/learn.h"

/* Where the lessons' debug info says that their sources are. The Makefile has it too. */
#define BUILT_IN "/pausesample-lessons"

typedef struct {
    CourseOptions options;
    const char *folder; /* of the lessons */
    pid_t program;      /* the one that is running, or 0 */
    GPtrArray *pauses;  /* of Recording: all that were taken of it */
    bool left;          /* the learner has had enough */
} Room;

/* ---- console.c ---- */

typedef enum { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_GOOD, TONE_BAD } Tone;

/* A paragraph, wrapped, and a blank line. */
void say(const Room *room, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* One line, cut to fit. */
void show(const Room *room, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The answer, to be freed; "" without a terminal, and NULL if the learner leaves. */
char *ask(Room *room, const char *prompt);
bool show_source(const Room *room, const char *name, GError **error);

/* ---- live.c ---- */

/* `argv[0]` is a path under the lessons' folder. The program that ran before is ended. */
bool room_start(Room *room, char **argv, GError **error);
void room_end_program(Room *room);

/* The learner pauses `count` times, or until a line repeats. */
bool room_pause(Room *room, unsigned count, GError **error);
/* Adds pauses at random moments. */
bool room_sample(Room *room, unsigned count, double seconds, GError **error);

/* All pauses so far. The Analysis is of the Recording. */
typedef struct {
    Recording *recording;
    Analysis *analysis;
} Evidence;

Evidence room_evidence(const Room *room);
void evidence_clear(Evidence *evidence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evidence, evidence_clear)

/* Runs pausesample itself, as the learner would. Returns whether that worked. */
bool room_run_tool(Room *room, const char *arguments);

/* ---- guess.c ---- */

/* Asks for the line to change, and answers from the pauses. The right lines are those that hold
 * one of `texts`. If chance has put another first, it says so and takes more pauses. */
bool room_guess(Room *room, char **texts, Range *share, GError **error);

/* ---- stairs.c ---- */

bool room_climb_stairs(Room *room, GError **error);
