#include "sampler/live/wire.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PID = 41, STACK = 0x7000, MOST_BYTES = 1 << 14 };

typedef struct {
    int sockets[2];
    Sender *sender;
    Receiver *receiver;
    Command command;
} Wire;

static void wire_open(Wire *wire)
{
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, wire->sockets), ==, 0);
    wire->sender = sender_new(wire->sockets[0]);
    wire->receiver = receiver_new(wire->sockets[1], &wire->command);
}

static void wire_end(Wire *wire)
{
    g_assert_true(sender_flush(wire->sender));
    g_assert_cmpuint(sender_queued_bytes(wire->sender), ==, 0);
    shutdown(wire->sockets[0], SHUT_WR);
}

static void wire_close(Wire *wire)
{
    sender_free(wire->sender);
    receiver_free(wire->receiver);
    close(wire->sockets[0]);
    close(wire->sockets[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wire, wire_close)

static Event expect(Wire *wire, unsigned kind)
{
    Event event;
    g_assert_true(receiver_next(wire->receiver, &event));
    g_assert_cmpuint(event.kind, ==, kind);
    return event;
}

static Image *image_of(int fd)
{
    Image *image = image_new();
    image->pid = PID;
    image->command = "app --fast";
    image_add_mapping(image, (Mapping){0x1000, 0x2000, .path = "/bin/app", .fd = fd});
    image_add_mapping(image, (Mapping){0x2000, 0x3000, .path = "/bin/app", .fd = fd});
    return image;
}

static void send_pause(Wire *wire, Image *image, CaptureMethod method, const char *stack)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(5);
    ThreadSnapshot *thread = thread_snapshot_new();
    thread->image = image_ref(image);
    thread->facts = (ThreadFacts){42, "worker", SEEN_ASLEEP, .method = method};
    if (stack) {
        memory_add(&thread->memory, STACK, stack, strlen(stack) + 1);
        thread->fd_path = g_strdup("/data/log");
    }
    g_ptr_array_add(snapshot->threads, thread);
    g_array_append_vals(snapshot->positions, &(FilePosition){PID, 10, 20, g_strdup("/in")}, 1);
    sender_add_pause(wire->sender, snapshot);
}

static ThreadSnapshot *expect_pause(Wire *wire)
{
    ThreadSnapshot *thread = expect(wire, EVENT_THREAD).thread;
    g_assert_cmpint(expect(wire, EVENT_PAUSE).time_ns, ==, 5);
    FilePosition position = expect(wire, EVENT_POSITION).position;
    g_assert_true(position.offset == 10 && position.size == 20);
    g_assert_cmpstr(position.path, ==, "/in");
    return thread;
}

static void test_round_trip(void)
{
    g_auto(Wire) wire = {0};
    g_autoptr(Image) image = image_of(-1);
    wire_open(&wire);
    send_pause(&wire, image, CAPTURED_STOPPED, "frames");
    send_pause(&wire, image, CAPTURED_AS_BEFORE, NULL);
    sender_add_failure(wire.sender, "no room.");
    sender_add_summary(wire.sender, &(Summary){ENDED_BY_EXIT, 9, .command = {.status = 3}});
    wire_end(&wire);

    g_autoptr(ThreadSnapshot) first = expect_pause(&wire);
    char stack[sizeof "frames"];
    g_assert_cmpuint(memory_read(&first->memory, STACK, stack, sizeof stack), ==, sizeof stack);
    g_assert_cmpstr(stack, ==, "frames");
    g_assert_cmpstr(first->facts.name, ==, "worker");
    g_assert_cmpstr(first->fd_path, ==, "/data/log");
    g_assert_cmpstr(first->image->command, ==, "app --fast");
    g_assert_cmpstr(maps_find(first->image->mappings, 0x2800)->path, ==, "/bin/app");

    g_autoptr(ThreadSnapshot) second = expect_pause(&wire);
    g_assert_true(second->facts.method == CAPTURED_AS_BEFORE && second->image == first->image);
    g_assert_true(second->memory.ranges->len == 0 && !second->fd_path);

    g_assert_cmpstr(expect(&wire, EVENT_FAILURE).failure, ==, "no room.");
    Event end = expect(&wire, EVENT_END);
    g_assert_true(end.ending == ENDED_BY_EXIT && end.time_ns == 9 && wire.command.status == 3);
    g_assert_false(receiver_next(wire.receiver, &end));
}

static void test_a_file_is_passed_once_and_outlives_the_senders(void)
{
    g_auto(Wire) wire = {0};
    int fd = memfd_create("code", 0);
    g_assert_cmpint(write(fd, "ELF", 4), ==, 4);
    g_autoptr(Image) image = image_of(fd), later = image_of(fd);
    wire_open(&wire);
    send_pause(&wire, image, CAPTURED_STOPPED, "a");
    send_pause(&wire, later, CAPTURED_STOPPED, "b");
    wire_end(&wire);

    Event file = expect(&wire, EVENT_FILE);
    close(fd);
    char bytes[4];
    g_assert_true(file.status.st_size == 4 && pread(file.fd, bytes, 4, 0) == 4);
    g_assert_cmpstr(bytes, ==, "ELF");
    g_autoptr(ThreadSnapshot) first = expect_pause(&wire), second = expect_pause(&wire);
    g_assert_true(first->image != second->image);
    g_assert_cmpint(maps_find(second->image->mappings, 0x1000)->fd, ==, file.fd);
}

/* An image, a thread, a pause and a position. */
static size_t sound_bytes(uint8_t bytes[static MOST_BYTES])
{
    g_auto(Wire) wire = {0};
    g_autoptr(Image) image = image_of(-1);
    wire_open(&wire);
    send_pause(&wire, image, CAPTURED_STOPPED, "frames");
    wire_end(&wire);
    ssize_t size = recv(wire.sockets[1], bytes, MOST_BYTES, MSG_WAITALL);
    g_assert_true(size > 0 && size < MOST_BYTES);
    return size;
}

/* A letter for each event, by its kind. It uses all that they give. */
static char *events_from(const void *bytes, size_t size)
{
    g_auto(Wire) wire = {0};
    wire_open(&wire);
    g_assert_cmpint(write(wire.sockets[0], bytes, size), ==, size);
    wire_end(&wire);
    GString *letters = g_string_new(NULL);
    for (Event event; receiver_next(wire.receiver, &event);) {
        g_string_append_c(letters, "ftpo!e"[event.kind]);
        g_autoptr(ThreadSnapshot) thread = event.thread;
        for (unsigned i = 0; thread && i < thread->memory.ranges->len; i++) {
            MemoryRange range = g_array_index(thread->memory.ranges, MemoryRange, i);
            g_assert_cmpuint((uint64_t)range.offset + range.size, <=, thread->memory.bytes->len);
        }
    }
    return g_string_free(letters, FALSE);
}

static void test_a_cut_stream_gives_only_whole_messages(void)
{
    uint8_t bytes[MOST_BYTES];
    size_t size = sound_bytes(bytes);
    for (size_t cut = 0; cut <= size; cut++) {
        g_autofree char *events = events_from(bytes, cut);
        g_assert_true(cut == size ? g_str_equal(events, "tpo") : g_str_has_prefix("tp", events));
    }
}

static void test_nonsense_is_a_failure_and_the_last_event(void)
{
    static const WireHeader BAD[] = {
        {99, 0, 0},           {WIRE_THREAD, PID, 0}, {WIRE_IMAGE, PID, 0},      {WIRE_PAUSE, 0, 0},
        {WIRE_FAILURE, 0, 0}, {WIRE_SUMMARY, 0, 0},  {WIRE_PAUSE, 0, SIZE_MAX}, {WIRE_FILE, 3, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(BAD); i++) {
        uint8_t bytes[sizeof *BAD + MOST_BYTES];
        memcpy(bytes, &BAD[i], sizeof *BAD);
        g_autofree char *events =
            events_from(bytes, sizeof *BAD + sound_bytes(bytes + sizeof *BAD));
        g_assert_cmpstr(events, ==, "!");
    }
}

static void test_no_changed_byte_does_harm(void)
{
    uint8_t bytes[MOST_BYTES];
    size_t size = sound_bytes(bytes), refused = 0;
    for (size_t at = 0; at < size; at++) {
        bytes[at] ^= 0xff;
        g_autofree char *events = events_from(bytes, size);
        bytes[at] ^= 0xff;
        refused += g_str_has_suffix(events, "!");
    }
    g_assert_cmpuint(refused, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/wire/round-trip", test_round_trip);
    g_test_add_func("/wire/files", test_a_file_is_passed_once_and_outlives_the_senders);
    g_test_add_func("/wire/cut", test_a_cut_stream_gives_only_whole_messages);
    g_test_add_func("/wire/nonsense", test_nonsense_is_a_failure_and_the_last_event);
    g_test_add_func("/wire/changed", test_no_changed_byte_does_harm);
    return g_test_run();
}
