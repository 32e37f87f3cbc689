/* CPython's three formats of line table. */
#pragma once

#include "pausesample/base.h"

/* The line of the instruction `offset` bytes into the bytecode; 0 if it has none. */
int python_line(unsigned minor, const uint8_t *table, size_t size, int first_line, int64_t offset);
