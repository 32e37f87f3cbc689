/* Which module's debug info is missed most. */
#include "summary.h"

/* The innermost frame that is more than the language's runtime, if it has no file; or NULL. */
static const Location *nameless_place(const Paths *paths, const Stack *stack)
{
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        if (claim_of(paths->owners, at) > CLAIM_RUNTIME && !at->interpreter)
            return !at->file && !at->language && at->module && *at->module == '/' ? at : NULL;
    }
    return NULL;
}

Stripped stripped_find(const Paths *paths)
{
    g_auto(Ballot) modules = {0};
    Stripped found = {0};
    for (unsigned p = 0; p < paths->counted->len; p++) {
        const Path *path = paths->counted->pdata[p];
        const Location *at = nameless_place(paths, path->stack);
        if (!at)
            continue;
        ballot_add(&modules, at->module, path->samples);
        found.location = modules.heaviest == at->module ? at : found.location;
    }
    if (!found.location || modules.total * 2 < paths->observations->len)
        return (Stripped){0};
    found.package = recording_package(paths->recording, found.location);
    return found;
}
