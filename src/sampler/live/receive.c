#include "wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char FILE_LOST[] = "cannot take over one of the target's files from the sampling "
                                "process: Too many open files. Raise `ulimit -n`.";
static const char GARBLED[] = "the process that takes the pauses sent a garbled message. This is "
                              "a bug in pausesample.";

enum { MAX_MESSAGE_BYTES = 1 << 30 };

struct Receiver {
    int socket;
    Command *command;
    bool garbled;
    GByteArray *body;
    GHashTable *files;  /* the helper's descriptor -> ours */
    GHashTable *images; /* pid -> Image */
};

static void close_file(gpointer fd)
{
    close(GPOINTER_TO_INT(fd));
}

Receiver *receiver_new(int socket, Command *command)
{
    Receiver *receiver = g_new(Receiver, 1);
    *receiver = (Receiver){.socket = socket, .command = command};
    receiver->body = g_byte_array_new();
    receiver->files = g_hash_table_new_full(NULL, NULL, NULL, close_file);
    receiver->images = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)image_unref);
    return receiver;
}

void receiver_free(Receiver *receiver)
{
    g_hash_table_unref(receiver->images);
    g_hash_table_unref(receiver->files);
    g_byte_array_unref(receiver->body);
    g_free(receiver);
}

static bool receive_exactly(int socket, void *out, size_t size, int *fd)
{
    for (struct iovec rest = {out, size}; rest.iov_len > 0;) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
        struct msghdr message = {.msg_iov = &rest,
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        if (rights && rights->cmsg_len == CMSG_LEN(sizeof *fd))
            memcpy(fd, CMSG_DATA(rights), sizeof *fd);
        rest = (struct iovec){(char *)rest.iov_base + got, rest.iov_len - got};
    }
    return true;
}

static Cursor take(Cursor *body)
{
    size_t size;
    cursor_copy(body, &size, sizeof size);
    const void *bytes = cursor_take(body, size);
    return cursor_over(bytes, bytes ? size : 0);
}

static void take_struct(Cursor *body, void *out, size_t size)
{
    Cursor part = take(body);
    body->failed |= part.left != size;
    cursor_copy(&part, out, size);
}

static const char *take_text(Cursor *body, const char *if_none)
{
    Cursor part = take(body);
    body->failed |= part.left > 0 && part.next[part.left - 1] != '\0';
    return part.left > 0 && !body->failed ? (const char *)part.next : if_none;
}

static int our_file(const Receiver *receiver, int theirs)
{
    gpointer ours;
    bool known =
        g_hash_table_lookup_extended(receiver->files, GINT_TO_POINTER(theirs), NULL, &ours);
    return known ? GPOINTER_TO_INT(ours) : -1;
}

static Image *take_image(const Receiver *receiver, Cursor *body)
{
    Image *image = image_new(), theirs;
    take_struct(body, &theirs, sizeof theirs);
    theirs.mappings = image->mappings;
    theirs.strings = image->strings;
    *image = theirs;
    image->root_fd = our_file(receiver, theirs.root_fd);
    image->name = g_string_chunk_insert(image->strings, take_text(body, ""));
    image->program = g_string_chunk_insert(image->strings, take_text(body, ""));
    image->command = g_string_chunk_insert(image->strings, take_text(body, ""));
    image->folder = g_string_chunk_insert(image->strings, take_text(body, ""));
    while (body->left > 0 && !body->failed) {
        Mapping mapping;
        take_struct(body, &mapping, sizeof mapping);
        mapping.fd = our_file(receiver, mapping.fd);
        mapping.path = take_text(body, "");
        image_add_mapping(image, mapping);
    }
    return image;
}

/* What later stages use as an index or a length. */
static bool is_sound(const ThreadSnapshot *thread)
{
    for (unsigned i = 0; i < thread->memory.ranges->len; i++) {
        const MemoryRange *range = &g_array_index(thread->memory.ranges, MemoryRange, i);
        if ((uint64_t)range->offset + range->size > thread->memory.bytes->len)
            return false;
    }
    return thread->facts.state <= SEEN_STOPPED && thread->facts.miss < MISS_KINDS &&
           memchr(thread->facts.name, '\0', THREAD_NAME_SIZE) &&
           memchr(thread->facts.peer, '\0', THREAD_NAME_SIZE);
}

