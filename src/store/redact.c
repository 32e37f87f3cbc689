#include "redact.h"
#include "pausesample/language.h"

#include <string.h>

struct Redactor {
    Recording *recording;
    GHashTable *objects;   /* an object's name -> its number */
    GHashTable *processes; /* Process -> the same without values */
    GHashTable *variants;  /* Process without values -> how many have come to that */
};

Redactor *redactor_new(Recording *recording)
{
    Redactor *redactor = g_new(Redactor, 1);
    *redactor = (Redactor){recording, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return redactor;
}

void redactor_free(Redactor *redactor)
{
    g_hash_table_unref(redactor->objects);
    g_hash_table_unref(redactor->processes);
    g_hash_table_unref(redactor->variants);
    g_free(redactor);
}

static unsigned object_number(Redactor *redactor, const Call *call, unsigned part)
{
    if (!call_object(call))
        return 0;
    /* A number means nothing outside its own part. No name holds a newline. */
    g_autofree char *name =
        call->on ? g_strdup(call->on) : g_strdup_printf("%u\n%u", part, call->on_number);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(redactor->objects, name));
    if (!number) {
        number = g_hash_table_size(redactor->objects) + 1;
        g_hash_table_insert(redactor->objects, g_steal_pointer(&name), GUINT_TO_POINTER(number));
    }
    return number;
}

const Call *redactor_call(Redactor *redactor, const Call *call, unsigned part)
{
    Call bare = *call;
    bare.detail = NULL;
    bare.timing = TIMING_NONE;
    bare.bytes = bare.seconds = bare.nanoseconds = 0;
    if (g_strcmp0(call->name, "futex") != 0) { /* that is named by its symbol, which is no value */
        bare.on = NULL;
        bare.on_number = object_number(redactor, call, part);
    }
    return recording_call(redactor->recording, &bare);
}

static char *definitions_in(const char *command)
{
    GString *found = g_string_new(NULL);
    for (unsigned i = 0; language_at(i); i++)
        if (language_at(i)->list_definitions)
            language_at(i)->list_definitions(command, found);
    return g_string_free(found, found->len == 0);
}

const Process *redactor_process(Redactor *redactor, const Process *process)
{
    process = recording_process(redactor->recording, process);
    const Process *known = g_hash_table_lookup(redactor->processes, process);
    if (known || !process->command || !strchr(process->command, ' '))
        return known ?: process;
    g_autofree char *first = g_strndup(process->command, strcspn(process->command, " "));
    g_autofree char *definitions = definitions_in(process->command);
    Process bare = *process;
    bare.command = first;
    bare.definitions = definitions;
    gpointer key = (gpointer)recording_process(redactor->recording, &bare);
    bare.variant = GPOINTER_TO_UINT(g_hash_table_lookup(redactor->variants, key)) + 1;
    g_hash_table_insert(redactor->variants, key, GUINT_TO_POINTER(bare.variant));
    known = recording_process(redactor->recording, &bare);
    g_hash_table_insert(redactor->processes, (gpointer)process, (gpointer)known);
    return known;
}
