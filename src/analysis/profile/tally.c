#include "tally.h"
#include "analysis/paths/steps.h"

bool tally_mark(TallyCounter *counter, Tally *tally, unsigned frame)
{
    const Trace *trace = counter->trace;
    if (tally->mark == trace->index + 1)
        return false;
    tally->mark = trace->index + 1;
    g_ptr_array_add(counter->marked, tally);
    const Frame *seen = trace->sample->stack->frames[frame];
    step_add_frame(&tally->step, seen, trace->samples);
    tally->step.location = seen->location;
    tally->step.mine = tally->step.mine || analysis_is_mine(counter->profile->analysis,
                                                            trace->sample->process, seen->location);
    return true;
}

static void add_pause(Tally *tally, unsigned pause)
{
    if (pause < tally->next_pause)
        return;
    tally->next_pause = pause + 1;
    tally->seen++;
    if (tally->span_count > 0 && tally->spans[tally->span_count - 1].last + 1 == pause) {
        tally->spans[tally->span_count - 1].last = pause;
    } else if (tally->span_count < KEPT_SPANS) {
        tally->spans = g_renew(Span, tally->spans, tally->span_count + 1);
        tally->spans[tally->span_count++] = (Span){pause, pause};
    }
}

void tally_traces(const Profile *profile, void (*mark)(TallyCounter *counter, void *data),
                  void *data)
{
    g_autoptr(GPtrArray) marked = g_ptr_array_new();
    g_autofree unsigned *starts = g_new0(unsigned, profile->traces->len + 1);
    for (unsigned t = 0; t < profile->traces->len; t++) {
        mark(&(TallyCounter){profile, profile->traces->pdata[t], marked}, data);
        starts[t + 1] = marked->len;
    }
    for (unsigned h = 0; h < profile->hits->len; h++) {
        const Hit *hit = &g_array_index(profile->hits, Hit, h);
        for (unsigned m = starts[hit->trace->index]; m < starts[hit->trace->index + 1]; m++)
            add_pause(marked->pdata[m], hit->pause);
    }
}

void tally_clear(Tally *tally)
{
    step_clear(&tally->step);
    g_free(tally->spans);
}
