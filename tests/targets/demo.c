// The program behind `make demo`: it totals orders by customer, more slowly than it need.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CUSTOMERS = 400, ORDERS = 20000, NAME_SIZE = 24 };

static char names[CUSTOMERS][NAME_SIZE];
static long totals[CUSTOMERS];

static int find_customer(const char *name)
{
    for (int i = 0; i < CUSTOMERS; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

static void log_order(int level, const char *name, long cents)
{
    char message[200];
    snprintf(message, sizeof message, "%-20s %10.2f, tax %.2f", name, cents / 100.0, cents * 0.002);
    if (level > 1)
        puts(message);
}

static void add_order(const char *name, long cents)
{
    log_order(0, name, cents);
    totals[find_customer(name)] += cents;
}

int main(int argc, char **argv) // [ROUNDS]: without them it says "ready" and runs for ever
{
    for (int i = 0; i < CUSTOMERS; i++)
        snprintf(names[i], NAME_SIZE, "customer-%d", i);
    fputs(argc > 1 ? "" : "ready\n", stdout);
    fflush(stdout);
    for (long round = 0; argc == 1 || round < atol(argv[1]); round++)
        for (int i = 0; i < ORDERS; i++)
            add_order(names[rand() % CUSTOMERS], 500 + i);
}
