/* A lesson's program, and the pauses that the learner takes of it. */
#include "course.h"
#include "pausesample/sampler.h"
#include "pausesample/spawn.h"
#include "pausesample/store.h"

#include <string.h>

enum {
    MAX_EXTRA_PAUSES = 10,
    MAX_RETAKES = 200,
    START_UP_US = 50000,
    MAX_UNATTENDED_WAIT_US = 60000,
    TALLY_LINES = 6
};

void course_end_program(Course *course)
{
    if (course->program)
        child_end(course->program);
    course->program = 0;
    g_ptr_array_set_size(course->pauses, 0);
}

bool course_start(Course *course, const char *command, GError **error)
{
    g_auto(GStrv) argv = g_strsplit(command, " ", -1);
    course_end_program(course);
    course->program = child_start(argv, course->folder, CHILD_SILENT, error);
    g_usleep(START_UP_US);
    return course->program;
}

static char *source_map(const Course *course)
{
    return g_strconcat(BUILT_IN "=", course->folder, NULL);
}

bool course_sample(Course *course, unsigned count, double seconds, GError **error)
{
    g_autofree char *map = source_map(course);
    const char *maps[] = {map, NULL};
    int unused;
    fflush(stdout);
    Recording *recording = sampler_run(
        &(SamplerOptions){&course->program, 1, .pauses = count,
                          .duration_ns = (int64_t)(seconds * NS_PER_S), .seed = g_random_int(),
                          .arguments = true, .source_maps = maps, .finish_fd = -1},
        &unused, error);
    if (recording)
        g_ptr_array_add(course->pauses, recording);
    return recording && !*error;
}

LessonEvidence course_evidence(const Course *course)
{
    Recording *recording =
        store_merge((Recording **)course->pauses->pdata, course->pauses->len, false);
    recording->merged_runs = 0; /* they are pieces of the same run */
    return (LessonEvidence){recording, analysis_new(recording, &(AnalysisOptions){0}, NULL)};
}

void evidence_clear(LessonEvidence *evidence)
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
    return recording_statement(recording, location->file, location->line) ?: "";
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

static void show_stack(const Course *course, const Recording *recording, const Stack *stack)
{
    unsigned innermost_own = stack->depth;
    for (unsigned i = stack->depth; i-- > 0;) {
        const Location *location = stack->frames[i]->location;
        if (!is_own(location))
            continue;
        g_autofree char *call = call_text(stack->frames[i]);
        show(course, TONE_PLAIN, "  %s", call);
        show(course, TONE_STRONG, "  %6d | %s", location->line, source_of(recording, location));
        innermost_own = i;
    }
    g_autoptr(GString) library = g_string_new(NULL);
    for (unsigned i = innermost_own; i-- > 0;)
        if (!stack->frames[i]->location->unnamed)
            g_string_append_printf(library, "%s%s", library->len ? " > " : ": ",
                                   stack->frames[i]->location->function);
    if (innermost_own > 0)
        show(course, TONE_FAINT, "  in a library%s", library->str);
}

typedef struct {
    const Location *location;
    unsigned seen, last_pause, depth;
} LineCount;

static int most_seen_then_deepest(gconstpointer left, gconstpointer right)
{
    const LineCount *a = left, *b = right;
    return a->seen != b->seen ? (int)b->seen - (int)a->seen : (int)b->depth - (int)a->depth;
}

static void count_line(GArray *tallies, const Location *location, unsigned pause, unsigned depth)
{
    unsigned i = 0;
    while (i < tallies->len &&
           g_array_index(tallies, LineCount, i).location->line != location->line)
        i++;
    if (i == tallies->len)
        g_array_append_val(tallies, ((LineCount){location, 0, UINT_MAX, depth}));
    LineCount *tally = &g_array_index(tallies, LineCount, i);
    tally->seen += tally->last_pause != pause;
    tally->last_pause = pause;
}

