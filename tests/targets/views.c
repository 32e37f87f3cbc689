/* Two threads recurse to one loop, from two callers. Build with clang for `nodebug`. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define ODD "</script>\"';\n\033[1m\377"

static pthread_barrier_t arrived;
static volatile unsigned long sink;
static int depth = 3;

static inline __attribute__((always_inline)) void churn(void)
{
    for (;;)
        sink++; // CHURN
}

void spin(const char *text)
{
    if (pthread_barrier_wait(&arrived) == PTHREAD_BARRIER_SERIAL_THREAD)
        puts("ready");
    churn(); // SPIN
}

void descend(int left, const char *text)
{
    if (left > 0)
        descend(left - 1, text); // DEEPER
    else
        spin(text); // BOTTOM
    sink = 0;
}

void in_odd_file(const char *text);

/* The tests give its symbol an odd name. */
__attribute__((nodebug)) void renamed(void)
{
    in_odd_file(ODD);
}

static void *second(void *unused)
{
    prctl(PR_SET_NAME, "</script>\";\n\033\377'");
    renamed();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    setbuf(stdout, NULL);
    depth = argc > 1 ? atoi(argv[1]) : depth;
    pthread_barrier_init(&arrived, NULL, 2);
    pthread_create(&thread, NULL, second, NULL);
    descend(depth, "plain"); // FIRST
}

#line 1 "</script>\"';\n\033[1m\377.c"
void in_odd_file(const char *text)
{
    descend(depth, text);
}
