#include "options.h"

#include "parse.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_PAUSES = 20, DEFAULT_SECONDS = 2 };
/* At this rate the target loses well under a thousandth of its time. */
enum { TOP_PAUSES = 32, TOP_PAUSES_A_SECOND = 4, MAX_TOP_PAUSES = 2000 };

/* What getopt gives for a plain word, when its letters start with '-'. */
enum { NOT_AN_OPTION = 1 };

/* Options without a letter. */
enum {
    FIRST_LONG = 256,
    NAME = FIRST_LONG,
    ALL,
    DELAY,
    CHILDREN,
    NO_CHILDREN,
    UNTIL_SURE,
    COUNT,
    NO_STOP,
    NO_SECOND_LOOK,
    VIEW,
    MINE,
    NOT_MINE,
    THREAD,
    IDLE,
    GIL,
    EVENT,
    NATIVE,
    NO_ARGS,
    DEBUG_DIR,
    SYSROOT,
    SOURCE_MAP,
    SEED,
    COLOR,
    LIST,
    COPY,
    VERSION,
};

enum {
    LIVE = 1 << ACTION_TOP,
    ONCE = 1 << ACTION_SAMPLE,
    SAMPLING = ONCE | LIVE,
    ONE_RUN = SAMPLING | 1 << ACTION_REPORT,
    REPORTS = ONE_RUN | 1 << ACTION_DIFF,
    WRITTEN = REPORTS & ~LIVE,
    READING = REPORTS & ~SAMPLING,
    LEARNING = 1 << ACTION_LEARN,
    ALWAYS = REPORTS | LEARNING,
};

typedef struct {
    int key;
    unsigned actions; /* those that take it */
    const char *name, *value, *help;
} Option;

#define MORE_HELP "\n                           "

static const Option table[] = {
    {'p', SAMPLING, "pid", "PID[,PID]", "the running processes to sample"},
    {NAME, SAMPLING, "name", "NAME", "or find one by its name; --all takes every match"},
    {ALL, SAMPLING, "all", NULL, NULL},
    {'n', SAMPLING, "pauses", "N", "how many pauses (default 20)"},
    {'d', SAMPLING, "duration", "T", "over how long: 500ms, 3m (default 2s, or the command)"},
    {DELAY, SAMPLING, "delay", "T", "wait before starting"},
    {CHILDREN, SAMPLING, "children", NULL, "descendants too; a command's unless --no-children"},
    {NO_CHILDREN, SAMPLING, "no-children", NULL, NULL},
    {UNTIL_SURE, ONCE, "until-sure", NULL, "add pauses until the top finding is sure"},
    {COUNT, ONCE, "count", "FUNCTION", "count its real calls; up to four functions"},
    {EVENT, ONCE, "event", "NAME", "pause at a perf event, such as page-faults"},
    {NO_STOP, SAMPLING, "no-stop", NULL, "never stop the target; uses perf_event_open"},
    {NO_SECOND_LOOK, SAMPLING, "no-second-look", NULL, "do not measure loops with breakpoints"},
    {NO_ARGS, REPORTS, "no-args", NULL, "record no values, for reports that will be shared"},
    {'f', WRITTEN, "format", "F",
     "text json html svg dot folded speedscope pprof" MORE_HELP
     "callgrind (default: by the ending of -o, else text)"},
    {'o', WRITTEN, "output", "FILE", "write the report there"},
    {'s', ONE_RUN, "save", "FILE", "also save the recording, for `report` and `diff`"},
    {VIEW, ONE_RUN & ~LIVE, "view", "V",
     "findings (default) tree flat bottom-up imports pauses" MORE_HELP
     "pause=N callers=FUNCTION source=FUNCTION"},
    {MINE, REPORTS, "mine", "PATTERN", "count matching code as yours; or --not-mine PATTERN"},
    {NOT_MINE, REPORTS, "not-mine", "PATTERN", NULL},
    {THREAD, REPORTS, "thread", "PATTERN", "only threads with this name or id"},
    {IDLE, REPORTS, "idle", NULL, "count idle threads too"},
    {GIL, REPORTS, "gil", NULL, "count only the thread that holds the GIL"},
    {NATIVE, REPORTS, "native", NULL, "show the native frames of Python, Node or the JVM"},
    {DEBUG_DIR, REPORTS, "debug-dir", "DIR", "debug files or unstripped programs, by build id"},
    {SYSROOT, READING, "sysroot", "DIR", "a copy of the root that a core's program ran in"},
    {SOURCE_MAP, REPORTS, "source-map", "OLD=NEW", "the sources that were in OLD are now in NEW"},
    {SEED, SAMPLING, "seed", "N", "repeat the same random moments"},
    {LIST, LEARNING, "list", NULL, NULL},
    {COPY, LEARNING, "copy", "DIR", NULL},
    {COLOR, ALWAYS, "color", "WHEN", "auto (default), always or never"},
    {'q', ALWAYS, "quiet", NULL, "show no progress"},
    {'h', ALWAYS, "help", NULL, "or --version; `man pausesample` has more"},
    {VERSION, ALWAYS, "version", NULL, NULL},
};

