/* What stack dumps leave unsaid about Python's frames. */
#include "state.h"

#include <string.h>

/* Those that are often on a stack, and that a script is seldom named after. */
static const char STANDARD_MODULES[] =
    " _collections_abc _pydatetime _pydecimal _strptime _weakrefset abc argparse ast asyncio base64"
    " bz2 codecs collections concurrent configparser contextlib copy csv ctypes dataclasses decimal"
    " difflib email encodings enum fnmatch fractions functools genericpath glob gzip hashlib heapq"
    " hmac html http importlib inspect ipaddress json linecache logging lzma multiprocessing os"
    " pathlib pickle pkgutil posixpath pprint queue random re runpy sched selectors shlex shutil"
    " socket socketserver sqlite3 sre_compile sre_parse ssl statistics subprocess tarfile tempfile"
    " textwrap threading tokenize traceback typing unittest urllib uuid warnings weakref wsgiref"
    " xml xmlrpc zipfile ";

bool python_is_shortened_standard(const char *file)
{
    enum { LONGEST = 20 };
    char word[LONGEST + sizeof "  "];
    size_t length = strcspn(file, "/. ");
    if (length == 0 || length > LONGEST ||
        (file[length] != '/' && strcmp(file + length, ".py") != 0))
        return false;
    g_snprintf(word, sizeof word, " %.*s ", (int)length, file);
    return strstr(STANDARD_MODULES, word);
}

/* Whether the path ends with these whole names. */
static bool is_in(const Location *at, const char *file)
{
    if (!at->file || !g_str_has_suffix(at->file, file))
        return false;
    size_t folders = strlen(at->file) - strlen(file);
    return (folders == 0 || at->file[folders - 1] == '/') && code_labels(at).role == CODE_LIBRARY;
}

static bool is_in_client(const Stack *stack)
{
    for (unsigned i = 0; i < stack->depth; i++)
        if (is_in(stack->frames[i]->location, "http/client.py"))
            return !g_str_has_suffix(stack->frames[i]->location->function ?: "", "_read_headers");
    return false;
}

Call python_wait_shown_by(const Stack *stack)
{
    /* Functions of the standard library that do little but call a built-in that waits. */
    static const struct {
        const char *file, *function, *call;
    } WAITS[] = {
        {"threading.py", "wait", CALL_WAIT},
        {"threading.py", "join", CALL_WAIT},
        {"threading.py", "_wait_for_tstate_lock", CALL_WAIT},
        {"threading.py", "_shutdown", CALL_WAIT},
        {"concurrent/futures/thread.py", "_worker", CALL_WAIT},
        {"multiprocessing/synchronize.py", "__enter__", CALL_WAIT},
        {"multiprocessing/connection.py", "_recv", "read"},
        {"multiprocessing/popen_fork.py", "poll", "wait4"},
        {"subprocess.py", "_try_wait", "wait4"},
        {"selectors.py", "select", "poll"},
        {"socket.py", "accept", "accept"},
        {"socket.py", "readinto", "read"},
        {"ssl.py", "read", "read"},
    };
    unsigned top = 0;
    while (top < stack->depth && language_of(stack->frames[top]->location) != &PYTHON_LANGUAGE)
        top++;
    const Location *at = top < stack->depth ? stack->frames[top]->location : NULL;
    const char *dot = at && at->function ? strrchr(at->function, '.') : NULL;
    for (size_t i = 0; at && i < G_N_ELEMENTS(WAITS); i++)
        if (g_strcmp0(dot ? dot + 1 : at->function, WAITS[i].function) == 0 &&
            is_in(at, WAITS[i].file))
            return (Call){WAITS[i].call,
                          .end.need = is_in_client(stack) ? NEED_ANSWER : NEED_UNKNOWN};
    return (Call){0};
}
