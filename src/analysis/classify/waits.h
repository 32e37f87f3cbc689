/* What kind of wait a sample of a folded Recording is in. */
#pragma once

#include "fold.h"

typedef enum {
    WAIT_NONE,   /* it computes, or waits for a device */
    WAIT_EVENTS, /* for a client or an event */
    WAIT_POLL,   /* for descriptors, perhaps with a timeout */
    WAIT_PEER,   /* for another thread, a child or a signal */
    WAIT_TIMED,  /* the same, with a timeout */
    WAIT_SLEEP,
    WAIT_INPUT,
    WAIT_LOCK,
} Wait;

Wait wait_of(const Sample *sample);
bool waits_on_pipe(const Sample *sample);
