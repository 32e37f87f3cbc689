// Functions whose names take work: internal, inlined, in templates and lambdas.
#include <unistd.h>

static volatile long sink;

namespace shop
{
namespace
{
template <typename T> struct Basket {
    __attribute__((noinline)) ~Basket()
    {
        for (sink = write(1, "ready\n", 6); sink >= 0;)
            sink = 1;
    }
};

struct Till {
    __attribute__((always_inline)) void ring(int)
    {
        Basket<int> basket; // MADE
        sink++;
    } // DESTROYED
};
} // namespace

__attribute__((noinline)) static void serve(int count)
{
    auto each = [&]() __attribute__((always_inline))
    {
        Till().ring(count);
    };
    each();
    sink++;
}

__attribute__((noinline)) void open(const char *, int count)
{
    serve(count);
    sink++;
}
} // namespace shop

int main(int argc, char **argv)
{
    shop::open(argv[0], argc);
    return sink == 0;
}
