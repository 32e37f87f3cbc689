// Each call gets other data than the last, where a first look shows no difference. argv[1] picks
// the way that it is passed; "string" and "record" alone pass the same each time.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

struct Slice {
    const char *start;
    size_t size;
};

struct Packet {
    char bytes[16];
};

struct Wide {
    long a, b, c, d, id;
};

struct Base {
    virtual ~Base() = default;
    int kind = 7;
};

struct Derived : Base {
    long id;
};

static volatile unsigned sink;

#define WORK(name, ...)                                                                            \
    static void name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        for (int i = 0; i < 20000; i++)                                                            \
            sink = sink * 31 + i;                                                                  \
    }

WORK(bytes, const uint8_t *data, int round)
WORK(opaque, const void *data, int round)
WORK(sized, const char *data, size_t len)
WORK(size_first, size_t size, const char *data)
WORK(counted, const char *data, int n)
WORK(range, const char *data, const char *end)
WORK(binary, const char *data, int round)
WORK(slice, Slice data)
WORK(packet, Packet data)
WORK(wide, Wide data)
WORK(array, const long *data)
WORK(derived, const Base &data)
WORK(container, const std::vector<long> &data)
WORK(long_text, const std::string &data)
WORK(string, const char *data, size_t len)
WORK(record, Packet data)

static void handle(const std::string &mode, long id)
{
    char block[16] = "AB", odd[16] = "\1";
    memcpy(block + 4, &id, sizeof id);
    memcpy(odd + 4, &id, sizeof id);
    long numbers[] = {1, id};
    Packet copy;
    memcpy(&copy, block, sizeof copy);
    Derived object;
    object.id = id;
#define CALL(name, ...) (mode == #name ? name(__VA_ARGS__) : void())
    CALL(bytes, (const uint8_t *)block, 1);
    CALL(opaque, block, 1);
    CALL(sized, block, sizeof block);
    CALL(size_first, sizeof block, block);
    CALL(counted, block, sizeof block);
    CALL(range, block, block + 15);
    CALL(binary, odd, 1);
    CALL(slice, {block, sizeof block});
    CALL(packet, copy);
    CALL(wide, {1, 2, 3, 4, id});
    CALL(array, numbers);
    CALL(derived, object);
    CALL(container, {id});
    CALL(long_text, std::string(200, 'x') + std::to_string(id));
    CALL(string, block, 2);
    CALL(record, {"AB"});
}

int main(int, char **argv)
{
    std::string mode = argv[1];
    puts("ready");
    fflush(stdout);
    for (long id = 1;; id++)
        handle(mode, id);
}
