/* Snapshots on their way from the helper to the front process. Both ends are the same binary,
 * so structs travel as they are. */
#pragma once

#include "pausesample/source.h"
#include "pausesample/spawn.h"
#include "pausesample/target.h"

/* The last message. */
typedef struct {
    Ending ending;
    int64_t elapsed_ns;
    Command command;
    EventTotals events;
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

/* The Summary fills in `command`. */
Receiver *receiver_new(int socket, Command *command);
/* Closes the descriptors in the Images that it gave out. */
void receiver_free(Receiver *receiver);

/* False once the helper is gone. A message that makes no sense is a failure, and the last. */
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
