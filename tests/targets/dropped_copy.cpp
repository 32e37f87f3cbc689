// Built twice, once with -DCALLER. The linker keeps the other unit's copy of `jump`.
#include <cstdio>

extern volatile long sink;
void spin(long n);

inline __attribute__((noinline, noclone)) void jump(long n)
{
    spin(n + 1); // JUMP
}

#ifdef CALLER
int main()
{
    jump(sink); // CALL
    return sink;
}
#else
volatile long sink = 5;
void (*volatile keep)(long) = jump;

__attribute__((noinline)) void spin(long n)
{
    puts("ready");
    fflush(stdout);
    while (sink)
        sink = n;
}
#endif
