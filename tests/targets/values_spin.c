// Calls tiny functions for ever, so that pauses land on every instruction of them.
// A parameter's name says its value (test_values.py has the table), and no two are alike.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "cpu.h"

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define KEEP(x) __asm__ volatile("" : : "r"(x) : "memory")
#define KEEP_FLOAT(x) __asm__ volatile("" : : FLOAT_REGISTER(x) : "memory")

enum color { RED, GREEN = 5, BLUE = -2 };
struct pair {
    int x;
    double y;
};
struct big {
    long a, b, c;
};
struct bits {
    unsigned low : 3;
    int middle : 7;
    bool high : 1;
};

volatile long sink;
volatile int one = 1;

// Overwrites the scratch registers and the stack below its caller.
APART void scribble(void)
{
    volatile long junk[24];
    junk[23] = junk[22] = junk[21] = junk[20] = junk[19] = junk[18] = junk[0] = 0x5a5a5a5a5a5a5a5a;
    SCRIBBLE_ON_ARGUMENTS();
}

APART void integers(int i11, long minus12, unsigned short u13, char letter, bool yes, uint64_t most)
{
    sink = i11 + minus12 + u13 + letter + yes + most;
}

APART void floats(double tenth, float third)
{
    KEEP_FLOAT(tenth);
    KEEP_FLOAT(third);
}

APART void pointers(const char *hello, void *null, void (*callback)(void), const int *to21,
                    enum color blue)
{
    sink = *hello + (long)null + (long)callback + *to21 + blue;
}

APART void structs(struct pair pair, struct big big, const struct pair *to_pair, struct bits bits)
{
    sink = pair.x + (long)pair.y + big.a + big.c + to_pair->x + bits.middle;
}

APART void kept_over_call(int i31, long i32, double half)
{
    scribble();
    sink = i31 + i32 + (long)half;
}

APART void dead_after_call(int i41, const char *hello, double half)
{
    KEEP(i41);
    KEEP(hello);
    KEEP_FLOAT(half);
    scribble();
    sink = 0;
}

APART void eight(int i1, int i2, int i3, int i4, int i5, int i6, int i7, int i8)
{
    scribble();
    sink = i1 + i2 + i3 + i4 + i5 + i6 + i7 + i8;
}

// More values than registers, while it pushes arguments.
APART void spills(long i51, long i52, long i53, long i54, long i55, long i56, double half)
{
    long a = sink, b = sink, c = sink;
    eight(1, 2, 3, 4, 5, 6, 7, 8);
    sink = i51 * a, sink = i52 * b, sink = i53 * c, sink = i54, sink = i55, sink = i56;
    KEEP_FLOAT(half);
}

APART void large_frame(int i61)
{
    volatile char buffer[4000];
    buffer[0] = i61;
    scribble();
}

APART void aligned_frame(int i62)
{
    _Alignas(64) volatile char buffer[64];
    buffer[0] = i62;
    scribble();
}

APART void in_register(register int i63)
{
    scribble();
    sink = i63;
}

APART void address_taken(int i64, struct pair pair)
{
    KEEP(&i64);
    KEEP(&pair);
    scribble();
    sink = i64 + pair.x;
}

APART void tail_callee(int i71)
{
    KEEP(i71);
    scribble();
    sink = 0;
}

APART void tail_caller(int i72)
{
    tail_callee(i72 - 1);
}

// Only the second activation of `again` scribbles, and no call site on the stack describes it.
APART void bounce(int i82);
APART void again(int turn)
{
    if (turn == 81) {
        bounce(82);
        return;
    }
    scribble();
    sink = 0;
}

APART void bounce(int i82)
{
    again(i82 + 1);
}

static inline __attribute__((always_inline)) void inlined(int i91, int i92, long i93)
{
    sink = i93;
    scribble();
    sink = i91 + i92;
}

APART void host(int i94)
{
    sink = 0;
    inlined(i94 - 3, 92, i94 - 1);
}

// gcc makes a clone of this without its constant and unused parameters.
static __attribute__((noinline)) void cloned(int i95, int i96, int i97)
{
    scribble();
    sink = i95 + i97;
}

int main(void)
{
    static const int twenty_one = 21;
    struct pair pair = {22, 2.5};
    struct big big = {23, 24, 25};
    struct bits bits = {5, -9, true};
    puts("ready");
    fflush(stdout);
    for (;;) {
        integers(11, -12, 13, 'q', true, UINT64_MAX);
        floats(0.1, 1.0f / 3);
        pointers("hello \"you\"\n", NULL, scribble, &twenty_one, BLUE);
        structs(pair, big, &pair, bits);
        kept_over_call(31, 32, 0.5);
        dead_after_call(41, "hello \"you\"\n", 0.5);
        spills(51, 52, 53, 54, 55, 56, 0.5);
        large_frame(61);
        aligned_frame(62);
        in_register(63);
        address_taken(64, pair);
        tail_caller(72);
        again(81);
        host(94);
        cloned(95, 96, 96 + one);
    }
}
