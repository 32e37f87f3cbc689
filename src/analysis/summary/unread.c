/* Time in code that no debug info would explain: another interpreter's scripts, or a JIT's. */
#include "summary.h"

/* Also sets *in_jit, if generated code comes first. */
static const UnreadLanguage *language_under(const Stack *stack, GHashTable *known, bool *in_jit)
{
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        gpointer language;
        if (!g_hash_table_lookup_extended(known, at, NULL, &language))
            g_hash_table_insert(known, (gpointer)at, language = (gpointer)unread_language(at));
        if (language)
            return language;
        *in_jit |= g_strcmp0(at->language, LANGUAGE_JIT) == 0;
    }
    return NULL;
}

void unread_find(const Paths *paths, Analysis *analysis)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_auto(Ballot) languages = {0};
    unsigned under_jit = 0;
    for (unsigned p = 0; p < paths->counted->len; p++) {
        const Path *path = paths->counted->pdata[p];
        bool in_jit = false;
        const UnreadLanguage *language = language_under(path->stack, known, &in_jit);
        if (language)
            ballot_add(&languages, language, path->samples);
        under_jit += in_jit ? path->samples : 0;
    }
    analysis->unread = languages.most * 3 > paths->observations->len ? languages.heaviest : NULL;
    analysis->in_jit = under_jit * 3 > paths->observations->len;
    if (analysis->stripped.location && unread_language(analysis->stripped.location))
        analysis->stripped = (Stripped){0};
}
