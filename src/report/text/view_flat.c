/* --view flat: every function with its inclusive and exclusive pauses. */
#include "report/words/functions.h"
#include "views.h"

static int compare_functions(gconstpointer a, gconstpointer b)
{
    const Function *first = *(Function *const *)a, *second = *(Function *const *)b;
    if (first->inclusive.seen != second->inclusive.seen)
        return (int)second->inclusive.seen - (int)first->inclusive.seen;
    return (int)second->exclusive.seen - (int)first->exclusive.seen;
}

void view_flat(Page *page, const Analysis *analysis, const char *argument G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(GPtrArray) functions = g_ptr_array_copy(profile->functions, NULL, NULL);
    g_ptr_array_sort(functions, compare_functions);
    Table table = table_start(page, profile);
    page_flow(page, FAINT, UNLIMITED,
              "Inclusive: pauses in the function or in what it calls. Exclusive: pauses in its "
              "own code.");
    table_titles(&table, "Inclusive", "Exclusive", "Function");
    for (unsigned f = 0; f < functions->len; f++) {
        const Function *function = functions->pdata[f];
        table_put_count(&table, &function->inclusive);
        table_put_count(&table, &function->exclusive);
        table_put_function(&table, function, 0, &function->inclusive);
    }
    table_end(&table);
}
