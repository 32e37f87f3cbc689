/* What depends on there being a person at a terminal. */
#pragma once

#include "options.h"

/* `fd` is where the text goes, or -1 for a file. */
unsigned terminal_width(int fd);
bool terminal_wants_color(int fd, ColorChoice choice);

/* A line on standard error that rewrites itself. */
void progress_show(unsigned taken, unsigned wanted);
void progress_erase(void);

/* Both return false once the user has asked to finish. */
bool download_show(const char *module, int64_t done, int64_t total);
bool download_quietly(const char *module, int64_t done, int64_t total);

/* Makes the first Ctrl-C or SIGTERM turn the returned descriptor readable. A second one kills.
 * SIGHUP does the same, but never kills. Gives -1 and sets errno if descriptors have run out. */
int finish_on_interrupt(void);

/* The same for SIGTERM and SIGHUP. Ctrl-C and Ctrl-\ are for the command, and we outlive them. */
int finish_beside_command(void);
