// Optimised, the pointers and what they point at exist only in the debug info.
#include <stdio.h>

struct pair {
    int x, y;
};

volatile int sink, input = 31;

__attribute__((noinline)) static void spin(void)
{
    for (int i = 0; i < 100000; i++)
        sink = i;
}

// The compiler cannot see which registers this spares.
void (*volatile call_spin)(void) = spin;

static inline void add(const int *number, const struct pair *pair, const int *second)
{
    call_spin();
    sink = *number + pair->x + *second;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        int number = 21;
        struct pair pair = {input, 32};
        add(&number, &pair, &pair.y);
    }
}