static GBytes *take_bytes(Cursor *body)
{
    Cursor bytes = take(body);
    return bytes.left > 0 ? g_bytes_new(bytes.next, bytes.left) : NULL;
}

static ThreadSnapshot *take_thread(Image *image, Cursor *body)
{
    ThreadSnapshot *thread = thread_snapshot_new();
    thread->image = image_ref(image);
    take_struct(body, &thread->facts, sizeof thread->facts);
    Cursor ranges = take(body), bytes = take(body);
    g_array_append_vals(thread->memory.ranges, ranges.next, ranges.left / sizeof(MemoryRange));
    g_byte_array_append(thread->memory.bytes, bytes.next, bytes.left);
    thread->fd_path = g_strdup(take_text(body, NULL));
    thread->kernel = g_strdup(take_text(body, NULL));
    thread->runtimes = take_bytes(body);
    thread->trail = take_bytes(body);
    body->failed |= !is_sound(thread);
    if (body->failed)
        g_clear_pointer(&thread, thread_snapshot_free);
    return thread;
}

/* False for a message that is only for the Receiver. `fd` came with it, or is -1. */
static bool decode(Receiver *receiver, WireHeader header, int fd, Cursor *body, Event *event)
{
    gpointer id = GINT_TO_POINTER(header.id);
    Image *image = g_hash_table_lookup(receiver->images, id);
    Summary summary;
    switch (header.kind) {
    case WIRE_FILE: /* the kernel drops a descriptor that it cannot deliver */
        *event = (Event){fd < 0 ? EVENT_FAILURE : EVENT_FILE, .fd = fd, .failure = FILE_LOST};
        if (fd >= 0)
            g_hash_table_insert(receiver->files, id, GINT_TO_POINTER(fd));
        cursor_copy(body, &event->status, sizeof event->status);
        return true;
    case WIRE_IMAGE:
        g_hash_table_insert(receiver->images, id, take_image(receiver, body));
        return false;
    case WIRE_GONE:
        g_hash_table_remove(receiver->images, id);
        return false;
    case WIRE_THREAD:
        *event = (Event){EVENT_THREAD, .thread = image ? take_thread(image, body) : NULL};
        body->failed |= !image;
        return true;
    case WIRE_PAUSE:
        *event = (Event){.kind = EVENT_PAUSE};
        cursor_copy(body, &event->time_ns, sizeof event->time_ns);
        cursor_copy(body, &event->occurrences, sizeof event->occurrences);
        return true;
    case WIRE_POSITION:
        *event = (Event){.kind = EVENT_POSITION};
        take_struct(body, &event->position, sizeof event->position);
        event->position.path = (char *)take_text(body, "");
        return true;
    case WIRE_FAILURE:
        *event = (Event){EVENT_FAILURE, .failure = take_text(body, GARBLED)};
        return true;
    case WIRE_SUMMARY:
        cursor_copy(body, &summary, sizeof summary);
        *event =
            (Event){EVENT_END, .time_ns = summary.elapsed_ns, .ending = summary.ending,
                    .occurrences = summary.events.count, .unwatched = summary.events.unwatched};
        *receiver->command = summary.command;
        body->failed |= summary.ending > ENDED_BY_FAILURE;
        return true;
    }
    body->failed = true;
    return false;
}

bool receiver_next(Receiver *receiver, Event *event)
{
    for (bool decoded = false; !decoded;) {
        WireHeader header;
        int fd = -1;
        if (receiver->garbled || !receive_exactly(receiver->socket, &header, sizeof header, &fd))
            return false;
        bool fits = header.size <= MAX_MESSAGE_BYTES;
        GByteArray *bytes = g_byte_array_set_size(receiver->body, fits ? header.size : 0);
        if (!receive_exactly(receiver->socket, bytes->data, bytes->len, &fd))
            return false;
        Cursor body = cursor_over(bytes->data, bytes->len);
        decoded = fits && decode(receiver, header, fd, &body, event);
        if (!fits || body.failed) {
            *event = (Event){EVENT_FAILURE, .failure = GARBLED};
            decoded = receiver->garbled = true;
        }
    }
    return true;
}
