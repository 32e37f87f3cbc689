/* A lesson's program, and the pauses that the learner takes of it. */
#include "pausesample/sampler.h"
#include "pausesample/store.h"
#include "pausesample/target.h"
#include "room.h"

#include <string.h>

enum {
    MAX_EXTRA_PAUSES = 10,
    MAX_RETAKES = 200,
    START_UP_US = 50000,
    MAX_UNATTENDED_WAIT_US = 60000,
    TALLY_LINES = 6
};

void room_end_program(Room *room)
{
    if (room->program)
        child_end(room->program);
    room->program = 0;
    g_ptr_array_set_size(room->pauses, 0);
}

bool room_start(Room *room, char **argv, GError **error)
{
    room_end_program(room);
    room->program = child_start(argv, room->folder, CHILD_SILENT, error);
    g_usleep(START_UP_US);
    return room->program;
}

static char *source_map(const Room *room)
{
    return g_strconcat(BUILT_IN "=", room->folder, NULL);
}

bool room_sample(Room *room, unsigned count, double seconds, GError **error)
{
    g_autofree char *map = source_map(room);
    const char *maps[] = {map, NULL};
    int unused;
    fflush(stdout);
    Recording *recording = sampler_run(
        &(SamplerOptions){&room->program, 1, .pauses = count,
                          .duration_ns = (int64_t)(seconds * NS_PER_S), .seed = g_random_int(),
                          .arguments = true, .source_maps = maps, .finish_fd = -1},
        &unused, error);
    if (recording)
        g_ptr_array_add(room->pauses, recording);
    return recording && !*error;
}

Evidence room_evidence(const Room *room)
{
    Recording *recording = store_join(room->pauses);
    return (Evidence){recording, analysis_new(recording, &(AnalysisOptions){0}, NULL)};
}

void evidence_clear(Evidence *evidence)
{
    g_clear_pointer(&evidence->analysis, analysis_free);
    g_clear_pointer(&evidence->recording, recording_free);
}

static bool is_own(const Location *location)
{
    return location->file && g_str_has_prefix(location->file, BUILT_IN) && location->line > 0;
}

static const char *source_of(const Recording *recording, const Location *location)
{
    const char *text = recording_source(recording, location->file, location->line) ?: "";
    return text + strspn(text, " ");
}

static char *call_text(const Frame *frame)
{
    GString *text = g_string_new(frame->location->function);
    const char *separator = "(";
    for (unsigned i = 0; i < frame->arg_count; i++) {
        const Value *arg = &frame->args[i];
        if (arg->kind == VALUE_UNKNOWN || arg->kind == VALUE_POINTER || arg->kind == VALUE_RECORD ||
            arg->late || !arg->text)
            continue;
        g_autofree char *value = value_text(arg);
        g_autofree char *brief = text_shortened(value, 20);
        g_string_append_printf(text, "%s%s=%s", separator, frame->args[i].name, brief);
        separator = ", ";
    }
    return g_string_free(g_string_append(text, *separator == ',' ? ")" : ""), FALSE);
}

static void show_stack(const Room *room, const Recording *recording, const Stack *stack)
{
    unsigned innermost_own = stack->depth;
    for (unsigned i = stack->depth; i-- > 0;) {
        const Location *location = stack->frames[i]->location;
        if (!is_own(location))
            continue;
        g_autofree char *call = call_text(stack->frames[i]);
        show(room, TONE_PLAIN, "  %s", call);
        show(room, TONE_STRONG, "  %6d | %s", location->line, source_of(recording, location));
        innermost_own = i;
    }
    g_autoptr(GString) library = g_string_new(NULL);
    for (unsigned i = innermost_own; i-- > 0;)
        if (!stack->frames[i]->location->unnamed)
            g_string_append_printf(library, "%s%s", library->len ? " > " : ": ",
                                   stack->frames[i]->location->function);
    if (innermost_own > 0)
        show(room, TONE_FAINT, "  in a library%s", library->str);
}

typedef struct {
    const Location *location;
    unsigned seen, last_pause, depth;
} Tally;

static int most_seen_then_deepest(gconstpointer left, gconstpointer right)
{
    const Tally *a = left, *b = right;
    return a->seen != b->seen ? (int)b->seen - (int)a->seen : (int)b->depth - (int)a->depth;
}

