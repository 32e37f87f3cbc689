#include "calls.h"

#include "pausesample/resolve.h"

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

typedef enum { PATH, SLEEP, TIMEOUT, TIMEOUT_MS, CHILD, CHILD_BY_KIND } Meaning;

/* The argument that says most about a call, beyond its descriptor and size. */
static const struct {
    const char *names; /* each between spaces */
    Meaning meaning;
    unsigned index;
} TELLING[] = {
    {" open stat lstat statfs access readlink unlink rename mkdir rmdir chdir truncate ", PATH, 0},
    {" openat openat2 newfstatat statx faccessat faccessat2 readlinkat ", PATH, 1},
    {" unlinkat renameat renameat2 mkdirat ", PATH, 1},
    {" nanosleep ", SLEEP, 0},
    {" clock_nanosleep ", SLEEP, 2},
    {" poll ", TIMEOUT_MS, 2},
    {" ppoll ", TIMEOUT, 2},
    {" epoll_wait epoll_pwait ", TIMEOUT_MS, 3},
    {" wait4 ", CHILD, 0},
    {" waitid ", CHILD_BY_KIND, 1},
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

void calls_forget(Calls *calls)
{
    g_hash_table_remove_all(calls->sockets);
}

static Descriptor descriptor_of(Calls *calls, const ThreadSnapshot *thread)
{
    const char *link = thread->fd_path;
    if (!link_socket(link) || !calls->source->socket_name)
        return (Descriptor){.name = link, .connected = thread->facts.fd_connected};
    Descriptor *known = g_hash_table_lookup(calls->sockets, link);
    if (known)
        return *known;
    known = g_new0(Descriptor, 1);
    g_autofree char *name = calls->source->socket_name(calls->source, thread->image->pid,
                                                       link_socket(link), &known->connected);
    known->name = recording_passing_text(calls->recording, name ?: "a socket");
    if (!name) /* a socket that was soon gone is hardly a listening one */
        known->vague = known->connected = true;
    rescue_insert(calls->sockets, g_strdup(link), known);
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

static void set_time(Call *call, Timing timing, struct timespec time)
{
    if (time.tv_sec < 0 || time.tv_nsec < 0)
        return;
    call->timing = timing;
    call->seconds = time.tv_sec;
    call->nanoseconds = time.tv_nsec;
}

static void read_time(const ThreadReader *thread, const Syscall *syscall, uint64_t address,
                      Timing timing, Call *call)
{
    uint8_t bytes[MAX_TIME_SIZE];
    if (address && read_exactly(thread, address, bytes, syscall_time_size(syscall)))
        set_time(call, timing, syscall_time(syscall, bytes));
}

/* The kernel then notes the time left, and may do so in place. */
static bool was_stopped(const ThreadReader *thread)
{
    return thread->thread->facts.method == CAPTURED_STOPPED;
}

static void read_sleep(const ThreadReader *thread, const Syscall *syscall, unsigned index,
                       Call *call)
{
    bool overwritten = syscall->args[index + 1] == syscall->args[index] && was_stopped(thread);
    if (index > 0 && syscall->args[1] & TIMER_ABSTIME)
        call->timing = TIMING_DEADLINE;
    else
        read_time(thread, syscall, syscall->args[index], overwritten ? TIMING_LEFT : TIMING_LENGTH,
                  call);
}

static char *child_words(bool by_id, int id)
{
    return by_id ? g_strdup_printf("child %d", id) : g_strdup("any child");
}

/* Returns what the call is on, if that is no descriptor. */
static char *decode(const ThreadReader *thread, Call *call)
{
    const Syscall *syscall = &thread->thread->facts.syscall;
    g_autofree char *name = g_strconcat(" ", call->name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(TELLING); i++) {
        if (!strstr(TELLING[i].names, name))
            continue;
        int value = (int)syscall->args[TELLING[i].index];
        switch (TELLING[i].meaning) {
        case PATH:
            return path_at(thread, syscall, TELLING[i].index, &call->on_vague);
        case SLEEP:
            read_sleep(thread, syscall, TELLING[i].index, call);
            break;
        case TIMEOUT:
            read_time(thread, syscall, syscall->args[TELLING[i].index],
                      was_stopped(thread) ? TIMING_LEFT : TIMING_TIMEOUT, call);
            break;
        case TIMEOUT_MS:
            set_time(call, TIMING_TIMEOUT,
                     (struct timespec){value / 1000, value % 1000 * NS_PER_MS});
            break;
        case CHILD:
            return syscall->args[0] == ARGUMENT_UNKNOWN &&
                           thread->thread->facts.state == SEEN_RUNNING
                       ? NULL
                       : child_words(value > 0, value);
        case CHILD_BY_KIND:
            return child_words((int)syscall->args[0] == P_PID, value);
        }
    }
    return NULL;
}

static char *variable_at(Space *space, uint64_t address)
{
    uint64_t offset;
    const char *name = space_symbol(space, address, &offset);
    return name && offset ? g_strdup_printf("%s+%" PRIu64, name, offset) : g_strdup(name);
}

static bool has_timeout(const Call *call)
{
    return call->timing == TIMING_TIMEOUT || call->timing == TIMING_LEFT;
}

/* With a short timeout it is polling. */
static bool is_patient(const Call *call)
{
    return !has_timeout(call) || call->seconds > 0 ||
           call->nanoseconds >= PATIENT_TIMEOUT_MS * NS_PER_MS;
}

/* Database and HTTP clients wait for a reply in this way. */
static bool polls_peer(const Syscall *syscall, Descriptor descriptor)
{
    return (syscall->id == SYSCALL_POLL || syscall->id == SYSCALL_PPOLL) && descriptor.connected;
}

const Call *calls_describe(Calls *calls, const ThreadReader *thread, bool for_gil)
{
    const Syscall *syscall = &thread->thread->facts.syscall;
    if (syscall->id == SYSCALL_NONE)
        return NULL;
    g_autofree char *on = NULL;
    Call call = {.name = syscall->name, .for_gil = for_gil};
    if (syscall->id == SYSCALL_FUTEX) {
        on = call.for_gil ? g_strdup("the GIL") : variable_at(thread->space, syscall->args[0]);
        call.sealed = thread->thread->facts.sealed;
    } else {
        Descriptor descriptor = descriptor_of(calls, thread->thread);
        call.on = descriptor.name;
        call.on_vague = descriptor.vague;
        on = decode(thread, &call);
        call.bytes = syscall->size;
        call.for_peer = polls_peer(syscall, descriptor) && is_patient(&call);
    }
    call.on = on ?: call.on;
    return recording_call(calls->recording, &call);
}

const Call *call_with_end(Recording *recording, const Call *call, const ThreadSnapshot *thread)
{
    static const char *const SETS[] = {"poll",   "ppoll",    "select", "pselect",
                                       "epoll_", "restart_", NULL};
    const ThreadFacts *facts = &thread->facts;
    if (!call || !(facts->end.need || facts->end.pid || facts->end.state))
        return call;
    Call own = *call;
    own.end = facts->end;
    own.peer = facts->end.pid ? facts->peer : NULL;
    if (thread->fd_path && !link_socket(thread->fd_path)) {
        own.on = thread->fd_path;
        own.on_vague = false;
    }
    if (own.end.need && starts_with_any(own.name, SETS))
        own.for_peer = own.end.need == NEED_ANSWER
                           ? !has_timeout(&own) || own.seconds || own.nanoseconds
                           : own.end.need == NEED_DATA && is_patient(&own);
    return recording_call(recording, &own);
}
