/* Finds the row of the knowledge table that a finding's samples bear out. */
#include "hints.h"

#include <string.h>

/* For each row, which of its lists a frame, a stack or a system call matches. */
enum { NAMED = 1, ALSO = 2, WITHIN = 4 };
typedef struct {
    Key key;
    uint8_t rows[MAX_HINT_RULES];
} Matches;

/* Adds `rule` as the languages extend it, after the rows that they put above it. */
static void add_rule(GArray *rules, HintRule rule)
{
    for (unsigned i = 0; language_at(i); i++) {
        for (const LanguageHint *hint = language_at(i)->hints; hint && hint->activity; hint++) {
            if (!g_str_equal(hint->above ?: hint->activity, rule.activity))
                continue;
            g_autofree char *both = g_strjoin(" ", hint->functions, rule.functions, NULL);
            if (hint->above)
                g_array_append_vals(rules,
                                    &(HintRule){hint->activity, hint->question,
                                                .functions = hint->functions,
                                                .when = hint->running ? IF_RUNNING : ALWAYS},
                                    1);
            else
                rule.functions = g_intern_string(both);
        }
    }
    g_array_append_val(rules, rule);
}

/* Up to a row without an activity. */
static const HintRule *hint_rules(void)
{
    static GArray *rules;
    if (!rules) {
        rules = g_array_new(TRUE, FALSE, sizeof(HintRule));
        for (unsigned i = 0; i < HINT_RULE_COUNT; i++)
            add_rule(rules, HINT_RULES[i]);
        g_assert(rules->len <= MAX_HINT_RULES);
    }
    return (const HintRule *)rules->data;
}

static bool list_matches(const char *list, const char *name, const Location *location)
{
    g_auto(GStrv) patterns = g_strsplit(list ?: "", " ", -1);
    for (char **pattern = patterns; *pattern; pattern++) {
        const char *path = location ? location->file ?: location->module : NULL;
        const char *text = strchr(*pattern, '/') ? path : name;
        if (text && **pattern && g_pattern_match_simple(*pattern, text))
            return true;
    }
    return false;
}

static const Matches *location_matches(GHashTable *cache, const Location *location)
{
    bool added;
    Key key = {{location->function, location->file, location->module}};
    Matches *matches = key_table_get(cache, key, sizeof *matches, &added);
    if (!added)
        return matches;
    /* A script's function called `free` is not the C library's: its file must tell. */
    const Language *language = language_of(location);
    g_autofree char *name = !location->function ? NULL
                            : !language         ? bare_name(location->function)
                            : language->qualifies_names || !location->file
                                ? g_strdup(location->function)
                                : NULL;
    const HintRule *rules = hint_rules();
    for (unsigned row = 0; rules[row].activity; row++)
        matches->rows[row] = (list_matches(rules[row].functions, name, location) ? NAMED : 0) |
                             (list_matches(rules[row].also, name, location) ? ALSO : 0) |
                             (list_matches(rules[row].within, name, location) ? WITHIN : 0);
    return matches;
}

