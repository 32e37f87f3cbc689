/* The course: lessons with live programs, on standard input and output. */
#pragma once

#include "pausesample/base.h"

typedef struct {
    unsigned width;
    bool color;
    bool interactive; /* otherwise a lesson plays through by itself */
} CourseOptions;

bool learn_list(GError **error);

/* `name` is a lesson's number or name; NULL takes them all in turn. */
bool learn_play(const char *name, const CourseOptions *options, GError **error);

/* Writes the sources and their Makefile into a folder. If one of them is there, writes nothing. */
bool learn_copy(const char *folder, GError **error);
