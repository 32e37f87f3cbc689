// Build: g++ -O0 -g
// A map that is passed by value and an exception that is used as a test, beside honest work.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

using Config = std::map<std::string, std::string>;

static size_t limit_for(Config config, const std::string &user)
{
    return config.count(user);
}

static bool is_number(const std::string &text)
{
    try {
        std::stoi(text); // BLAME
        return true;
    } catch (const std::invalid_argument &) {
        return false;
    }
}

static unsigned sign(unsigned request)
{
    for (int i = 0; i < 1000; i++)
        request = request * 33 + i;
    return request;
}

static unsigned handle(const Config &config, const std::string &user, unsigned request)
{
    unsigned result = sign(request);
    result += limit_for(config, user); // BLAME
    result += is_number(user);         // BLAME
    return result;
}

int main()
{
    Config config;
    for (int i = 0; i < 100; i++)
        config["a setting with a long name " + std::to_string(i)] = "and a value that is long too";
    std::puts("ready");
    std::fflush(stdout);
    for (unsigned request = 0;; request++)
        handle(config, "guest", request);
}
