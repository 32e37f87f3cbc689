/* A large loop inside another: the work is a product, and what its last factor calls is innocent.
 * The time goes to the call that asks for the inner loop. */
#include "charges.h"

#include <string.h>

enum {
    MOST_RATIO = 30,    /* a million rows of 100 columns are one pass over the input */
    MATCHING_RATIO = 4, /* sizes this close may count the same things */
    FEW_CALLS = 2,
    LINES_BESIDE_LOOP = 25,
};
static const double MOST = 2.0 / 3;

typedef struct {
    const Path *path;
    const NestLevel *inner, *outer;
} Product;

static const char *file_of(const Path *path, unsigned link)
{
    return path->links[link].site->location.file;
}

/* Code in another file than a loop over the data is a service to that loop: it appends, measures
 * or parses whatever it is given, and the loop chose to ask each time. */
static bool is_service(const Path *path, unsigned link, const NestLevel *outer)
{
    const char *file = file_of(path, link);
    if (!file || outer->size != LOOP_LARGE || outer->outermost || !outer->own ||
        !level_is_code(outer))
        return false;
    /* If the file is also further out, the loop is the service, and calls its client back. */
    for (unsigned i = outer->link; i < path->length; i++)
        if (file_of(path, i) == file)
            return false;
    return true;
}

/* The C library's scans work on plain memory, so a service has no better container to choose. */
static bool scans_for_another_file(const Path *path, const NestLevel *scan, const NestLevel *outer)
{
    return path->scan && in_c_library(&path->library.site->location) &&
           is_service(path, scan->link, outer);
}

static bool find_product(const Nest *nest, Product *product)
{
    for (unsigned i = nest->count; i-- > 1;) {
        const NestLevel *inner = &nest->levels[i];
        const NestLevel *outer = level_outer(nest, inner);
        bool is_scan = inner->summary->facts.kind == LOOP_SCAN;
        if (is_scan && outer && scans_for_another_file(product->path, inner, outer)) {
            *product = (Product){product->path, inner, outer};
            return true;
        }
        if (inner->size != LOOP_LARGE)
            continue;
        if (is_scan)
            return false; /* its line is the call already */
        if (!outer || (outer->size != LOOP_LARGE && outer->link > inner->link + FEW_CALLS))
            continue;
        if (inner->passes.at_least || outer->passes.count <= MOST_RATIO * inner->passes.count) {
            product->inner = inner;
            product->outer = outer;
            return true;
        }
    }
    return false;
}

/* An accessor or a conversion that loops in one line, such as __str__, is too general to be at
 * fault, even if nothing says how long its loop is. */
static bool find_hidden_product(const Nest *nest, Product *product)
{
    const NestLevel *inner = nest->count > 1 ? &nest->levels[nest->count - 1] : NULL;
    const NestLevel *outer = inner ? level_outer(nest, inner) : NULL;
    *product = (Product){product->path, inner, outer};
    return outer && outer->size == LOOP_LARGE && outer->link > inner->link &&
           level_is_code(inner) && inner->own && inner->passes.count == 0 && inner->link <= 1 &&
           inner->summary->last_line == inner->summary->facts.location.line &&
           function_is_short(product->path->links[inner->link].site);
}

/* The outermost loop may only repeat the job, unless it counts what the inner one does. */
static bool outer_is_data(const Product *product)
{
    Passes outer = product->outer->passes, inner = product->inner->passes;
    return !product->outer->outermost || (product->inner->seen && product->inner->seen->again) ||
           (!outer.at_least && !inner.at_least && outer.count <= MATCHING_RATIO * inner.count &&
            inner.count <= MATCHING_RATIO * outer.count);
}

/* How far, from 0 to 1, the innermost line may be slow in itself, so that the loops only say how
 * often. A loop of its own is weak evidence against two large ones that go through data. */