static const char *const SUBCOMMANDS[] = {"report", "diff", "learn", "top",
                                          NULL}; /* as in Action */

void options_print_help(FILE *out)
{
    fputs("Pause a slow program a few times, and name the lines that keep showing up.\n\n"
          "  pausesample -n 10 -p 4711          ten pauses of a running process\n"
          "  pausesample -- COMMAND [ARG...]    run it, and report on standard error\n"
          "  pausesample -o r.html -p 4711      every view, in one page\n"
          "  pausesample top -p 4711            the findings, live; ? lists the keys\n"
          "  pausesample report FILE...         on recordings, cores or stack dumps\n"
          "  pausesample diff BEFORE AFTER      did the fix work?\n"
          "  pausesample learn [LESSON]         a course; or its --list, or --copy DIR\n\n",
          out);
    for (const Option *option = table; option < table + G_N_ELEMENTS(table); option++) {
        if (!option->help) /* another line tells of it */
            continue;
        g_autofree char *usage =
            g_strdup_printf("--%s %s", option->name, option->value ? option->value : "");
        if (option->key < FIRST_LONG)
            fprintf(out, "  -%c, %-20s %s\n", option->key, usage, option->help);
        else
            fprintf(out, "      %-20s %s\n", usage, option->help);
    }
}

