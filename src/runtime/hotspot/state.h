/* What the helper knows of a HotSpot JVM. */
#pragma once

#include "runtime/walker.h"

extern const Language JAVA_LANGUAGE;

/* The names of frames that stand for no method. */
#define JAVA_HOUSEKEEPING "the JVM's housekeeping"
#define JAVA_START_UP "the JVM's start-up"
#define JAVA_UNNAMED_CLASS "(a class)"

/* Offsets, sizes and the addresses of variables, as the JVM's own tables give them. */
#define JVM_ABSENT UINT64_MAX
typedef struct {
    uint64_t major_version, command;
    uint64_t heaps, array_length, array_data, heap_memory, heap_map, heap_shift, space_low,
        space_high, block_size, block_used;
    uint64_t interpreter, queue_buffer, queue_size, call_return;
    uint64_t blob_name, blob_size, blob_frame_size, blob_complete, blob_code, blob_code_offset,
        blob_data_offset, blob_mutable, blob_relocations;
    uint64_t code_method, code_metadata, code_places, code_places_end, code_scopes,
        code_scopes_offset, code_immutable, code_deopt, code_deopt_offset, code_original_pc;
    uint64_t place_size;
    uint64_t method_body, body_size, body_pool, body_flags, body_code_size, body_name,
        body_parameters;
    uint64_t pool_size, pool_class, pool_length, pool_source, class_source, class_name,
        symbol_length, symbol_text;
    uint64_t threads, list_length, list_threads, thread_next, thread_system, system_tid,
        thread_anchor, thread_stack, thread_stack_size, thread_monitor, thread_owner_id,
        thread_locks;
    uint64_t anchor_sp, anchor_pc, anchor_fp, wrapper_anchor;
    uint64_t monitor_owner, monitor_object, monitor_locker, locks_top, locks_base;
    uint64_t oop_base, oop_shift;
} JvmLayout;

enum { MAX_CODE_HEAPS = 8, JVM_PROBLEM_SIZE = 192 };

typedef struct {
    uint64_t low, end, map; /* `end` is that of all that is reserved */
    unsigned shift;
} CodeHeap;

typedef struct ClassOrigins ClassOrigins;

typedef struct {
    const void *file;
    char *path;
    uint64_t bias;
    WalkedProcess process;
    Peeker *peeker;
    char problem[JVM_PROBLEM_SIZE];
    JvmLayout layout;
    unsigned version; /* 0 until the layout is read */
    CodeHeap heaps[MAX_CODE_HEAPS];
    unsigned heap_count;
    uint64_t interpreter, interpreter_size, call_return; /* the last is 0 until Java can run */
    GHashTable *threads;                                 /* the JVM's id -> its record's address */
    GHashTable *sights;                                  /* our id -> JavaSight */
    ClassOrigins *origins;
} Jvm;

/* A thread, as it was last walked. */
typedef struct {
    uint64_t record, monitor; /* the second is 0 unless it was asleep on one */
    pid_t inner_tid;
} JavaSight;

/* ---- structs.c ---- */

void *jvm_detect(const Mapping *first);
/* Sets the layout and version, or the problem, or neither while the library is being loaded. */
void jvm_read_layout(Jvm *jvm);

/* ---- process.c ---- */

void *jvm_prepare(void *old, const GArray *files, const ProcessView *process);
void jvm_free(void *state);
pid_t jvm_holder(void *state, pid_t tid);

/* ---- blobs.c ---- */

/* A piece of generated code. */
typedef struct {
    uint64_t address, code;
    uint64_t method;    /* 0 unless it is a compiled method */
    int64_t frame_size; /* in bytes, with the return address */
    int complete_at;    /* the offset in `code` at which the frame is built */
    bool is_native;     /* it only passes the call on to JNI */
} CodeBlob;

/* A method that runs at some instruction. */
typedef struct {
    uint64_t method;
    int bytecode;    /* an index; -1 before the first */
    uint64_t locals; /* the address of their description, or 0 */
    bool approximate;
} JavaScope;

bool jvm_is_code(const Jvm *jvm, uint64_t pc);
bool jvm_find_blob(const Jvm *jvm, uint64_t pc, CodeBlob *blob);
/* 0, or where on its stack a frame whose code was given up has kept its real pc. */
uint64_t jvm_original_pc_slot(const Jvm *jvm, const CodeBlob *blob, uint64_t pc, uint64_t sp);
bool jvm_is_call_site(const Jvm *jvm, const CodeBlob *blob, uint64_t pc);
/* Appends JavaScopes, innermost first. */
void jvm_scopes(const Jvm *jvm, const CodeBlob *blob, uint64_t pc, bool interrupted,
                GArray *scopes);
/* The object in a scope's second local, if it lies in the frame at `sp`; or 0. */
uint64_t jvm_second_local(const Jvm *jvm, const Walker *walker, const JavaScope *scope,
                          uint64_t sp);
/* Advances the address. */
uint32_t jvm_take_number(const Jvm *jvm, uint64_t *address);

/* ---- methods.c ---- */

typedef struct {
    uint64_t body, code; /* its unchanging part, and the bytecode in that */
    unsigned code_size, parameters;
} JavaMethod;

bool jvm_read_method(const Jvm *jvm, uint64_t address, JavaMethod *method);

/* What a walk carries from one frame to the next. */
typedef struct {
    bool inlined, guessed;
    uint64_t second_local; /* of this frame */
    char *loading;         /* the class that the frames further in were asked to load */
} JavaContext;

void jvm_add_frames(Jvm *jvm, Trail *trail, const JavaScope *scope, JavaContext *context);

/* ---- bytecode.c ---- */

typedef struct {
    int bytecode, line;
} JavaLine;

/* Of JavaLine. 0 if there is none. */
int java_line_at(const GArray *lines, int bytecode);
/* Sets the loops around that index. */
void java_find_loops(const uint8_t *code, size_t size, const GArray *lines, int bytecode,
                     TrailFrame *frame);

/* ---- origins.c ---- */

/* `command` is what the JVM was asked to run. */
ClassOrigins *class_origins_new(const char *library, const char *command);
void class_origins_free(ClassOrigins *origins);
/* The JDK's or a library's file that has this class, such as "a/b/C"; NULL for the user's own. */
const char *class_origin(ClassOrigins *origins, pid_t tid, const char *name);

/* ---- walk.c ---- */

void jvm_walk(void *state, ThreadSnapshot *thread, Trail *trail);

/* ---- labels.c ---- */

bool java_is_standard(const Location *location);
