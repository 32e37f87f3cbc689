#pragma once

/* Makes what GLib would make on first use, under a lock. */
void glib_fill_caches(void);
