#include "wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum { BATCH_BYTES = 256 * 1024 };

/* Messages that go out together. A descriptor rides on the first byte. */
typedef struct {
    GByteArray *bytes;
    size_t sent;
    int fd;
} Batch;

struct Sender {
    int socket;
    GQueue batches;
    size_t queued;
    GHashTable *sent_files;  /* set of descriptors */
    GHashTable *sent_images; /* pid -> Image */
};

static void batch_free(gpointer data)
{
    Batch *batch = data;
    g_byte_array_unref(batch->bytes);
    g_free(batch);
}

Sender *sender_new(int socket)
{
    Sender *sender = g_new0(Sender, 1);
    sender->socket = socket;
    sender->sent_files = g_hash_table_new(NULL, NULL);
    sender->sent_images = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)image_unref);
    return sender;
}

void sender_free(Sender *sender)
{
    g_queue_clear_full(&sender->batches, batch_free);
    g_hash_table_unref(sender->sent_files);
    g_hash_table_unref(sender->sent_images);
    g_free(sender);
}

static void enqueue(Sender *sender, WireKind kind, int id, const void *body, size_t size)
{
    Batch *batch = g_queue_peek_tail(&sender->batches);
    if (!batch || kind == WIRE_FILE || batch->sent > 0 || batch->bytes->len > BATCH_BYTES) {
        batch = g_new(Batch, 1);
        *batch = (Batch){g_byte_array_new(), 0, kind == WIRE_FILE ? id : -1};
        g_queue_push_tail(&sender->batches, batch);
    }
    WireHeader header = {kind, id, size};
    g_byte_array_append(batch->bytes, (const guint8 *)&header, sizeof header);
    if (size > 0)
        g_byte_array_append(batch->bytes, body, size);
    sender->queued += sizeof header + size;
}

static void put(GByteArray *body, const void *bytes, size_t size)
{
    g_byte_array_append(body, (const guint8 *)&size, sizeof size);
    if (size > 0)
        g_byte_array_append(body, bytes, size);
}

static void put_text(GByteArray *body, const char *text)
{
    put(body, text, text ? strlen(text) + 1 : 0);
}

static void add_file(Sender *sender, int fd)
{
    struct stat status;
    if (fd >= 0 && g_hash_table_add(sender->sent_files, GINT_TO_POINTER(fd)) &&
        fstat(fd, &status) == 0)
        enqueue(sender, WIRE_FILE, fd, &status, sizeof status);
}

static void add_image(Sender *sender, Image *image)
{
    if (g_hash_table_lookup(sender->sent_images, GINT_TO_POINTER(image->pid)) == image)
        return;
    g_hash_table_insert(sender->sent_images, GINT_TO_POINTER(image->pid), image_ref(image));
    g_autoptr(GByteArray) body = g_byte_array_new();
    add_file(sender, image->root_fd);
    put(body, image, sizeof *image);
    put_text(body, image->name);
    put_text(body, image->program);
    put_text(body, image->command);
    put_text(body, image->folder);
    for (unsigned i = 0; i < image->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(image->mappings, Mapping, i);
        add_file(sender, mapping->fd);
        put(body, mapping, sizeof *mapping);
        put_text(body, mapping->path);
    }
    enqueue(sender, WIRE_IMAGE, image->pid, body->data, body->len);
}

/* Or both ends would keep an Image of every child that ever ran. */
static void forget_absent_processes(Sender *sender, const Snapshot *snapshot)
{
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < snapshot->threads->len; i++) {
        const ThreadSnapshot *thread = snapshot->threads->pdata[i];
        g_hash_table_add(present, GINT_TO_POINTER(thread->image->pid));
    }
    GHashTableIter images;
    g_hash_table_iter_init(&images, sender->sent_images);
    for (gpointer pid; g_hash_table_iter_next(&images, &pid, NULL);)
        if (!g_hash_table_contains(present, pid)) {
            enqueue(sender, WIRE_GONE, GPOINTER_TO_INT(pid), NULL, 0);
            g_hash_table_iter_remove(&images);
        }
}

static void put_bytes(GByteArray *body, GBytes *bytes)
{
    size_t size = 0;
    const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    put(body, data, size);
}

void sender_add_pause(Sender *sender, const Snapshot *snapshot)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    for (unsigned i = 0; i < snapshot->threads->len; i++) {
        const ThreadSnapshot *thread = snapshot->threads->pdata[i];
        const Memory *memory = &thread->memory;
        add_image(sender, thread->image);
        g_byte_array_set_size(body, 0);
        put(body, &thread->facts, sizeof thread->facts);
        put(body, memory->ranges->data, memory->ranges->len * sizeof(MemoryRange));
        put(body, memory->bytes->data, memory->bytes->len);
        put_text(body, thread->fd_path);
        put_text(body, thread->kernel);
        put_bytes(body, thread->runtimes);
        put_bytes(body, thread->trail);
        enqueue(sender, WIRE_THREAD, thread->image->pid, body->data, body->len);
    }
    forget_absent_processes(sender, snapshot);
    uint64_t moment[] = {snapshot->time_ns, snapshot->events};
    enqueue(sender, WIRE_PAUSE, 0, moment, sizeof moment);
    for (unsigned i = 0; i < snapshot->positions->len; i++) {
        const FilePosition *position = &g_array_index(snapshot->positions, FilePosition, i);
        g_byte_array_set_size(body, 0);
        put(body, position, sizeof *position);
        put_text(body, position->path);
        enqueue(sender, WIRE_POSITION, position->pid, body->data, body->len);
    }
}

void sender_add_failure(Sender *sender, const char *message)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    put_text(body, message);
    enqueue(sender, WIRE_FAILURE, 0, body->data, body->len);
}

void sender_add_summary(Sender *sender, const Summary *summary)
{
    enqueue(sender, WIRE_SUMMARY, 0, summary, sizeof *summary);
}

size_t sender_queued_bytes(const Sender *sender)
{
    return sender->queued;
}

static ssize_t send_some(int socket, const Batch *batch)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct iovec rest = {batch->bytes->data + batch->sent, batch->bytes->len - batch->sent};
    struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
    if (batch->fd >= 0 && batch->sent == 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        *rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &batch->fd, sizeof(int));
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool sender_flush(Sender *sender)
{
    for (Batch *batch; (batch = g_queue_peek_head(&sender->batches));) {
        ssize_t size = send_some(sender->socket, batch);
        if (size < 0)
            return errno != EPIPE && errno != ECONNRESET;
        sender->queued -= size;
        batch->sent += size;
        if (batch->sent == batch->bytes->len)
            batch_free(g_queue_pop_head(&sender->batches));
    }
    return true;
}
