/* The parameters of well-known functions. */
#pragma once

#include "pausesample/base.h"

typedef struct {
    const char *names; /* each between spaces */
    /* All of them, as "KIND:name" with spaces between. The kinds: s a C string; n the same, and b
     * bytes, whose length is the next number; i an int; z a size; p a pointer. */
    const char *parameters;
    bool has_variants; /* the loader picks one for the CPU, and that does all the work itself */
} Signature;

const Signature *signature_of(const char *function); /* or NULL */