static void show_tally(const Course *course, const Recording *recording)
{
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(LineCount));
    for (unsigned p = 0; p < recording->pauses->len; p++) {
        const Pause *pause = recording_pause(recording, p);
        const Stack *stack = pause->sample_count ? pause->samples[0].stack : &(Stack){0};
        for (unsigned i = 0; i < stack->depth; i++)
            if (is_own(stack->frames[i]->location))
                count_line(tallies, stack->frames[i]->location, p, stack->depth - i);
    }
    g_array_sort(tallies, most_seen_then_deepest);
    for (unsigned i = 0; i < MIN(tallies->len, TALLY_LINES); i++) {
        const LineCount *tally = &g_array_index(tallies, LineCount, i);
        if (tally->seen < 2)
            break;
        g_autofree char *bar = g_strnfill(tally->seen, '#');
        show(course, TONE_GOOD, "%s%-*s %u of %u  line %d: %s",
             i == 0 ? "\n  So far  " : "          ", (int)recording->pauses->len, bar, tally->seen,
             recording->pauses->len, tally->location->line, source_of(recording, tally->location));
    }
    putchar('\n');
}

/* Returns whether some line has come to stand out. */
static bool show_last_pause(const Course *course)
{
    g_auto(LessonEvidence) evidence = course_evidence(course);
    const Pause *pause = recording_pause(evidence.recording, evidence.recording->pauses->len - 1);
    show(course, TONE_STRONG, "Pause %u", evidence.recording->pauses->len);
    if (pause->sample_count > 0)
        show_stack(course, evidence.recording, pause->samples[0].stack);
    show_tally(course, evidence.recording);
    return evidence.analysis->findings->len > 0;
}

static bool last_pause_is_echo(const Course *course)
{
    g_auto(LessonEvidence) evidence = course_evidence(course);
    unsigned last = evidence.recording->pauses->len - 1;
    const Pause *pause = recording_pause(evidence.analysis->recording, last);
    return pause->sample_count > 0 && analysis_is_echo(evidence.analysis, last, pause->samples);
}

/* On a loaded machine the program may not have moved since the last pause. */
static bool take_new_pause(Course *course, GError **error)
{
    for (unsigned retakes = 0; retakes < MAX_RETAKES; retakes++) {
        /* A person's moment is random enough. Without one, the sampler has to draw it. */
        bool at_once = course->options.interactive && retakes == 0;
        if (!course_sample(course, 1, at_once ? 0.001 : MAX_UNATTENDED_WAIT_US / 1e6, error))
            return false;
        if (!last_pause_is_echo(course))
            return true;
        g_ptr_array_remove_index(course->pauses, course->pauses->len - 1);
    }
    return fail(error,
                "the lesson's program gets no CPU. Try again when the machine is less busy.");
}

bool course_pause(Course *course, unsigned count, GError **error)
{
    bool repeats = false;
    for (unsigned taken = 0; taken < count || (!repeats && taken < count + MAX_EXTRA_PAUSES);
         taken++) {
        if (taken == count)
            say(course, TONE_PLAIN,
                "No deep line has come up twice yet. That happens: keep going.");
        g_autofree char *answer = ask(course, "Press Enter to pause the program.");
        if (!answer)
            return true;
        if (!take_new_pause(course, error))
            return false;
        repeats = show_last_pause(course);
    }
    return true;
}

bool course_run_tool(Course *course, const char *arguments)
{
    g_autofree char *pid = g_strdup_printf("%d", course->program), *map = source_map(course);
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(GString) line = g_string_new(arguments);
    g_string_replace(line, "$PID", pid, 0);
    show(course, TONE_STRONG, "$ pausesample %s\n", line->str);

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) words = g_strsplit(line->str, " ", -1);
    bool compares = g_str_equal(words[0], "diff");
    if (compares)
        g_strv_builder_add_many(builder, self, "diff", NULL);
    else
        g_strv_builder_add_many(builder, self, "--source-map", map, NULL);
    g_strv_builder_add_many(builder, "-o", "-", "--color",
                            course->options.color ? "always" : "never", NULL);
    g_strv_builder_addv(builder, (const char **)words + compares);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    fflush(stdout);
    pid_t tool = child_start(argv, course->exercise ?: course->folder, CHILD_HEARD, NULL);
    bool worked = tool && child_wait(tool);
    putchar('\n');
    g_free(ask(course, "Press Enter to go on."));
    return worked;
}
