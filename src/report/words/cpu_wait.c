/* That the program waits for a CPU: how much, why, and what that leaves of the evidence. */
#include "cpu_wait.h"

#include "wording.h"

#include <math.h>

static void append_causes(GString *out, const Analysis *analysis)
{
    const CpuWait *cpu = &analysis->cpu;
    const Recording *recording = analysis->recording;
    const Quota *quota = &recording->quota;
    g_autoptr(GString) causes = g_string_new(NULL);
    if (cpu->throttled)
        g_string_printf(
            causes,
            "cgroup %s is limited to %.3g CPU%s, and was throttled in %" G_GUINT64_FORMAT
            " of %" G_GUINT64_FORMAT " periods",
            quota->cgroup ?: "?", quota->cpus, quota->cpus == 1 ? "" : "s",
            quota->throttled_periods, quota->periods);
    if (cpu->own_threads) {
        append_separator(causes, "; ");
        g_string_append_printf(causes,
                               "its own threads outnumber its %u CPU%s (%.1f ready on average)",
                               recording->cpus, plural(recording->cpus), cpu->ready_threads);
    }
    if (cpu->other_load) {
        append_separator(causes, "; ");
        g_string_append(causes, "other load is using the CPUs");
    }
    if (causes->len > 0)
        g_string_append_printf(out, ": %s.", causes->str);
    else if (quota->cgroup && quota->periods == 0)
        g_string_append_printf(out, ". A longer -d will tell if the limit of cgroup %s is why.",
                               quota->cgroup);
    else
        g_string_append_c(out, '.');
}

static unsigned effective_pauses(const Analysis *analysis)
{
    return stats_deflate(analysis->usable, analysis->usable, analysis_inflation(analysis)).of;
}

void write_cpu_wait(Page *page, const Analysis *analysis, unsigned indent, unsigned max_lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (analysis->cpu.notable) {
        g_string_printf(text,
                        "The program is waiting for a CPU %.0f%% of the time that it could run",
                        floor(analysis->cpu.share * 100));
        g_string_append(text, analysis->cpu.since_start ? ", since it started" : "");
        append_causes(text, analysis);
    }
    unsigned worth = effective_pauses(analysis);
    if (worth < analysis->usable * (analysis->cpu.notable ? 1 : 0.75) &&
        !analysis->recording->weighted) {
        append_separator(text, " ");
        g_string_append_printf(text,
                               "Pauses between which a thread got no CPU count as one, so these "
                               "%u are worth about %u. A longer -d helps.",
                               analysis->usable, worth);
    }
    if (text->len == 0)
        return;
    page_move_to(page, indent);
    page_flow(page, WARNING, MAX(max_lines, 4), "%s", text->str);
}

static json_t *quota_json(const Quota *quota)
{
    if (!quota->cgroup)
        return NULL;
    return json_pack("{s:s, s:f, s:I, s:I, s:f}", "name", quota->cgroup, "cpus", quota->cpus,
                     "periods", (json_int_t)quota->periods, "throttled_periods",
                     (json_int_t)quota->throttled_periods, "throttled_seconds",
                     quota->throttled_seconds);
}

json_t *cpu_wait_json(const Analysis *analysis)
{
    const CpuWait *cpu = &analysis->cpu;
    if (cpu->running_seconds + cpu->waiting_seconds <= 0)
        return json_null();
    json_t *causes = json_array();
    if (cpu->throttled)
        json_array_append_new(causes, json_string("throttled"));
    if (cpu->own_threads)
        json_array_append_new(causes, json_string("own_threads"));
    if (cpu->other_load)
        json_array_append_new(causes, json_string("other_load"));
    unsigned cpus = analysis->recording->cpus;
    return json_pack("{s:b, s:b, s:f, s:o, s:f, s:o?, s:o?, s:i}", "waiting_for_cpu", cpu->notable,
                     "since_start", cpu->since_start, "share", round(cpu->share * 1e4) / 1e4,
                     "causes", causes, "ready_threads", round(cpu->ready_threads * 100) / 100,
                     "cpus", cpus ? json_integer(cpus) : NULL, "cgroup",
                     quota_json(&analysis->recording->quota), "effective_pauses",
                     effective_pauses(analysis));
}
