/* From a method's record to a frame. */
#include "state.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), HAS_LINES = 1, MAX_LINES = 1 << 16 };

static char *read_symbol(const Jvm *jvm, uint64_t address)
{
    address &= ~UINT64_C(1); /* a pool may mark its entries */
    size_t length = peek_number(jvm->peeker, address + jvm->layout.symbol_length, 2);
    g_autofree char *text = g_malloc0(length + 1);
    return length && peek(jvm->peeker, address + jvm->layout.symbol_text, text, length) &&
                   strlen(text) == length
               ? g_steal_pointer(&text)
               : NULL;
}

static char *read_constant(const Jvm *jvm, uint64_t pool, uint64_t index_address)
{
    const JvmLayout *layout = &jvm->layout;
    int64_t index = (int64_t)peek_number(jvm->peeker, index_address, 2);
    return index > 0 && index < peek_int(jvm->peeker, pool + layout->pool_length)
               ? read_symbol(jvm, peek_word(jvm->peeker, pool + layout->pool_size + index * WORD))
               : NULL;
}

bool jvm_read_method(const Jvm *jvm, uint64_t address, JavaMethod *method)
{
    const JvmLayout *layout = &jvm->layout;
    Peeker *peeker = jvm->peeker;
    /* A method starts with a pointer to its virtual functions, which lie in a file. */
    uint64_t body = address % WORD || !peek_word(peeker, address)
                        ? 0
                        : peek_word(peeker, address + layout->method_body);
    uint64_t pool = body % WORD ? 0 : peek_word(peeker, body + layout->body_pool);
    *method = (JavaMethod){body, body + layout->body_size,
                           peek_number(peeker, body + layout->body_code_size, 2),
                           peek_number(peeker, body + layout->body_parameters, 2)};
    return pool && pool % WORD == 0 && peek_word(peeker, pool + layout->pool_class);
}

static int take_signed(const Jvm *jvm, uint64_t *address)
{
    uint32_t number = jvm_take_number(jvm, address);
    return (int)(number >> 1 ^ -(number & 1));
}

/* The table follows the bytecode. A byte holds both steps, unless they are large. */
static GArray *read_lines(const Jvm *jvm, const JavaMethod *method)
{
    enum { LARGE_STEPS = 0xff, LINE_BITS = 3 };
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(JavaLine));
    uint64_t at = method->code + method->code_size;
    bool has_lines = peek_number(jvm->peeker, method->body + jvm->layout.body_flags, 1) & HAS_LINES;
    for (uint16_t bytecode = 0, line = 0, steps;
         has_lines && lines->len < MAX_LINES && (steps = peek_number(jvm->peeker, at++, 1));) {
        bytecode +=
            steps == LARGE_STEPS ? (unsigned)take_signed(jvm, &at) : (unsigned)steps >> LINE_BITS;
        line += steps == LARGE_STEPS ? (unsigned)take_signed(jvm, &at) : steps % (1U << LINE_BITS);
        g_array_append_vals(lines, &(JavaLine){bytecode, line}, 1);
    }
    return lines;
}

static void place_frame(const Jvm *jvm, const JavaMethod *method, int bytecode, TrailFrame *frame)
{
    g_autoptr(GArray) lines = read_lines(jvm, method);
    Location *at = &frame->location;
    at->line = at->function_line =
        bytecode < (int)method->code_size ? java_line_at(lines, bytecode) : 0;
    at->approximate &= at->line > 0;
    for (unsigned i = 0; at->line && i < lines->len; i++) {
        at->function_line = MIN(at->function_line, g_array_index(lines, JavaLine, i).line);
        at->function_end = MAX(at->function_end, g_array_index(lines, JavaLine, i).line);
    }
    /* The interpreter keeps rewriting it, though never a branch or a size. */
    g_autofree uint8_t *code = g_malloc(method->code_size);
    if (at->line && peek_now(jvm->peeker, method->code, code, method->code_size))
        java_find_loops(code, method->code_size, lines, bytecode, frame);
}

