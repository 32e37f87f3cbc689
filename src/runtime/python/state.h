/* What the files of this folder share about one process. */
#pragma once

#include "code.h"
#include "runtime/interface.h"

/* A file that holds CPython. Addresses count from the start of its first mapping. */
typedef struct {
    const PythonLayout *layout; /* NULL if it cannot be read */
    uint64_t runtime;           /* _PyRuntime */
    uint64_t runtime_slot;      /* where the loader writes which _PyRuntime this file uses, or 0 */
    char version[16];           /* "3.11.2", or as much of it as is known */
    char problem[];             /* without a layout: why */
} Interpreter;

/* A PyThreadState. */
typedef struct {
    uint64_t address;
    uint64_t thread; /* its pthread_t */
    uint64_t interpreter, gil;
    bool lent; /* other threads than `thread` may run on it */
} Runner;

/* How far a loop has come, as in a Loop. */
typedef struct {
    uint64_t object; /* that it goes through */
    uint64_t size, pass;
    bool at_least, again;
} Progress;

/* A thread that was read on this pause. */
typedef struct {
    pid_t tid;
    uint64_t state, interpreter;
    uint64_t loop; /* of asyncio, which it runs */
    bool in_task, holds_gil;
} ThreadSight;

enum { MAX_LOCKS_HELD = 8 };

/* A thread, and the addresses of threading's locks that it has to do with. */
typedef struct {
    pid_t tid;
    uint64_t thread;
    uint64_t awaited, owner; /* the second is the thread that an RLock names */
    uint64_t held[MAX_LOCKS_HELD];
    unsigned held_count;
    bool timed; /* its wait has a timeout */
} LockUser;

typedef struct {
    Fetch bytes;
    uint64_t anchor;
    unsigned chain;
    const Fetch *code_header;
    const Fetch *bytecode_pointer; /* NULL if it runs the bytecode in the code object */
    const CodeObject *code;
    int64_t position; /* bytes into the bytecode */
    bool started;     /* its arguments are in place */
    unsigned first_value, value_count;
    const PythonOp *at;      /* NULL unless its value stack was looked at */
    unsigned first_progress; /* then each loop around it has one, innermost first */
    const char *scan;
    Progress scanned;
} CopiedFrame;

/* An argument on its way: perhaps cell, object, type, the type's name. */
typedef struct {
    uint64_t address;
    const Fetch *cell, *object, *type, *type_name;
    const char *builtin; /* the type's name, if it is one that can never be freed */
} CopiedValue;

/* One loaded copy of CPython, with all its subinterpreters. */
typedef struct {
    const Interpreter *interpreter;
    PythonLayout layout;
    char *module;
    uint64_t base;
    uint64_t address; /* of the _PyRuntime that it uses; 0 if there is none to read */
    GArray *mappings; /* a reference: they may be read anew before the pause's tasks are */
    FetchMany *fetch;
    Fetcher *fetcher;
    Codes *codes;
    GHashTable *builtin_types; /* address -> name */
    GHashTable *type_names;    /* the same for operands; "" for a class */
    GArray *runners;
    uint64_t main_thread;
    struct {
        uint64_t interpreter, set;
    } registry;                /* of asyncio's tasks */
    unsigned coroutine_member; /* of a task; 0 until one has been met */

    /* This pause. */
    GHashTable *sights; /* tid -> ThreadSight */
    bool uvloop_seen;
    GHashTable *lock_users;   /* tid -> LockUser */
    GHashTable *lock_holders; /* NULL until it is needed */

    /* The last copy. */
    GArray *frames, *values, *progress;
    LockUser lock_user;
    ThreadSight sight;
    bool half_built, waits_for_gil;
    bool suspended; /* the frames are a task's, and were read after the pause */
} CPython;

enum { TAG_BITS = 3 };

/* From 3.14 a reference keeps flags in its low bits, and with both set it is no pointer. */
static inline uint64_t untagged(uint64_t reference)
{
    return (reference & TAG_BITS) == TAG_BITS ? 0 : reference & ~(uint64_t)TAG_BITS;
}

void operands_copy(CPython *runtime, bool in_futex);
/* Keeps what the last copy says of locks, once it is known to be of one instant. */
void locks_note(CPython *runtime);

void sights_note(CPython *runtime);
void copy_forget(CPython *runtime);
/* Makes these frames the last copy, perhaps `with_values`. False unless all of them make sense. */
bool copy_suspended(CPython *runtime, pid_t tid, const uint64_t *frames, unsigned count,
                    bool with_values);
/* Counts the ready tasks if the loop runs. If it waits, gives `sink` the suspended ones. */
void tasks_read(CPython *runtime, const ThreadSight *thread, ThreadFacts *facts, TaskSink *sink);

bool code_is_import(const CodeObject *code);

void python_find_packages(Recording *recording, const GPtrArray *paths, TargetFiles *files);
void python_note_standard_library(Recording *recording, const char *file, const char *version);

extern const Language PYTHON_LANGUAGE;

/* As in a Runtime. The state is a GPtrArray of CPython. */
void *python_detect(const Mapping *first);
void *python_prepare(void *old, const GArray *files, const ProcessView *process);
void python_copy(void *state, const ThreadFacts *facts, const Fetch *stack);
pid_t python_holder(void *state, pid_t tid);
void python_follow(void *state, ThreadFacts *facts, TaskSink *sink);
void python_describe(void *state, bool exact, GString *out);

/* ---- dumped.c ---- */

/* py-spy leaves out the folders above a module's top package. */
bool python_is_shortened_standard(const char *file);
Call python_wait_shown_by(const Stack *stack);
