/* --format json. It is written a thread at a time, so memory does not grow with the run. */
#include "report/formats.h"
#include "report/words/cpu_wait.h"
#include "report/words/debug_info.h"
#include "report/words/waiting.h"
#include "report/words/wording.h"

#include <jansson.h>
#include <math.h>

enum { DUMP_FLAGS = JSON_ENCODE_ANY | JSON_REAL_PRECISION(10) };

/* Writes `before`, then `value`, which it takes over. */
static void put(FILE *out, const char *before, json_t *value)
{
    fputs(before, out);
    json_dumpf(value, out, DUMP_FLAGS);
    json_decref(value);
}

static double rounded(double value, double scale)
{
    return round(value * scale) / scale;
}

static json_t *line_json(int line)
{
    return line ? json_integer(line) : json_null();
}

static json_t *location_json(const Location *location)
{
    return json_pack("{s:s?, s:s?, s:o, s:b, s:s?, s:s?}", "function", location->function, "file",
                     location->file, "line", line_json(location->line), "approximate",
                     location->approximate, "module", location->module, "clues", location->clues);
}

/* Adds the members of `more`, which it takes over. */
static json_t *with(json_t *object, json_t *more)
{
    json_object_update_new(object, more);
    return object;
}

static json_t *count_json(uint64_t count)
{
    return count ? json_integer((json_int_t)MIN(count, INT64_MAX)) : json_null();
}

static json_t *frame_loops_json(const Frame *frame)
{
    json_t *loops = json_array();
    for (const Loop *loop = frame->loop; loop; loop = loop->outer)
        json_array_insert_new(
            loops, 0,
            json_pack("{s:o, s:o, s:o, s:b, s:o, s:b, s:b, s:s?}", "line", line_json(loop->line),
                      "last_line", line_json(loop->last_line), "iterations", count_json(loop->size),
                      "at_least", loop->at_least, "pass", count_json(loop->pass), "endless",
                      loop->endless, "again", loop->again, "scan", loop->scan));
    return loops;
}

static json_t *frame_json(const Analysis *analysis, const Process *process, const Frame *frame)
{
    const Location *location = frame->location;
    json_t *args = json_array();
    for (unsigned i = 0; i < frame->arg_count; i++) {
        const Value *arg = &frame->args[i];
        g_autofree char *text = value_text(arg);
        json_array_append_new(args, json_pack("{s:s?, s:s?, s:b, s:b}", "name", arg->name, "value",
                                              text, "late", arg->late, "whole", arg->whole));
    }
    return with(location_json(location),
                json_pack("{s:s, s:b, s:b, s:b, s:b, s:o, s:o}", "language",
                          location->language ?: "native", "inlined", location->inlined, "mine",
                          analysis_is_mine(analysis, process, location), "guessed", frame->guessed,
                          "tail_call", frame->tail_call, "args", args, "loops",
                          frame_loops_json(frame)));
}

static json_t *call_json(const Call *call)
{
    const Call *known = call ?: &(Call){0};
    g_autofree char *detail = call_detail(known);
    return json_pack("{s:s?, s:s?, s:s?}", "call", known->name, "on", known->on, "detail", detail);
}

static json_t *thread_json(const Analysis *analysis, const Sample *sample, SampleRole role)
{
    static const char *const NEEDS[] = {NULL, "work", "data", "answer"};
    const Stack *stack = sample->stack;
    json_t *frames = json_array();
    for (unsigned i = 0; i < stack->depth; i++)
        json_array_append_new(frames, frame_json(analysis, sample->process, stack->frames[i]));
    bool waits = role == ROLE_IDLE || role == ROLE_GIL || sample->state == THREAD_WAITING ||
                 (sample->state == THREAD_STOPPED && sample->call);
    json_t *wait = waits
                       ? with(call_json(sample->call),
                              json_pack("{s:o?, s:s?, s:o?}", "holder",
                                        sample->holder ? json_integer(sample->holder) : NULL, "for",
                                        sample->call ? NEEDS[sample->call->end.need] : NULL, "peer",
                                        peer_json(sample->call)))
                       : NULL;
    json_t *busy_in = !waits && sample->call ? call_json(sample->call) : NULL;
    return json_pack("{s:i, s:i, s:s?, s:s, s:f, s:b, s:s?, s:I, s:o?, s:o?, s:s?, s:o}", "pid",
                     sample->process->pid, "tid", sample->tid, "name", sample->name, "state",
                     sample_state_name(sample, role), "stopped_us", rounded(sample->stopped_us, 10),
                     "complete", stack->depth > 0 && !stack->cut, "cut", stack->cut, "wakeups",
                     (json_int_t)sample->wakeups, "wait", wait, "busy_in", busy_in, "loading",
                     sample->loading, "frames", frames);
}

