#include "steps.h"

static ArgValues *values_for(Step *step, const Value *arg, unsigned position)
{
    if (position < step->arg_count && step->args[position].name == arg->name)
        return &step->args[position];
    for (unsigned i = 0; i < step->arg_count; i++)
        if (step->args[i].name == arg->name)
            return &step->args[i];
    step->args = g_renew(ArgValues, step->args, step->arg_count + 1);
    step->args[step->arg_count] = (ArgValues){.name = arg->name};
    return &step->args[step->arg_count++];
}

/* Values that read alike may differ in what is known of them, or in the format they came from. */
static bool is_listed(const ArgValues *seen, const Value *arg)
{
    for (unsigned i = 0; i < seen->value_count; i++)
        if (values_identical(seen->values[i], arg))
            return true;
    g_autofree char *text = seen->value_count ? value_text(arg) : NULL;
    for (unsigned i = 0; i < seen->value_count; i++) {
        g_autofree char *other = value_text(seen->values[i]);
        if (g_str_equal(text, other))
            return true;
    }
    return false;
}

static void add_value(ArgValues *seen, const Value *arg, unsigned samples)
{
    seen->known += samples;
    seen->exact += value_is_exact(arg) ? samples : 0;
    seen->late |= arg->late;
    if (seen->value_count < KEPT_VALUES && !is_listed(seen, arg))
        seen->values[seen->value_count++] = arg;
}

void step_add(Step *step, const Link *link, unsigned samples)
{
    step->location = &link->site->location;
    step->mine = link->site->mine;
    step->recursive |= link->calls > 1;
    step_add_frame(step, link->frame, samples);
}

void step_add_frame(Step *step, const Frame *frame, unsigned samples)
{
    step->samples += samples;
    step->guessed = frame->guessed && (step->guessed || step->samples == samples);
    for (unsigned i = 0; i < frame->arg_count; i++) {
        const Value *arg = &frame->args[i];
        if (!arg->name)
            continue;
        ArgValues *seen = values_for(step, arg, i);
        if (arg->kind != VALUE_UNKNOWN)
            add_value(seen, arg, samples);
    }
}

static LoopSizes *sizes_for(Step *step, const Loop *loop)
{
    if (!step->loops)
        step->loops = array_new(sizeof(LoopSizes), NULL);
    unsigned place = 0;
    for (unsigned i = 0; i < step->loops->len; i++) {
        const Loop *known = g_array_index(step->loops, LoopSizes, i).loop;
        if (known->line == loop->line && known->scan == loop->scan &&
            (loop->line || known->id == loop->id))
            return &g_array_index(step->loops, LoopSizes, i);
        place += known->depth < loop->depth;
    }
    g_array_insert_vals(step->loops, place, &(LoopSizes){.loop = loop}, 1);
    return &g_array_index(step->loops, LoopSizes, place);
}

void step_add_loops(Step *step, const Nests *nests, const Location *at, const Frame *frame)
{
    for (const Loop *loop = frame->loop; loop && !in_c_library(at); loop = loop->outer) {
        LoopSizes *sizes = sizes_for(step, loop);
        Passes passes = nests_passes(nests, at, loop);
        sizes->last_line = MAX(sizes->last_line, loop->last_line);
        if (!passes.at_least)
            sizes->fewest = MIN(sizes->fewest ?: passes.count, passes.count);
        if (passes.count > sizes->most.count)
            sizes->most = passes;
        sizes->large = sizes->most.count >= LARGE_LOOP && !(loop->endless && sizes->most.at_least);
    }
}

void step_add_echoes(Step *step, const Frame *frame, unsigned echoes)
{
    for (unsigned i = 0; echoes > 0 && i < frame->arg_count; i++)
        if (frame->args[i].name && frame->args[i].kind != VALUE_UNKNOWN)
            values_for(step, &frame->args[i], i)->echoes += echoes;
}

void step_discount_echoes(Step *step)
{
    for (unsigned i = 0; i < step->arg_count; i++) {
        ArgValues *arg = &step->args[i];
        if (arg->value_count == 1 && arg->known < arg->echoes + 2)
            arg->known = 1;
        if (arg->exact < arg->echoes + 2)
            arg->exact = MIN(arg->exact, 1);
    }
}

void step_clear(gpointer step)
{
    g_free(((Step *)step)->args);
    g_clear_pointer(&((Step *)step)->loops, g_array_unref);
}

static void add_object(CallSummary *summary, const char *object)
{
    unsigned i = 0;
    while (i < summary->object_count && summary->objects[i] != object)
        i++;
    if (i < summary->object_count)
        return;
    if (i < KEPT_OBJECTS)
        summary->objects[summary->object_count++] = object;
    else
        summary->more_objects = true;
}

static bool details_differ(const Call *a, const Call *b)
{
    if (a->detail || b->detail) /* words cannot be set against numbers */
        return a->detail && b->detail && a->detail != b->detail;
    return a->bytes != b->bytes || a->timing != b->timing || a->seconds != b->seconds ||
           a->nanoseconds != b->nanoseconds;
}

void call_summary_add(CallSummary *summary, const Call *call)
{
    if (!call)
        return;
    if (summary->samples++ == 0)
        summary->name = call->name;
    summary->names_vary |= call->name != summary->name;
    if (call->on)
        add_object(summary, call->on);
    if (call->timing || call->bytes || call->detail) {
        summary->details_vary |= summary->detailed && details_differ(summary->detailed, call);
        summary->detailed = call;
    }
    if (call->bytes) {
        summary->least_bytes = MIN(summary->least_bytes ?: call->bytes, call->bytes);
        summary->most_bytes = MAX(summary->most_bytes, call->bytes);
    }
}
