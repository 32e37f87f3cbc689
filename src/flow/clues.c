#include "clues.h"

#include "pausesample/symbols.h"

#include <string.h>

enum { SKIMMED_PARTS = 8, PART_BYTES = 512 << 10, MOST_TARGETS_TRIED = 512 };
enum {
    CALLS_SHOWN = 3,
    TEXTS_SHOWN = 2,
    LEAST_TEXT = 4,
    MOST_TEXT = 400,
    TEXT_SHOWN = 40,
    NAME_SHOWN = 48
};

typedef struct {
    char *text;
    unsigned commonness;
} Clue;

GHashTable *clues_count_references(const ModuleCode *module, uint64_t start, uint64_t end)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autofree uint8_t *bytes = g_malloc(PART_BYTES);
    for (uint64_t at = start, step = MAX((end - start) / SKIMMED_PARTS, PART_BYTES); at < end;
         at += step)
        module->arch->skim(bytes, module->read(module, at, bytes, MIN(PART_BYTES, end - at)), at,
                           targets);
    for (unsigned i = 0; i < targets->len; i++) {
        gpointer key = GSIZE_TO_POINTER(g_array_index(targets, uint64_t, i));
        g_hash_table_insert(
            counts, key, GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1));
    }
    return counts;
}

/* Takes over `text`, which may be NULL. */
static void add_clue(GArray *clues, char *text, unsigned commonness)
{
    for (unsigned i = 0; text && i < clues->len; i++)
        if (g_str_equal(g_array_index(clues, Clue, i).text, text))
            g_clear_pointer(&text, g_free);
    Clue clue = {text, commonness};
    if (text)
        g_array_append_val(clues, clue);
}

/* Any function may have these, whatever it is for. */
static char *telling_call(const char *name)
{
    static const char *const PLUMBING[] = {
        "__stack_chk", "__errno_location", "__assert", "_Unwind_", "__cxa_", "__tls_get_addr",
        "dcgettext",   "gettext",          "__ctype_", "_ZSt",     "abort",  NULL};
    if (!name || starts_with_any(name, PLUMBING))
        return NULL;
    g_autofree char *plain = function_name(name), *printable = text_printable(plain);
    return text_shortened(printable, NAME_SHOWN);
}

/* Only a whole C string counts: texts without an end, as Rust has them, run into each other. */
static char *text_at(const ModuleCode *module, uint64_t address)
{
    char bytes[1 + MOST_TEXT];
    size_t size = address ? module->read(module, address - 1, bytes, sizeof bytes) : 0;
    size_t length = size ? strnlen(bytes + 1, size - 1) : 0, letters = 0;
    uint64_t start, end;
    if (length < LEAST_TEXT || length == size - 1 || g_ascii_isprint(bytes[0]) ||
        module->bounds(module, address, &start, &end))
        return NULL;
    for (size_t i = 1; i <= length; i++) {
        if (!g_ascii_isprint(bytes[i]) && !g_ascii_isspace(bytes[i]))
            return NULL;
        letters += g_ascii_isalpha(bytes[i]);
    }
    if (letters < LEAST_TEXT || letters * 2 < length)
        return NULL;
    const char *text = g_strstrip(bytes + 1);
    GString *out = g_string_new("\"");
    text_append_escaped(out, text, MIN(strlen(text), TEXT_SHOWN));
    return g_string_free(g_string_append(out, strlen(text) > TEXT_SHOWN ? "\"..." : "\""), FALSE);
}

/* What __func__ or __FILE__ would be. */
static bool looks_like_name(const char *quoted)
{
    return !strpbrk(quoted, " %") && strpbrk(quoted, "_.");
}

static uint64_t address_taken(const Decoded *at, bool absolute)
{
    const CodeOperand *from = &at->operation.from;
    bool fixed = (from->base == REGISTER_PC && !at->instruction.takes_page) ||
                 (absolute && from->base == REGISTER_NONE);
    bool completes_page = at->instruction.reference && !from->in_memory &&
                          !at->operation.to.in_memory && from->index == REGISTER_NONE;
    if (completes_page)
        return at->instruction.reference;
    return at->operation.kind == OPERATION_COPY && !from->in_memory && !from->opaque &&
                   from->index == REGISTER_NONE && fixed
               ? from->offset
               : 0;
}

