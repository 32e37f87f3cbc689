/* One process and its threads, through a pause. */
#pragma once

#include "target/proc/layout.h"
#include "thread.h"

typedef struct Tracee Tracee;

/* Takes over `dir_fd`, the process's /proc folder. Its exit will wake `epoll_fd`. */
Tracee *tracee_new(pid_t pid, int dir_fd, int epoll_fd, CaptureContext *context);
void tracee_free(Tracee *tracee);

pid_t tracee_pid(const Tracee *tracee);
int tracee_dir_fd(const Tracee *tracee);
unsigned tracee_thread_count(const Tracee *tracee); /* when it was last looked at */
Image *tracee_image(Tracee *tracee, Files *files);  /* a new reference, or NULL */
bool tracee_has_exited(const Tracee *tracee);

/* Looks at all threads, or only at those that were lively last time. */
void tracee_survey(Tracee *tracee, bool all_threads);

/* Adds the threads to the pause. False if the tracer is stuck; the next call carries on. */
bool tracee_capture(Tracee *tracee, Files *files, Snapshot *snapshot);

const GArray *tracee_list_threads(Tracee *tracee); /* of pid_t, as they are now */
/* Takes over a sample that perf has just given, and makes a whole pause of it. */
void tracee_adopt(Tracee *tracee, Files *files, ThreadSnapshot *thread, Snapshot *snapshot);
