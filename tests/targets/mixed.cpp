// Everyday C++ with many kinds of calls: templates, lambdas, virtual calls, containers.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#define KEEP __attribute__((noinline))

namespace shop
{
volatile long sink;

struct Stage {
    virtual ~Stage() = default;
    virtual long run(int rows, unsigned seed) = 0;
};

struct Index : Stage {
    KEEP long run(int rows, unsigned seed) override
    {
        std::map<std::string, int> index;
        for (int i = 0; i < rows; i++)
            index["customer number " + std::to_string((seed + i) * 2654435761U)] += i;
        return index.size() + seed;
    }
};

struct Listing : Stage {
    KEEP long run(int rows, unsigned seed) override
    {
        std::vector<double> prices(rows);
        std::generate(prices.begin(), prices.end(),
                      [&] { return (seed = seed * 69069 + 1) / 7.0; });
        std::sort(prices.begin(), prices.end());
        std::ostringstream text;
        for (double price : prices)
            text << price << '\n';
        return text.str().size() + rows;
    }
};

template <typename Count>
KEEP long repeat(Count times, long offset, const std::function<long(int)> &body)
{
    long result = times == 0 ? body(200 + offset % 50) : repeat(times - 1, offset + 7, body);
    sink = result;
    return result + times + offset;
}
} // namespace shop

int main()
{
    std::unique_ptr<shop::Stage> stages[] = {std::make_unique<shop::Index>(),
                                             std::make_unique<shop::Listing>()};
    std::puts("ready");
    std::fflush(stdout);
    for (unsigned seed = 1;; seed++)
        shop::repeat<long>(3 + seed % 3, seed,
                           [&](int rows) { return stages[seed % 2]->run(rows, seed) + rows; });
}
