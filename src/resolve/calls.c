#include "calls.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

enum { MAX_PATH_SHOWN = 512, PATIENT_TIMEOUT_MS = 100 };

typedef struct {
    const char *name; /* NULL without a descriptor */
    bool vague, connected;
} Descriptor;

struct Calls {
    Recording *recording;
    SnapshotSource *source;
    GHashTable *sockets; /* "socket:[inode]" -> its Descriptor */
};

typedef enum { PATH, SLEEP, TIMEOUT_MS, CHILD, CHILD_BY_KIND } Meaning;

/* The argument that says most about a call, beyond its descriptor and size. */
static const struct {
    const char *name;
    Meaning meaning;
    unsigned index;
} TELLING[] = {
    {"open", PATH, 0},
    {"openat", PATH, 1},
    {"openat2", PATH, 1},
    {"stat", PATH, 0},
    {"lstat", PATH, 0},
    {"newfstatat", PATH, 1},
    {"statx", PATH, 1},
    {"statfs", PATH, 0},
    {"access", PATH, 0},
    {"faccessat", PATH, 1},
    {"faccessat2", PATH, 1},
    {"readlink", PATH, 0},
    {"readlinkat", PATH, 1},
    {"unlink", PATH, 0},
    {"unlinkat", PATH, 1},
    {"rename", PATH, 0},
    {"renameat", PATH, 1},
    {"renameat2", PATH, 1},
    {"mkdir", PATH, 0},
    {"mkdirat", PATH, 1},
    {"rmdir", PATH, 0},
    {"chdir", PATH, 0},
    {"truncate", PATH, 0},
    {"nanosleep", SLEEP, 0},
    {"clock_nanosleep", SLEEP, 2},
    {"poll", TIMEOUT_MS, 2},
    {"epoll_wait", TIMEOUT_MS, 3},
    {"epoll_pwait", TIMEOUT_MS, 3},
    {"wait4", CHILD, 0},
    {"waitid", CHILD_BY_KIND, 1},
};

