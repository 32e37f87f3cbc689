#include "code.h"

#include "lines.h"

#include <string.h>

enum { FIRST_BYTES = 256, MAX_KEPT = 50000, WORD = 8, MAX_HIDDEN_ENTRY = 5 };
enum { CO_OPTIMIZED = 1, CO_VARARGS = 4, CO_VARKEYWORDS = 8, CO_COROUTINE = 128 };

/* A Code, and its parts on their way. */
typedef struct {
    CodeObject *code;
    const Fetch *header, *name, *file, *lines, *local_names, *cells;
    const Fetch *instructions, *handlers, *monitoring, *hidden;
    const Fetch *parameter_names[MAX_PARAMETERS];
} Draft;

struct Codes {
    const PythonLayout *layout;
    uint64_t code_type;        /* 0 until it has been met */
    GHashTable *kept, *recent; /* address -> Code */
    GArray *drafts;
};

static void forget_parts(CodeObject *code)
{
    g_clear_pointer(&code->instructions, g_bytes_unref);
    g_clear_pointer(&code->handlers, g_bytes_unref);
    g_clear_pointer(&code->hidden, g_bytes_unref);
}

static Cursor cursor_of(GBytes *bytes)
{
    return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
                 : (Cursor){0};
}

size_t code_unread_bytes(const CodeObject *code)
{
    return cursor_of(code->instructions).left;
}

const Bytecode *code_bytecode(const CodeObject *code, unsigned minor)
{
    if (!code->bytecode) {
        CodeObject *cache = (CodeObject *)code;
        BytecodeParts parts = {minor,
                               code->first_line,
                               cursor_of(code->instructions),
                               cursor_of(code->lines),
                               cursor_of(code->handlers),
                               cursor_of(code->hidden)};
        cache->bytecode = bytecode_read(&parts);
        cache->last_line = line_table_last(line_table(minor, parts.lines, code->first_line));
        forget_parts(cache);
    }
    return code->bytecode;
}

static void code_free(gpointer data)
{
    CodeObject *code = data;
    for (unsigned i = 0; i < code->parameter_count; i++)
        g_free(code->parameters[i].name);
    g_free(code->name);
    g_free(code->file);
    g_clear_pointer(&code->lines, g_bytes_unref);
    g_clear_pointer(&code->bytecode, bytecode_free);
    forget_parts(code);
    g_free(code);
}

Codes *codes_new(const PythonLayout *layout)
{
    Codes *codes = g_new(Codes, 1);
    *codes = (Codes){layout, 0, g_hash_table_new_full(NULL, NULL, NULL, code_free),
                     g_hash_table_new_full(NULL, NULL, NULL, code_free),
                     g_array_new(FALSE, TRUE, sizeof(Draft))};
    return codes;
}

void codes_free(Codes *codes)
{
    g_hash_table_unref(codes->kept);
    g_hash_table_unref(codes->recent);
    g_array_unref(codes->drafts);
    g_free(codes);
}

void codes_settle(Codes *codes, bool keep)
{
    GHashTableIter each;
    gpointer address, value;
    if (g_hash_table_size(codes->kept) > MAX_KEPT)
        g_hash_table_remove_all(codes->kept);
    for (g_hash_table_iter_init(&each, codes->recent);
         g_hash_table_iter_next(&each, &address, &value);) {
        const CodeObject *code = value;
        if (keep && code->is_function && code->name) {
            g_hash_table_iter_steal(&each);
            g_hash_table_insert(codes->kept, address, value);
        }
    }
    g_hash_table_remove_all(codes->recent);
}

