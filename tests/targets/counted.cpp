// counted MODE [LIBRARY]: makes known numbers of calls. With -DLIBRARY it is that library.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define KEEP __attribute__((noipa))

static volatile int sink;

#ifdef LIBRARY
extern "C" KEEP void in_library()
{
    sink = 1;
}
#else
namespace shop
{
KEEP void tick()
{
    sink = 1;
}

KEEP void add(int number)
{
    sink = number;
}

KEEP void add(const char *text)
{
    sink = *text;
}

inline __attribute__((always_inline)) void melted()
{
    sink = 2;
}
} // namespace shop

static void work()
{
    for (int i = 0; i < 2500; i++) {
        shop::tick();
        shop::melted();
    }
}

int main(int argc, char **argv)
{
    std::puts("ready");
    std::fflush(stdout);
    while (std::strcmp(argv[1], "hot") == 0)
        work();
    for (; std::strcmp(argv[1], "steady") == 0; usleep(1000))
        shop::tick();
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back(work);
    for (std::thread &thread : threads)
        thread.join();
    for (int i = 0; i < 30; i++)
        i % 3 ? shop::add(i) : shop::add("text");
    if (argc > 2)
        std::thread([&] {
            auto call = (void (*)())dlsym(dlopen(argv[2], RTLD_NOW), "in_library");
            for (int i = 0; i < 777; i++)
                call();
        }).join();
    usleep(50000);
    return 3;
}
#endif