/* The only function that a line of C calls, or NULL. */
static char *only_call(const char *line)
{
    static const char *const KEYWORDS[] = {"if",     "for",    "while", "switch",
                                           "return", "sizeof", NULL};
    g_autofree char *only = NULL;
    for (const char *c = line; *c; c++) {
        size_t length = strspn(c, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
        if (length == 0)
            continue;
        g_autofree char *word = g_strndup(c, length);
        c += length - 1;
        if (c[1 + strspn(c + 1, " ")] != '(' || g_strv_contains(KEYWORDS, word))
            continue;
        if (only && !g_str_equal(only, word))
            return NULL;
        if (!only)
            only = g_steal_pointer(&word);
    }
    return g_steal_pointer(&only);
}

/* Without its debug info, libc's variants of strlen and the like have no name. The line has it. */
static void match_source(Matches *matches, const Recording *recording, const Path *path)
{
    const Location *callee = path->library.site ? &path->library.site->location : NULL;
    const Location *at = path->links[0].frame->location;
    if (!callee || !callee->unnamed || !callee->module || !strstr(callee->module, "/libc.so"))
        return;
    g_autofree char *name = only_call(recording_source(recording, at->file, at->line) ?: "");
    const HintRule *rules = hint_rules();
    for (unsigned row = 0; name && rules[row].activity; row++)
        matches->rows[row] |= list_matches(rules[row].functions, name, NULL) ? NAMED : 0;
}

/* This runs for every frame of every stack. A constant length lets it be vectorized. */
static void merge_rows(uint8_t *restrict into, const uint8_t *restrict from, uint8_t mask)
{
    for (unsigned row = 0; row < MAX_HINT_RULES; row++)
        into[row] |= from[row] & mask;
}

/* It reads the raw stack, since the interpreter's hidden frames say what a script's line does. */
static const Matches *stack_matches(const Recording *recording, GHashTable *cache,
                                    const Observation *observation)
{
    bool added;
    const char *call = observation->sample->call ? observation->sample->call->name : NULL;
    Key key = {{observation->path, call, NULL, cache}};
    Matches *matches = key_table_get(cache, key, sizeof *matches, &added);
    if (!added)
        return matches;
    match_source(matches, recording, observation->path);
    const Stack *raw = folded_of(observation->sample)->raw;
    const Link *own = &observation->path->links[0];
    bool under_user = true;
    for (unsigned i = 0; i < raw->depth; i++) {
        under_user &= raw->frames[i]->location != own->frame->location || !own->site->mine;
        const Matches *frame = location_matches(cache, raw->frames[i]->location);
        merge_rows(matches->rows, frame->rows, under_user ? NAMED | ALSO | WITHIN : WITHIN);
    }
    const HintRule *rules = hint_rules();
    for (unsigned row = 0; rules[row].activity; row++) {
        const HintRule *rule = &rules[row];
        if ((!rule->functions && !rule->calls) || list_matches(rule->calls, call, NULL))
            matches->rows[row] |= NAMED;
    }
    return matches;
}

/* What the samples say for one row. */
typedef struct {
    unsigned fitting, also;
    CallSummary calls;
    const Location *constructor, *destructor;
    const void *object; /* the last call_object() */
    bool objects_vary;
} Support;

static bool is_of_type(const Location *seen, const Location *location)
{
    if (!seen)
        return true;
    g_autofree char *a = type_name(seen->function), *b = type_name(location->function);
    return g_str_equal(a, b);
}

static bool add_lifetime(Support *support, const Path *path, int position)
{
    const Site *callee = position ? path->links[position - 1].site : path->library.site;
    Lifetime lifetime = callee ? lifetime_of(callee->location.function) : LIFETIME_NONE;
    if (lifetime == LIFETIME_NONE ||
        !is_of_type(support->constructor ?: support->destructor, &callee->location))
        return false;
    *(lifetime == LIFETIME_BEGINS ? &support->constructor : &support->destructor) =
        &callee->location;
    return true;
}

static bool holds(const GArray *deadlocks, Condition condition, const Observation *observation)
{
    const Sample *sample = observation->sample;
    bool busy_in_call = sample->state == THREAD_RUNNING && sample->call;
    switch (condition) {
    case IF_WAITING:
        return sample->state == THREAD_WAITING;
    case IF_POLLING_PEER:
        return sample->call &&
               (sample->call->for_peer || (sample->tasks && wait_of(sample) == WAIT_INPUT));
    case IF_ASLEEP:
        return wait_of(sample) == WAIT_SLEEP;
    case IF_POLLING:
        return observation->role == ROLE_POLLING && wait_of(sample) != WAIT_SLEEP;
    case IF_ALWAYS_ASLEEP:
        return observation->role == ROLE_POLLING && wait_of(sample) == WAIT_SLEEP;
    case IF_LOCKED:
        return observation->role == ROLE_LOCKED;
    case IF_DEADLOCKED:
    case IF_SEEMS_DEADLOCKED: {
        const Deadlock *deadlock = deadlock_of(deadlocks, observation);
        return deadlock && (condition == IF_DEADLOCKED) == (deadlock->stuck_threads == 0);
    }
    case IF_RUNNING:
        return sample->state == THREAD_RUNNING;
    case IF_PIPE_UNREAD:
        return wait_end(sample).state == PEER_CANNOT_WRITE;
    case IF_PIPE_UNCLOSED:
        return wait_end(sample).state == PEER_CANNOT_READ;
    case IF_HOLDING_CLIENT:
        return sample->service == SERVICE_NEGLECTS;
    case IF_TINY: /* an eventfd or a timer takes no more than 8 bytes */
        return busy_in_call && sample->call->few_bytes &&
               sample->call->on_kind != DESCRIPTOR_ANON_INODE;
    case IF_SAME_OBJECT:
        return busy_in_call && call_object(sample->call);
    default:
        return true;
    }
}

static void add_support(Support *supports, const Matches *matches, const GArray *deadlocks,
                        const Visit *visit)
{
    const Observation *observation = visit->observation;
    const HintRule *rules = hint_rules();
    for (unsigned row = 0; rules[row].activity; row++) {
        const HintRule *rule = &rules[row];
        Support *support = &supports[row];
        bool fits =
            matches->rows[row] & NAMED && (!rule->within || matches->rows[row] & WITHIN) &&
            (rule->when == IF_TEMPORARY ? add_lifetime(support, observation->path, visit->position)
                                        : holds(deadlocks, rule->when, observation));
        support->fitting += fits;
        support->also += !fits && matches->rows[row] & ALSO;
        if (fits && rule->when == IF_SAME_OBJECT) {
            const void *object = call_object(observation->sample->call);
            support->objects_vary |= support->object && support->object != object;
            support->object = object;
        }
        if (fits && rule->object == OBJECT_OF_CALL)
            call_summary_add(&support->calls, observation->sample->call);
    }
}

static bool is_borne_out(const HintRule *rule, const Support *support, unsigned samples)
{
    if (rule->when == IF_SAME_OBJECT && support->objects_vary)
        return false;
    if (rule->when == IF_TEMPORARY && !(support->constructor && support->destructor))
        return false;
    return support->fitting >= 2 && support->fitting * 5 >= samples &&
           (support->fitting + support->also) * 2 > samples;
}

void hints_explain(const Paths *paths, const GArray *deadlocks, GHashTable *cache, Finding *finding,
                   const GArray *visits)
{
    if (finding->step.location->import)
        return;
    g_autofree Support *supports = g_new0(Support, MAX_HINT_RULES);
    for (unsigned v = 0; v < visits->len; v++) {
        const Visit *visit = &g_array_index(visits, Visit, v);
        add_support(supports, stack_matches(paths->recording, cache, visit->observation), deadlocks,
                    visit);
    }
    const HintRule *rules = hint_rules();
    for (unsigned row = 0; rules[row].activity; row++) {
        const Support *support = &supports[row];
        if (!is_borne_out(&rules[row], support, visits->len))
            continue;
        finding->hint = (Hint){rules[row].activity,
                               rules[row].question,
                               support->fitting + support->also,
                               support->calls,
                               NULL,
                               rules[row].when == IF_RUNNING};
        if (rules[row].object == OBJECT_OF_TYPE && support->constructor)
            finding->hint.type = type_name(support->constructor->function);
        return;
    }
}
