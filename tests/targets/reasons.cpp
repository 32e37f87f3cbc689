// reasons MODE: one slow habit for each mode.
#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <regex>
#include <sstream>
#include <thread>
#include <vector>

static volatile long sink;
static std::mutex index_lock;

struct Canvas {
    __attribute__((noipa)) Canvas()
    {
        for (int i = 0; i < 2000; i++)
            sink = i;
    }
    __attribute__((noipa)) ~Canvas()
    {
        for (int i = 0; i < 2000; i++)
            sink = i;
    }
};

__attribute__((noipa)) static void look_at(std::map<int, int> settings)
{
    sink = settings.size();
}

__attribute__((noipa)) static void rebuild_index()
{
    std::lock_guard<std::mutex> held(index_lock);
    for (;;)             // HOLDER
        sink = sink + 1; // HOLDER
}

static void query()
{
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    for (;;)
        std::lock_guard<std::mutex> held(index_lock); // WAITER
}

int main(int, char **argv)
{
    std::string mode = argv[1];
    std::map<int, int> settings;
    std::vector<int> ranks(5000);
    for (int i = 0; i < 500; i++)
        settings[i] = i;
    std::puts("ready");
    std::fflush(stdout);
    while (mode == "copy")
        look_at(settings);
    while (mode == "sort")
        std::sort(ranks.begin(), ranks.end());
    while (mode == "compile")
        std::regex("^[a-z]+(-[0-9]{1,8})*$");
    while (mode == "format")
        std::ostringstream() << 1e30 << 0.1;
    while (mode == "temporary")
        Canvas();
    while (mode == "throw") {
        try {
            sink = ranks.at(ranks.size() + sink);
        } catch (const std::out_of_range &) {
        }
    }
    for (int i = 0; i < 3; i++)
        std::thread(query).detach();
    rebuild_index();
}
