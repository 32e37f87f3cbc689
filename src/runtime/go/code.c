/* Names, lines, inlined calls and the state of arguments, for the front process. */
#include "state.h"

enum { MAX_INLINING = 256, NOT_INLINED = -1 };

/* One function's runs of values. */
typedef struct {
    GArray *files, *lines, *copies;
    GHashTable *last_lines; /* by copy */
} FunctionRuns;

typedef struct {
    CodeTable table;
    int fd;
    Elf *elf;
    GoFile *file;
    GHashTable *runs; /* by the function's start */
} GoCode;

typedef struct {
    const char *name;
    uint64_t call; /* an instruction that has the place of the call */
    int start_line;
} InlinedCall;

static void runs_free(gpointer data)
{
    FunctionRuns *runs = data;
    g_array_unref(runs->files);
    g_array_unref(runs->lines);
    g_array_unref(runs->copies);
    g_hash_table_unref(runs->last_lines);
    g_free(runs);
}

static int last_line(const FunctionRuns *runs, int copy)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(runs->last_lines, GINT_TO_POINTER(copy)));
}

static const FunctionRuns *runs_of(GoCode *code, const GoFunction *function)
{
    const GoTable *table = &code->file->table;
    FunctionRuns *runs = g_hash_table_lookup(code->runs, GSIZE_TO_POINTER(function->start));
    if (runs)
        return runs;
    runs = g_new(FunctionRuns, 1);
    *runs = (FunctionRuns){
        go_runs(table, function, function->files), go_runs(table, function, function->lines),
        go_runs(table, function, function->runs[GO_INLINE_INDEX]), g_hash_table_new(NULL, NULL)};
    for (unsigned i = 0; i < runs->lines->len; i++) {
        GoRun line = g_array_index(runs->lines, GoRun, i);
        int copy = go_run_value(runs->copies, line.end - 1);
        if (line.value > last_line(runs, copy))
            g_hash_table_insert(runs->last_lines, GINT_TO_POINTER(copy),
                                GINT_TO_POINTER(line.value));
    }
    g_hash_table_insert(code->runs, GSIZE_TO_POINTER(function->start), runs);
    return runs;
}

static bool read_function_data(const GoCode *code, uint32_t start, uint64_t offset, void *out,
                               size_t size)
{
    return start != GO_NO_DATA &&
           read_data(code->fd, code->elf, code->file->function_data + start + offset, out,
                     (ssize_t)size);
}

static bool read_inlined(const GoCode *code, const GoFunction *function, int copy, InlinedCall *out)
{
    /* From 1.20: kind, name, call, line. Before: parent and kind, file, line, name, call. */
    bool is_new = code->file->table.has_start_lines;
    int32_t fields[5];
    size_t size = (is_new ? 4 : 5) * sizeof *fields;
    if (!read_function_data(code, function->data[GO_INLINE_TREE], copy * size, fields, size))
        return false;
    *out = (InlinedCall){go_name(&code->file->table, fields[is_new ? 1 : 3]),
                         function->start + fields[is_new ? 2 : 4], is_new ? fields[3] : 0};
    return out->name && out->call - function->start < function->end - function->start;
}

static void list_calls(CodeTable *self, uint64_t address, GArray *calls)
{
    GoCode *code = (GoCode *)self;
    const GoTable *table = &code->file->table;
    GoFunction function;
    if (!go_function_at(table, address, &function))
        return;
    const FunctionRuns *runs = runs_of(code, &function);
    int start_line = function.start_line ?: go_run_value(runs->lines, function.start);
    for (int copy = 0; copy != NOT_INLINED;) {
        InlinedCall call = {function.name, 0, start_line};
        int line = go_run_value(runs->lines, address);
        copy = go_run_value(runs->copies, address);
        if (copy != NOT_INLINED &&
            (calls->len == MAX_INLINING || !read_inlined(code, &function, copy, &call))) {
            /* The line is that of some callee that has no name. */
            TableCall bare = {{function.name, .language = GO_LANGUAGE.name}, NOT_INLINED};
            g_array_append_val(g_array_set_size(calls, 0), bare);
            return;
        }
        const char *file = go_file(table, &function, go_run_value(runs->files, address));
        bool has_line = file && line > 0;
        bool has_start = has_line && call.start_line > 0 && call.start_line <= line;
        TableCall found = {{call.name, file, .language = GO_LANGUAGE.name,
                            .line = has_line ? line : 0,
                            .function_line = has_start ? call.start_line : 0,
                            .function_end = has_start ? MAX(last_line(runs, copy), line) : 0,
                            .inlined = copy != NOT_INLINED},
                           copy};
        g_array_append_val(calls, found);
        address = call.call;
    }
}