static double leaf_slowness(const Nests *nests, const Product *product)
{
    const Nest *nest = &nests->of_path[product->path->index];
    const NestLevel *last = &nest->levels[nest->count - 1];
    if (!product->inner->own && product->inner->link == 0)
        return 0;
    if (product->path->costly)
        return 1;
    if (last == product->inner || last->link > 0)
        return 0;
    if (!outer_is_data(product))
        return 1;
    if (last->size != LOOP_OF_UNKNOWN_SIZE)
        return 0;
    return product->outer->size == LOOP_LARGE ? MOST : 1;
}

static bool is_innocent_below(const Nests *nests, const GArray *products)
{
    g_auto(Ballot) slow_leaves = {0};
    double all = 0, supported = 0;
    for (unsigned i = 0; i < products->len; i++) {
        const Product *product = &g_array_index(products, Product, i);
        double weight = product->path->weight;
        all += weight;
        ballot_add(&slow_leaves, product->path->links[0].site,
                   weight * leaf_slowness(nests, product));
        /* Under an outer loop that may run just once, a deep body is the program's real work. */
        if ((product->outer->size == LOOP_LARGE && !product->outer->outermost) ||
            product->inner->link <= FEW_CALLS)
            supported += weight;
    }
    return slow_leaves.most * 2 < all && supported * 2 >= all;
}

/* Whether going through the loop is all that the function is for, so that its caller chose to. */
static bool only_serves_caller(const Paths *paths, const Product *product, unsigned link)
{
    const Site *site = product->path->links[link].site;
    const Location *at = &site->location;
    const LoopSummary *loop = product->inner->summary;
    if (link > product->inner->link) {
        const char *line = recording_source(paths->recording, at->file, at->line);
        return function_is_short(site) ||
               (line && g_str_has_prefix(line + strspn(line, " "), "return "));
    }
    int loop_lines = loop->last_line - loop->facts.location.line;
    return product->inner->own && site->function_size && loop->last_line &&
           site->function_size - loop_lines <= LINES_BESIDE_LOOP;
}

/* A call through a pointer reaches a handler, which answers for itself. */
static bool is_called_by_name(const Paths *paths, const Path *path, unsigned link)
{
    const Location *caller = &path->links[link + 1].site->location;
    const char *function = path->links[link].site->location.function;
    const char *line = recording_source(paths->recording, caller->file, caller->line);
    if (!line || !function)
        return !line;
    g_autofree char *name = name_in_call(function);
    return strstr(line, name);
}

static bool hands_blame_out(const Paths *paths, const Product *product, unsigned link)
{
    bool may_be_short = level_is_code(product->inner) && product->inner->size != LOOP_LARGE;
    return only_serves_caller(paths, product, link) ||
           (!may_be_short && is_service(product->path, link, product->outer) &&
            sites_are_kin(paths, product->path, link, product->outer->link) &&
            is_called_by_name(paths, product->path, link));
}

/* For each site, the user's functions that it calls. */
static Ballot *callees_by_site(const Paths *paths)
{
    Ballot *callees = g_new0(Ballot, paths->sites->len);
    for (unsigned p = 0; p < paths->counted->len; p++) {
        const Path *path = paths->counted->pdata[p];
        for (unsigned i = 1; i < path->length; i++)
            ballot_add(&callees[path->links[i].site->index],
                       path->links[i - 1].site->location.function, path->weight);
    }
    return callees;
}

/* The caller `distance` links out, if it is nearly always the same. With many callers one fix in
 * the callee serves all, and a line that calls many functions only dispatches. */
static const Site *sole_caller(const Paths *paths, const Ballot *callees, const GArray *products,
                               unsigned distance)
{
    g_auto(Ballot) callers = {0};
    double all = 0;
    for (unsigned i = 0; i < products->len; i++) {
        const Product *product = &g_array_index(products, Product, i);
        const Path *path = product->path;
        unsigned link = product->inner->link + distance;
        all += path->weight;
        if (link > product->outer->link || !outer_is_data(product) ||
            !sites_are_kin(paths, path, link - 1, link) ||
            !hands_blame_out(paths, product, link - 1))
            continue;
        const Ballot *called = &callees[path->links[link].site->index];
        if (ballot_weight(called, path->links[link - 1].site->location.function) >=
            MOST * called->total)
            ballot_add(&callers, path->links[link].site, path->weight);
    }
    return callers.most >= MOST * all ? callers.heaviest : NULL;
}

