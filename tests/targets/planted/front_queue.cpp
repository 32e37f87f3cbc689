// Build: g++ -O2 -g -pthread
// Two workers search a vector as if it were a set and erase from its front, beside honest work
// and a thread on a slow timer.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

static volatile unsigned sink;

struct Crawler {
    std::vector<long> queue = std::vector<long>(20000, 1), visited = std::vector<long>(40000, 2);

    __attribute__((noipa)) bool is_new(long page)
    {
        return std::find(visited.begin(), visited.end(), page) == visited.end(); // BLAME
    }

    __attribute__((noipa)) void fetch(long page)
    {
        for (int i = 0; i < 1000; i++)
            sink = page * i;
    }

    void run()
    {
        for (long page = 3;; page++) {
            queue.erase(queue.begin()); // BLAME
            if (is_new(page))
                fetch(page);
            queue.push_back(page);
        }
    }
};

int main()
{
    std::thread first([] { Crawler().run(); }), second([] { Crawler().run(); });
    std::puts("ready");
    std::fflush(stdout);
    for (;;)
        std::this_thread::sleep_for(std::chrono::milliseconds(250));
}