static bool parse_color(const char *text, ColorChoice *choice, GError **error)
{
    static const char *const names[] = {
        [COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never"};
    for (*choice = 0; *choice < G_N_ELEMENTS(names); ++*choice)
        if (strcmp(text, names[*choice]) == 0)
            return true;
    return fail_usage(error, "--color takes auto, always or never, not '%s'.", text);
}

static bool check_folder(const char *option, const char *path, const char *contents, GError **error)
{
    return (g_file_test(path, G_FILE_TEST_IS_DIR) && access(path, R_OK | X_OK) == 0) ||
           fail_usage(error,
                      "%s takes a folder that you can read, not '%s'. Name the one that holds %s.",
                      option, path, contents);
}

static bool apply(Options *options, int key, char *value, GError **error)
{
    uint64_t number = 0;
    bool ok = true;
    switch (key) {
    case 'p':
        return parse_pids(value, options->pids, error);
    case 'n':
        ok = g_ascii_string_to_unsigned(value, 10, 1, MAX_PAUSES, &number, NULL) ||
             fail_usage(error,
                        "-n takes a number of pauses from 1 to 100,000, not '%s'. Ten or twenty "
                        "find most bugs.",
                        value);
        options->pauses = number;
        break;
    case 'd':
        return parse_duration("-d", value, false, &options->duration_ns, error);
    case DELAY:
        return parse_duration("--delay", value, true, &options->delay_ns, error);
    case SEED:
        ok = g_ascii_string_to_unsigned(value, 10, 0, UINT64_MAX, &number, NULL) ||
             fail_usage(error, "--seed takes a whole number from 0 to %ju, not '%s'.",
                        (uintmax_t)UINT64_MAX, value);
        options->seed = (uint32_t)(number ^ number >> 32);
        break;
    case COLOR:
        return parse_color(value, &options->color, error);
    case 'f':
        options->format = value;
        break;
    case 'o':
        options->output = value;
        break;
    case COPY:
        options->copy = value;
        break;
    case 's':
        options->save = value;
        break;
    case NAME:
        if (options->name)
            return fail_usage(error, "--name can be given once. For several, write --name 'a|b'.");
        options->name = value;
        break;
    case EVENT:
        options->event = value;
        break;
    case VIEW:
        options->view = value;
        break;
    case COUNT:
        g_ptr_array_add(options->counted, value);
        if (!*value)
            return fail_usage(error,
                              "--count takes the name of a function, as the report shows it.");
        return options->counted->len <= MAX_COUNTED ||
               fail_usage(error,
                          "--count can be given at most four times: the CPU has four breakpoints.");
    case MINE:
        g_ptr_array_add(options->mine, value);
        break;
    case NOT_MINE:
        g_ptr_array_add(options->not_mine, value);
        break;
    case THREAD:
        g_ptr_array_add(options->threads, value);
        break;
    case DEBUG_DIR:
        g_ptr_array_add(options->debug_folders, value);
        return check_folder("--debug-dir", value, "the debug files", error);
    case SYSROOT:
        options->sysroot = value;
        return check_folder("--sysroot", value, "the other system's usr and lib", error);
    case SOURCE_MAP:
        ok = (*value != '=' && strchr(value, '=') && !g_str_has_suffix(value, "=")) ||
             fail_usage(error, "--source-map takes two folders, as in /build/app=src, not '%s'.",
                        value);
        g_ptr_array_add(options->source_maps, value);
        break;
    case CHILDREN:
    case NO_CHILDREN:
        options->children = key == CHILDREN;
        options->no_children = key == NO_CHILDREN;
        break;
    case 'h':
        options->action = ACTION_HELP;
        break;
    case VERSION:
        options->action = ACTION_VERSION;
        break;
    default:
        options->no_stop |= key == NO_STOP;
        options->no_second_look |= key == NO_SECOND_LOOK;
        options->no_args |= key == NO_ARGS;
        options->native |= key == NATIVE;
        options->until_sure |= key == UNTIL_SURE;
        options->list |= key == LIST;
        options->all |= key == ALL;
        options->idle |= key == IDLE;
        options->gil |= key == GIL;
        options->quiet |= key == 'q';
    }
    return ok;
}

static bool refuse(int key, const char *word, GError **error)
{
    if (key == ':')
        return fail_usage(error, "%s needs a value. See `pausesample --help`.", word);
    if (!g_str_has_prefix(word, "--"))
        return fail_usage(error, "unknown option -%c. See `pausesample --help`.", optopt);
    const char *names[G_N_ELEMENTS(table) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        names[i] = table[i].name;
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    const char *meant = nearest_word(name, names);
    if (g_strcmp0(meant, name) == 0)
        return fail_usage(error, "--%s takes no value. Leave out the =.", name);
    if (meant)
        return fail_usage(error, "unknown option %s. Did you mean --%s?", word, meant);
    return fail_usage(error, "unknown option %s. See `pausesample --help`.", word);
}

static bool check_fits(Action action, int key, GError **error)
{
    const Option *option = table;
    while (option->key != key)
        option++;
    if (option->actions & 1 << action)
        return true;
    if (action == ACTION_LEARN || option->actions == LEARNING)
        return fail_usage(error, "--%s is %s `pausesample learn`. Leave it out.", option->name,
                          action == ACTION_LEARN ? "not for" : "only for");
    if (option->actions == READING)
        return fail_usage(error,
                          "--%s is for `pausesample report`. A running process shows where its own "
                          "files are, so leave it out.",
                          option->name);
    if (action == ACTION_TOP)
        return fail_usage(error,
                          "top takes no --%s. Leave out either; the s key saves the pauses for "
                          "`pausesample report`.",
                          option->name);
    if (!(option->actions & ~SAMPLING))
        return fail_usage(error,
                          "--%s is for sampling, and these pauses are taken already. Leave it out, "
                          "or give it when you record.",
                          option->name);
    return fail_usage(error, "diff takes no --%s. Leave it out, or use `pausesample report`.",
                      option->name);
}

/* The first word may name an action, also after options. */
static bool take_word(Options *options, Action *action, char *word, GError **error)
{
    if (*action == ACTION_TOP)
        return fail_usage(
            error,
            "unexpected argument '%s'. Name processes with `-p PID` or `--name NAME`, "
            "or put `--` before a command.",
            word);
    if (*action != ACTION_SAMPLE) {
        g_ptr_array_add(options->files, word);
        return true;
    }
    for (int i = 0; SUBCOMMANDS[i]; i++)
        if (g_str_equal(word, SUBCOMMANDS[i]))
            *action = ACTION_REPORT + i;
    if (*action != ACTION_SAMPLE)
        return true;
    const char *meant = nearest_word(word, SUBCOMMANDS);
    if (meant)
        return fail_usage(error,
                          "unexpected argument '%s'. Did you mean `pausesample %s`? To run a "
                          "program, put `--` before it.",
                          word, meant);
    return fail_usage(error,
                      "unexpected argument '%s'. Name processes as `-p PID[,PID...]`, put `--` "
                      "before a command, or `report` before a recording.",
                      word);
}

static bool parse_options(Options *options, int argc, char **argv, GError **error)
{
    struct option longs[G_N_ELEMENTS(table) + 1] = {0};
    g_autoptr(GString) letters = g_string_new("-:");
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        longs[i] = (struct option){table[i].name, table[i].value != NULL, NULL, table[i].key};
        if (table[i].key < FIRST_LONG)
            g_string_append_printf(letters, "%c%s", table[i].key, table[i].value ? ":" : "");
    }
    Action action = ACTION_SAMPLE;
    g_autoptr(GArray) given = g_array_new(FALSE, FALSE, sizeof(int));
    for (int key; (key = getopt_long(argc, argv, letters->str, longs, NULL)) != -1;) {
        if (key == '?' || key == ':')
            return refuse(key, argv[optind - 1], error);
        if (key == NOT_AN_OPTION ? !take_word(options, &action, optarg, error)
                                 : !apply(options, key, optarg, error))
            return false;
        if (key != NOT_AN_OPTION)
            g_array_append_val(given, key);
    }
    if (options->action != ACTION_SAMPLE) /* --help or --version */
        return true;
    options->action = action;
    for (unsigned i = 0; i < given->len; i++)
        if (!check_fits(action, g_array_index(given, int, i), error))
            return false;
    return true;
}

static bool choose_files(Options *options, char **rest, GError **error)
{
    for (; *rest; rest++)
        g_ptr_array_add(options->files, *rest);
    if (options->action == ACTION_DIFF && options->files->len != 2)
        return fail_usage(error, "diff takes two recordings: `pausesample diff BEFORE AFTER`. Make "
                                 "them with --save FILE.");
    return options->files->len > 0 ||
           fail_usage(error, "report takes recordings: `pausesample report FILE...`, or - for "
                             "standard input. Make one with --save FILE.");
}

/* Either of -n and -d alone keeps the rate. */
static bool choose_window(Options *options, GError **error)
{
    int64_t slice_ns = NS_PER_S / TOP_PAUSES_A_SECOND;
    if (!options->pauses)
        options->pauses = options->duration_ns
                              ? CLAMP(options->duration_ns / slice_ns, 2, MAX_TOP_PAUSES)
                              : TOP_PAUSES;
    options->duration_ns = options->duration_ns ?: options->pauses * slice_ns;
    return options->pauses <= MAX_TOP_PAUSES ||
           fail_usage(error,
                      "top shows at most 2,000 pauses at a time. For more, leave out `top`.");
}

static bool choose_target(Options *options, char **rest, GError **error)
{
    options->command = *rest ? rest : NULL;
    options->pauses = options->pauses ?: DEFAULT_PAUSES;
    if (options->name && (options->command || options->pids->len > 0))
        return fail_usage(error, "--name and %s cannot go together. Leave out one of them.",
                          options->command ? "a command" : "-p");
    if (options->all && !options->name)
        return fail_usage(error, "--all takes every match of --name. Add that, or leave it out.");
    if (options->command && options->pids->len > 0)
        return fail_usage(error, "-p and a command cannot go together. Leave out one of them.");
    if (!options->command && !options->name && options->pids->len == 0)
        return fail_usage(error, "nothing to sample. Try `pausesample -n 10 -p PID` or "
                                 "`pausesample -- COMMAND`, or see `pausesample --help`.");
    if (options->event && (options->until_sure || options->counted->len > 0))
        return fail_usage(error, "--event and --%s cannot go together. Leave out one of them.",
                          options->until_sure ? "until-sure" : "count");
    if (options->command)
        options->children = !options->no_children;
    else if (options->duration_ns == 0)
        options->duration_ns = DEFAULT_SECONDS * NS_PER_S;
    return true;
}

bool options_parse(Options *options, int argc, char **argv, GError **error)
{
    *options = (Options){
        .pids = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .files = g_ptr_array_new(),
        .seed = g_random_int(),
        .mine = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .not_mine = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .debug_folders = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .source_maps = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .counted = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .threads = g_ptr_array_new_null_terminated(1, NULL, TRUE),
    };
    if (!parse_options(options, argc, argv, error))
        return false;
    if (options->action == ACTION_LEARN)
        return (options->files->len + options->list + !!options->copy <= 1 && optind == argc) ||
               fail_usage(error, "learn takes one lesson, or --list, or --copy DIR.");
    if (options->action == ACTION_REPORT || options->action == ACTION_DIFF)
        return choose_files(options, argv + optind, error);
    if (options->action == ACTION_TOP && !choose_window(options, error))
        return false;
    return !(SAMPLING & 1 << options->action) || choose_target(options, argv + optind, error);
}

void options_clear(Options *options)
{
    g_clear_pointer(&options->pids, g_array_unref);
    g_clear_pointer(&options->files, g_ptr_array_unref);
    g_clear_pointer(&options->mine, g_ptr_array_unref);
    g_clear_pointer(&options->not_mine, g_ptr_array_unref);
    g_clear_pointer(&options->debug_folders, g_ptr_array_unref);
    g_clear_pointer(&options->source_maps, g_ptr_array_unref);
    g_clear_pointer(&options->counted, g_ptr_array_unref);
    g_clear_pointer(&options->threads, g_ptr_array_unref);
}
