/* The programs and libraries that a core names, as files of the very builds that were running. */
#pragma once

#include "file.h"
#include "pausesample/core.h"

#include <gelf.h>

typedef enum {
    MODULE_DATA, /* it is no program or library */
    MODULE_FOUND,
    MODULE_UNCHECKED, /* the core lacks what would tell its build, but its layout fits */
    MODULE_OF_OTHER_BUILD,
    MODULE_MISSING,
} ModuleVerdict;

typedef struct {
    const Mapping *first;
    ModuleVerdict verdict;
    int fd;
    GArray *segments; /* of GElf_Phdr: the loaded ones, at the addresses that the process had */
    char *build_id;   /* by the core, or NULL */
} CoreModule;

/* Path -> CoreModule, for all of the core's files. */
GHashTable *core_modules_find(const CoreFile *core, const CoreOptions *options);

const GElf_Phdr *core_module_segment(const CoreModule *module, const Mapping *mapping);

/* What the reader must know about a module that a stack has code of; or NULL. */
char *core_module_note(const CoreModule *module);
