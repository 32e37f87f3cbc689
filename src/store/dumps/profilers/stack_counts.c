/* Stacks with a number under each, innermost frame first, from bpftrace and DTrace:
 *
 *   @[                         libc.so.1`strlen+0x14
 *       strlen+20              app`main+0x3f
 *       main+63                 12
 *   , app]: 12 */
#include "profilers.h"

#include <string.h>

typedef struct {
    Dump *dump;
    Weights *weights;
    bool in_key;     /* between bpftrace's brackets */
    unsigned part;   /* the first frame of this stack, as a key may have two */
    const char *map; /* the first one with stacks. Others measure something else. */
    bool in_other_map, has_other_maps;
} CountedStacks;

/* The "[" of "@name[", or NULL. */
static const char *key_of(const char *line)
{
    if (*line != '@')
        return NULL;
    line += 1 + strspn(line + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return *line == '[' ? line : NULL;
}

static bool is_dtrace_frame(const char *line)
{
    size_t module = strcspn(line, "` ;");
    return module > 0 && line[module] == '`' && !strpbrk(line + module + 1, "`;");
}

bool stack_counts_marks(const char *line)
{
    line = after_spaces(line);
    if (key_of(line))
        return !strstr(line, "]:");
    const char *offset = is_dtrace_frame(line) ? strrchr(line, '+') : NULL;
    return offset && after_prefix(offset, "+0x") && !strchr(offset, ' ');
}

static bool names_a_sum(const char *map)
{
    static const char *const UNITS[] = {"us",    "ns",      "ms",       "usec",   "usecs", "nsec",
                                        "nsecs", "msecs",   "time",     "bytes",  "size",  "sum",
                                        "lat",   "latency", "duration", "offcpu", "off",   NULL};
    g_auto(GStrv) words = g_strsplit(map + 1, "_", -1);
    for (char **word = words; *word; word++)
        if (g_strv_contains(UNITS, *word))
            return true;
    return false;
}

static void drop_stack(CountedStacks *reading)
{
    dump_take_thread(reading->dump, &(Sample){0});
    reading->part = 0;
}

static void end_stack(CountedStacks *reading, const char *number)
{
    Dump *dump = reading->dump;
    double weight;
    dump->thread.state = THREAD_RUNNING;
    if (!weight_parse(number, &weight))
        dump_pass_over(dump);
    else if (!reading->in_other_map)
        weights_add(reading->weights, dump, weight);
    drop_stack(reading);
    reading->in_key = false;
}

static void start_key(CountedStacks *reading, char *line)
{
    drop_stack(reading);
    *strchr(line, '[') = '\0';
    const char *map = recording_text(reading->dump->recording, line);
    if (!reading->map && names_a_sum(map))
        reading->weights->reason = "the map's name says that they are sums";
    reading->map = reading->map ?: map;
    reading->in_other_map = map != reading->map;
    reading->has_other_maps |= reading->in_other_map;
    reading->in_key = true;
}

static void add_frame(CountedStacks *reading, char *text)
{
    static const char *const KERNEL_ENTRIES[] = {
        "entry_SYSCALL", "asm_exc_",     "asm_sysvec_", "asm_common_interrupt",
        "el0t_64_sync+", "el0t_64_irq+", NULL};
    size_t address = strspn(text, "0123456789abcdef"); /* in bpftrace's modes `perf` and `raw` */
    if (reading->in_key && (text[address] == ' ' || !text[address]))
        text = (char *)after_spaces(text + address);
    bool enters_kernel = starts_with_any(text, KERNEL_ENTRIES);
    dump_add_frame(reading->dump, symbol_parse(text), NULL);
    if (enters_kernel)
        dump_take_kernel_frames(reading->dump, reading->part);
}

static void read_line(CountedStacks *reading, char *line)
{
    Dump *dump = reading->dump;
    char *close = g_strrstr(line, "]:");
    if (key_of(line) && !close) {
        start_key(reading, line);
    } else if (reading->in_key && close) {
        *close = '\0';
        if (*line == ',')
            dump->thread.name = recording_text(dump->recording, after_spaces(line + 1));
        end_stack(reading, after_spaces(close + strlen("]:")));
    } else if (reading->in_key && *line == ',') {
        reading->part = dump->frames->len;
    } else if (reading->in_key || is_dtrace_frame(line) ||
               (after_prefix(line, "0x") && !strchr(line, ' '))) {
        add_frame(reading, line);
    } else if (dump->frames->len > 0 && g_strcmp0(after_digits(line), "") == 0) {
        end_stack(reading, line);
    } else if (dump->frames->len > 0) {
        dump_pass_over(dump);
        if (strstr(line, "- Distribution -"))
            drop_stack(reading);
    } else if (strstr(line, "off-cpu") || strstr(line, "= sum(")) {
        reading->weights->reason = "the command above them does not count samples";
    }
}

bool stack_counts_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    g_auto(Weights) weights = weights_begin();
    CountedStacks reading = {&dump, .weights = &weights};
    for (char *line; (line = dump_next_line(&dump));)
        read_line(&reading, line);
    if (dump.frames->len > 0) /* the file is cut off before its number */
        dump_pass_over(&dump);
    drop_stack(&reading);
    if (reading.has_other_maps)
        recording_add_note(recording, "Only the first map with stacks is read, %s.", reading.map);
    if (weights_settle(&weights, &dump))
        recording_add_note(recording,
                           "Each count is taken for that many samples at random moments, as from "
                           "a profile probe, which sees no waiting. The order of the pauses means "
                           "nothing.");
    return dump_finish(&dump, error);
}
