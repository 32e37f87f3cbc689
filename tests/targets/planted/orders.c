// Build: gcc -O2 -g
// An order feed with two bugs beside honest work: a pattern compiled for every line, and a log
// that is reopened for every line.
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#define PATTERN "^(order|refund)-[0-9]{1,12},[a-z]{1,40},[0-9]{1,3}$"

static volatile unsigned checksum;

__attribute__((noipa)) static int is_valid(const char *line, const char *pattern)
{
    regex_t compiled;
    regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB); // BLAME
    int valid = regexec(&compiled, line, 0, NULL, 0) == 0; // BLAME
    regfree(&compiled);                                    // BLAME
    return valid;
}

__attribute__((noipa)) static void audit(const char *path, const char *line)
{
    FILE *log = fopen(path, "a"); // BLAME
    fputs(line, log);
    fclose(log); // BLAME
}

__attribute__((noipa)) static void price(int id)
{
    for (int i = 0; i < 500; i++)
        checksum = checksum * 31 + id;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (int id = 0;; id = (id + 1) % 100000) {
        char line[64];
        snprintf(line, sizeof line, "order-%d,widget,3", id);
        if (is_valid(line, PATTERN))
            price(id);
        audit("/dev/null", line);
    }
}
