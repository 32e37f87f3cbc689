/* How numbers, characters, bools and enums read. */
#pragma once

#include "types.h"

/* The bytes of a scalar, with zeros above them. */
typedef unsigned __int128 Bits;

/* `width` is how many of the bits count, from 1 to 128. False if they make no such value. */
bool scalar_append(GString *out, Type *type, Bits bits, unsigned width);

void scalar_append_digits(GString *out, Bits number, unsigned base);