static void read_header(const PythonLayout *layout, const Fetch *header, CodeObject *code)
{
    int32_t flags = fetched_int(header, layout->code.flags);
    int64_t count = (int64_t)fetched_int(header, layout->code.argument_count) +
                    fetched_int(header, layout->code.keyword_count) + !!(flags & CO_VARARGS) +
                    !!(flags & CO_VARKEYWORDS);
    *code = (CodeObject){
        .address = header->address,
        .is_function = flags & CO_OPTIMIZED,
        .is_coroutine = flags & CO_COROUTINE,
        .first_line = fetched_int(header, layout->code.first_line),
        .parameter_count = CLAMP(count, 0, MAX_PARAMETERS),
    };
    if (layout->minor >= 11) {
        code->first_traceable = 2 * (int64_t)fetched_int(header, layout->code.first_traceable);
        code->length = 2 * (int64_t)fetched_int(header, layout->object.size);
    }
    const uint64_t fingerprint[FINGERPRINT_WORDS] = {fetched_word(header, layout->code.name),
                                                     fetched_word(header, layout->code.file),
                                                     fetched_word(header, layout->code.lines),
                                                     fetched_word(header, layout->code.local_names),
                                                     fetched_word(header, layout->code.constants),
                                                     code->first_line,
                                                     code->length,
                                                     (uint64_t)count << 32 | (uint32_t)flags};
    memcpy(code->fingerprint, fingerprint, sizeof fingerprint);
}

/* Known by its name, since the symbol may be stripped, or moved by a copy relocation. */
static bool is_code_type(Codes *codes, Fetcher *fetcher, uint64_t type)
{
    static const char NAME[] = "code";
    if (codes->code_type)
        return type == codes->code_type;
    Fetch name = fetcher_peek(
        fetcher, fetcher_word(fetcher, type + codes->layout->object.type_name), sizeof NAME);
    if (name.size < sizeof NAME || memcmp(name.bytes, NAME, sizeof NAME) != 0 ||
        fetcher_word(fetcher, type + codes->layout->object.type_flags) & IS_HEAP_TYPE)
        return false;
    /* Other structures start with a name too. The type of a built-in type is its own type. */
    uint64_t metatype = fetcher_word(fetcher, type + codes->layout->object.type);
    if (metatype && fetcher_word(fetcher, metatype + codes->layout->object.type) == metatype)
        codes->code_type = type;
    return codes->code_type;
}

const CodeObject *codes_find(Codes *codes, Fetcher *fetcher, const Fetch *header)
{
    gpointer address = GSIZE_TO_POINTER(header->address);
    const CodeObject *known = g_hash_table_lookup(codes->recent, address);
    if (known)
        return known;
    if (header->size < codes->layout->code.size ||
        !is_code_type(codes, fetcher, fetched_word(header, codes->layout->object.type)))
        return NULL;
    CodeObject fresh;
    read_header(codes->layout, header, &fresh);
    known = g_hash_table_lookup(codes->kept, address);
    if (known && memcmp(known->fingerprint, fresh.fingerprint, sizeof fresh.fingerprint) == 0)
        return known;
    Draft draft = {.code = g_memdup2(&fresh, sizeof fresh), .header = header};
    g_array_append_val(codes->drafts, draft);
    g_hash_table_insert(codes->recent, address, draft.code);
    return draft.code;
}

static const Fetch *want_member(Fetcher *fetcher, const Draft *draft, unsigned offset)
{
    return fetcher_want(fetcher, offset ? fetched_word(draft->header, offset) : 0, FIRST_BYTES);
}

static const Fetch *want_whole_bytes(const PythonLayout *layout, Fetcher *fetcher,
                                     const Fetch *start)
{
    return fetcher_want(fetcher, start->address,
                        layout->object.bytes + fetched_word(start, layout->object.size));
}

/* NULL unless all of it is there. */
static GBytes *bytes_of(const PythonLayout *layout, const Fetch *object)
{
    uint64_t size = fetched_word(object, layout->object.size);
    bool whole =
        object->size >= layout->object.bytes && size <= object->size - layout->object.bytes;
    return whole ? g_bytes_new(object->bytes + layout->object.bytes, size) : NULL;
}

static void want_parts(const PythonLayout *layout, Fetcher *fetcher, Draft *draft)
{
    draft->name = want_member(fetcher, draft, layout->code.name);
    draft->file = want_member(fetcher, draft, layout->code.file);
    draft->lines = want_member(fetcher, draft, layout->code.lines);
    draft->handlers = want_member(fetcher, draft, layout->code.handlers);
    draft->monitoring = want_member(fetcher, draft, layout->code.monitoring);
    draft->instructions =
        layout->code.bytecode
            ? want_member(fetcher, draft, layout->code.bytecode)
            : fetcher_want(fetcher, draft->code->address + layout->code.size, draft->code->length);
    if (draft->code->parameter_count == 0)
        return;
    draft->local_names = want_member(fetcher, draft, layout->code.local_names);
    draft->cells = want_member(fetcher, draft, layout->code.cells);
}

