/* Snapshots on their way from the helper to the front process. Both ends are the same binary,
 * so structs travel as they are. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/target.h"

#include <sys/stat.h>

/* The last message. */
typedef struct {
    Ending ending;
    int64_t elapsed_ns;
    Command command;
} Summary;

/* ---- The helper's end. It queues, so that a busy front process never delays a pause. ---- */

typedef struct Sender Sender;

Sender *sender_new(int socket);
void sender_free(Sender *sender);
void sender_add_pause(Sender *sender, const Snapshot *snapshot);
/* Tells the user that a failure of ours ends the pauses, in a message like fail()'s. Those sent so
 * far are kept. The Summary must still follow. */
void sender_add_failure(Sender *sender, const char *message);
void sender_add_summary(Sender *sender, const Summary *summary);
size_t sender_queued_bytes(const Sender *sender);

/* Writes what fits without blocking. False if the other end is gone. */
bool sender_flush(Sender *sender);

/* ---- The front process's end ---- */

typedef struct Receiver Receiver;

Receiver *receiver_new(int socket);
/* Closes the descriptors in the Images that it gave out. */
void receiver_free(Receiver *receiver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Receiver, receiver_free)

/* A pause comes as its threads, one at a time, then its time, then its positions in files.
 * A file comes before the first thread whose Image has it. */
typedef struct {
    enum {
        EVENT_FILE,
        EVENT_THREAD,
        EVENT_PAUSE,
        EVENT_POSITION,
        EVENT_FAILURE,
        EVENT_SUMMARY
    } kind;
    ThreadSnapshot *thread; /* the caller frees it */
    int fd;
    struct stat status; /* of that file, as the helper saw it */
    int64_t time_ns;
    FilePosition position; /* its path lasts until the next event */
    const char *failure;   /* so does this */
    Summary summary;
} Event;

/* False once the helper is gone. */
bool receiver_next(Receiver *receiver, Event *event);

/* ---- Between the two ---- */

typedef enum {
    WIRE_FILE,
    WIRE_IMAGE,
    WIRE_GONE,
    WIRE_THREAD,
    WIRE_PAUSE,
    WIRE_POSITION,
    WIRE_FAILURE,
    WIRE_SUMMARY
} WireKind;

typedef struct {
    WireKind kind;
    int id; /* the helper's descriptor for a file; otherwise a process id */
    size_t size;
} WireHeader;
