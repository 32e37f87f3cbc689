// Build: gcc -O2 -g
// Link: -ljq
// Builds an index, one key at a time, inside a larger object.
#include <jq.h>
#include <stdio.h>
#include <time.h>

#define SIZE 3000

int main(void)
{
    jq_state *jq = jq_init();
    if (!jq_compile(jq, "reduce range(.) as $i ({}; setpath([\"users\", \"id\\($i)\"]; $i))"))
        return 1;
    puts("ready");
    fflush(stdout);
    for (time_t stop = time(NULL) + 60; time(NULL) < stop;) {
        jq_start(jq, jv_number(SIZE), 0);
        jv index = jq_next(jq);
        if (!jv_is_valid(index))
            return 1;
        jv_free(index);
    }
}