/* Samples that missed the inner loop, but stand in the short functions on the way to it. */
static void charge_stragglers(const Paths *paths, Charge *charges, const Site *call)
{
    for (unsigned p = 0; p < paths->counted->len; p++) {
        const Path *path = paths->counted->pdata[p];
        unsigned link = 0;
        while (link + 1 < path->length && path->links[link].site != call &&
               function_is_short(path->links[link].site))
            link++;
        if (path->links[link].site == call && charges[p].kind != CHARGE_LINE)
            charge_set(charges, path, link, CHARGE_LINE);
    }
}

/* A function of some length is part of the design of its own file. A caller there that is not the
 * outer loop has no say in how often or how far it goes. */
static bool ends_halfway(const Paths *paths, const Product *product, unsigned distance)
{
    const Path *path = product->path;
    unsigned inner = product->inner->link, link = inner + distance;
    return link < product->outer->link && sites_are_kin(paths, path, link, link + 1) &&
           file_of(path, link) == file_of(path, inner) &&
           !function_is_short(path->links[inner].site);
}

static void charge_products(const Nests *nests, const Ballot *callees, const GArray *products,
                            Charge *charges)
{
    const Site *call = NULL, *next;
    unsigned distance = 0;
    for (; (next = sole_caller(nests->paths, callees, products, distance + 1)); distance++)
        call = next;
    bool moved = false;
    for (unsigned i = 0; i < products->len; i++) {
        const Product *product = &g_array_index(products, Product, i);
        const Path *path = product->path;
        unsigned link = product->inner->link + distance;
        if (call && link < path->length && path->links[link].site == call &&
            !ends_halfway(nests->paths, product, distance)) {
            charge_set(charges, path, link, CHARGE_LINE);
            moved = true;
        } else if (charges[path->index].kind == CHARGE_OPEN)
            charge_set(charges, path, product->inner->link,
                       product->inner->own ? CHARGE_LOOP : CHARGE_LINE);
    }
    if (moved)
        charge_stragglers(nests->paths, charges, call);
}

static void clear_products(gpointer products)
{
    g_array_unref(*(GArray **)products);
}

void charge_nested_loops(const Nests *nests, Charge *charges)
{
    const Paths *paths = nests->paths;
    g_autoptr(GArray) by_inner = array_new(sizeof(GArray *), clear_products);
    g_autoptr(GHashTable) places = key_table_new(g_free);
    for (unsigned p = 0; p < paths->counted->len; p++) {
        Product product = {.path = paths->counted->pdata[p]};
        const Nest *nest = &nests->of_path[p];
        if (charges[p].kind != CHARGE_OPEN ||
            !(find_product(nest, &product) || find_hidden_product(nest, &product)))
            continue;
        /* A library's loop serves many lines, each for a purpose of its own. */
        const Site *user =
            product.inner->own ? NULL : product.path->links[product.inner->link].site;
        GArray **products =
            array_element_for(by_inner, places, (Key){{product.inner->summary, user}});
        *products = *products ?: array_new(sizeof(Product), NULL);
        g_array_append_val(*products, product);
    }
    g_autofree Ballot *callees = callees_by_site(paths);
    for (unsigned i = 0; i < by_inner->len; i++)
        if (is_innocent_below(nests, g_array_index(by_inner, GArray *, i)))
            charge_products(nests, callees, g_array_index(by_inner, GArray *, i), charges);
    for (unsigned s = 0; s < paths->sites->len; s++)
        ballot_clear(&callees[s]);
}
