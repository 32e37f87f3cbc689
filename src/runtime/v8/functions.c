/* From a function's shared part and a position to a frame. */
#include "script.h"
#include "state.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_SOURCE = 128 << 20,
    MAX_ALL_SOURCES = 256 << 20,
    MAX_ARGUMENTS = 8,
    SCRIPT_FIRST_LINE = 24,
    SCRIPT_ID = 64,
    ARGUMENT_COUNT = 3 * V8_WORD, /* below the frame pointer; with the receiver */
    FIRST_ARGUMENT = 3 * V8_WORD, /* above it */
};

typedef struct {
    char *name; /* NULL if it has none */
    int start, end;
} JsFunction;

static char *nonempty_text(const V8Process *v8, uint64_t string)
{
    g_autofree char *text = v8_text(v8, string);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

/* A scope has its locals' names and kinds, then the function's name and the one that V8 has
 * inferred, each if its flags say so. Its positions come last, or from V8 12.8 before all these. */
static JsFunction read_scope(const V8Process *v8, uint64_t scope)
{
    enum { LOCAL_COUNT = 24, EARLY_POSITIONS = 32, FEW_FIELDS = 3, MANY_LOCALS = 75 };
    enum { HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
    uint64_t flags = v8_field(v8, scope, V8_WORD);
    int64_t locals = v8_small_number(v8_field(v8, scope, LOCAL_COUNT));
    int64_t at =
        (1 + v8->layout->scope_first + locals + (locals < MANY_LOCALS ? locals : 1)) * V8_WORD;
    flags = (uint32_t)flags ?: flags >> 32;
    if (!(flags & HAS_NAME)) /* of a script, a module or an eval */
        return (JsFunction){NULL, 0, INT_MAX};
    JsFunction function = {.name = nonempty_text(v8, v8_field(v8, scope, at))};
    at += 2 * (int64_t)V8_WORD;
    if (flags & HAS_INFERRED_NAME) {
        function.name = function.name ?: nonempty_text(v8, v8_field(v8, scope, at));
        at += V8_WORD;
    }
    at = v8->layout->scope_first == FEW_FIELDS ? at : EARLY_POSITIONS;
    function.start = v8_small_number(v8_field(v8, scope, at));
    function.end = v8_small_number(v8_field(v8, scope, at + V8_WORD));
    return function;
}

/* The text is read again once it has moved, since ids repeat from one worker to the next. */
static JsScript *text_of(V8Process *v8, uint64_t script)
{
    uint64_t source = v8_field(v8, script, v8->layout->script_source);
    g_autofree char *key =
        g_strdup_printf("%" PRIx64 " %" PRIx64, source, v8_field(v8, script, SCRIPT_ID));
    JsScript *text = g_hash_table_lookup(v8->scripts, key);
    size_t length = 0;
    g_autoptr(GArray) units = text ? NULL : v8_units(v8, source, MAX_SOURCE, &length);
    if (!units || units->len != length ||
        peek_word_now(v8->peeker, script - 1 + v8->layout->script_source) != source)
        return text;
    if (v8->script_bytes + length > MAX_ALL_SOURCES) {
        g_hash_table_remove_all(v8->scripts);
        v8->script_bytes = 0;
    }
    v8->script_bytes += length + SMALLEST_PAGE;
    text = js_script_new(units);
    g_hash_table_insert(v8->scripts, g_steal_pointer(&key), text);
    return text;
}

static char *file_of(const V8Process *v8, uint64_t script)
{
    g_autofree char *name = nonempty_text(v8, v8_field(v8, script, v8->layout->script_name));
    if (!name || !g_str_has_prefix(name, "file:///"))
        return g_strdup(name ?: "<eval>");
    name[strcspn(name, "?#")] = '\0';
    return g_filename_from_uri(name, NULL, NULL) ?: g_steal_pointer(&name);
}

static void place_frame(JsScript *text, const JsFunction *function, int position, int first_line,
                        TrailFrame *frame)
{
    Location *at = &frame->location;
    JsPlace start = js_place(text, function->start), here = js_place(text, position);
    if (position < function->start || position > function->end || !here.line) {
        here = start;
        position = -1;
        at->approximate = true;
    }
    int last = js_place(text, function->end).line;
    at->line = MAX(here.line + first_line, 0);
    at->function_line = MAX(start.line + first_line, 0);
    at->function_end = last ? last + first_line : 0;
    frame->column = here.column;
    frame->function_column = start.column;
    const GArray *loops = js_loops(text, function->start, function->end);
    for (unsigned i = 0; i < loops->len && frame->loop_count < MAX_LOOP_DEPTH; i++) {
        const JsLoop *loop = &g_array_index(loops, JsLoop, i);
        if (position < loop->start || position >= loop->end ||
            (position > loop->once && position < loop->once_end))
            continue;
        JsPlace head = js_place(text, loop->start);
        frame->loop_columns[frame->loop_count] = head.column;
        frame->loops[frame->loop_count++] =
            (Loop){.id = loop->start + 1,
                   .line = head.line + first_line,
                   .last_line = js_place(text, loop->end - 1).line + first_line,
                   .endless = loop->endless};
    }
}

/* Node's own frames tell which file is being loaded, so their strings are kept whole. */
static unsigned read_arguments(const V8Process *v8, const Walker *walker, uint64_t fp,
                               const GPtrArray *names, bool of_node, Value *args, GPtrArray *texts)
{
    enum { SHORT_TEXT = 100, LONG_TEXT = 1000 };
    uint64_t passed = (uint32_t)walker_word(walker, fp - ARGUMENT_COUNT);
    unsigned count = 0;
    for (uint64_t i = 0; i < names->len; i++) {
        if (!names->pdata[i])
            continue;
        /* One that was left out may have a default by now. */
        args[count] = i + 1 < passed ? v8_argument(v8, walker, fp + FIRST_ARGUMENT + i * V8_WORD,
                                                   of_node ? LONG_TEXT : SHORT_TEXT, texts)
                                     : (Value){0};
        args[count++].name = names->pdata[i];
    }
    return count;
}

void v8_add_frame(V8Process *v8, const Walker *walker, JsSpot spot, uint64_t fp, bool guessed)
{
    const V8Layout *layout = v8->layout;
    uint64_t scope = v8_field(v8, spot.shared, layout->shared_name);
    uint64_t script = v8_field(v8, spot.shared, layout->shared_script);
    bool is_compiled = v8_type(v8, scope) == layout->scope_type;
    JsFunction function =
        is_compiled ? read_scope(v8, scope) : (JsFunction){.name = nonempty_text(v8, scope)};
    g_autofree char *name = function.name;
    g_autofree char *file = v8_type(v8, script) == layout->script_type ? file_of(v8, script) : NULL;
    bool is_top = file && is_compiled && !name && function.start <= 0;
    Value args[MAX_ARGUMENTS];
    TrailFrame frame = {{name
                             ?: is_top ? JS_TOP_LEVEL
                                       : JS_ANONYMOUS,
                         file, .inlined = !fp},
                        .args = args,
                        .guessed = guessed};
    function.start = MAX(function.start, 0);
    JsScript *text = file && is_compiled ? text_of(v8, script) : NULL;
    g_autoptr(GPtrArray) names = text && fp && !is_top && !guessed
                                     ? js_parameters(text, function.start, MAX_ARGUMENTS)
                                     : NULL;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    frame.location.approximate = text && spot.approximate;
    if (text)
        place_frame(text, &function, spot.position,
                    v8_small_number(v8_field(v8, script, SCRIPT_FIRST_LINE)), &frame);
    if (names)
        frame.arg_count =
            read_arguments(v8, walker, fp, names, g_str_has_prefix(file, "node:"), args, texts);
    trail_add_frame(walker->trail, &frame);
}
