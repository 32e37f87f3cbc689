#include "pausesample/base.h"

#include <dlfcn.h>

void *library_function(G_GNUC_UNUSED const char *library, G_GNUC_UNUSED const char *name,
                       G_GNUC_UNUSED bool only_if_loaded)
{
#ifdef PORTABLE /* this system's libraries would bring a second C library with them */
    return NULL;
#else
    void *handle = dlopen(library, RTLD_LAZY | (only_if_loaded ? RTLD_NOLOAD : 0));
    return handle ? dlsym(handle, name) : NULL;
#endif
}
