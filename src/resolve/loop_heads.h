/* `for (;;)` and `do` make no code, so the debug info starts such a loop in its body. */
#pragma once

#include "pausesample/base.h"

/* The line of the statement that begins a loop whose first line with code is `line`; that line
 * itself if the text shows no other. `lines` holds a file's text, and `top` is where the function
 * starts. */
int loop_head_line(const GPtrArray *lines, int top, int line);
