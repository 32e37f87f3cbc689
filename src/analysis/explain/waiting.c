/* What a finding's waits hang on: another process, or other tasks' turn. */
#include "visits.h"

static const Sample *sample_at(const GArray *visits, unsigned index)
{
    return g_array_index(visits, Visit, index).observation->sample;
}

static Counterpart find_counterpart(const GArray *visits)
{
    g_auto(Ballot) names = {0};
    for (unsigned v = 0; v < visits->len; v++)
        if (wait_end(sample_at(visits, v)).pid)
            ballot_add(&names, sample_at(visits, v)->call->peer, 1);
    Counterpart found = {0};
    unsigned states[PEER_CANNOT_READ + 1] = {0};
    for (unsigned v = 0; names.most * 4 > visits->len && v < visits->len; v++) {
        const Call *call = sample_at(visits, v)->call;
        if (!wait_end(sample_at(visits, v)).pid || call->peer != names.heaviest)
            continue;
        found.several |= found.call && found.call->end.pid != call->end.pid;
        found.call = call;
        found.samples++;
        if (++states[call->end.state] > found.in_state) {
            found.state = call->end.state;
            found.in_state = states[found.state];
        }
    }
    return found;
}

/* Where tasks block as threads do, a sleep stands for no request. */
static bool is_plain_sleep(const Observation *observation)
{
    return observation->sample->task_wait == TASK_SLEEPS &&
           is_machine_code(observation->sample->stack->frames[0]->location);
}

static TaskFacts count_tasks(const GArray *visits)
{
    TaskFacts facts = {0};
    unsigned alone_in_loop = 0;
    for (unsigned v = 0, in_pause = 0; v < visits->len; v++) {
        const Visit *visit = &g_array_index(visits, Visit, v);
        const Observation *observation = visit->observation;
        const Sample *sample = observation->sample;
        bool same_pause = v > 0 && visit[-1].observation->pause == observation->pause;
        in_pause = sample->tasks + (same_pause ? in_pause : 0);
        facts.most_tasks = MAX(facts.most_tasks, in_pause);
        facts.awaiting += sample->tasks > 0;
        bool is_last = v + 1 == visits->len || visit[1].observation->pause != observation->pause;
        alone_in_loop += is_last && in_pause == 1 && sample->tasks &&
                         sample->task_wait != TASK_TICKS && !is_plain_sleep(observation) &&
                         observation->path->links[visit->position].frame->loop;
        bool runs = sample->event_loop == EVENT_LOOP_RUNS, waits = sample->state == THREAD_WAITING;
        facts.stalling += runs && (waits || sample->ready_tasks > 0);
        facts.blocking += runs && waits;
        facts.most_ready = MAX(facts.most_ready, sample->ready_tasks);
    }
    facts.serial = alone_in_loop >= 2 && alone_in_loop * 5 >= visits->len * 4;
    return facts;
}

void waiting_explain(const GArray *deadlocks, Finding *finding, const GArray *visits)
{
    unsigned stuck = 0;
    for (unsigned v = 0; v < visits->len; v++)
        stuck += deadlock_of(deadlocks, g_array_index(visits, Visit, v).observation) ||
                 peer_is_stuck(wait_end(sample_at(visits, v)).state);
    finding->stuck = stuck * 2 > visits->len;
    finding->counterpart = find_counterpart(visits);
    finding->tasks = count_tasks(visits);
    Hint *hint = &finding->hint;
    if (finding->step.location->import)
        return;
    if (finding->tasks.serial) {
        g_free(hint->type);
        *hint = (Hint){"awaiting one at a time",
                       "Does each need the answer to the last? If not, could they be started "
                       "together and gathered, with a limit on how many at once?",
                       finding->tasks.awaiting, .calls = hint->calls, .decisive = true};
    } else if (finding->tasks.blocking >= 2 && finding->tasks.blocking * 2 > visits->len &&
               !finding->stuck) {
        g_free(hint->type);
        *hint = (Hint){"blocking the event loop",
                       "No other task runs during this call. Is there a form of it to await, or "
                       "could it run in a thread?",
                       finding->tasks.blocking, .calls = hint->calls, .decisive = true};
    }
}
