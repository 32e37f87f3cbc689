/* One process and its threads, through a pause. */
#pragma once

#include "layout.h"
#include "thread.h"

typedef struct Subject Subject;

/* Takes over `dir_fd`, the process's /proc folder. Its exit will wake `epoll_fd`. */
Subject *subject_new(pid_t pid, int dir_fd, int epoll_fd, bool arguments, Tools *tools);
void subject_free(Subject *subject);

pid_t subject_pid(const Subject *subject);
int subject_dir_fd(const Subject *subject);
unsigned subject_thread_count(const Subject *subject); /* when it was last looked at */
Image *subject_image(Subject *subject, Files *files);  /* a new reference, or NULL */
bool subject_has_exited(const Subject *subject);

/* Looks at all threads, or only at those that were lively last time. */
void subject_survey(Subject *subject, bool all_threads);

/* Adds the threads to the pause. False if the tracer is stuck; the next call carries on. */
bool subject_capture(Subject *subject, Files *files, Snapshot *snapshot);
