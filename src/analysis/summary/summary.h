/* What the reports say beside the findings. No other stage needs any of it. */
#pragma once

#include "analysis/paths/nests.h"

TreeNode *tree_build(const Nests *nests);
void tree_free(TreeNode *root);

/* The results are as in Analysis. */
GPtrArray *imports_collect(const Paths *paths, Importing *importing);
GArray *programs_collect(const Paths *paths);
BusyChildren busy_children_find(const Threads *threads);
GArray *idle_places_collect(const Paths *paths);
GArray *cut_reasons_collect(const Threads *threads, bool of_missed);
Stripped stripped_find(const Paths *paths);
void unread_find(const Paths *paths, Analysis *analysis);
CpuWait shortage_judge(const Paths *paths);