static json_t *circumstances_json(const Analysis *analysis, unsigned pause, const Sample *sample)
{
    if (sample->tasks)
        return json_pack("{s:i}", "count", sample->tasks);
    json_t *kernel = json_array();
    for (unsigned i = 0; sample->kernel && i < sample->kernel->depth; i++)
        json_array_append_new(kernel, json_string(sample->kernel->frames[i]->location->function));
    return json_pack("{s:b, s:b, s:o?, s:o}", "echo", analysis_is_echo(analysis, pause, sample),
                     "holds_gil", sample->holds_gil, "ready_tasks",
                     sample->event_loop == EVENT_LOOP_RUNS ? json_integer(sample->ready_tasks)
                                                           : NULL,
                     "kernel", kernel);
}

static void write_samples(const Analysis *analysis, unsigned index, bool tasks, FILE *out)
{
    const Pause *pause = recording_pause(analysis->recording, index);
    const char *separator = "\n   ";
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Sample *sample = &pause->samples[s];
        SampleRole role = analysis_role(analysis, index, s);
        if (role == ROLE_LEFT_OUT || tasks != (sample->tasks > 0))
            continue;
        put(out, separator,
            with(thread_json(analysis, sample, role), circumstances_json(analysis, index, sample)));
        separator = ",\n   ";
    }
}

static void write_pause(const Analysis *analysis, unsigned index, FILE *out)
{
    const Pause *pause = recording_pause(analysis->recording, index);
    put(out, index ? ",\n  {\"time\": " : "\n  {\"time\": ", json_real(rounded(pause->time, 1e6)));
    fputs(", \"threads\": [", out);
    write_samples(analysis, index, false, out);
    fputs("], \"tasks\": [", out);
    write_samples(analysis, index, true, out);
    fputs("]}", out);
}

static json_t *step_json(const Step *step)
{
    json_t *args = json_array();
    for (unsigned a = 0; a < step->arg_count; a++) {
        const ArgValues *arg = &step->args[a];
        json_t *values = json_array();
        for (unsigned v = 0; v < arg->value_count; v++) {
            g_autofree char *text = value_text(arg->values[v]);
            json_array_append_new(values, json_string(text));
        }
        json_array_append_new(args, json_pack("{s:s, s:o, s:b, s:b}", "name", arg->name, "values",
                                              values, "same",
                                              arg->value_count == 1 && arg->exact == step->samples,
                                              "late", arg->late));
    }
    return with(location_json(step->location), json_pack("{s:o}", "args", args));
}

static json_t *activities_json(const unsigned counts[ACTIVITY_COUNT])
{
    json_t *object = json_object();
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        json_object_set_new(object, activity_name(activity), json_integer(counts[activity]));
    return object;
}

static json_t *finding_import_json(const Finding *finding)
{
    const char *module = finding->step.location->import;
    if (!module)
        return json_pack("{s:n}", "import");
    json_t *modules = json_array();
    for (unsigned i = 0; i < finding->modules->len; i++) {
        const NameCount *entry = &g_array_index(finding->modules, NameCount, i);
        json_array_append_new(
            modules, json_pack("{s:s, s:i}", "module", entry->name, "samples", entry->samples));
    }
    return json_pack("{s:{s:s, s:o, s:o}}", "import", "module", module, "activities",
                     activities_json(finding->activities), "modules", modules);
}

static json_t *import_json(const Import *import)
{
    const Location *at = import->location;
    return json_pack("{s:s, s:i, s:i, s:s?, s:s?, s:o, s:o}", "module", at->import, "seen",
                     import->seen, "self", import->self, "importer",
                     import->importer ? import->importer->location->import : NULL, "file", at->file,
                     "line", line_json(at->line), "activities",
                     activities_json(import->activities));
}

static json_t *range_json(Range range)
{
    return json_pack("{s:f, s:f}", "low", rounded(range.low, 1e4), "high",
                     rounded(range.high, 1e4));
}