/* The number must be a constant that is loaded on the only way there. */
static char *system_call_at(const ModuleCode *module, const GArray *code, unsigned index,
                            GHashTable *jumped_to)
{
    const Arch *arch = module->arch;
    const Decoded *all = (const Decoded *)code->data, *at = &all[index];
    uint8_t bytes[SYSCALL_CODE_SIZE];
    int64_t number;
    if (!register_in(at->operation.written, arch->syscall_result) || at->operation.to.size ||
        module->read(module, at->address + at->instruction.size - sizeof bytes, bytes,
                     sizeof bytes) < sizeof bytes ||
        !arch->ends_in_syscall(bytes, &number))
        return NULL;
    for (; at > all && !g_hash_table_contains(jumped_to, GSIZE_TO_POINTER(at->address)) &&
           at[-1].instruction.flow == FLOW_NEXT;
         at--) {
        const Operation *before = &at[-1].operation;
        if (!register_in(before->written, arch->syscall_number))
            continue;
        bool constant = before->kind == OPERATION_COPY && !before->to.opaque &&
                        !before->from.in_memory && !before->from.opaque &&
                        before->from.base == REGISTER_NONE && before->from.index == REGISTER_NONE;
        const char *name = constant && (uint64_t)before->from.offset < arch->syscall_count
                               ? arch->syscall_names[before->from.offset]
                               : NULL;
        return name ? g_strconcat("system call ", name, NULL) : NULL;
    }
    return NULL;
}

static int compare_clues(gconstpointer left, gconstpointer right)
{
    unsigned a = ((const Clue *)left)->commonness, b = ((const Clue *)right)->commonness;
    return (a > b) - (a < b);
}

static void clue_clear(gpointer clue)
{
    g_free(((Clue *)clue)->text);
}

static GArray *clues_new(void)
{
    GArray *clues = g_array_new(FALSE, FALSE, sizeof(Clue));
    g_array_set_clear_func(clues, clue_clear);
    return clues;
}

static void append_rarest(GString *out, const char *verb, GArray *clues, unsigned most)
{
    g_array_sort(clues, compare_clues);
    for (unsigned i = 0; i < MIN(clues->len, most); i++)
        g_string_append_printf(out, "%s%s %s",
                               i          ? ","
                               : out->len ? "; "
                                          : "",
                               i ? "" : verb, g_array_index(clues, Clue, i).text);
}

/* Error messages are in the cold part. A jump to a stub or to a function's start is a call. */
static GArray *read_with_cold_part(const ModuleCode *module, uint64_t start, uint64_t end)
{
    GArray *code = code_read_start(module, start, end);
    for (unsigned i = 0; i < code->len && module->starts_function(module, start); i++) {
        const Decoded *at = &g_array_index(code, Decoded, i);
        uint64_t target = at->instruction.flow == FLOW_CALL ? 0 : at->instruction.target, first,
                 last;
        if (!target || target - start < end - start ||
            !module->bounds(module, target, &first, &last) ||
            module->starts_function(module, first) || module->stub_slot(module, target))
            continue;
        g_autoptr(GArray) cold = code_read_start(module, first, last);
        return g_array_append_vals(code, cold->data, cold->len);
    }
    return code;
}

static unsigned count_of(GHashTable *references, uint64_t address)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(references, GSIZE_TO_POINTER(address))) + 1;
}

char *clues_describe(const ModuleCode *module, uint64_t address, GHashTable *references,
                     bool absolute)
{
    uint64_t start, end;
    if (!module->bounds(module, address, &start, &end))
        return NULL;
    g_autoptr(GArray) code = read_with_cold_part(module, start, end);
    g_autoptr(GArray) calls = clues_new(), texts = clues_new();
    g_autoptr(GHashTable) jumped_to = g_hash_table_new(NULL, NULL),
                          tried = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < code->len; i++)
        g_hash_table_add(jumped_to,
                         GSIZE_TO_POINTER(g_array_index(code, Decoded, i).instruction.target));
    for (unsigned i = 0; i < code->len && g_hash_table_size(tried) < MOST_TARGETS_TRIED; i++) {
        const Decoded *at = &g_array_index(code, Decoded, i);
        ControlFlow flow = at->instruction.flow;
        uint64_t target = flow == FLOW_NEXT ? address_taken(at, absolute) : at->instruction.target ?: at->instruction.reference;
        if (flow == FLOW_NEXT)
            add_clue(calls, system_call_at(module, code, i, jumped_to), 0);
        if (target - start < end - start || !g_hash_table_add(tried, GSIZE_TO_POINTER(target)))
            continue;
        char *text = flow == FLOW_NEXT ? text_at(module, target) : NULL;
        add_clue(texts, text, text && looks_like_name(text) ? 0 : count_of(references, target));
        if (flow == FLOW_CALL || flow == FLOW_JUMP || flow == FLOW_BRANCH)
            add_clue(calls, telling_call(code_callee_name(module, at)),
                     count_of(references, target));
    }
    GString *out = g_string_new(NULL);
    append_rarest(out, "calls", calls, CALLS_SHOWN);
    append_rarest(out, "mentions", texts, TEXTS_SHOWN);
    return g_string_free(out, out->len == 0);
}
