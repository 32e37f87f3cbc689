/* Finding running processes by name. */
#pragma once

#include "pausesample/base.h"

typedef struct {
    pid_t pid;
    char *command; /* printable */
} NamedProcess;

/* Of NamedProcess, by id. docs/guide.md says what the pattern is held against. This process and
 * those that ran it are left out. NULL if the pattern is no regular expression. */
GArray *processes_named(const char *pattern, GError **error);
