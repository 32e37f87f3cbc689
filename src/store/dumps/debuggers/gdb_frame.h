/* One frame as gdb prints it. The text is what follows "#N". */
#pragma once

#include "store/dumps/dump.h"

/* Whether the text can be all of it. Otherwise gdb or a terminal has wrapped it. */
bool gdb_frame_is_whole(const char *text);

/* Changes the text. */
void gdb_frame_add(Dump *dump, char *text);
