// Uses its strings so little that clang only declares their types.
#include <cstdio>
#include <string>

volatile long sink;

namespace other
{
template <typename, typename, typename> class basic_string;
}
using Impostor = other::basic_string<char, std::char_traits<char>, std::allocator<char>>;

void show(const std::string &text, std::string copy, const std::wstring *wide, Impostor *impostor)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        sink = copy.size();
}

int main()
{
    std::string text;
    text = "a castle on the heap";
    std::wstring wide;
    wide = L"wide";
    show(text, text.substr(2, 6), &wide, reinterpret_cast<Impostor *>(&text));
}
