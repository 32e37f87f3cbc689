#include "pausesample/find.h"

#include "procfs.h"

#include <fcntl.h>
#include <regex.h>
#include <string.h>

enum { KERNEL_NAME_LENGTH = 15 };

/* What these run is the name that people know the process by. The lists are between spaces. */
typedef struct {
    const char *programs;     /* without a version */
    const char *take_values;  /* options whose next word is not the script */
    const char *inline_flags; /* letters of the options after which there is no script */
} ScriptRunner;

static const ScriptRunner RUNNERS[] = {
    {" python pypy ", " -X -W --check-hash-based-pycs ", "c"},
    {" node nodejs ", " -r --require --import --loader -C --conditions ", "ep"},
    {" java ",
     " -cp -classpath --class-path -p --module-path --add-modules --add-opens "
     "--add-exports ",
     ""},
    {" perl ruby lua luajit Rscript tclsh ", " -I -l ", "eE"},
    {" php ", " -d -c ", "r"},
    {" sh bash dash zsh ksh ", " -o -O ", "c"},
};

static bool is_listed(const char *list, const char *word)
{
    g_autofree char *spaced = g_strdup_printf(" %s ", word);
    return strstr(list, spaced);
}

static const char *script_of(const ScriptRunner *runner, char **arguments)
{
    enum { LONGEST_CLUSTER = 4 }; /* as in -lc; a longer option carries its value */
    for (char **word = arguments; *word; word++) {
        size_t length = strlen(*word);
        if (**word != '-')
            return base_name(*word);
        if (is_listed(runner->take_values, *word) && word[1])
            word++;
        else if (length <= LONGEST_CLUSTER && strchr(runner->inline_flags, (*word)[length - 1]))
            return NULL;
    }
    return NULL;
}

typedef struct {
    regex_t pattern;
    bool spans_words; /* it has a space or a slash, which no name has */
} NameSearch;

static bool matches(const NameSearch *search, const char *text)
{
    return regexec(&search->pattern, text, 0, NULL, 0) == 0;
}

static bool runs_matching_script(const NameSearch *search, char **words, const char *line)
{
    const char *program = base_name(words[0]);
    g_autofree char *bare = g_strndup(program, strcspn(program, ".0123456789"));
    for (const ScriptRunner *runner = RUNNERS; runner < RUNNERS + G_N_ELEMENTS(RUNNERS); runner++) {
        if (!is_listed(runner->programs, bare))
            continue;
        if (matches(search, program)) /* some rename their main thread, and so the process */
            return true;
        const char *script = script_of(runner, words + 1);
        if (!script || !search->spans_words)
            return script && matches(search, script);
        g_autofree char *brief = g_strjoin(" ", program, script, NULL);
        g_autofree char *briefer = g_strjoin(" ", bare, script, NULL);
        return matches(search, brief) || matches(search, briefer) || matches(search, line);
    }
    return false;
}

static bool has_matching_command(const NameSearch *search, const char *name, char **words,
                                 const char *line)
{
    regmatch_t where;
    bool is_cut = strlen(name) == KERNEL_NAME_LENGTH && g_str_has_prefix(base_name(words[0]), name);
    /* From the program's own word on: an editor or a grep may have the rest as its arguments. */
    return (is_cut && matches(search, base_name(words[0]))) ||
           (search->spans_words && regexec(&search->pattern, line, 1, &where, 0) == 0 &&
            (size_t)where.rm_so < strlen(words[0])) ||
           runs_matching_script(search, words, line);
}

static GStrv command_words(int proc_fd, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("%d/cmdline", pid);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    proc_read_all(proc_fd, path, text);
    for (const char *word = text->str; word < text->str + text->len; word += strlen(word) + 1)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

static bool read_stat(int proc_fd, pid_t pid, TaskStat *stat)
{
    g_autofree char *text = proc_text(proc_fd, "%d/stat", pid);
    return text && proc_parse_stat(text, stat);
}

static GHashTable *own_lineage(int proc_fd)
{
    GHashTable *pids = g_hash_table_new(NULL, NULL);
    TaskStat stat;
    for (pid_t pid = getpid();
         g_hash_table_add(pids, GINT_TO_POINTER(pid)) && read_stat(proc_fd, pid, &stat);)
        pid = stat.parent;
    return pids;
}

static void clear_named(gpointer process)
{
    g_free(((NamedProcess *)process)->command);
}

/* A zombie's state is that of its main thread, and others may still run. */
static bool has_program(int proc_fd, pid_t pid, const TaskStat *stat)
{
    g_autofree char *status = stat->state == 'Z' ? proc_text(proc_fd, "%d/status", pid) : NULL;
    return !stat->kernel_thread && (stat->state != 'Z' || proc_field(status, "Threads", 10) > 1);
}

static void consider(const NameSearch *search, int proc_fd, pid_t pid, GArray *found)
{
    TaskStat stat;
    if (!read_stat(proc_fd, pid, &stat) || !has_program(proc_fd, pid, &stat))
        return;
    g_auto(GStrv) words = command_words(proc_fd, pid);
    g_autofree char *line = g_strchomp(g_strjoinv(" ", words));
    if (matches(search, stat.name) ||
        (*words && has_matching_command(search, stat.name, words, line)))
        g_array_append_vals(found, &(NamedProcess){pid, text_printable(*line ? line : stat.name)},
                            1);
}

GArray *processes_named(const char *pattern, GError **error)
{
    NameSearch search = {.spans_words = strpbrk(pattern, " /")};
    if (!*pattern || regcomp(&search.pattern, pattern, REG_EXTENDED) != 0) {
        fail_usage(error,
                   "--name takes a name, or a regular expression as for pgrep, not '%s'. Put "
                   "a \\ before each of ( ) [ ] * + ? that stands for itself.",
                   pattern);
        return NULL;
    }
    int proc_fd = proc_open(AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY);
    g_autoptr(GHashTable) lineage = own_lineage(proc_fd);
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(NamedProcess));
    g_array_set_clear_func(found, clear_named);
    proc_list(proc_fd, pids);
    for (unsigned i = 0; i < pids->len; i++)
        if (!g_hash_table_contains(lineage, GINT_TO_POINTER(g_array_index(pids, pid_t, i))))
            consider(&search, proc_fd, g_array_index(pids, pid_t, i), found);
    close(proc_fd);
    regfree(&search.pattern);
    return proc_check_resources(error) ? g_steal_pointer(&found) : NULL;
}
