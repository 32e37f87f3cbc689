/* Which reader a text is for. */
#include "store/dumps/dump.h"

static const struct {
    bool (*marks)(const char *line);
    InputReader *read;
} MARKED[] = {
    {eu_stack_marks, eu_stack_read},       {gdb_marks, gdb_read},
    {jstack_marks, jstack_read},           {goroutines_marks, goroutines_read},
    {py_spy_marks, py_spy_read},           {faulthandler_marks, faulthandler_read},
    {austin_marks, austin_read},           {stack_counts_marks, stack_counts_read},
    {perf_script_marks, perf_script_read},
};

InputReader *reader_for(const char *start, size_t size)
{
    if (saved_recognize(start))
        return saved_read;
    g_autoptr(GString) line = g_string_new(NULL);
    for (Cursor text = cursor_over(start, size); next_line(&text, line);) {
        g_strchomp(line->str);
        for (size_t i = 0; i < G_N_ELEMENTS(MARKED); i++)
            if (MARKED[i].marks(line->str))
                return MARKED[i].read;
    }
    return perf_script_recognize(start) ? perf_script_read
           : folded_recognize(start)    ? folded_read
                                        : NULL;
}
