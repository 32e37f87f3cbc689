#include "wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char FILE_LOST[] = "cannot take over one of the target's files from the sampling "
                                "process: Too many open files. Raise `ulimit -n`.";

struct Receiver {
    int socket;
    GByteArray *body;
    GHashTable *files;  /* the helper's descriptor -> ours */
    GHashTable *images; /* pid -> Image */
};

static void close_file(gpointer fd)
{
    close(GPOINTER_TO_INT(fd));
}

Receiver *receiver_new(int socket)
{
    Receiver *receiver = g_new(Receiver, 1);
    receiver->socket = socket;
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
    cursor_copy(&part, out, size);
}

static const char *take_text(Cursor *body)
{
    Cursor part = take(body);
    return part.left > 0 ? (const char *)part.next : NULL;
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
    image->name = g_string_chunk_insert(image->strings, take_text(body));
    image->program = g_string_chunk_insert(image->strings, take_text(body));
    image->command = g_string_chunk_insert(image->strings, take_text(body));
    image->folder = g_string_chunk_insert(image->strings, take_text(body));
    while (body->left > 0) {
        Mapping mapping;
        take_struct(body, &mapping, sizeof mapping);
        mapping.fd = our_file(receiver, mapping.fd);
        mapping.path = take_text(body);
        image_add_mapping(image, mapping);
    }
    return image;
}

static ThreadSnapshot *take_thread(const Receiver *receiver, pid_t pid, Cursor *body)
{
    ThreadSnapshot *thread = thread_snapshot_new();
    thread->image = image_ref(g_hash_table_lookup(receiver->images, GINT_TO_POINTER(pid)));
    take_struct(body, &thread->facts, sizeof thread->facts);
    Cursor ranges = take(body), bytes = take(body);
    g_array_append_vals(thread->memory.ranges, ranges.next, ranges.left / sizeof(MemoryRange));
    g_byte_array_append(thread->memory.bytes, bytes.next, bytes.left);
    thread->fd_path = g_strdup(take_text(body));
    Cursor runtimes = take(body);
    thread->runtimes = runtimes.left > 0 ? g_bytes_new(runtimes.next, runtimes.left) : NULL;
    return thread;
}

bool receiver_next(Receiver *receiver, Event *event)
{
    for (;;) {
        WireHeader header;
        int fd = -1;
        if (!receive_exactly(receiver->socket, &header, sizeof header, &fd))
            return false;
        g_byte_array_set_size(receiver->body, header.size);
        if (!receive_exactly(receiver->socket, receiver->body->data, header.size, &fd))
            return false;
        Cursor body = cursor_over(receiver->body->data, header.size);
        gpointer id = GINT_TO_POINTER(header.id);
        switch (header.kind) {
        case WIRE_FILE:
            if (fd < 0) { /* the kernel drops what it cannot deliver */
                *event = (Event){EVENT_FAILURE, .failure = FILE_LOST};
                return true;
            }
            g_hash_table_insert(receiver->files, id, GINT_TO_POINTER(fd));
            *event = (Event){EVENT_FILE, .fd = fd};
            cursor_copy(&body, &event->status, sizeof event->status);
            return true;
        case WIRE_IMAGE:
            g_hash_table_insert(receiver->images, id, take_image(receiver, &body));
            break;
        case WIRE_GONE:
            g_hash_table_remove(receiver->images, id);
            break;
        case WIRE_THREAD:
            *event = (Event){EVENT_THREAD, .thread = take_thread(receiver, header.id, &body)};
            return true;
        case WIRE_PAUSE:
            *event = (Event){.kind = EVENT_PAUSE};
            cursor_copy(&body, &event->time_ns, sizeof event->time_ns);
            return true;
        case WIRE_POSITION:
            *event = (Event){.kind = EVENT_POSITION};
            take_struct(&body, &event->position, sizeof event->position);
            event->position.path = (char *)take_text(&body);
            return true;
        case WIRE_FAILURE:
            *event = (Event){EVENT_FAILURE, .failure = (const char *)body.next};
            return true;
        case WIRE_SUMMARY:
            *event = (Event){.kind = EVENT_SUMMARY};
            cursor_copy(&body, &event->summary, sizeof event->summary);
            return true;
        }
    }
}
