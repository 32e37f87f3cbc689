/* Totals orders by customer, for ever. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CUSTOMERS = 2000, NAME_SIZE = 24 };

static char names[CUSTOMERS][NAME_SIZE];
static long totals[CUSTOMERS];

static int find_customer(const char *name)
{
    for (int i = 0; i < CUSTOMERS; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return 0;
}

static long with_tax(long cents)
{
    return cents + cents / 5;
}

static void add_order(const char *name, long cents)
{
    char receipt[80];
    snprintf(receipt, sizeof receipt, "%s pays %.2f", name, with_tax(cents) / 100.0);
    totals[find_customer(name)] += with_tax(cents);
}

int main(void)
{
    for (int i = 0; i < CUSTOMERS; i++)
        snprintf(names[i], NAME_SIZE, "customer-%d", i);
    for (;;)
        add_order(names[rand() % CUSTOMERS], rand() % 10000);
}
