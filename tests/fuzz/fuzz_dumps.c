/* Other tools' text, through to the findings. The first byte picks the reader. */
#include "fuzz.h"
#include "pausesample/analysis.h"
#include "store/readers.h"

#include <string.h>

static const struct {
    InputReader *read;
    const char *seed;
} READERS[] = {
    {gdb_read,
     "(gdb) bt\nThread 2 (Thread 0x7f (LWP 41) \"a\"):\n#0  0x1f in __GI_read@@G (fd=fd@entry=1,\n"
     "    s=0x4 <b> \"x\\\"\", c=1 'a', r=@0x1: {a = (1)}) from /l.so\n#1  a::f(int) const () "
     "at a.c:3\n        x = 1\n#2  <signal handler called>\nBacktrace stopped\n[Inferior 1]\n"
     "Core was generated\n#0 0x1 in f at a.c:1\n1\tx\n[Current thread is 1 (LWP 4)]\n#0 f ()\n"},
    {eu_stack_read, "PID 4 - process\nTID 4:\n#0  0x01 - 1 f@V - /m [ebl]\n    [ab]@0x1+0x2\n"
                    "    a.c:4:2\n#1  0x01 g at a.c:1\n#2 0x2 n/a (l.so + 0x1)\neu-stack: x\n"},
    {folded_read, "\xef\xbb\xbftitle 1\nmain;m`f_[i];g (a.py:3);[unknown] 12\r\n\033[1mmain\xc2\xa0"
                  "3\nmain;h 2 1.5\n"},
    {austin_read, "# mode: cpu\nP1;T0:1;a.py:f:2;:GC: 10,1,0\nThread 5;f (a.py);L3 7\n"
                  "Thread 5;f (a.py);L3 7\n"},
    {perf_script_read, "a b 1/2 [001] 1.790547: 10 cycles:u:\n\tffffffff8a2b3c4d k+0x7 ([kernel])\n"
                       "\t            1179 f+0x7 (/a)\n  a.c:6 (inlined)\n\n"
                       "swapper 0 1.790548: 1 faults:      563b1a927179 g (/tmp/perf-1.map)\n"},
    {stack_counts_read, "@us[\n f+1@a.c:2\n entry_SYSCALL\n, \n\t7f [inlined] g+2 (/a)\n, a]: 3\n"
                        "m`f+0x1\n0x12\n 4\n"},
    {jstack_read,
     "Full thread dump \n\"a\" #1 nid=0x2 x\njava.lang.Thread.State: BLOCKED\n"
     "at a.B$$Lambda/0x1.c(java.base@1/B.java:1)\n- waiting to lock <0x1> (a C)\n- locked <0x2>\n"
     "\"b\" nid=3\nat sun.Unsafe.park(Native Method)\n- parking to wait for <0x2> (a D)\n"
     "at a.Lock.lock(L.java:2)\n- <0x1>\n#4 \"c\"\nat m/a.Net.poll()\nJNI global\n"
     "waiting for ownable synchronizer 0x2,\nwhich is held by \"a\"\n"},
    {goroutines_read,
     "SIGQUIT: quit\ngoroutine 1 [IO wait, 2 minutes]:\nmain.f(...)\n\t/a.go:3 +0x1\n"
     "...2 frames elided...\ncreated by g\n\t/a.go:4\n-----\ngoroutine 2 gp=0x1 [running]:\n"
     "stack unavailable\ngoroutine 3 [syscall]:\nsyscall.read(0x1)\n\t/go/src/syscall/a.go:1\n"},
    {py_spy_read, "Process 1: a\nParent Process 2\nThread 0x1 (active+gil): \"m\"\n f (a.py:1)\n"
                  "  Arguments:\n   s: \"a...\"\n  Locals:\n   x: 1\n 0x7f (libc.so.6)\n"
                  "Thread 2 (idle)\n wait (threading.py:3)\n"},
    {faulthandler_read, "Timeout (0:1)!\nThread 0x1 [n] (most recent call first):\n"
                        "  File \"/\\xe9.py\", line 3 in <module>\n  ...\n"},
};

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++) {
        g_autoptr(GString) seed = g_string_prepend_c(g_string_new(READERS[i].seed), (char)i);
        fuzz_seed(seed->str, seed->len);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    g_autoptr(GString) text = g_string_new_len((const char *)data + 1, size - 1);
    g_autoptr(Recording) recording = recording_new();
    Spent spent = {.pauses = MAX_STORED_PAUSES - 1000}; /* keeps each run short */
    Input input = {"input", text->str, text->len, .spent = &spent};
    reader_for(text->str, text->len);
    if (READERS[data[0] % G_N_ELEMENTS(READERS)].read(&input, recording, NULL))
        analysis_free(analysis_new(recording, &(AnalysisOptions){0}, NULL));
    return 0;
}
