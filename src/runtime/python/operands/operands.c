/* In the pause: what the innermost frames have on their value stacks. Only the bytecode can tell
 * which slots are live; the others hold stale pointers. */
#include "look.h"

/* These keep the stop short. Bytecode beyond the limit is read after it, for the next pause. */
enum { MAX_FRAMES_LOOKED_AT = 64, MAX_ROUNDS = 12, MAX_NEW_BYTECODE = 8 << 10 };

/* Returns how many frames to look at. */
static unsigned find_instructions(CPython *runtime)
{
    const PythonLayout *layout = &runtime->layout;
    size_t allowed = MAX_NEW_BYTECODE;
    unsigned count = 0;
    for (; count < MIN(runtime->frames->len, MAX_FRAMES_LOOKED_AT); count++) {
        CopiedFrame *frame = &g_array_index(runtime->frames, CopiedFrame, count);
        if (!frame->code->name)
            break;
        size_t cost = code_unread_bytes(frame->code);
        /* Code from the JIT keeps neither the position nor the stack up to date. */
        bool compiled = count == 0 && layout->code.executors &&
                        fetched_word(frame->code_header, layout->code.executors);
        if (!frame->started || cost > allowed || compiled)
            continue;
        allowed -= cost;
        frame->at = bytecode_at(code_bytecode(frame->code, layout->minor), frame->position);
    }
    return count;
}

static void measure_frame(CPython *runtime, CopiedFrame *frame)
{
    const Bytecode *bytecode = frame->code->bytecode;
    frame->first_progress = runtime->progress->len;
    for (const PythonLoop *loop = bytecode_loop(bytecode, frame->at->loop); loop;
         loop = bytecode_loop(bytecode, loop->outer)) {
        Progress progress = progress_of_loop(runtime, frame, loop);
        g_array_append_val(runtime->progress, progress);
    }
    if (!frame->at->depth_varies)
        find_scan(runtime, frame);
}

void operands_copy(CPython *runtime, bool in_futex)
{
    unsigned count = find_instructions(runtime);
    CopiedFrame *frames = (CopiedFrame *)runtime->frames->data;
    if (count == 0)
        return;
    /* Before 3.11 it has finished its instruction, and perhaps left a loop by an exception. */
    if (runtime->waits_for_gil && runtime->layout.minor <= 10)
        frames->at = NULL;
    for (unsigned round = 0;; round++) {
        g_array_set_size(runtime->progress, 0);
        for (unsigned i = 0; i < count; i++)
            if (frames[i].at)
                measure_frame(runtime, &frames[i]);
        if (in_futex || runtime->runners->len > 1)
            find_locks(runtime, &runtime->lock_user, count, in_futex && !runtime->waits_for_gil);
        if (runtime->waits_for_gil)
            frames->scan = NULL;
        if (round == MAX_ROUNDS || !fetcher_run(runtime->fetcher))
            break;
    }
}
