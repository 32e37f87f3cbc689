// reasons MODE [PATH]: one slow habit for each mode. A comment names the line that has it.
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *path;
static char text[1 << 16];
static volatile long sink;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;

static void allocate(void)
{
    for (;;)
        free(malloc(2000));
}

static void format(void)
{
    for (;;)
        snprintf(text, sizeof text, "%f %s", 1e30, "units");
}

static void scan(void)
{
    memset(text, 'x', sizeof text - 1);
    for (;;)
        sink = strlen(text);
}

// Quick, so that the time is qsort's own.
__attribute__((optimize("O2"))) static int compare(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

static void sort(void)
{
    for (;;)
        qsort(text, 256, 24, compare);
}

static void compile(void)
{
    for (regex_t compiled;; regfree(&compiled))
        regcomp(&compiled, "^[a-z]+(-[0-9]{1,8})*$", REG_EXTENDED);
}

static void flush(void)
{
    for (int fd = open(path, O_WRONLY | O_CREAT, 0600); write(fd, text, 512) > 0;)
        fdatasync(fd);
}

static void nibble(void)
{
    for (int fd = open(path, O_RDONLY);;)
        sink = read(fd, text, 1 + rand() % 8);
}

static void gulp(void)
{
    for (int fd = open(path, O_RDONLY);;)
        sink = pread(fd, text, sizeof text, 0);
}

static void drip(void)
{
    for (int fd = open(path, O_WRONLY);;)
        sink = pwrite(fd, text, 2, 0);
}

static void reopen(void)
{
    for (;;)
        close(open(path, O_RDONLY));
}

static void spin(void)
{
    for (;;)
        poll(NULL, 0, 1);
}

static void doze(void)
{
    sleep(90);
}

static long price(int item, const char *currency)
{
    long sum = currency[0];
    for (long i = 0; i < item * 10000L; i++)
        sum += i;
    return sum;
}

static long total(const int *items, int count)
{
    long sum = 0;
    for (long i = 0; i < count * 10000L; i++)
        sum += items[0];
    return sum;
}

static void again(void)
{
    for (;;) {
        sink = price(7, "EUR");
        sink = price(7, "EUR");
    }
}

static void once(void)
{
    sink = price(2000000000, "EUR");
}

static void by_pointer(void)
{
    for (int items[2] = {0};; items[1]++) {
        sink = total(items, 7);
        sink = total(items, 7);
    }
}

static void *wait_for_journal(void *unused)
{
    pthread_mutex_lock(&journal); // WAITER
    return unused;
}

static void hold_while_idle(void)
{
    pthread_t thread;
    pthread_mutex_lock(&journal);
    pthread_create(&thread, NULL, wait_for_journal, NULL);
    pthread_join(thread, NULL); // HOLDER
}

static void relock(void)
{
    pthread_mutex_lock(&journal);
    wait_for_journal(NULL);
}

int main(int argc, char **argv)
{
#define MODE(name) (strcmp(argv[1], #name) == 0 ? name() : (void)0)
    path = argv[argc - 1];
    puts("ready");
    fflush(stdout);
    MODE(allocate), MODE(format), MODE(scan), MODE(sort), MODE(compile), MODE(flush);
    MODE(nibble), MODE(gulp), MODE(drip), MODE(reopen), MODE(spin), MODE(doze);
    MODE(again), MODE(once), MODE(by_pointer), MODE(hold_while_idle), MODE(relock);
}
