/* With --gc-sections, the debug info of the unused functions stays at address 0 and up, where it
 * overlaps the live code of a PIE. Without -ffunction-sections they are all in one section. */
#include <stdio.h>

#define LIVE __attribute__((noinline, section(".text.live")))
#define INLINE static inline __attribute__((always_inline))
#define FOUR(x) x x x x
#define UNUSED(n)                                                                                  \
    void unused_##n(long a)                                                                        \
    {                                                                                              \
        volatile char big[4000];                                                                   \
        FOUR(big[a] = stir(a);)                                                                    \
    }
#define UNUSED4(n) UNUSED(n##0) UNUSED(n##1) UNUSED(n##2) UNUSED(n##3)
#define UNUSED16(n) UNUSED4(n##0) UNUSED4(n##1) UNUSED4(n##2) UNUSED4(n##3)
#define UNUSED64(n) UNUSED16(n##0) UNUSED16(n##1) UNUSED16(n##2) UNUSED16(n##3)

volatile long sink, wanted = 77;

INLINE long stir(long a)
{
    sink = sink * a + 1;
    return sink ^ a;
}

void empty(void)
{
    __builtin_unreachable();
}

UNUSED64(a)
UNUSED64(b)

void huge(long a)
{
    FOUR(FOUR(FOUR(FOUR(FOUR(stir(a);)))))
}

LIVE void hot(long factor)
{
    puts("ready");
    fflush(stdout);
    for (;;)                                     // HOT
        sink += sink * factor % 7 + sink / 1001; // HOT
}

LIVE int main(void)
{
    void (*volatile call)(long) = hot;
    call(wanted); // CALL
    return sink;
}

UNUSED64(c)