static json_t *objects_json(const CallSummary *calls)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < calls->object_count; i++)
        json_array_append_new(list, json_string(calls->objects[i]));
    return list;
}

static json_t *holders_json(const GArray *holders)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < holders->len; i++) {
        const Holder *holder = &g_array_index(holders, Holder, i);
        bool in_call = holder->call.samples * 2 > holder->pauses && !holder->call.names_vary;
        json_array_append_new(
            list, with(location_json(holder->location ?: &(Location){0}),
                       json_pack("{s:i, s:i, s:s?}", "tid", holder->sample->tid, "seen",
                                 holder->pauses, "call", in_call ? holder->call.name : NULL)));
    }
    return list;
}

static json_t *allocators_json(const Finding *finding)
{
    json_t *lines = finding->collects ? json_array() : NULL;
    for (unsigned i = 0; lines && i < KEPT_ALLOCATORS && finding->allocators[i].location; i++) {
        const Location *at = finding->allocators[i].location;
        json_array_append_new(lines, json_pack("{s:s?, s:s?, s:i, s:i}", "function", at->function,
                                               "file", at->file, "line", at->line, "seen",
                                               finding->allocators[i].seen));
    }
    return lines;
}

static json_t *explanation_json(const Finding *finding)
{
    g_autofree char *activity = activity_label(&finding->hint), *question = question_label(finding);
    const Repeat *repeat = &finding->repeat;
    g_autofree char *arguments = repeat->calls ? arguments_label(repeat->frame, NULL) : NULL;
    json_t *repeated = repeat->calls
                           ? json_pack("{s:s, s:s, s:i}", "function", repeat->location->function,
                                       "arguments", arguments, "calls", repeat->calls)
                           : NULL;
    json_t *holding = finding_holds_lock(finding)
                          ? json_pack("{s:o, s:i}", "locks", objects_json(&finding->blocks.locks),
                                      "waiters", finding->blocks.most_waiters)
                          : NULL;
    return json_pack("{s:s?, s:s?, s:o, s:o?, s:o, s:o?, s:o, s:o*}", "activity", activity,
                     "question", question, "on", objects_json(&finding->hint.calls), "repeated",
                     repeated, "holders", holders_json(finding->holders), "holding", holding,
                     "thread_share", range_json(finding->thread_share), "allocators",
                     allocators_json(finding));
}

static json_t *estimate_json(double count)
{
    return count >= 1 ? json_integer((json_int_t)fmin(round(count), 1e18)) : json_null();
}

static json_t *loops_json(const Finding *finding)
{
    static const char *const KINDS[] = {"loop", "scan", "recursion"};
    json_t *list = json_array();
    for (unsigned i = 0; i < finding->loops->len; i++) {
        const LoopFacts *loop = &g_array_index(finding->loops, LoopFacts, i);
        Passes passes = loop->passes;
        json_array_append_new(
            list, with(location_json(&loop->location),
                       json_pack("{s:s, s:s?, s:o, s:o, s:o}", "kind", KINDS[loop->kind], "scan",
                                 loop->scan, "iterations",
                                 estimate_json(passes.at_least ? 0 : passes.count), "at_least",
                                 estimate_json(passes.at_least ? passes.count : 0), "per_second",
                                 estimate_json(round_estimate(loop->per_second)))));
    }
    return list;
}

/* What a finding and the place inside its library have alike. */
static json_t *cause_json(const Finding *finding)
{
    g_autofree char *why = loops_label(finding);
    json_t *lines = finding->merged.first
                        ? json_pack("{s:i, s:i, s:i}", "first", finding->merged.first, "last",
                                    finding->merged.last, "seen_on_line", finding->merged.on_line)
                        : NULL;
    return json_pack("{s:o, s:s?, s:b, s:o, s:o?}", "loops", loops_json(finding), "why", why,
                     "grows_faster", finding->grows, "calls_per_second",
                     estimate_json(round_estimate(finding->calls_per_second)), "lines", lines);
}

static json_t *inside_json(const Analysis *analysis, const Finding *finding)
{
    const Finding *inside = finding_inside(finding);
    if (!inside)
        return NULL;
    const Package *package = finding->package ?: &(Package){0};
    const Location *at = inside->step.location;
    return with(with(location_json(at), cause_json(inside)),
                json_pack("{s:s?, s:s?, s:i, s:s?}", "package", package->name, "version",
                          package->version, "seen", inside->pauses->len, "source",
                          recording_source(analysis->recording, at->file, at->line)));
}

