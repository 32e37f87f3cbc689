/* --format speedscope: a sampled profile for each thread, in time order. */
#include "report/formats.h"
#include "report/words/functions.h"

#include <jansson.h>

/* Writes `before`, then `value`, which it takes over. */
static void put(FILE *out, const char *before, json_t *value)
{
    fputs(before, out);
    json_dumpf(value, out, JSON_ENCODE_ANY);
    json_decref(value);
}

static json_t *frame_json(const Function *function)
{
    const Location *location = function->location;
    g_autofree char *name = function_full_name(function);
    return json_pack("{s:s, s:s*, s:o*}", "name", name, "file", location->file ?: location->module,
                     "line",
                     location->function_line ? json_integer(location->function_line) : NULL);
}

/* A list of Traces for each thread, the threads in order of appearance. */
static GPtrArray *split_by_thread(const Profile *profile)
{
    GPtrArray *threads = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned h = 0; h < profile->hits->len; h++) {
        const Trace *trace = g_array_index(profile->hits, Hit, h).trace;
        g_autofree char *key =
            g_strdup_printf("%p %d", (const void *)trace->sample->process, trace->sample->tid);
        GPtrArray *traces = g_hash_table_lookup(known, key);
        if (!traces) {
            traces = g_ptr_array_new();
            g_ptr_array_add(threads, traces);
            g_hash_table_insert(known, g_steal_pointer(&key), traces);
        }
        g_ptr_array_add(traces, (gpointer)trace);
    }
    return threads;
}

static void write_thread(const Profile *profile, const GPtrArray *traces, FILE *out)
{
    const Sample *sample = ((const Trace *)traces->pdata[traces->len - 1])->sample;
    double weight = profile->pause_seconds > 0 ? profile->pause_seconds : 1;
    put(out, "\n {\"type\": \"sampled\", \"name\": ",
        json_sprintf("%s (pid %d), thread %d (%s)", sample->process->name ?: "?",
                     sample->process->pid, sample->tid, sample->name ?: "?"));
    fprintf(out, ", \"unit\": \"%s\", \"startValue\": 0, \"endValue\": %.12g,\n  \"samples\": [",
            profile->pause_seconds > 0 ? "seconds" : "none", weight * traces->len);
    for (unsigned t = 0; t < traces->len; t++) {
        const Trace *trace = traces->pdata[t];
        fputs(t ? ",[" : "[", out);
        for (unsigned i = trace->depth; i-- > 0;)
            fprintf(out, "%u%c", trace->functions[i]->index, i ? ',' : ']');
    }
    fputs("],\n  \"weights\": [", out);
    for (unsigned t = 0; t < traces->len; t++)
        fprintf(out, "%s%.12g", t ? "," : "", weight);
    fputs("]}", out);
}

void speedscope_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED,
                      FILE *out)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(GPtrArray) threads = split_by_thread(profile);
    g_autofree char *title = profile_title(profile);
    put(out,
        "{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
        "\"exporter\": \"pausesample\", \"name\": ",
        json_string(title));
    fputs(",\n\"shared\": {\"frames\": [", out);
    for (unsigned f = 0; f < profile->functions->len; f++)
        put(out, f ? ",\n " : "\n ", frame_json(profile->functions->pdata[f]));
    fputs("]},\n\"profiles\": [", out);
    for (unsigned t = 0; t < threads->len; t++) {
        fputs(t ? "," : "", out);
        write_thread(profile, threads->pdata[t], out);
    }
    fputs("]}\n", out);
}
