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
    char *exercise;     /* the folder of the script that the learner is to fix, or NULL */
    bool edited;        /* the learner has changed that script */
    bool skipping;      /* the rest of this lesson */
    bool left;          /* the learner has had enough */
} Course;

/* ---- files.c ---- */

/* Beside the program in a build, and in ../lib/pausesample once installed. */
char *lessons_folder(GError **error);
char *lesson_file_read(const char *folder, const char *name, GError **error);
/* Of char *: the names in a folder that have one of the endings, in order. */
GPtrArray *files_ending_in(const char *folder, const char *const *endings);

/* ---- console.c ---- */

typedef enum { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_GOOD, TONE_BAD } Tone;

/* A paragraph, wrapped, and a blank line. */
void say(const Course *course, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* One line, cut to fit. */
void show(const Course *course, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The answer, to be freed; "" without a terminal, and NULL if the learner leaves. */
char *ask(Course *course, const char *prompt);
bool show_source(Course *course, const char *name, GError **error);

/* ---- live.c ---- */

/* The first word is a path under the lessons' folder. The program that ran before is ended. */
bool course_start(Course *course, const char *command, GError **error);
void course_end_program(Course *course);

/* The learner pauses `count` times, or until a line repeats. */
bool course_pause(Course *course, unsigned count, GError **error);
/* Adds pauses at random moments. */
bool course_sample(Course *course, unsigned count, double seconds, GError **error);

/* All pauses so far. The Analysis is of the Recording. */
typedef struct {
    Recording *recording;
    Analysis *analysis;
} LessonEvidence;

LessonEvidence course_evidence(const Course *course);
void evidence_clear(LessonEvidence *evidence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LessonEvidence, evidence_clear)

/* Runs pausesample itself, as the learner would. Returns whether that worked. */
bool course_run_tool(Course *course, const char *arguments);

/* ---- guess.c ---- */

/* Asks for the line to change, and answers from the pauses. The right lines are those that hold
 * one of `texts`. If chance has put another first, it says so and takes more pauses. */
bool course_guess(Course *course, const char *const *texts, Range *share, GError **error);

/* ---- exercise.c ---- */

/* Copies the script to a new folder, where pausesample runs from then on. */
bool exercise_begin(Course *course, const char *name, GError **error);
/* Waits for a fix that keeps the output. `names` are the script's and that of our own fix, which
 * takes its place if it is left unchanged. */
bool exercise_fix(Course *course, const char *names, GError **error);
/* Removes the folder, unless it holds the learner's work. */
void exercise_end(Course *course);

/* ---- stairs.c ---- */

bool course_climb_stairs(Course *course, GError **error);
