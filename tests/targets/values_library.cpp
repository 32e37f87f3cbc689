// Spins in one call whose arguments have C++ and library types.
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

volatile long sink;

enum class Mode : unsigned char { Fast, Exact = 200 };
struct Base {
    virtual ~Base() = default;
    int id = 7;
};
struct Picture : Base {
    static int count;
    int width_ = 512, height_ = 256;
    char tag[8] = "raw";
    long more = 1;
};

template <typename... Rest> __attribute__((noinline)) void pack(int first, Rest... rest)
{
    for (;;)
        sink = (first + ... + rest);
}

__attribute__((noinline)) void
show(const std::string &text, std::string_view view, const std::string &empty,
     const std::vector<int> &numbers, const std::map<int, int> &tree,
     const std::unordered_map<int, int> &table, const std::unique_ptr<int> &none,
     const Picture &picture, Mode mode, const wchar_t *wide, __int128 huge, long double precise)
{
    puts("ready");
    fflush(stdout);
    pack(1, 2L, short(3));
}

int main()
{
    show("castle.obj", std::string_view("viewed", 4), "", {1, 2, 3}, {{1, 2}, {3, 4}}, {{1, 2}},
         nullptr, Picture(), Mode::Exact, L"wid\u00e9", -(__int128(1) << 100), 1.25L);
}
