/* rescue_run jumps out of an allocation that fails. If GLib held a lock around it, the next call
 * to take that lock would wait for ever. This keeps allocations out from under GLib's locks. */
#include "glib_locks.h"

#include "pausesample/base.h"

#include <errno.h>

/* Before 2.76 the containers come from an allocator with a lock. It can only be turned off before
 * GLib's own constructor has run. */
#if !GLIB_CHECK_VERSION(2, 76, 0)
static void avoid_slices(void)
{
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    g_slice_set_config(G_SLICE_CONFIG_ALWAYS_MALLOC, TRUE);
    G_GNUC_END_IGNORE_DEPRECATIONS
}

__attribute__((section(".preinit_array"), used)) static void (*const FIRST)(void) = avoid_slices;
#endif

void glib_fill_caches(void)
{
    for (int number = 1; number <= EHWPOISON; number++)
        g_free(g_strdup(g_strerror(number))); /* a call whose result is unused is left out */
    const GQuark domains[] G_GNUC_UNUSED = {PAUSESAMPLE_ERROR, G_FILE_ERROR, G_CONVERT_ERROR,
                                            G_URI_ERROR, G_REGEX_ERROR};
    g_free(g_filename_display_name("/"));
    g_debug("the first message sets up the log");
}
