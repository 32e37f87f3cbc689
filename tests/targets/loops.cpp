// Loops whose tests and steps are in inlined library code.
#include <algorithm>
#include <cstdio>
#include <list>
#include <vector>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

volatile int sink, count = 1003;

KEPT void work(int value)
{
    for (int i = 0; i < 4; i++)
        sink = value;
}

KEPT void over_vector(const std::vector<int> &values)
{
    for (int value : values) // over_vector
        work(value);         // over_vector_last
}

KEPT void over_list(const std::list<int> &values)
{
    for (auto at = values.begin(); at != values.end(); ++at) // over_list
        work(*at);                                           // over_list_last
}

KEPT void searches(const std::vector<int> &values)
{
    for (int wanted = 1; wanted < count / 50; wanted++)                         // searches
        sink = std::find(values.begin(), values.end(), wanted) != values.end(); // searches_last
}

int main()
{
    std::vector<int> vector(count);
    std::list<int> list(count);
    std::puts("ready");
    std::fflush(stdout);
    for (;;) {
        over_vector(vector);
        over_list(list);
        searches(vector);
    }
}
