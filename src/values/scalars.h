/* Numbers, characters, bools and enums. */
#pragma once

#include "pausesample/model.h"
#include "types.h"

/* The bytes of a scalar, with zeros above them. */
typedef unsigned __int128 Bits;

/* Appends a Value's `text`. `width` is how many of the bits count, from 1 to 128. */
Value scalar_read(GString *out, Type *type, Bits bits, unsigned width);
