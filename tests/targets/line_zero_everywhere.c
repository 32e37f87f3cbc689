/* For clang, which takes "#line 0" at its word. */
// clang-format off
#include <stdio.h>

volatile int sink;

#line 0
__attribute__((noinline)) void bare(void) { puts("ready"); fflush(stdout); for (;;) sink++; }
#line 10
static inline __attribute__((always_inline)) void inner(void)
{
    bare(); // INNER
}

int main(void)
{
    sink = 1; // MAIN
#line 0
    inner();
}
