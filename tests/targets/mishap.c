// Preloaded into pausesample: MISHAP=WHAT:WHERE makes something go wrong inside a library call.
// WHAT is segv, abort, recurse, or a file to empty.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int recurse(volatile char *above)
{
    volatile char frame[1000] = {*above};
    return recurse(frame) + frame[1];
}

static void happen(const char *where)
{
    char *what = strdupa(getenv("MISHAP")), *place = strrchr(what, ':');
    *place++ = '\0';
    if (strcmp(place, where) != 0)
        return;
    if (strcmp(what, "segv") == 0)
        *(volatile int *)8 = 1;
    else if (strcmp(what, "abort") == 0)
        abort();
    else if (strcmp(what, "recurse") == 0)
        recurse("");
    else if (truncate(what, 0) != 0)
        _exit(99);
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

void *dwarf_begin_elf(void *elf, int command, void *group)
{
    happen("dwarf");
    return NEXT(dwarf_begin_elf)(elf, command, group);
}

char *elf_rawfile(void *elf, size_t *size)
{
    happen("everywhere");
    return NEXT(elf_rawfile)(elf, size);
}

// With `unwind_info` it is called from inside unw_step, which has blocked all signals.
int _UPT_find_proc_info(void *space, unsigned long pc, void *info, int unwind_info, void *handle)
{
    happen(unwind_info ? "stepping" : "priming");
    return NEXT(_UPT_find_proc_info)(space, pc, info, unwind_info, handle);
}
