/* A file that Go's toolchain has built. Addresses are the file's own. */
#pragma once

#include "runtime/elf_file.h"
#include "table.h"

enum { GO_PROBLEM_SIZE = 192, MAX_TYPE_CANDIDATES = 16 };

typedef struct {
    char problem[GO_PROBLEM_SIZE]; /* why it cannot be read; then nothing else is set */
    uint64_t base, function_data;
    uint64_t variables, variables_end;   /* those that hold pointers, and start as zeros */
    uint64_t types[MAX_TYPE_CANDIDATES]; /* one of these describes a goroutine */
    GoTable table;
    uint8_t bytes[];
} GoFile;

/* One block for g_free; NULL if it is not Go's. */
GoFile *go_file_read(int fd, Elf *elf);
