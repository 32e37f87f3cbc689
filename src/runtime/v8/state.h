/* What the helper knows of a process that has V8. An object's address has its lowest bit set. */
#pragma once

#include "runtime/walker.h"

extern const Language JAVASCRIPT_LANGUAGE;

/* The names of frames that have none of their own. */
#define JS_TOP_LEVEL "(top level)"
#define JS_ANONYMOUS "(anonymous)"
#define JS_REGEX "(regular expression)"
#define JS_HELPERS "Node's helper threads"

enum { V8_PROBLEM_SIZE = 192, MAX_OPCODES = 256, OPERAND_SCALES = 3, MAX_EXIT_KINDS = 8 };

/* Types and offsets, from the metadata that V8 has for debuggers and from its version. */
typedef struct {
    char problem[V8_PROBLEM_SIZE]; /* why it cannot be read; then nothing else counts */
    int major;
    int map_type, first_nonstring, function_type, shared_type, script_type, scope_type,
        bytecode_type, code_type, stream_type, number_type, oddball_type, array_type, wrapper_type;
    int function_shared, shared_name, shared_script, script_source, script_name, scope_first,
        bytecode_data, bytecode_positions, step_flags;
    int stream_header, code_table, code_deopt, code_start, code_size, code_flags, baseline_kind;
    int deopt_literals, deopt_shared, deopt_inlining;
    int entry_frame, construct_entry_frame, regex_frame, wasm_frame;
    int exit_frames[MAX_EXIT_KINDS];
    unsigned opcode_count; /* 0 if the next is unknown */
    uint8_t opcode_sizes[OPERAND_SCALES * MAX_OPCODES];
} V8Layout;

typedef struct {
    const V8Layout *layout;
    char *path;
    uint64_t inode, vdso;
    GArray *mappings; /* of the last pause; their paths may be gone */
    WalkedProcess process;
    Peeker *peeker;
    uint64_t stream_map; /* what a piece of generated code starts with; 0 until one is seen */
    GHashTable *scripts; /* by id and the address of the source */
    size_t script_bytes;
} V8Process;

/* ---- layout.c ---- */

void *v8_detect(const Mapping *first);

/* ---- objects.c ---- */

enum { V8_WORD = sizeof(uint64_t), V8_FIRST_ELEMENT = 2 * V8_WORD };

static inline bool v8_is_object(uint64_t word)
{
    return word % V8_WORD == 1 && word > SMALLEST_PAGE && word >> 56 == 0;
}

static inline int32_t v8_small_number(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t v8_field(const V8Process *v8, uint64_t object, int64_t offset)
{
    return peek_word(v8->peeker, object - 1 + offset);
}

int v8_type(const V8Process *v8, uint64_t object); /* -1 if it is none */
/* Where a collector that is at work has put the object; otherwise the same. */
uint64_t v8_follow_move(const V8Process *v8, uint64_t object);
/* The first `limit` of a string's UTF-16 units, as it is now; NULL if it is no string. */
GArray *v8_units(const V8Process *v8, uint64_t string, size_t limit, size_t *length);
char *v8_text(const V8Process *v8, uint64_t string); /* in UTF-8; NULL if it is long, or none */
GBytes *v8_bytes(const V8Process *v8, uint64_t array, int64_t data_offset);
/* The argument in that slot of the stack. `texts` owns what it needs. */
Value v8_argument(const V8Process *v8, const Walker *walker, uint64_t slot, size_t text_limit,
                  GPtrArray *texts);

/* ---- code.c ---- */

/* A function's part that all its closures share, and a position in its script. */
typedef struct {
    uint64_t shared;
    int position; /* -1 if unknown */
    bool approximate;
} JsSpot;

typedef struct {
    uint64_t object, start;
    uint64_t shared;   /* of optimized code; or 0 */
    uint64_t bytecode; /* of baseline code; or 0 */
    bool by_maglev;
} JsCode;

bool v8_find_code(V8Process *v8, uint64_t pc, JsCode *code);
uint64_t v8_bytecode_of(const V8Process *v8, uint64_t shared); /* or 0 */
int v8_bytecode_position(const V8Process *v8, uint64_t bytecode, int64_t offset);
/* Appends the JsSpots of the instruction at `pc`, innermost first. */
void v8_code_spots(const V8Process *v8, const JsCode *code, uint64_t shared, uint64_t pc,
                   GArray *spots);

/* ---- functions.c ---- */

/* `fp` is 0 for an inlined call. */
void v8_add_frame(V8Process *v8, const Walker *walker, JsSpot spot, uint64_t fp, bool guessed);

/* ---- walk.c ---- */

void v8_walk(void *state, ThreadSnapshot *thread, Trail *trail);

/* ---- imports.c ---- */

void v8_mark_imports(Weave *weave);
/* False if the stack is in none. */
bool v8_import_activity(const Stack *stack, Activity *activity);
bool v8_is_loader(const Location *location);

/* ---- originals.c ---- */

void v8_follow_source_map(Weave *weave, TrailFrame *frame);

/* ---- labels.c ---- */

static inline bool is_javascript(const Location *location)
{
    return language_of(location) == &JAVASCRIPT_LANGUAGE;
}
