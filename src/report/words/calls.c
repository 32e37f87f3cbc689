/* System calls as the text views spell them. */
#include "wording.h"

#include <inttypes.h>
#include <string.h>

static bool share_folder(const char *a, const char *b)
{
    size_t folder = base_name(a) - a;
    return a[0] == '/' && (size_t)(base_name(b) - b) == folder && strncmp(a, b, folder) == 0;
}

static bool is_folder_of(const char *folder, const char *file)
{
    return file[0] == '/' && g_str_has_prefix(file, folder) &&
           base_name(file) == file + strlen(folder) + 1;
}

static bool holds_another(const CallSummary *calls, const char *object)
{
    for (unsigned i = 0; i < calls->object_count; i++)
        if (is_folder_of(object, calls->objects[i]))
            return true;
    return false;
}

char *objects_label(const CallSummary *calls, bool with_folders)
{
    GString *out = g_string_new(NULL);
    const char *previous = NULL;
    bool folder = false;
    for (unsigned i = 0; i < calls->object_count; i++) {
        const char *object = calls->objects[i];
        if (holds_another(calls, object)) {
            folder = true;
            continue;
        }
        bool brief = with_folders ? previous && share_folder(previous, object)
                                  : object[0] == '/' && !g_str_has_prefix(object, "/dev/");
        append_separator(out, ", ");
        g_string_append(out, brief && *base_name(object) ? base_name(object) : object);
        previous = object;
    }
    if (calls->more_objects || (folder && with_folders))
        g_string_append(out, calls->more_objects ? " and others" : " and the folder");
    return g_string_free(out, FALSE);
}

char *call_detail(const Call *call)
{
    if (call->bytes)
        return g_strdup_printf("%" PRIu64 " byte%s", call->bytes, call->bytes == 1 ? "" : "s");
    double seconds = (double)call->seconds + (double)call->nanoseconds / NS_PER_S;
    g_autofree char *time = text_duration(seconds);
    switch (call->timing) {
    case TIMING_LENGTH:
        return g_strconcat("for ", time, NULL);
    case TIMING_LEFT:
        return g_strconcat("with ", time, " left", NULL);
    case TIMING_DEADLINE:
        return g_strdup("until a set time");
    case TIMING_TIMEOUT:
        return seconds > 0 ? g_strconcat("for at most ", time, NULL) : g_strdup("without waiting");
    default:
        return g_strdup(call->detail);
    }
}

char *calls_label(const CallSummary *calls)
{
    GString *out = g_string_new(calls->names_vary ? "system calls" : calls->name ?: "a system call");
    g_autofree char *objects = objects_label(calls, true);
    g_autofree char *detail = calls->detailed ? call_detail(calls->detailed) : NULL;
    if (*objects)
        g_string_append_printf(out, " on %s", objects);
    if (calls->least_bytes < calls->most_bytes)
        g_string_append_printf(out, ", %" PRIu64 " to %" PRIu64 " bytes", calls->least_bytes,
                               calls->most_bytes);
    else if (detail && !calls->names_vary)
        g_string_append_printf(out, "%s %s%s", calls->most_bytes ? "," : "", detail,
                               calls->details_vary ? " (it varies)" : "");
    return g_string_free(out, FALSE);
}

char *call_label(const Call *call)
{
    CallSummary one = {0};
    call_summary_add(&one, call);
    return calls_label(&one);
}

char *activity_label(const Hint *hint)
{
    if (hint->type)
        return g_strdup_printf("%s %s %s", hint->activity,
                               strchr("AEIOaeio", hint->type[0]) ? "an" : "a", hint->type);
    return g_strdup(hint->activity);
}

char *thread_label(const Sample *sample)
{
    if (!sample->name || sample->name == sample->process->name)
        return g_strdup_printf("thread %d", sample->tid);
    return g_strdup_printf("thread %d (%s)", sample->tid, sample->name);
}

char *line_label(const Location *location)
{
    g_autofree char *place = short_place(location), *function = short_function(location);
    if (!location->line || code_labels(location).top_level)
        return g_steal_pointer(&place);
    return g_strdup_printf("%s in %s", place, function);
}
