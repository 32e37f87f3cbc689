// Spins in one call whose arguments have C++ and library types.
#include <array>
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <queue>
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

__attribute__((noinline)) void
more(const std::deque<int> &blocks, const std::deque<Picture> &unused, const std::queue<int> &line,
     std::array<short, 3> three, std::optional<int> some, std::optional<int> nothing,
     const std::optional<std::string> &name, const std::wstring &wide, std::u16string_view utf16,
     std::wstring_view with_nul, std::shared_ptr<int> shared)
{
    show("castle.obj", std::string_view("viewed", 4), "", {1, 2, 3}, {{1, 2}, {3, 4}}, {{1, 2}},
         nullptr, Picture(), Mode::Exact, L"wid\u00e9", -(__int128(1) << 100), 1.25L);
    sink = *shared; // clang describes no parameter of this kind that goes unused
}

int main()
{
    std::deque<int> blocks(1000);
    blocks.push_front(1);
    more(blocks, {}, std::queue<int>({1, 2}), {4, 5, 6}, 7, std::nullopt, "named", L"wid\u00e9r",
         u"sixteen", std::wstring_view(L"a\0b", 3), std::make_shared<int>(8));
}