static const char *find_function(CodeTable *self, uint64_t address, uint64_t *start, uint64_t *end)
{
    GoFunction function;
    if (!go_function_at(&((GoCode *)self)->file->table, address, &function))
        return NULL;
    *start = function.start;
    *end = function.end;
    return function.name;
}

static uint64_t find_entry(CodeTable *self, const char *name)
{
    GoFunction function;
    return go_function_named(&((GoCode *)self)->file->table, name, &function) ? function.start : 0;
}

static int32_t value_at(const GoCode *code, const GoFunction *function, unsigned kind,
                        uint64_t address)
{
    g_autoptr(GArray) runs = go_runs(&code->file->table, function, function->runs[kind]);
    return go_run_value(runs, address);
}

/* Pairs of an offset and a size, among marks for the nesting of structs. */
static bool list_slots(const GoCode *code, const GoFunction *function, ArgumentRoom *room)
{
    enum { FIRST_MARK = 0xf0, END = 0xff, MAX_LENGTH = 256 };
    uint8_t pair[2];
    for (unsigned at = 0; at < MAX_LENGTH && room->slot_count < MAX_LISTED_SLOTS; at++) {
        if (!read_function_data(code, function->data[GO_SLOTS], at, pair, sizeof pair))
            return false;
        if (pair[0] == END)
            return true;
        if (pair[0] < FIRST_MARK) {
            room->slots[room->slot_count].offset = pair[0];
            room->slots[room->slot_count++].size = pair[1];
            at++;
        }
    }
    return false;
}

/* The maps follow the offset from which slots need one, and have a bit for each such slot. */
static void mark_stored(const GoCode *code, const GoFunction *function, uint64_t address,
                        ArgumentRoom *room)
{
    uint32_t maps = function->data[GO_STORED_MAPS];
    int32_t index = value_at(code, function, GO_STORED_INDEX, address);
    uint8_t first = 0;
    uint16_t bits = 0;
    room->all_stored = maps == GO_NO_DATA;
    if (!room->all_stored &&
        (!read_function_data(code, maps, 0, &first, sizeof first) ||
         (index > 0 && !read_function_data(code, maps, index, &bits, sizeof bits))))
        return;
    for (unsigned i = 0, bit = 0; i < room->slot_count; i++)
        room->slots[i].stored =
            room->all_stored || index <= 0 || room->slots[i].offset < first || bits >> bit++ & 1;
}

static uint64_t live_pointers(const GoCode *code, const GoFunction *function, uint64_t address)
{
    struct {
        uint32_t count, bits;
    } head;
    uint32_t maps = function->data[GO_POINTER_MAPS];
    int32_t index = value_at(code, function, GO_POINTER_MAP_INDEX, address);
    uint64_t live = 0, which = MAX(index, 0);
    if (!read_function_data(code, maps, 0, &head, sizeof head) || which >= head.count)
        return 0;
    size_t size = (head.bits + 7) / 8;
    return read_function_data(code, maps, sizeof head + which * size, &live, MIN(size, sizeof live))
               ? live
               : 0;
}

static bool describe_arguments(CodeTable *self, uint64_t address, ArgumentRoom *room)
{
    const GoCode *code = (GoCode *)self;
    GoFunction function;
    *room = (ArgumentRoom){0};
    if (!go_function_at(&code->file->table, address, &function) ||
        !list_slots(code, &function, room))
        return false;
    room->size = function.argument_size;
    room->live_pointers = live_pointers(code, &function, address);
    mark_stored(code, &function, address, room);
    return true;
}

static void code_free(CodeTable *self)
{
    GoCode *code = (GoCode *)self;
    g_hash_table_unref(code->runs);
    g_free(code->file);
    elf_end(code->elf);
    g_free(code);
}

CodeTable *go_open_code_table(int fd)
{
    g_autoptr(Elf) elf = open_elf(fd);
    g_autofree GoFile *file = go_file_read(fd, elf);
    if (!file || *file->problem)
        return NULL;
    GoCode *code = g_new(GoCode, 1);
    *code = (GoCode){{find_function, list_calls, find_entry, describe_arguments, code_free},
                     fd,
                     g_steal_pointer(&elf),
                     g_steal_pointer(&file),
                     g_hash_table_new_full(NULL, NULL, NULL, runs_free)};
    return &code->table;
}
