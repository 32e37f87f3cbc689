// Build: g++ -O2 -g -pthread
// The tops of these stacks are all library code: operator new, locale, printf.
// The cause is one line that formats a message which nobody reads.
#include <cstdio>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

struct Particle {
    double x, speed;
};

static std::mutex log_lock;
static volatile bool verbose = false;

__attribute__((noipa)) static void log_debug(const std::string &message)
{
    std::lock_guard<std::mutex> guard(log_lock);
    if (verbose)
        std::puts(message.c_str());
}

__attribute__((noipa)) static std::string describe(const Particle &p, const std::string &phase)
{
    std::ostringstream text;                           // BLAME
    text << phase << " x=" << p.x << " v=" << p.speed; // BLAME
    return text.str();
}

__attribute__((noipa)) static void step(std::vector<Particle> &world, double dt)
{
    for (Particle &p : world) {
        p.x += p.speed * dt;
        log_debug(describe(p, "after the integration step")); // BLAME
    }
}

int main()
{
    std::vector<Particle> world(1000, Particle{0.1, 2.5});
    std::puts("ready");
    std::fflush(stdout);
    for (;;)
        step(world, 0.016);
}
