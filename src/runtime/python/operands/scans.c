/* Built-in operations that go through their input. */
#include "look.h"

#include <string.h>

#define TEXTS " str bytes bytearray "
#define SEQUENCES " list tuple" TEXTS

/* What tells how far a call goes. */
typedef enum {
    EXTENT_UNKNOWN,
    EXTENT_SELF,       /* unless a second argument sets bounds */
    EXTENT_FIRST,      /* the first argument */
    EXTENT_ONLY,       /* the same, and with more positional arguments it is no scan */
    EXTENT_SOLE,       /* the first argument, unless a second sets bounds */
    EXTENT_SECOND,     /* the second, unless a third does */
    EXTENT_FROM_INDEX, /* the elements from the first argument on are moved */
} ScanExtent;

static const struct {
    const char *owners, *name, *scan;
    ScanExtent extent;
} CALLS[] = {
    {" module ", "min", "min", EXTENT_ONLY},
    {" module ", "max", "max", EXTENT_ONLY},
    {" module ", "sum", "sum", EXTENT_FIRST},
    {" module ", "any", "any", EXTENT_FIRST},
    {" module ", "all", "all", EXTENT_FIRST},
    {" module ", "sorted", "sorted", EXTENT_FIRST},
    {" type ", "list", "list()", EXTENT_FIRST},
    {" type ", "tuple", "tuple()", EXTENT_FIRST},
    {" type ", "set", "set()", EXTENT_FIRST},
    {" type ", "frozenset", "frozenset()", EXTENT_FIRST},
    {" type ", "dict", "dict()", EXTENT_FIRST},
    {" list ", "index", "list.index", EXTENT_SELF},
    {" list ", "count", "list.count", EXTENT_SELF},
    {" list ", "remove", "list.remove", EXTENT_SELF},
    {" list ", "copy", "list.copy", EXTENT_SELF},
    {" list ", "reverse", "list.reverse", EXTENT_SELF},
    {" list ", "sort", "list.sort", EXTENT_UNKNOWN},
    {" list ", "extend", "list.extend", EXTENT_FIRST},
    {" list ", "insert", "list.insert", EXTENT_FROM_INDEX},
    {" list ", "pop", "list.pop", EXTENT_FROM_INDEX},
    {" tuple ", "index", "tuple.index", EXTENT_SELF},
    {" tuple ", "count", "tuple.count", EXTENT_SELF},
    {" collections.deque ", "remove", "deque.remove", EXTENT_SELF},
    {" dict ", "copy", "dict.copy", EXTENT_SELF},
    {" set ", "copy", "set.copy", EXTENT_SELF},
    {TEXTS, "join", "join", EXTENT_FIRST},
    {TEXTS, "find", "find", EXTENT_SELF},
    {TEXTS, "rfind", "rfind", EXTENT_SELF},
    {TEXTS, "index", "index", EXTENT_SELF},
    {TEXTS, "count", "count", EXTENT_SELF},
    {TEXTS, "replace", "replace", EXTENT_SELF},
    {TEXTS, "split", "split", EXTENT_SELF},
    {TEXTS, "splitlines", "splitlines", EXTENT_SELF},
    {" re.Pattern ", "match", "a regex match", EXTENT_UNKNOWN},
    {" re.Pattern ", "fullmatch", "a regex match", EXTENT_SOLE},
    {" re.Pattern ", "search", "a regex search", EXTENT_SOLE},
    {" re.Pattern ", "findall", "a regex search", EXTENT_SOLE},
    {" re.Pattern ", "split", "a regex search", EXTENT_SOLE},
    {" re.Pattern ", "sub", "a regex search", EXTENT_SECOND},
};

static PythonObject operand(CPython *runtime, const CopiedFrame *frame, int slot)
{
    return look_at(runtime, stack_slot(runtime, frame, slot));
}

/* As Python places an index in a slice. None leaves *index as it is. */
static bool read_index(const CPython *runtime, PythonObject object, int64_t size, int64_t *index)
{
    if (!int_value(runtime, &object, index))
        return object_is(&object, " NoneType ");
    *index = *index < 0 ? MAX(*index + size, 0) : MIN(*index, size);
    return true;
}

/* A part is not the very object. */
static Progress part_of(CPython *runtime, const PythonObject *sequence, PythonObject start,
                        const PythonObject *stop)
{
    int64_t size = (int64_t)progress_through(runtime, sequence).size, from = 0, to = size;
    bool known =
        read_index(runtime, start, size, &from) && (!stop || read_index(runtime, *stop, size, &to));
    return (Progress){.size = known ? MAX(to - from, 0) : 0};
}

static void set_scan(CopiedFrame *frame, const char *scan, Progress progress)
{
    frame->scan = scan;
    frame->scanned = progress;
}

