// Thirty activities of equal cost, called from one line.
#include <cstdio>

template <int N> __attribute__((noipa, aligned(64))) static void activity()
{
    for (int i = 0; i < 20000; i++)
        asm volatile("");
}

template <int N> static void fill(void (**table)())
{
    table[N] = activity<N>;
    if constexpr (N > 0)
        fill<N - 1>(table);
}

int main()
{
    void (*table[30])();
    fill<29>(table);
    std::puts("ready");
    std::fflush(stdout);
    for (;;)
        for (auto run : table)
            run();
}
