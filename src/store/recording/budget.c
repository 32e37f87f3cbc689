#include "budget.h"

#include <string.h>

enum { BYTES_PER_FRAME = 256, PAIRS_PER_FRAME = 512, BYTES_PER_VALUE = 24 };

static uint64_t work_of_text(const char *text)
{
    return text ? strlen(text) / BYTES_PER_FRAME : 0;
}

/* About as many as it takes to spell it. */
static uint64_t bytes_of_value(const Value *value)
{
    uint64_t bytes = BYTES_PER_VALUE + strlen(value->name ?: "") + strlen(value->text ?: "");
    for (unsigned i = 0; i < value->part_count; i++)
        bytes += bytes_of_value(&value->parts[i]);
    return bytes;
}

uint64_t work_of_stack(const Stack *stack)
{
    uint64_t work = work_of_text(stack->cut);
    for (unsigned i = 0; i < stack->depth && work <= MAX_WORK; i++) {
        const Frame *frame = stack->frames[i];
        const Location *at = frame->location;
        work += 1 + work_of_text(at->function) + work_of_text(at->file) + work_of_text(at->module) +
                work_of_text(at->import);
        for (unsigned a = 0; a < frame->arg_count; a++)
            work += 1 + bytes_of_value(&frame->args[a]) / BYTES_PER_FRAME;
    }
    return work;
}

uint64_t work_of_sample(const Sample *sample, unsigned index)
{
    const Call *call = sample->call ?: &(Call){0};
    /* The analysis compares the threads of a pause with each other. */
    return 1 + index / PAIRS_PER_FRAME + work_of_text(sample->name) +
           work_of_text(sample->loading) + work_of_text(call->name) + work_of_text(call->on) +
           work_of_text(call->detail);
}

bool budget_check(const Spent *spent, const char *name, GError **error)
{
    const char *limit = spent->bytes > MAX_BYTES            ? "256 MiB, once decompressed"
                        : spent->pauses > MAX_STORED_PAUSES ? "1,000,000 pauses"
                        : spent->work > MAX_WORK            ? "50 million frames and arguments"
                        : spent->remarks > MAX_REMARKS      ? "10,000 notes and counts"
                                                            : NULL;
    return !limit || fail(error,
                          "%s is too large: the limit for all files together is %s. Give fewer "
                          "files, or record fewer pauses.",
                          name, limit);
}
