/* What a runtime says about its frames, in terms that hold for any language. Labels rest only on a
 * Recording's plain facts, so old recordings and stack dumps get them too. */
#pragma once

#include "pausesample/model.h"

typedef enum { CODE_USERS, CODE_LIBRARY, CODE_PLUMBING } CodeRole;

typedef struct {
    CodeRole role;
    bool import_machinery; /* `import NAME` stands for it */
    bool wrapper;          /* it only passes the call on, to the function that was asked for */
    bool top_level;        /* a file's code outside any function */
    bool expression;       /* a function made of an expression on its caller's line */
    bool standard;         /* of the language's standard library */
    size_t package_length; /* how much of a library's `file` names its top package */
} CodeLabels;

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

/* What the innermost import of a sample is doing. */
typedef enum {
    ACTIVITY_SEARCHING,
    ACTIVITY_READING,
    ACTIVITY_COMPILING,
    ACTIVITY_EXTENSION,
    ACTIVITY_RUNNING,
    ACTIVITY_OTHER, /* the machinery's locks and bookkeeping */
    ACTIVITY_COUNT
} Activity;

#define PHASE_COLLECTING "garbage collection"
#define PHASE_COMPILING "the JIT compiler"

typedef struct {
    const char *phase; /* the name for its start-up, shutdown and the like, or NULL */
    bool imports;
    Activity activity; /* if `imports` */
    /* A pool's own code, with none of the user's inside: how many frames that is. Those further
     * out only started the pool. Its work is done for a thread that `awaits_pool`. */
    unsigned pool_frames;
    bool awaits_pool;
    bool idle;      /* a thread of the runtime's own, which waits or looks for work */
    bool assists;   /* such a thread at work, which is the effect of what the program does */
    bool collects;  /* that work is garbage collection */
    bool allocates; /* the program is getting memory from the collector */
    bool held;      /* its futex is the runtime's, which keeps the program from going on */
    Wait in_futex, in_poll; /* what such a call is for; WAIT_NONE if the stack does not tell */
} StackLabels;

/* Adds `functions` to the knowledge table's row for `activity`, or else is a row of its own. */
typedef struct {
    const char *activity, *functions;
    const char *question, *above; /* of a new row, and the activity that it goes before */
    bool running;                 /* the new row is only for threads that do not wait */
} LanguageHint;

/* The files that a target's user could read. The caller frees the results. */
typedef struct TargetFiles {
    /* NULL if it cannot be read. *newer tells whether it has changed since the target started. */
    char *(*read)(struct TargetFiles *self, const char *path, bool *newer);
    GStrv (*list)(struct TargetFiles *self, const char *folder);      /* never NULL */
    uint64_t (*identify)(struct TargetFiles *self, const char *path); /* its inode, or 0 */
} TargetFiles;

/* All but the first three may be NULL. */
typedef struct {
    const char *name;  /* a Location's `language` */
    const char *title; /* in a sentence */
    CodeLabels (*label_code)(const Location *location);
    /* For native code, such as its packages' extensions. CODE_USERS has no say. */
    CodeRole (*native_role)(const Location *location);
    /* Sets what it can tell of a raw sample. `present`: the process has frames of the language. */
    void (*label_stack)(const Recording *raw, const Sample *sample, bool present, StackLabels *out);
    /* Whether a library made this code at run time, although it looks like the user's. */
    bool (*is_generated)(const Location *location, const Process *process, bool called_by_library);
    /* Adds to a Process's `definitions`. */
    void (*list_definitions)(const char *command, GString *out);
    /* Whether this line of source, which may be NULL, may go on with an earlier call. */
    bool (*may_resume)(const Location *function, const char *calling_line);
    bool (*owns_file)(const char *file); /* for stack dumps, which name no language */
    /* For dumps that give no state: the wait that the frames show, if any, or else no name. */
    Call (*wait_shown_by)(const Stack *stack);
    char *(*short_name)(const char *function);
    char *(*qualified_name)(const char *file, const char *function); /* with its package */
    /* After the pauses: adds the Packages that it knows for these files and modules. */
    void (*find_packages)(Recording *recording, const GPtrArray *paths, TargetFiles *files);
    const char *activities[ACTIVITY_COUNT]; /* its own words for some, in full */
    const char *package_file;               /* every package has one of this name */
    const char *gil_symbol; /* a futex whose name starts so is part of the global lock */
    bool indents_blocks;
    bool compiled;             /* its frames are machine code in a file, as native ones are */
    bool qualifies_names;      /* a function's name has its package, so hints may match it */
    bool immutable_values;     /* a whole value cannot change while a caller holds it */
    const LanguageHint *hints; /* up to one without an activity */
} Language;

/* NULL beyond the last. */
const Language *language_at(unsigned index);
/* NULL for native and JIT code, and for a language that this build does not know. */
const Language *language_of(const Location *location);
/* An interpreter whose script frames no runtime here reads. */
typedef struct {
    const char *title, *tools; /* those that can */
} UnreadLanguage;

/* The one that this native code is part of, or NULL. */
const UnreadLanguage *unread_language(const Location *location);

/* Native code, or that of a compiled language. */
bool is_machine_code(const Location *location);
CodeLabels code_labels(const Location *location);

/* The end of a Location's file: its name, and its folder if every package has that name. */
const char *telling_name(const Location *location);
