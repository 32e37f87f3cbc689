#include "call_sites.h"

#include <string.h>

static guint call_site_hash(gconstpointer key)
{
    const CachedLocations *site = key;
    return site->address * 31 + g_direct_hash(site->callee);
}

static gboolean call_site_equal(gconstpointer left, gconstpointer right)
{
    const CachedLocations *a = left, *b = right;
    return a->address == b->address && a->callee == b->callee;
}

CallSites call_sites_new(Recording *recording, Sources *sources, Flows *flows, Space *space)
{
    return (CallSites){recording, sources, flows, space,
                       g_hash_table_new_full(call_site_hash, call_site_equal, g_free, NULL)};
}

void call_sites_clear(CallSites *sites)
{
    g_hash_table_unref(sites->known);
}

static const Location *intern_location(CallSites *sites, uint64_t address, Location location,
                                       int object_line)
{
    const Location *interned = recording_location(sites->recording, &location);
    const Image *image = space_image(sites->space);
    SourceOrigin origin = {location.file, image,
                           image->pid ? space_module_time(sites->space, address) : 0};
    sources_want(sites->sources, &origin, interned);
    /* Away from a closing brace, what is destroyed may be a temporary of the local's type. */
    const char *text = object_line ? sources_line(sites->sources, interned) : NULL;
    if (!object_line || (text && !strchr(text, '}')))
        return interned;
    location.object_line = object_line;
    interned = recording_location(sites->recording, &location);
    sources_want(sites->sources, &origin, interned);
    return interned;
}

static const Location *outermost_location(const CachedLocations *site)
{
    return site ? site->locations[site->count - 1] : NULL;
}

/* The first instruction of a loop may have no line, and would borrow that of the code before it. */
static void keep_in_loop(const CachedLocations *site, unsigned scope, Location *location)
{
    Loop loops[MAX_LOOP_DEPTH];
    LoopFrame frame = {&(Registers){.known = 0}, NULL, site->address};
    unsigned count = site->loops && location->approximate
                         ? loop_site_read(site->loops, scope, &frame, loops)
                         : 0;
    if (count > 0 && location->function_line && location->line < loops[count - 1].line)
        location->line = loops[count - 1].line;
}

static CachedLocations *call_site_new(CallSites *sites, uint64_t address,
                                      const CachedLocations *inner)
{
    Space *space = sites->space;
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(Location));
    space_locations(space, address, locations);
    CachedLocations *site = g_malloc(sizeof *site + locations->len * sizeof *site->locations);
    *site = (CachedLocations){address, outermost_location(inner), .count = locations->len,
                              .loops = flows_site(sites->flows, space, address)};
    for (unsigned scope = 0; scope < site->count; scope++) {
        Location location = g_array_index(locations, Location, scope);
        CodeSpot spot = {address, scope};
        int object_line = 0;
        if (scope > 0)
            object_line = space_object_line(space, spot, (CodeSpot){address, scope - 1});
        else if (inner)
            object_line =
                space_object_line(space, spot, (CodeSpot){inner->address, inner->count - 1});
        if (location.unnamed && location.function)
            location.clues = flows_clues(sites->flows, space, address);
        keep_in_loop(site, scope, &location);
        site->locations[scope] = intern_location(sites, address, location, object_line);
    }
    site->first_shown = inner && site->count > 0 && site->callee->function &&
                        site->callee->function == site->locations[0]->function &&
                        space_in_split_body(space, inner->address);
    while (site->first_shown < site->count &&
           location_is_call_helper(site->locations[site->first_shown]))
        site->first_shown++;
    return site;
}

CachedLocations *call_sites_find(CallSites *sites, uint64_t address, const CachedLocations *inner)
{
    CachedLocations key = {.address = address, .callee = outermost_location(inner)};
    CachedLocations *site = g_hash_table_lookup(sites->known, &key);
    if (!site) {
        site = call_site_new(sites, address, inner);
        g_hash_table_add(sites->known, site);
    }
    return site;
}

const Loop *call_sites_nest(CallSites *sites, const Location *location, Loop *loops, unsigned count)
{
    const Loop *innermost = NULL;
    for (unsigned i = 0; i < count; i++) {
        int line = sources_loop_line(sites->sources, location, &loops[i]);
        if (innermost && line != loops[i].line && line == innermost->line)
            continue; /* the compiler has made two loops of one */
        loops[i].line = line;
        loops[i].outer = innermost;
        innermost = recording_loop(sites->recording, &loops[i]);
    }
    return innermost;
}