static json_t *finding_json(const Analysis *analysis, const Finding *finding)
{
    json_t *pauses = json_array(), *chain = json_array();
    for (unsigned i = 0; i < finding->pauses->len; i++)
        json_array_append_new(pauses,
                              json_integer(g_array_index(finding->pauses, unsigned, i) + 1));
    for (unsigned i = 0; i < finding->chain->len; i++)
        json_array_append_new(chain, step_json(&g_array_index(finding->chain, Step, i)));
    const Location *location = finding->step.location;
    Range share = finding->share;
    json_t *speedup = !finding_has_speedup(analysis, finding)
                          ? NULL
                          : json_pack("{s:f, s:f}", "low", rounded(1 / (1 - share.low), 100),
                                      "high", rounded(1 / (1 - share.high), 100));
    json_t *object = with(step_json(&finding->step), finding_import_json(finding));
    with(with(object, explanation_json(finding)), cause_json(finding));
    with(object, finding_waits_json(analysis, finding));
    with(object, json_pack("{s:o?}", "inside", inside_json(analysis, finding)));
    return with(
        object,
        json_pack("{s:i, s:i, s:{s:f, s:f}, s:o?, s:s, s:o, s:i, s:s?, s:i, s:b, s:s?, s:o}",
                  "seen", finding->pauses->len, "of", analysis->usable, "share", "low",
                  rounded(share.low, 1e4), "high", rounded(share.high, 1e4), "speedup", speedup,
                  "confidence", confidence_name(finding->confidence), "pauses", pauses, "pid",
                  finding->process->pid, "process", finding->process->name, "threads",
                  finding->thread_count, "own_time", finding->own_time, "source",
                  recording_source(analysis->recording, location->file, location->line), "chain",
                  chain));
}

static json_t *processes_json(const Analysis *analysis)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < analysis->processes->len; i++) {
        const Process *process = analysis->processes->pdata[i];
        json_array_append_new(list, json_pack("{s:i, s:s?, s:s?, s:s?}", "pid", process->pid,
                                              "name", process->name, "program", process->program,
                                              "command", process->command));
    }
    return list;
}

static json_t *programs_json(const GArray *programs)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < programs->len; i++) {
        const Program *program = &g_array_index(programs, Program, i);
        json_array_append_new(list,
                              json_pack("{s:s?, s:s?, s:i, s:i}", "name", program->process->name,
                                        "program", program->process->program, "seen", program->seen,
                                        "processes", program->process_count));
    }
    return list;
}

static json_t *missed_json(const GArray *missed)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < missed->len; i++) {
        const ReasonCount *entry = &g_array_index(missed, ReasonCount, i);
        json_array_append_new(
            list, json_pack("{s:s?, s:i}", "reason", entry->reason, "samples", entry->samples));
    }
    return list;
}

static json_t *deadlocks_json(const GArray *deadlocks, bool suspected)
{
    json_t *list = json_array();
    for (unsigned d = 0; d < deadlocks->len; d++) {
        const Deadlock *deadlock = &g_array_index(deadlocks, Deadlock, d);
        if (suspected != (deadlock->stuck_threads > 0))
            continue;
        json_t *threads = json_array();
        for (unsigned i = 0; i < deadlock->threads->len; i++) {
            const BlockedThread *stuck = &g_array_index(deadlock->threads, BlockedThread, i);
            const Sample *sample = stuck->sample;
            json_array_append_new(
                threads, with(json_pack("{s:i, s:i, s:s?, s:s?, s:o}", "pid", sample->process->pid,
                                        "tid", sample->tid, "name", sample->name, "lock",
                                        sample->call->on, "holder", count_json(sample->holder)),
                              location_json(stuck->location)));
        }
        json_array_append_new(list, json_pack("{s:i, s:i, s:o}", "first_pause",
                                              deadlock->first_pause + 1, "last_pause",
                                              deadlock->last_pause + 1, "threads", threads));
    }
    return list;
}

