/* Hand-made snapshots, through the interface of a source, into a Recording. */
#include "own_image.h"
#include "sampler/collect/collect.h"

#include <string.h>

typedef struct {
    SnapshotSource source;
    const Event *events;
    unsigned observed, finished;
    bool late; /* what it reads */
} Script;

#define CALL(name, ...) syscall_named(name, (uint64_t[SYSCALL_ARG_COUNT]){__VA_ARGS__})

static const char PATH[] = "/etc/motd";
enum { PATH_ADDRESS = 0x1000, STACK_ADDRESS = 0x2000 };

static Event next_event(SnapshotSource *source)
{
    return *((Script *)source)->events++;
}

static size_t read_path(SnapshotSource *source, pid_t pid G_GNUC_UNUSED, uint64_t address,
                        void *out, size_t size, bool *late)
{
    if (address < PATH_ADDRESS || address + size > PATH_ADDRESS + sizeof PATH)
        return 0;
    memcpy(out, PATH + (address - PATH_ADDRESS), size);
    *late |= ((Script *)source)->late;
    return size;
}

static char *name_socket(SnapshotSource *source G_GNUC_UNUSED, pid_t pid G_GNUC_UNUSED,
                         uint64_t inode, bool *connected)
{
    *connected = true;
    return g_strdup_printf("unix /run/%d", (int)inode);
}

static void observe(SnapshotSource *source, const Pause *pause)
{
    ((Script *)source)->observed += pause->sample_count;
}

static void finish(SnapshotSource *source, Recording *recording G_GNUC_UNUSED)
{
    ((Script *)source)->finished++;
}

static Event thread_in(Image *image, CaptureMethod method, Syscall syscall, const char *fd_path)
{
    ThreadSnapshot *thread = thread_snapshot_new();
    thread->image = image_ref(image);
    thread->fd_path = g_strdup(fd_path);
    thread->facts = (ThreadFacts){7, "worker", SEEN_ASLEEP, method, .syscall = syscall};
    registers_set(&thread->facts.registers, REGISTER_PC, (uintptr_t)observe);
    registers_set(&thread->facts.registers, REGISTER_SP, STACK_ADDRESS);
    return (Event){EVENT_THREAD, .thread = thread};
}

static Event pause_at(int seconds)
{
    return (Event){EVENT_PAUSE, .time_ns = seconds * NS_PER_S};
}

static Recording *collect(Script *script, GError **error)
{
    SamplerOptions options = {.pauses = 3, .duration_ns = 4 * NS_PER_S};
    return collect_pauses(&script->source, &options, NULL, error);
}

static const Sample *sample_of(const Recording *recording, unsigned pause)
{
    g_assert_cmpuint(recording_pause(recording, pause)->sample_count, ==, 1);
    return recording_pause(recording, pause)->samples;
}

static void test_snapshots_become_pauses(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    Event events[] = {
        thread_in(image, CAPTURED_STOPPED, CALL("read", 3, 0, 64), "socket:[55]"),
        pause_at(1),
        thread_in(image, CAPTURED_AS_BEFORE, (Syscall){0}, NULL),
        pause_at(2),
        thread_in(image, CAPTURED_STOPPED, CALL("poll", 0, 0, 1500), NULL),
        pause_at(3),
        {EVENT_END, .time_ns = 4 * NS_PER_S, .ending = ENDED_BY_EXIT},
    };
    Script script = {{next_event, read_path, name_socket, observe, finish, NULL}, .events = events};
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = collect(&script, &error);
    g_assert_no_error(error);
    g_assert_true(recording->ending == ENDED_BY_EXIT && recording->seconds == 4);
    g_assert_true(recording->pauses->len == 3 && script.observed == 3 && script.finished == 1);

    const Sample *first = sample_of(recording, 0), *second = sample_of(recording, 1);
    g_assert_cmpstr(first->stack->frames[0]->location->function, ==, "observe");
    g_assert_cmpstr(first->call->on, ==, "unix /run/55");
    g_assert_true(first->call->bytes == 64 && first->state == THREAD_WAITING);
    g_assert_true(second->stack == first->stack && second->call == first->call);
    g_assert_true(first->machine && second->machine == first->machine);
    const Call *poll = sample_of(recording, 2)->call;
    g_assert_true(poll->timing == TIMING_TIMEOUT && poll->seconds == 1);
    g_assert_cmpuint(poll->nanoseconds, ==, 500 * NS_PER_MS);
}

static void test_only_memory_of_the_moment_names_a_file(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    for (int late = 0; late < 2; late++) {
        Event events[] = {
            thread_in(image, CAPTURED_STOPPED, CALL("chdir", PATH_ADDRESS), NULL),
            pause_at(1),
            {.kind = EVENT_END},
        };
        Script script = {{next_event, .read = read_path}, events, .late = late};
        g_autoptr(Recording) recording = collect(&script, NULL);
        g_assert_cmpstr(sample_of(recording, 0)->call->on, ==, late ? NULL : PATH);
    }
}

static void test_failure_keeps_the_whole_pauses(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    Event events[] = {
        thread_in(image, CAPTURED_STOPPED, CALL("read", 3), "socket:[55]"),
        pause_at(1),
        thread_in(image, CAPTURED_NOTHING, (Syscall){0}, NULL),
        {EVENT_FAILURE, .failure = "the disk is gone."},
    };
    Script script = {{.next = next_event}, .events = events};
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = collect(&script, &error);
    g_assert_cmpstr(error->message, ==, "the disk is gone.");
    g_assert_true(recording->pauses->len == 1 && recording->ending == ENDED_BY_FAILURE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/source/pauses", test_snapshots_become_pauses);
    g_test_add_func("/source/late", test_only_memory_of_the_moment_names_a_file);
    g_test_add_func("/source/failure", test_failure_keeps_the_whole_pauses);
    return g_test_run();
}
