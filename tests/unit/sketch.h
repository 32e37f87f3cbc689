/* Recordings written by hand. A stack is a list of frames, outermost first:
 *
 *   main:10 store:88,table=7 libc/write
 *
 * "name:line" is in /src/app.c of /home/app, and may have one argument. "name#file:line" is in
 * another file of it. "module/name" has no line.
 * "{5-40}" after it gives the function's lines, and each "[10-14*2000@7]" a loop around it: its
 * lines, then perhaps its size and its pass. A "!" before the bracket closes makes it endless.
 */
#pragma once

#include "pausesample/analysis.h"

#include <stdlib.h>
#include <string.h>

/* A Sketch is written with only its first few fields. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

typedef struct {
    const char *stack; /* NULL for a missed sample */
    const char *call;  /* if set, the thread waits in it */
    unsigned wakeups;
    int pid;
} Sketch;

static inline const Loop *sketch_loops(Recording *recording, const char *text)
{
    const Loop *outer = NULL;
    for (char *next; (text = strchr(text, '[')); text = next) {
        Loop loop = {outer, .line = (int)strtol(text + 1, &next, 10)};
        loop.id = loop.line;
        loop.last_line = (int)strtol(next + 1, &next, 10);
        loop.size = *next == '*' ? strtol(next + 1, &next, 10) : 0;
        loop.pass = *next == '@' ? strtol(next + 1, &next, 10) : 0;
        loop.endless = *next == '!';
        outer = recording_loop(recording, &loop);
    }
    return outer;
}

static inline const Frame *sketch_frame(Recording *recording, char *word)
{
    const Loop *loop = sketch_loops(recording, word);
    char *lines = strchr(word, '{');
    int first = lines ? (int)strtol(lines + 1, &lines, 10) : 0;
    int last = lines ? (int)strtol(lines + 1, NULL, 10) : 0;
    word[strcspn(word, "{[")] = '\0';
    char *argument = strchr(word, ','), *slash = strchr(word, '/'), *colon = strrchr(word, ':');
    Value arg = {0};
    if (argument) {
        char *equals = strchr(argument, '=');
        *argument = *equals = '\0';
        arg = (Value){argument + 1, equals[1] ? equals + 1 : NULL, .late = equals[1] == '"',
                      .spelled = true};
    }
    g_autofree char *library =
        slash ? g_strdup_printf("/usr/lib/%.*s.so.6", (int)(slash - word), word) : NULL;
    Location location = {.function = slash ? slash + 1 : word,
                         .module = slash ? library : "/home/app",
                         .function_line = first,
                         .function_end = last};
    if (colon && g_ascii_isdigit(colon[1])) {
        *colon = '\0';
        char *hash = strchr(word, '#');
        location.file = hash ? hash + 1 : "/src/app.c";
        word[strcspn(word, "#")] = '\0';
        location.line = strtol(colon + 1, NULL, 10);
    }
    Frame frame = {recording_location(recording, &location), &arg, argument != NULL, .loop = loop};
    return recording_frame(recording, &frame);
}

static inline Sample sketch_sample(Recording *recording, Sketch sketch, int tid)
{
    g_auto(GStrv) words = g_strsplit(sketch.stack ? sketch.stack : "", " ", -1);
    unsigned depth = g_strv_length(words);
    g_autofree const Frame **frames = g_new0(const Frame *, depth + 1);
    for (unsigned i = 0; i < depth; i++)
        frames[depth - 1 - i] = sketch_frame(recording, words[i]);
    const char *name = sketch.pid ? "child" : "app";
    Process process = {sketch.pid ? sketch.pid : 1, name, name, name};
    Stack stack = {frames, depth, depth ? NULL : "it would not stop"};
    return (Sample){
        .process = recording_process(recording, &process),
        .name = recording_text(recording, tid == 1 ? "app" : "helper"),
        .stack = recording_stack(recording, &stack),
        .call = sketch.call ? recording_call(recording, &(Call){sketch.call, NULL}) : NULL,
        .tid = tid,
        .state = sketch.call ? THREAD_WAITING : THREAD_RUNNING,
        .wakeups = sketch.wakeups,
    };
}

/* Adds the same pause `times` times, 0.1 s apart. Threads are numbered from 1. */
static inline void sketch_pauses(Recording *recording, unsigned times, const Sketch *threads,
                                 unsigned count)
{
    g_autofree Sample *samples = g_new(Sample, count);
    for (unsigned i = 0; i < count; i++)
        samples[i] = sketch_sample(recording, threads[i], i + 1);
    while (times-- > 0)
        recording_add_pause(recording, recording->pauses->len * 0.1, samples, count);
    recording->seconds = recording->pauses->len * 0.1;
    recording->pauses_wanted = recording->pauses->len;
}

#define PAUSES(recording, times, ...)                                                              \
    sketch_pauses(recording, times, (Sketch[]){__VA_ARGS__},                                       \
                  sizeof((Sketch[]){__VA_ARGS__}) / sizeof(Sketch))

static inline Analysis *analyze(const Recording *recording)
{
    return analysis_new(recording, &(AnalysisOptions){0}, NULL);
}
