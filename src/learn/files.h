/* The folder that holds the lessons' scripts, sources and programs. */
#pragma once

#include "pausesample/base.h"

/* Beside the program in a build, and in ../lib/pausesample once installed. */
char *lessons_folder(GError **error);

/* Of char *: the names in a folder that have one of the endings, in order. */
GPtrArray *files_ending_in(const char *folder, const char *const *endings);