static json_t *progress_json(const GArray *files)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < files->len; i++) {
        const FileProgress *file = &g_array_index(files, FileProgress, i);
        json_array_append_new(list,
                              json_pack("{s:s?, s:i, s:I, s:I, s:I, s:f, s:f}", "path", file->path,
                                        "pid", file->pid, "size", (json_int_t)file->size,
                                        "first_position", (json_int_t)file->first_position,
                                        "last_position", (json_int_t)file->last_position, "seconds",
                                        rounded(file->last_time - file->first_time, 1e6),
                                        "bytes_per_second", round(progress_rate(file))));
    }
    return list;
}

static json_t *counts_json(const Analysis *analysis)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < analysis->recording->counts->len; i++) {
        const CallCount *count = &g_array_index(analysis->recording->counts, CallCount, i);
        Range each = analysis_call_time(analysis, count).seconds;
        json_t *per_call = each.high > 0 ? json_pack("{s:f, s:f}", "low", rounded(each.low, 1e9),
                                                     "high", rounded(each.high, 1e9))
                                         : NULL;
        json_array_append_new(
            list, json_pack("{s:s?, s:I, s:f, s:b, s:f, s:b, s:s?, s:s?, s:o?}", "function",
                            count->function, "count", (json_int_t)count->count, "seconds",
                            rounded(count->seconds, 1e6), "whole_run", count->whole_run,
                            "cost_seconds", rounded(count->cost_seconds, 1e6), "during_pauses",
                            count->during_pauses, "process", count->process, "caveat",
                            count->caveat, "seconds_per_call", per_call));
    }
    return list;
}

static json_t *busy_children_json(const Analysis *analysis)
{
    const BusyChildren *children = &analysis->busy_children;
    g_autofree char *advice = busy_children_label(analysis);
    return !advice ? json_null()
                   : json_pack("{s:i, s:i, s:i, s:s}", "pid", children->process->pid, "seen",
                               children->seen, "most", children->most, "advice", advice);
}

static void write_run(const Analysis *analysis, FILE *out)
{
    static const char *const ENDINGS[] = {"schedule", "user", "exit", "failure", "unknown"};
    const Recording *recording = analysis->recording;
    json_t *notes = json_array();
    for (unsigned i = 0; i < recording->notes->len; i++)
        json_array_append_new(notes, json_string(recording->notes->pdata[i]));
    put(out, ",\n \"seconds\": ", json_real(rounded(recording->seconds, 1e6)));
    put(out, ",\n \"stopped_us\": ", json_real(rounded(recording->stopped_us, 10)));
    put(out, ",\n \"pauses_wanted\": ", json_integer(recording->pauses_wanted));
    put(out, ",\n \"ended_by\": ", json_string(ENDINGS[recording->ending]));
    put(out, ",\n \"processes\": ", processes_json(analysis));
    put(out, ",\n \"programs\": ", programs_json(analysis->programs));
    put(out, ",\n \"notes\": ", notes);
    put(out, ",\n \"cpu_wait\": ", cpu_wait_json(analysis));
    put(out, ",\n \"missing_debug_info\": ", debug_info_json(analysis));
    put(out, ",\n \"missed\": ", missed_json(analysis->missed));
    put(out, ",\n \"deadlocks\": ", deadlocks_json(analysis->deadlocks, false));
    put(out, ",\n \"suspected_deadlocks\": ", deadlocks_json(analysis->deadlocks, true));
    put(out, ",\n \"busy_children\": ", busy_children_json(analysis));
    put(out, ",\n \"event\": ",
        recording->event ? json_pack("{s:s, s:I}", "name", recording->event, "count",
                                     (json_int_t)recording->events)
                         : json_null());
    put(out, ",\n \"progress\": ", progress_json(recording->progress));
}

void json_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    fputs("{\"version\": 1", out);
    write_run(analysis, out);
    fputs(",\n \"findings\": [", out);
    for (unsigned i = 0; i < analysis->findings->len; i++)
        put(out, i ? ",\n  " : "\n  ",
            finding_json(analysis, &g_array_index(analysis->findings, Finding, i)));
    fputs("],\n \"imports\": [", out);
    for (unsigned i = 0; i < analysis->imports->len; i++)
        put(out, i ? ",\n  " : "\n  ", import_json(analysis->imports->pdata[i]));
    put(out, "],\n \"calls\": ", counts_json(analysis));
    fputs(",\n \"pauses\": [", out);
    for (unsigned p = 0; p < analysis->recording->pauses->len && !ferror(out); p++)
        write_pause(analysis, p, out);
    fputs("]}\n", out);
}
