#pragma once

#include "page.h"
#include "pausesample/analysis.h"

#include <jansson.h>

/* Writes nothing if the program got the CPU that it wanted. */
void write_cpu_wait(Page *page, const Analysis *analysis, unsigned indent, unsigned max_lines);
json_t *cpu_wait_json(const Analysis *analysis);
