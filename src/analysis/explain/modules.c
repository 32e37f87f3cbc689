/* What lies under a finding that is an import. */
#include "visits.h"

#include <string.h>

static void count_name(GArray *counts, const char *name)
{
    unsigned i = 0;
    while (i < counts->len && !g_str_equal(g_array_index(counts, NameCount, i).name, name))
        i++;
    if (i == counts->len)
        g_array_append_vals(counts, &(NameCount){name, 0}, 1);
    NameCount *list = (NameCount *)counts->data, raised = {list[i].name, list[i].samples + 1};
    for (; i > 0 && list[i - 1].samples < raised.samples; i--)
        list[i] = list[i - 1];
    list[i] = raised;
}

void modules_explain(Finding *finding, const GArray *visits)
{
    for (unsigned v = 0; finding->step.location->import && v < visits->len; v++) {
        const Sample *sample = g_array_index(visits, Visit, v).observation->sample;
        const Frame *const *frame = sample->stack->frames;
        while (!(*frame)->location->import)
            frame++;
        const char *module = (*frame)->location->import;
        g_autofree char *package = g_strndup(module, strcspn(module, "."));
        count_name(finding->modules, module);
        count_name(finding->packages, g_intern_string(package));
        finding->activities[folded_of(sample)->labels.activity]++;
    }
}
