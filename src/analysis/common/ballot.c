#include "common.h"

void ballot_add(Ballot *ballot, const void *candidate, double weight)
{
    if (!ballot->entries)
        ballot->entries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double *sum = g_hash_table_lookup(ballot->entries, candidate);
    if (!sum)
        g_hash_table_insert(ballot->entries, (gpointer)candidate, sum = g_new0(double, 1));
    *sum += weight;
    ballot->total += weight;
    if (*sum > ballot->most || g_hash_table_size(ballot->entries) == 1) {
        ballot->most = *sum;
        ballot->heaviest = candidate;
    }
}

double ballot_weight(const Ballot *ballot, const void *candidate)
{
    const double *sum = ballot->entries ? g_hash_table_lookup(ballot->entries, candidate) : NULL;
    return sum ? *sum : 0;
}

unsigned ballot_size(const Ballot *ballot)
{
    return ballot->entries ? g_hash_table_size(ballot->entries) : 0;
}

void ballot_clear(Ballot *ballot)
{
    g_clear_pointer(&ballot->entries, g_hash_table_unref);
    *ballot = (Ballot){0};
}
