/* gdb's and eu-stack's text and folded stacks, through to the findings. */
#include "fuzz.h"
#include "pausesample/analysis.h"
#include "store/readers.h"

#include <string.h>

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    static const char *const seeds[] = {
        "0(gdb) bt\nThread 2 (Thread 0x7f (LWP 41) \"a\"):\n#0  0x1f in __GI_read@@G "
        "(fd=fd@entry=1,\n"
        "    s=0x4 <b> \"x\\\"\", c=1 'a', r=@0x1: {a = (1)}) from /l.so\n#1  a::f(int) const () "
        "at a.c:3\n"
        "        x = 1\n#2  <signal handler called>\nBacktrace stopped\n[Inferior 1]\n",
        "1PID 4 - process\nTID 4:\n#0  0x01 - 1 f@V - /m\n    [ab]@0x1+0x2\n    a.c:4:2\n#1  0x01 "
        "g\n",
        "2\xef\xbb\xbftitle 1\nmain;m`f_[i];g (a.py:3);[unknown] 12\r\n\033[1mmain 3\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool (*const readers[])(Input *, Recording *, GError **) = {gdb_read, eu_stack_read,
                                                                       folded_read};
    if (size == 0)
        return 0;
    g_autoptr(GString) text = g_string_new_len((const char *)data + 1, size - 1);
    g_autoptr(Recording) recording = recording_new();
    Spent spent = {.pauses = MAX_STORED_PAUSES - 1000}; /* keeps each run short */
    Input input = {"input", text->str, text->len, .spent = &spent};
    gdb_recognize(text->str);
    eu_stack_recognize(text->str);
    folded_recognize(text->str);
    if (readers[data[0] % G_N_ELEMENTS(readers)](&input, recording, NULL))
        analysis_free(analysis_new(recording, &(AnalysisOptions){0}, NULL));
    return 0;
}