static uint64_t tuple_item(const PythonLayout *layout, const Fetch *tuple, uint64_t index)
{
    bool inside = index < fetched_word(tuple, layout->object.size);
    return inside ? fetched_word(tuple, layout->object.tuple_items + WORD * index) : 0;
}

static void want_rest(const PythonLayout *layout, Fetcher *fetcher, Draft *draft)
{
    draft->name =
        fetcher_want(fetcher, draft->name->address, text_object_size(layout, draft->name));
    draft->file =
        fetcher_want(fetcher, draft->file->address, text_object_size(layout, draft->file));
    draft->lines = want_whole_bytes(layout, fetcher, draft->lines);
    draft->handlers = want_whole_bytes(layout, fetcher, draft->handlers);
    if (layout->code.bytecode)
        draft->instructions = want_whole_bytes(layout, fetcher, draft->instructions);
    draft->hidden =
        fetcher_want(fetcher, fetched_word(draft->monitoring, layout->code.monitored_lines),
                     1 + draft->code->length / 2 * MAX_HIDDEN_ENTRY);
    for (unsigned i = 0; i < draft->code->parameter_count; i++)
        draft->parameter_names[i] =
            fetcher_want(fetcher, tuple_item(layout, draft->local_names, i), OBJECT_BYTES);
}

static char *text_of(const PythonLayout *layout, const Fetch *object)
{
    GString *text = g_string_new(NULL);
    return g_string_free(text, !text_object_append(layout, object, text));
}

static CodeParameter read_parameter(const PythonLayout *layout, const Draft *draft, unsigned index)
{
    CodeParameter parameter = {text_of(layout, draft->parameter_names[index]), index, false};
    if (layout->minor >= 11) {
        parameter.in_cell =
            fetched_number(draft->cells, layout->object.bytes + index, 1) & layout->code.is_cell;
        return parameter;
    }
    /* Cells have slots of their own, after the locals. Names are interned. */
    for (unsigned cell = 0; tuple_item(layout, draft->cells, cell); cell++) {
        if (tuple_item(layout, draft->cells, cell) == draft->parameter_names[index]->address) {
            parameter.slot = fetched_int(draft->header, layout->code.local_count) + cell;
            parameter.in_cell = true;
        }
    }
    return parameter;
}

static void finish(const PythonLayout *layout, const Draft *draft)
{
    CodeObject *code = draft->code;
    code->file = text_of(layout, draft->file);
    code->name = code->file ? text_of(layout, draft->name) : NULL;
    code->lines = bytes_of(layout, draft->lines);
    code->handlers = bytes_of(layout, draft->handlers);
    code->hidden = g_bytes_new(draft->hidden->bytes, draft->hidden->size);
    if (layout->code.bytecode)
        code->instructions = bytes_of(layout, draft->instructions);
    else if (code->handlers && draft->instructions->size == code->length)
        code->instructions = g_bytes_new(draft->instructions->bytes, code->length);
    for (unsigned i = 0; i < code->parameter_count; i++)
        code->parameters[i] = read_parameter(layout, draft, i);
}

void codes_fill(Codes *codes, Fetcher *fetcher)
{
    Draft *drafts = (Draft *)codes->drafts->data;
    for (unsigned i = 0; i < codes->drafts->len; i++)
        want_parts(codes->layout, fetcher, &drafts[i]);
    fetcher_run(fetcher);
    for (unsigned i = 0; i < codes->drafts->len; i++)
        want_rest(codes->layout, fetcher, &drafts[i]);
    fetcher_run(fetcher);
    for (unsigned i = 0; i < codes->drafts->len; i++)
        finish(codes->layout, &drafts[i]);
    g_array_set_size(codes->drafts, 0);
}
