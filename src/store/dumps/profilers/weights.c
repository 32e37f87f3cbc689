/* A count is that many pauses. Any other weight, such as a time, gives shares but no evidence. */
#include "profilers.h"

#include <math.h>

enum {
    WEIGHTED_PAUSES = 100,
    LEAST_PERIOD = 10000, /* counts that chance has made share no divisor as large */
    SCHEDULER_FRAMES = 6,
};

static const double MOST_WEIGHT = 1e19;

typedef struct {
    Sample sample;
    double weight;
} WeighedStack;

Weights weights_begin(void)
{
    return (Weights){.stacks = g_array_new(FALSE, FALSE, sizeof(WeighedStack))};
}

void weights_clear(Weights *weights)
{
    g_array_unref(weights->stacks);
}

bool weight_parse(const char *text, double *weight)
{
    char *end;
    if (!after_digits(text + (*text == '.')) || after_prefix(text, "0x"))
        return false;
    *weight = g_ascii_strtod(text, &end);
    return !*end && *weight < MOST_WEIGHT;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static bool is_off_cpu(const Stack *stack)
{
    static const char *const SWITCHING[] = {"finish_task_switch", "__schedule", NULL};
    for (unsigned i = 0; i < MIN(stack->depth, SCHEDULER_FRAMES); i++)
        if (starts_with_any(stack->frames[i]->location->function, SWITCHING))
            return true;
    return false;
}

void weights_add(Weights *weights, Dump *dump, double weight)
{
    WeighedStack stack = {.weight = weight};
    if (!dump_take_thread(dump, &stack.sample) || weight == 0)
        return;
    if (weight != floor(weight))
        weights->reason = weights->reason ?: "some have fractions";
    weights->total += weight;
    weights->divisor = common_divisor(weights->divisor, (uint64_t)weight);
    weights->off_cpu += is_off_cpu(stack.sample.kernel ?: stack.sample.stack);
    g_array_append_val(weights->stacks, stack);
    dump->input->spent->pauses++; /* until they are settled, to bound their memory */
}

/* A profile of time on a CPU has a few stacks in the scheduler too. */
static bool are_off_cpu(const Weights *weights)
{
    return weights->off_cpu * UINT64_C(10) > weights->stacks->len * UINT64_C(9);
}

static const char *why_no_counts(const Weights *weights)
{
    if (are_off_cpu(weights))
        return "the stacks are of threads that went to sleep";
    if (weights->stacks->len > 1 && weights->divisor >= LEAST_PERIOD)
        return "they are multiples of one period";
    return weights->total > MAX_STORED_PAUSES ? "they add up to over 1,000,000" : NULL;
}

bool weights_settle(Weights *weights, Dump *dump)
{
    const char *reason = weights->reason ?: why_no_counts(weights);
    if (!dump_check(dump, NULL))
        return !reason;
    dump->input->spent->pauses -= weights->stacks->len;
    double sum = 0;
    for (unsigned i = 0, made = 0; i < weights->stacks->len; i++) {
        WeighedStack *stack = &g_array_index(weights->stacks, WeighedStack, i);
        /* Rounding the running sum lets neighbours, which share their callers, add up. */
        sum += stack->weight;
        unsigned due = (unsigned)round(reason ? sum / weights->total * WEIGHTED_PAUSES : sum);
        if (due == made)
            continue;
        if (are_off_cpu(weights))
            stack->sample.state = THREAD_WAITING;
        g_array_append_val(dump->samples, stack->sample);
        dump_end_pause(dump, due - made);
        made = due;
    }
    dump->recording->weighted = reason;
    if (reason)
        recording_add_note(dump->recording,
                           "The numbers are taken for weights, not counts of samples: %s. Each of "
                           "the %d pauses stands for 1%% of their sum. How many samples there were "
                           "is unknown, so no finding is more than a lead.",
                           reason, WEIGHTED_PAUSES);
    return !reason;
}
