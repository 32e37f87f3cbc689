#include "kernel.h"

#include <string.h>

typedef struct {
    uint64_t address;
    const char *name;
} KernelSymbol;

struct KernelNames {
    Recording *recording;
    SnapshotSource *source;
    char *text;
    GArray *symbols; /* by address; NULL until they are needed, since reading them takes a while */
};

KernelNames *kernel_names_new(Recording *recording, SnapshotSource *source)
{
    KernelNames *names = g_new(KernelNames, 1);
    *names = (KernelNames){recording, .source = source};
    return names;
}

void kernel_names_free(KernelNames *names)
{
    g_clear_pointer(&names->symbols, g_array_unref);
    g_free(names->text);
    g_free(names);
}

static int compare_symbols(gconstpointer left, gconstpointer right)
{
    uint64_t a = ((const KernelSymbol *)left)->address, b = ((const KernelSymbol *)right)->address;
    return (a > b) - (a < b);
}

/* From lines like "ffffffff81000000 T name\t[module]". To others than root, all addresses are 0. */
static void read_symbols(KernelNames *names)
{
    names->symbols = g_array_new(FALSE, FALSE, sizeof(KernelSymbol));
    names->text =
        names->source->kernel_symbols ? names->source->kernel_symbols(names->source) : NULL;
    char *rest = names->text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        KernelSymbol symbol = {.address = g_ascii_strtoull(line, &line, 16)};
        if (!symbol.address || strlen(line) <= strlen(" T "))
            continue;
        symbol.name = line + strlen(" T ");
        line[strcspn(line, "\t")] = '\0';
        g_array_append_val(names->symbols, symbol);
    }
    g_array_sort(names->symbols, compare_symbols);
}

static const char *name_at(KernelNames *names, uint64_t address)
{
    if (!names->symbols)
        read_symbols(names);
    const KernelSymbol *all = (const KernelSymbol *)names->symbols->data;
    unsigned low = 0, high = names->symbols->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && low < names->symbols->len ? all[low - 1].name : NULL;
}

const Stack *kernel_names_stack(KernelNames *names, const char *frames)
{
    g_auto(GStrv) lines = g_strsplit(frames ?: "", "\n", -1);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (char **line = lines; *line && **line; line++) {
        Location place = {.function = *line, .module = MODULE_KERNEL};
        if (g_str_has_prefix(*line, "0x")) /* all but the first are return addresses */
            place.function = name_at(names, g_ascii_strtoull(*line, NULL, 16) - (line != lines));
        if (!place.function)
            return NULL;
        Frame frame = {.location = recording_location(names->recording, &place)};
        g_ptr_array_add(all, (gpointer)recording_frame(names->recording, &frame));
    }
    return all->len ? recording_stack(names->recording,
                                      &(Stack){(const Frame *const *)all->pdata, all->len, NULL})
                    : NULL;
}
