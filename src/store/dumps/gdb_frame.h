/* One frame as gdb prints it: `0x4f2 in f (a=1, s=0x40 "x") at a.c:3`. */
#pragma once

#include "dump.h"

/* Whether the text, after "#N", can be all of it. Otherwise gdb or a terminal has wrapped it. */
bool gdb_frame_is_whole(const char *text);

/* Changes the text. */
void gdb_frame_add(Dump *dump, char *text);
