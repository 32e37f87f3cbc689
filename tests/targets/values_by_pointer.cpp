// These objects are passed by hidden pointers, and no register is left for those.
#include <cstdio>
#include <string>

struct Large {
    volatile long a, b, c;
    ~Large()
    {
        a = 0;
    }
};

volatile long one = 1;

namespace values_by_pointer
{
__attribute__((noinline)) long seventh(long p, long q, long r, long s, long t, long u, Large large,
                                       std::string text)
{
    puts("ready");
    fflush(stdout);
    while (large.a == 1) {
    }
    return large.b + p + q + r + s + t + u + puts(text.c_str());
}
} // namespace values_by_pointer

int main()
{
    return values_by_pointer::seventh(one, one, one, one, one, one, Large{one, 2, 3}, "castle");
}