static char *read_class_name(const Jvm *jvm, uint64_t bytes, uint64_t length_at)
{
    enum { LONGEST = 400 };
    char text[LONGEST + 1] = {0};
    uint32_t length = peek_word_now(jvm->peeker, bytes + length_at);
    uint64_t start = length_at + sizeof length;
    /* Some versions align the elements to a word. */
    start +=
        start % WORD && !(uint32_t)peek_word_now(jvm->peeker, bytes + start) ? sizeof length : 0;
    return length > 0 && length <= LONGEST && peek_now(jvm->peeker, bytes + start, text, length) &&
                   strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$.") == length
               ? g_strdup(text)
               : NULL;
}

/* Where a String has its bytes depends on version and flags. Only one reading gives a name. */
static char *read_loaded_name(const Jvm *jvm, uint64_t string)
{
    enum { FIRST_FIELD = 8, LAST_FIELD = 24, LAST_LENGTH = 16, NARROW = sizeof(uint32_t) };
    uint64_t base = peek_word_now(jvm->peeker, jvm->layout.oop_base);
    unsigned shift = peek_word_now(jvm->peeker, jvm->layout.oop_shift) & 7;
    char *name = NULL;
    for (uint64_t field = FIRST_FIELD; string && !name && field <= LAST_FIELD; field += NARROW) {
        uint64_t word = peek_word_now(jvm->peeker, string + field);
        for (uint64_t at = FIRST_FIELD; !name && at <= LAST_LENGTH; at += NARROW)
            name = read_class_name(jvm, base + ((word & UINT32_MAX) << shift), at)
                       ?: read_class_name(jvm, word, at);
    }
    return name;
}

/* A class that the JVM has made up has its address in its name, which differs from run to run. */
static void drop_address(char *class)
{
    char *address = g_strrstr(class, "+0x") ?: g_strrstr(class, "/0x");
    if (address)
        *address = '\0';
}

static void add_frames(Trail *trail, TrailFrame *frame, const char *class, const char *name)
{
    trail_add_frame(trail, frame);
    if (g_str_equal(name, "<clinit>"))
        trail_add_frame(trail, &(TrailFrame){{"class initialization", .import = class},
                                             .guessed = frame->guessed});
}

void jvm_add_frames(Jvm *jvm, Trail *trail, const JavaScope *scope, JavaContext *context)
{
    const JvmLayout *layout = &jvm->layout;
    TrailFrame frame = {{.inlined = context->inlined}, .guessed = context->guessed};
    JavaMethod method;
    uint64_t pool = jvm_read_method(jvm, scope->method, &method)
                        ? peek_word(jvm->peeker, method.body + layout->body_pool)
                        : 0;
    uint64_t holder = peek_word(jvm->peeker, pool + layout->pool_class);
    g_autofree char *class = read_symbol(jvm, peek_word(jvm->peeker, holder + layout->class_name));
    g_autofree char *name = read_constant(jvm, pool, method.body + layout->body_name);
    if (!class || !name) {
        trail_add_frame(trail, &frame);
        return;
    }
    drop_address(class);
    g_autofree char *source =
        read_constant(jvm, pool,
                      layout->pool_source != JVM_ABSENT ? pool + layout->pool_source
                                                        : holder + layout->class_source);
    g_autofree char *file =
        source ? g_strdup_printf("%.*s%s", (int)(base_name(class) - class), class, source) : NULL;
    frame.location.module = class_origin(jvm->origins, jvm->process.reader, class);
    g_autofree char *function = g_strconcat(g_strdelimit(class, "/", '.'), ".", name, NULL);
    frame.location.function = function;
    frame.location.file = file;
    frame.location.approximate = file && scope->approximate;
    if (file)
        place_frame(jvm, &method, scope->bytecode, &frame);
    if (!g_str_has_prefix(name, "loadClass")) {
        add_frames(trail, &frame, class, name);
        return;
    }
    if (!context->loading && !context->guessed)
        context->loading = read_loaded_name(jvm, context->second_local);
    bool is_outermost =
        method.parameters == 2 && g_str_equal(function, "java.lang.ClassLoader.loadClass");
    frame.location.import = is_outermost ? context->loading ?: JAVA_UNNAMED_CLASS : NULL;
    trail_add_frame(trail, &frame);
    if (is_outermost)
        g_clear_pointer(&context->loading, g_free);
}
