// Loops with known lines and sizes. Each function has one thread, and notes its pass in `truth`.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa)) // or gcc keeps counters in registers that no table describes
#endif

typedef struct {
    volatile long pass;
} Truth;

enum { COUNT = 1003, ROWS = 37 };
volatile int count = COUNT, rows = ROWS, never, sink, hold;
int numbers[COUNT];

KEPT void work(int value)
{
    sink = value;
}

KEPT __attribute__((cold)) void rare(int value)
{
    sink = value;
    if (hold) {
        puts("ready");
        fflush(stdout);
    }
    while (hold)
        continue;
}

KEPT __attribute__((noreturn)) void die(int value)
{
    printf("%d\n", value);
    abort();
}

KEPT void upward(Truth *truth, int n)
{
    for (int i = 0; i < n; i++) { // upward
        truth->pass = i + 1;
        work(i); // upward_last
    }
    truth->pass = 0;
}

KEPT void downward(Truth *truth, int n)
{
    for (int i = COUNT; i > 0; i--) { // downward
        truth->pass = COUNT - i + 1;
        work(n); // downward_last
    }
    truth->pass = 0;
}

KEPT void cursor(Truth *truth, int n)
{
    const int *end = numbers + n;
    for (const int *p = numbers; p != end; p++) { // cursor
        truth->pass++;
        work(*p); // cursor_last
    }
    truth->pass = 0;
}

KEPT void leaf(Truth *truth, int n)
{
    for (long i = 0; i < n; i++) { // leaf
        truth->pass = i + 1;
        sink = numbers[i]; // leaf_last
    }
    truth->pass = 0;
}

KEPT void vectors(Truth *truth, int n)
{
    for (int i = 0; i < n; i++)       // vectors
        numbers[i] += numbers[i] ^ n; // vectors_last
}

static inline __attribute__((always_inline)) void row(Truth *truth, int n)
{
    for (int j = 0; j < n; j++) { // row
        truth->pass = j + 1;
        work(j); // row_last
    }
    truth->pass = 0;
}

KEPT void nested(Truth *truth, int n)
{
    int height = rows;
    for (int i = 0; i < height; i++) // nested
        row(truth, n);               // nested_last
}

KEPT void cases(Truth *truth, int n)
{
    for (int i = 0; i < n; i++) { // cases
        truth->pass = i + 1;
        switch (truth->pass & 7) {
        case 0:
            work(1);
            break;
        case 1:
            sink += 2;
            break;
        case 2:
            sink ^= i;
            break;
        case 3:
            rare(i);
            break;
        case 4:
            if (never)
                die(i);
            break;
        case 5:
            sink *= 3;
            break;
        }
        work(i); // cases_last
    }
    truth->pass = 0;
} // cases_end

KEPT void skip(int *i)
{
    *i += 1;
}

// Neither the counter nor the bound is what the loop's own code suggests.
KEPT void meddled(Truth *truth, int n)
{
    for (int i = 0; i < n; i++) { // meddled
        truth->pass++;
        skip(&i); // meddled_last
    }
    truth->pass = 0;
}

typedef void Job(Truth *, int);

KEPT void *repeat(void *job)
{
    Truth truth = {0};
    for (;;) { // repeat
        ((Job *)job)(&truth, count);
        if (never)
            die(0);
        work(0); // repeat_last
    }
}

// With an argument, it stays for good in a case that the compiler has moved away.
int main(int argc, char **argv)
{
    hold = argc > 1;
    if (hold)
        repeat(cases);
    Job *jobs[] = {upward, downward, cursor, leaf, vectors, nested, cases, meddled};
    pthread_t thread;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        pthread_create(&thread, NULL, repeat, jobs[i]);
    puts("ready");
    fflush(stdout);
    pause();
}
