/* The rows of the knowledge table. */
#pragma once

#include "visits.h"

typedef enum {
    ALWAYS,
    IF_WAITING,
    IF_RUNNING,
    IF_POLLING_PEER, /* in a poll or an await, for what a peer sends */
    IF_ASLEEP,
    IF_ALWAYS_ASLEEP, /* in a thread that wakes only to sleep again */
    IF_POLLING,       /* the same, in a wait with a timeout */
    IF_LOCKED,
    IF_DEADLOCKED,
    IF_SEEMS_DEADLOCKED,
    IF_PIPE_UNREAD,
    IF_PIPE_UNCLOSED,
    IF_HOLDING_CLIENT,
    IF_TINY,        /* busy in a call that moves few bytes */
    IF_SAME_OBJECT, /* busy in calls that all name one file */
    IF_TEMPORARY,   /* the line is seen both constructing and destroying one type */
} Condition;

typedef enum { OBJECT_NONE, OBJECT_OF_CALL, OBJECT_OF_TYPE } ObjectKind;

/* The lists are patterns with * and ?, separated by spaces. One with a / is for a frame's file or
 * module, and any other for its bare_name(). */
typedef struct {
    const char *activity;
    const char *question;
    const char *functions; /* a sample fits if one of these is under the user's code, */
    const char *calls;     /* or it is in one of these system calls, or the row names neither, */
    const char *within;    /* and one of these is anywhere on its stack, */
    Condition when;        /* and this holds */
    const char *also;      /* functions that count toward it, once enough samples fit */
    ObjectKind object;     /* what to name beside the activity */
} HintRule;

enum { MAX_HINT_RULES = 128 };
extern const HintRule HINT_RULES[];
extern const unsigned HINT_RULE_COUNT;
