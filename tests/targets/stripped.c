/* stripped MODE: functions that will have no names, and calls whose arguments are known. */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, noclone))

enum { ITEMS = 3000, LONG = 1 << 16 };

static int prices[ITEMS];
static volatile long total, limit = ITEMS;

static inline long sum_below(int price)
{
    long sum = 0;
    for (long i = 0; i < limit; i++)              // INNER
        sum += prices[i] < price ? prices[i] : 1; // INNER
    return sum;
}

OWN_FRAME static void rank_prices(void)
{
    assert(limit > 0);
    for (long i = 0; i < limit; i++)   // OUTER
        total += sum_below(prices[i]); // CALLS
    if (total < 0)
        dprintf(2, "the ledger has overflowed at %s\n", getenv("SHOP"));
}

/* Each round compares two strings that say which round it is, and keeps other pointers about. */
OWN_FRAME static void compare_rounds(void)
{
    char *texts[4];
    for (int i = 0; i < 4; i++) {
        texts[i] = memset(calloc(LONG, 1), 'x', LONG - 1);
        texts[i][0] = 'a' + i / 2;
    }
    for (unsigned round = 0;; round++) {
        const char *volatile decoy = texts[(round + 1) % 2 * 2];
        char *left = texts[round % 2 * 2], *right = texts[round % 2 * 2 + 1];
        total += strcmp(left, right) + (left[1] == right[2]) + *decoy;
    }
}

OWN_FRAME static void wait_for_fifo(const char *path)
{
    char *copy = strdup(path);
    total += open(copy, O_RDONLY);
    free(copy);
}

OWN_FRAME static void nap_raw(void)
{
#ifdef __aarch64__ /* ppoll, with nothing to wait for */
    for (;; total++)
        __asm__ volatile("mov x0, #0; mov x1, #0; mov x2, #0; mov x3, #0; mov x8, #73; svc #0" ::
                             : "x0", "x1", "x2", "x3", "x8");
#else
    for (long result;; total += result)
        __asm__ volatile("mov $34, %%eax; syscall" : "=a"(result) : : "rcx", "r11"); /* pause */
#endif
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    if (strcmp(argv[1], "compare") == 0)
        compare_rounds();
    if (strcmp(argv[1], "open") == 0)
        wait_for_fifo(argv[2]);
    if (strcmp(argv[1], "raw") == 0)
        nap_raw();
    for (;;)
        rank_prices();
}
