/* pages MODE [FILE]: work that the kernel does. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 4096 };

static volatile char *fresh(size_t pages)
{
    char *start = mmap(0, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(start, pages * PAGE, MADV_NOHUGEPAGE);
    return start;
}

static void touch_most(volatile char *pages)
{
    for (long i = 0; i < 3 * PAGES; i++)
        pages[i * PAGE] = 1; // MOST
}

static void touch_rest(volatile char *pages)
{
    for (long i = 3 * PAGES; i < 4 * PAGES; i++)
        pages[i * PAGE] = 1; // REST
}

static void compute(long steps)
{
    for (volatile long i = 0; i < steps; i++) // COMPUTE
        continue;
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    while (strcmp(argv[1], "naps") == 0) {
        compute(300000);
        usleep(100); // NAP
    }
    for (int round = 0; round < 20 || strcmp(argv[1], "brief") != 0; round++) {
        volatile char *pages = fresh(4 * PAGES);
        touch_most(pages);
        touch_rest(pages);
        munmap((void *)pages, 4 * PAGES * PAGE);
        if (strcmp(argv[1], "mixed") == 0)
            compute(100000000);
    }
}
