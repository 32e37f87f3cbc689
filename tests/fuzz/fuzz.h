/* What every fuzzer needs. `make fuzz` runs each in a folder of its own, beside its corpus/. */
#pragma once

#include "pausesample/base.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Adds an input to start from. Call it from LLVMFuzzerInitialize. */
static inline void fuzz_seed(const void *bytes, size_t size)
{
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA1, bytes, size);
    g_autofree char *path = g_build_filename("corpus", digest, NULL);
    g_assert_true(
        g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

/* The next `size` bytes as a number; 0 past the end. */
static inline uint64_t fuzz_number(Cursor *input, size_t size)
{
    uint64_t number = 0;
    cursor_copy(input, &number, size);
    return number;
}
