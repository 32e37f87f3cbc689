// Spins in a Boost.Context fiber.
#include <boost/context/fiber.hpp>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) static void work()
{
    sink = write(1, "ready\n", 6);
    while (sink)
        sink = sink + 1;
}

int main()
{
    boost::context::fiber([](boost::context::fiber &&back) {
        work();
        return std::move(back);
    }).resume();
}