static void scan_by_row(CPython *runtime, CopiedFrame *frame, const BuiltinCall *call, size_t row)
{
    const PythonOp *at = frame->at;
    const PythonOp *before = at - (at > frame->code->bytecode->instructions);
    before -= before->role == OP_CALL && before > frame->code->bytecode->instructions;
    bool named = at->role == OP_CALL_WITH_NAMES || before->role == OP_NAMES;
    ScanExtent extent = CALLS[row].extent;
    int count = call->argument_count, last = extent == EXTENT_SECOND;
    PythonObject input = operand(runtime, frame, count > last ? call->arguments + last : NOWHERE);
    Progress progress = {0};
    if (extent == EXTENT_SELF) {
        progress = count <= 1 ? progress_through(runtime, &call->self) : progress;
    } else if (extent == EXTENT_SOLE || extent == EXTENT_SECOND) {
        progress = count == last + 1 && !named ? progress_through(runtime, &input) : progress;
    } else if (extent != EXTENT_UNKNOWN) {
        /* A generator's own frame shows that loop. */
        if (count == 0 || object_is(&input, " generator ") ||
            (extent == EXTENT_ONLY && count > 1 + named) ||
            (named && object_is(&call->self, " type ")))
            return;
        progress = extent == EXTENT_FROM_INDEX ? part_of(runtime, &call->self, input, NULL)
                                               : progress_through(runtime, &input);
    }
    set_scan(frame, CALLS[row].scan, progress);
}

static void scan_in_call(CPython *runtime, CopiedFrame *frame)
{
    const PythonOp *at = frame->at;
    /* In 3.11 a call is two instructions, and either may do it. */
    const PythonOp *last =
        at + (runtime->layout.minor == 11 && at->effect == 0 &&
              at + 1 < frame->code->bytecode->instructions + frame->code->bytecode->count);
    BuiltinCall call = look_at_call(runtime, frame, first_operand(last),
                                    at->depth - (at->role == OP_CALL_WITH_NAMES));
    for (size_t row = 0; *call.name && row < G_N_ELEMENTS(CALLS); row++)
        if (strcmp(call.name, CALLS[row].name) == 0 && object_is(&call.self, CALLS[row].owners))
            scan_by_row(runtime, frame, &call, row);
}

static void scan_in_contains(CPython *runtime, CopiedFrame *frame, const PythonObject *container)
{
    static const char *const KINDS[][2] = {
        {" list ", "in on a list"},
        {" tuple ", "in on a tuple"},
        {" str ", "in on a str"},
        {" bytes bytearray ", "in on bytes"},
        {" collections.deque ", "in on a deque"},
        {" dict_values ", "in on a dict's values"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if (object_is(container, KINDS[i][0]))
            set_scan(frame, KINDS[i][1], progress_through(runtime, container));
}

static void scan_in_slice(CPython *runtime, CopiedFrame *frame, const PythonObject *sequence,
                          const PythonObject *index)
{
    PythonObject start = *index, stop = operand(runtime, frame, frame->at->depth - 1);
    bool plain = sequence->shared;
    if (frame->at->role != OP_SLICE) {
        if (!object_is(index, " slice "))
            return;
        PythonObject step = look_at_member(runtime, index, 2);
        start = look_at_member(runtime, index, 0);
        stop = look_at_member(runtime, index, 1);
        plain &= object_is(&step, " NoneType ");
    }
    set_scan(frame, "slicing", plain ? part_of(runtime, sequence, start, &stop) : (Progress){0});
}

/* The result replaces the left operand just before the instruction ends. It is a new object, so
 * only one that is shared is sure to be the operand. */
void find_scan(CPython *runtime, CopiedFrame *frame)
{
    const PythonOp *at = frame->at;
    set_scan(frame, NULL, (Progress){0});
    if (is_call(at))
        scan_in_call(runtime, frame);
    if (at->role < OP_CONTAINS)
        return;
    int first = at->role == OP_DELETE_ITEM ? at->depth - 2 : first_operand(at);
    PythonObject left = operand(runtime, frame, first), right = operand(runtime, frame, first + 1);
    if (at->role == OP_CONTAINS) {
        if (!object_is(&left, " bool "))
            scan_in_contains(runtime, frame, &right);
    } else if (at->role == OP_DELETE_ITEM) {
        if (object_is(&left, " list ") && object_is(&right, " int "))
            set_scan(frame, "del on a list", part_of(runtime, &left, right, NULL));
    } else if (at->role == OP_SLICE || at->role == OP_SUBSCRIPT) {
        if (object_is(&left, SEQUENCES))
            scan_in_slice(runtime, frame, &left, &right);
    } else if (object_is(&left, at->role == OP_ADD ? SEQUENCES : " tuple str bytes ") &&
               strcmp(left.type, right.type) == 0) {
        uint64_t size =
            progress_through(runtime, &left).size + progress_through(runtime, &right).size;
        set_scan(frame, "concatenation", (Progress){.size = left.shared ? size : 0});
    }
}
