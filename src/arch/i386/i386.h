#pragma once

#include "arch/x86_64/x86_64.h"

Syscall i386_translate_call(const char *name, const uint64_t *args, const FrameReader *memory);
