/* Has markup in an argument, its thread's name and its file's name. Its argument is how many
 * calls deep it works. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static volatile unsigned long sink;
static void pong(int depth);

#line 1 "</script><img src=x>\"';\n\033[1m\377.c"
static void spin(const char *text)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        sink += *text;
}

static void ping(int depth)
{
    if (depth > 0)
        pong(depth - 1);
    else
        spin("</script><!--\"';\n\033[1m\377");
}

static void pong(int depth)
{
    ping(depth - 1);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_NAME, "</script>\";\n\033\377");
    ping(argc > 1 ? atoi(argv[1]) : 0);
}