static void count_line(GArray *tallies, const Location *location, unsigned pause, unsigned depth)
{
    unsigned i = 0;
    while (i < tallies->len && g_array_index(tallies, Tally, i).location->line != location->line)
        i++;
    if (i == tallies->len)
        g_array_append_val(tallies, ((Tally){location, 0, UINT_MAX, depth}));
    Tally *tally = &g_array_index(tallies, Tally, i);
    tally->seen += tally->last_pause != pause;
    tally->last_pause = pause;
}

static void show_tally(const Room *room, const Recording *recording)
{
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(Tally));
    for (unsigned p = 0; p < recording->pauses->len; p++) {
        const Pause *pause = recording_pause(recording, p);
        const Stack *stack = pause->sample_count ? pause->samples[0].stack : &(Stack){0};
        for (unsigned i = 0; i < stack->depth; i++)
            if (is_own(stack->frames[i]->location))
                count_line(tallies, stack->frames[i]->location, p, stack->depth - i);
    }
    g_array_sort(tallies, most_seen_then_deepest);
    for (unsigned i = 0; i < MIN(tallies->len, TALLY_LINES); i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        if (tally->seen < 2)
            break;
        g_autofree char *bar = g_strnfill(tally->seen, '#');
        show(room, TONE_GOOD, "%s%-*s %u of %u  line %d: %s",
             i == 0 ? "\n  So far  " : "          ", (int)recording->pauses->len, bar, tally->seen,
             recording->pauses->len, tally->location->line, source_of(recording, tally->location));
    }
    putchar('\n');
}

/* Returns whether some line has come to stand out. */
static bool show_last_pause(const Room *room)
{
    g_auto(Evidence) evidence = room_evidence(room);
    const Pause *pause = recording_pause(evidence.recording, evidence.recording->pauses->len - 1);
    show(room, TONE_STRONG, "Pause %u", evidence.recording->pauses->len);
    if (pause->sample_count > 0)
        show_stack(room, evidence.recording, pause->samples[0].stack);
    show_tally(room, evidence.recording);
    return evidence.analysis->findings->len > 0;
}

static bool last_pause_is_echo(const Room *room)
{
    g_auto(Evidence) evidence = room_evidence(room);
    unsigned last = evidence.recording->pauses->len - 1;
    const Pause *pause = recording_pause(evidence.analysis->recording, last);
    return pause->sample_count > 0 && analysis_is_echo(evidence.analysis, last, pause->samples);
}

/* On a loaded machine the program may not have moved since the last pause. */
static bool take_new_pause(Room *room, GError **error)
{
    for (unsigned retakes = 0; retakes < MAX_RETAKES; retakes++) {
        /* A person's moment is random enough. Without one, the sampler has to draw it. */
        bool at_once = room->options.interactive && retakes == 0;
        if (!room_sample(room, 1, at_once ? 0.001 : MAX_UNATTENDED_WAIT_US / 1e6, error))
            return false;
        if (!last_pause_is_echo(room))
            return true;
        g_ptr_array_remove_index(room->pauses, room->pauses->len - 1);
    }
    return fail(error,
                "the lesson's program gets no CPU. Try again when the machine is less busy.");
}

bool room_pause(Room *room, unsigned count, GError **error)
{
    bool repeats = false;
    for (unsigned taken = 0; taken < count || (!repeats && taken < count + MAX_EXTRA_PAUSES);
         taken++) {
        if (taken == count)
            say(room, TONE_PLAIN, "No deep line has come up twice yet. That happens: keep going.");
        g_autofree char *answer = ask(room, "Press Enter to pause the program.");
        if (!answer)
            return true;
        if (!take_new_pause(room, error))
            return false;
        repeats = show_last_pause(room);
    }
    return true;
}

bool room_run_tool(Room *room, const char *arguments)
{
    g_autofree char *pid = g_strdup_printf("%d", room->program), *map = source_map(room);
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(GString) line = g_string_new(arguments);
    g_string_replace(line, "$PID", pid, 0);
    show(room, TONE_STRONG, "$ pausesample %s\n", line->str);

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) words = g_strsplit(line->str, " ", -1);
    g_strv_builder_add_many(builder, self, "-o", "-", "--source-map", map, "--color",
                            room->options.color ? "always" : "never", NULL);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    fflush(stdout);
    pid_t tool = child_start(argv, room->folder, CHILD_HEARD, NULL);
    bool worked = tool && child_wait(tool);
    putchar('\n');
    g_free(ask(room, "Press Enter to go on."));
    return worked;
}