Calls *calls_new(Recording *recording, SnapshotSource *source)
{
    Calls *calls = g_new(Calls, 1);
    *calls =
        (Calls){recording, source, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return calls;
}

void calls_free(Calls *calls)
{
    g_hash_table_unref(calls->sockets);
    g_free(calls);
}

static Descriptor descriptor_of(Calls *calls, const ThreadSnapshot *thread)
{
    const char *link = thread->fd_path;
    if (!thread_socket(thread) || !calls->source->socket_name)
        return (Descriptor){.name = link, .connected = thread->facts.fd_connected};
    Descriptor *known = g_hash_table_lookup(calls->sockets, link);
    if (known)
        return *known;
    known = g_new0(Descriptor, 1);
    g_autofree char *name = calls->source->socket_name(calls->source, thread->image->pid,
                                                       thread_socket(thread), &known->connected);
    known->name = recording_text(calls->recording, name ?: "a socket");
    if (!name) /* a socket that was soon gone is hardly a listening one */
        known->vague = known->connected = true;
    g_hash_table_insert(calls->sockets, g_strdup(link), known);
    return *known;
}

/* A Call has no way to mark a value as late, so only what is certain counts. */
static bool read_exactly(const ThreadReader *thread, uint64_t address, void *out, size_t size)
{
    bool late = false;
    return thread->reader.read(&thread->reader, address, out, size, &late) == size && !late;
}

/* A path that is not the first argument starts from the folder that comes before it. */
static char *path_at(const ThreadReader *thread, const Syscall *call, unsigned index, bool *vague)
{
    GString *path = g_string_new(NULL);
    bool cut = true;
    for (char c; cut && path->len < MAX_PATH_SHOWN &&
                 read_exactly(thread, call->args[index] + path->len, &c, 1);) {
        cut = c != '\0';
        g_string_append_len(path, &c, cut);
    }
    bool empty = path->len == 0;
    *vague |= !empty && (cut || (index > 0 && (int)call->args[0] != AT_FDCWD && *path->str != '/'));
    return g_string_free(g_string_append(path, cut ? "..." : ""), empty);
}

static char *sleep_length(const ThreadReader *thread, const Syscall *call, unsigned index)
{
    struct timespec length;
    if (index > 0 && call->args[1] & TIMER_ABSTIME)
        return g_strdup("until a set time");
    if (!read_exactly(thread, call->args[index], &length, sizeof length))
        return NULL;
    g_autofree char *text =
        text_duration((double)length.tv_sec + (double)length.tv_nsec / NS_PER_S);
    /* When it is stopped, the kernel notes the time left, and may be told to do so in place. */
    bool overwritten = call->args[index + 1] == call->args[index] &&
                       thread->thread->facts.method == CAPTURED_STOPPED;
    return g_strdup_printf(overwritten ? "with %s left" : "for %s", text);
}

static char *timeout_words(int milliseconds)
{
    g_autofree char *text = text_duration(milliseconds / 1e3);
    return milliseconds < 0    ? NULL
           : milliseconds == 0 ? g_strdup("without waiting")
                               : g_strdup_printf("for at most %s", text);
}

static char *child_words(bool by_id, int id)
{
    return by_id ? g_strdup_printf("child %d", id) : g_strdup("any child");
}

static void decode(const ThreadReader *thread, const char *name, char **on, bool *vague,
                   char **detail)
{
    const Syscall *call = &thread->thread->facts.syscall;
    for (size_t i = 0; i < G_N_ELEMENTS(TELLING); i++) {
        if (strcmp(name, TELLING[i].name) != 0)
            continue;
        uint64_t value = call->args[TELLING[i].index];
        switch (TELLING[i].meaning) {
        case PATH:
            *on = path_at(thread, call, TELLING[i].index, vague);
            break;
        case SLEEP:
            *detail = sleep_length(thread, call, TELLING[i].index);
            break;
        case TIMEOUT_MS:
            *detail = timeout_words((int)value);
            break;
        case CHILD:
            *on = child_words((int)value > 0, (int)value);
            break;
        case CHILD_BY_KIND:
            *on = child_words((int)call->args[0] == P_PID, (int)value);
            break;
        }
    }
}

static char *variable_at(Space *space, uint64_t address)
{
    uint64_t offset;
    const char *name = space_symbol(space, address, &offset);
    return name && offset ? g_strdup_printf("%s+%" PRIu64, name, offset) : g_strdup(name);
}

/* Database and HTTP clients wait for a reply in this way. With a short timeout it is polling. */
static bool polls_peer(const Syscall *syscall, Descriptor descriptor)
{
    int timeout_ms = (int)syscall->args[2];
    return syscall->id == SYSCALL_POLL && descriptor.connected &&
           (timeout_ms < 0 || timeout_ms >= PATIENT_TIMEOUT_MS);
}

const Call *calls_describe(Calls *calls, const ThreadReader *thread, bool for_gil)
{
    const Syscall *syscall = &thread->thread->facts.syscall;
    if (syscall->id == SYSCALL_NONE)
        return NULL;
    g_autofree char *on = NULL, *detail = NULL;
    Call call = {.name = syscall->name, .for_gil = for_gil};
    if (syscall->id == SYSCALL_FUTEX) {
        on = call.for_gil ? g_strdup("the GIL") : variable_at(thread->space, syscall->args[0]);
    } else {
        Descriptor descriptor = descriptor_of(calls, thread->thread);
        call.on = descriptor.name;
        call.on_vague = descriptor.vague;
        decode(thread, call.name, &on, &call.on_vague, &detail);
        call.bytes = syscall->size;
        call.for_peer = polls_peer(syscall, descriptor);
    }
    if (call.bytes)
        detail = g_strdup_printf("%" PRIu64 " byte%s", call.bytes, call.bytes == 1 ? "" : "s");
    call.on = on ?: call.on;
    call.detail = detail;
    return recording_call(calls->recording, &call);
}
