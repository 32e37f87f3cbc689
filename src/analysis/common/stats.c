#include "pausesample/analysis.h"

#include <math.h>

/* A finding is measured against a program of this many equal activities. */
enum { RIVALS = 20, GROUPINGS = 3 };
static const double LIKELY_BY_CHANCE = 0.03, SURE_BY_CHANCE = 0.001, SMALL_SHARE = 0.1;

/* P(X >= k) for X ~ Binomial(n, p), summed from k away from the mean, where terms only shrink. */
static double binomial_tail(unsigned k, unsigned n, double p)
{
    if (k == 0 || p >= 1)
        return 1;
    if (k > n || p <= 0)
        return 0;
    bool upward = k > n * p;
    double i = upward ? k : k - 1, odds = p / (1 - p), sum = 0;
    double term =
        exp(lgamma(n + 1.0) - lgamma(i + 1) - lgamma(n - i + 1) + i * log(p) + (n - i) * log1p(-p));
    while (term > sum * 1e-16) {
        sum += term;
        term *= upward ? (n - i) / (i + 1) * odds : i / (n - i + 1) / odds;
        i += upward ? 1 : -1;
    }
    return upward ? sum : 1 - sum;
}

/* The distribution function of Beta(k+1, n-k+1) at x is P(Binomial(n+1, x) >= k+1). */
static double share_quantile(unsigned seen, unsigned of, double probability)
{
    double low = 0, high = 1;
    for (int i = 0; i < 48; i++) {
        double middle = (low + high) / 2;
        if (binomial_tail(seen + 1, of + 1, middle) < probability)
            low = middle;
        else
            high = middle;
    }
    return (low + high) / 2;
}

Range stats_share(unsigned seen, unsigned of)
{
    return (Range){share_quantile(seen, of, 0.05), share_quantile(seen, of, 0.95)};
}

Fraction stats_deflate(unsigned seen, unsigned of, double inflation)
{
    if (of == 0)
        return (Fraction){0, 0};
    unsigned worth = MAX((unsigned)lround(of / inflation), 1);
    return (Fraction){(unsigned)lround((double)seen * worth / of), worth};
}

static Confidence confidence_among(unsigned chances, unsigned seen, unsigned of, double threads)
{
    double on_one_pause = 1 - pow(1 - 1.0 / RIVALS, MAX(threads, 1));
    double by_chance = chances * binomial_tail(seen, of, on_one_pause);
    if (by_chance <= SURE_BY_CHANCE)
        return CONFIDENCE_SURE;
    return by_chance <= LIKELY_BY_CHANCE ? CONFIDENCE_LIKELY : CONFIDENCE_LEAD;
}

Confidence stats_confidence(unsigned seen, unsigned of, double threads)
{
    return confidence_among(RIVALS, seen, of, threads);
}

Confidence stats_merged_confidence(unsigned seen, unsigned of, double threads)
{
    return confidence_among(RIVALS * GROUPINGS, seen, of, threads);
}

bool stats_enough(Confidence top, unsigned most_seen, unsigned of)
{
    unsigned unreported = of / RIVALS; /* a site can be seen this often and be no finding */
    return top == CONFIDENCE_SURE || stats_share(MAX(most_seen, unreported), of).high < SMALL_SHARE;
}

bool analysis_is_enough(const Analysis *analysis)
{
    const GArray *findings = analysis->findings;
    unsigned most_seen = 0;
    for (unsigned i = 0; i < findings->len; i++)
        most_seen = MAX(most_seen, g_array_index(findings, Finding, i).pauses->len);
    Fraction most = stats_deflate(most_seen, analysis->usable, analysis_inflation(analysis));
    for (unsigned i = 0; i < findings->len; i++) /* its own threads may have stood still more */
        if (g_array_index(findings, Finding, i).share.high >= SMALL_SHARE)
            most.seen = most.of;
    return stats_enough(findings->len ? g_array_index(findings, Finding, 0).confidence
                                      : CONFIDENCE_LEAD,
                        most.seen, most.of);
}

const char *confidence_name(Confidence confidence)
{
    static const char *const NAMES[] = {"lead", "likely", "sure"};
    return NAMES[confidence];
}

char *share_label(Range share, const char *about)
{
    double low = rint(100 * share.low), high = rint(100 * share.high);
    if (low == 100 || high == 0)
        return g_strdup(low == 100 ? "over 99%" : "under 1%");
    return low == high ? g_strdup_printf("%s%.0f%%", about, low)
                       : g_strdup_printf("%s%.0f-%.0f%%", about, low, high);
}
