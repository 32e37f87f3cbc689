/* V8's postmortem metadata: a constant for each symbol that starts with "v8dbg_". */
#include "runtime/elf_file.h"
#include "state.h"

#include <string.h>

/* What the metadata leaves out was checked on each of these, which are Node 18, 20, 22 and 24
 * to 26. */
static const struct {
    int major, minor;
} VERSIONS[] = {{10, 2}, {11, 3}, {12, 4}, {13, 6}, {14, 1}, {14, 6}};

#define NAMED(member, name)                                                                        \
    {                                                                                              \
        offsetof(V8Layout, member), name                                                           \
    }

/* A field's symbol ends with its type, which is left out here. */
static const struct {
    size_t member;
    const char *name;
} NEEDED[] = {
    NAMED(map_type, "class_Map__instance_type"),
    NAMED(first_nonstring, "FirstNonstringType"),
    NAMED(function_type, "type_JSFunction"),
    NAMED(shared_type, "type_SharedFunctionInfo"),
    NAMED(script_type, "type_Script"),
    NAMED(scope_type, "type_ScopeInfo"),
    NAMED(bytecode_type, "type_BytecodeArray"),
    NAMED(code_type, "type_Code"),
    NAMED(number_type, "type_HeapNumber"),
    NAMED(oddball_type, "type_Oddball"),
    NAMED(array_type, "type_JSArray"),
    NAMED(function_shared, "class_JSFunction__shared"),
    NAMED(shared_name, "class_SharedFunctionInfo__name_or_scope_info"),
    NAMED(script_source, "class_Script__source"),
    NAMED(script_name, "class_Script__name"),
    NAMED(scope_first, "scopeinfo_idx_first_vars"),
    NAMED(bytecode_data, "class_BytecodeArray__data"),
    NAMED(baseline_kind, "CodeKindBaseline"),
    NAMED(entry_frame, "frametype_EntryFrame"),
    NAMED(construct_entry_frame, "frametype_ConstructEntryFrame"),
};

typedef struct {
    int fd;
    Elf *elf;
    GHashTable *addresses; /* by name */
    GElf_Sym sizes;
} V8Symbols;

static void note_symbol(const char *name, const GElf_Sym *symbol, void *data)
{
    V8Symbols *symbols = data;
    char *key = NULL;
    if (g_str_has_prefix(name, "v8dbg_")) {
        key = g_strdup(name + strlen("v8dbg_"));
        char *type = strstr(key, "__");
        type = type && g_str_has_prefix(key, "class_") ? strstr(type + 2, "__") : type;
        if (type)
            *type = '\0';
    } else if (g_str_has_prefix(name, "_ZN2v88internal7Version6m")) {
        key = g_strndup(name + strlen("_ZN2v88internal7Version6"), strlen("major"));
    } else if (g_str_equal(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE")) {
        symbols->sizes = *symbol;
    }
    if (key)
        g_hash_table_insert(symbols->addresses, key, GSIZE_TO_POINTER(symbol->st_value));
}

/* A zero may be in no part of the file. */
static int constant(const V8Symbols *symbols, const char *name, int otherwise)
{
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(symbols->addresses, name));
    int32_t value;
    return !address                                                              ? otherwise
           : read_data(symbols->fd, symbols->elf, address, &value, sizeof value) ? value
                                                                                 : 0;
}

/* Until 11, generated code is one object with its instructions. */
static void read_code_layout(const V8Symbols *symbols, V8Layout *layout)
{
    int major = layout->major;
    layout->stream_type = constant(symbols, "type_InstructionStream", layout->code_type);
    layout->stream_header = constant(symbols,
                                     major < 11 ? "class_Code__instruction_start"
                                                : "class_InstructionStream__instruction_start",
                                     0);
    layout->code_deopt = major < 12 ? 16 : 8;
    layout->code_table = layout->code_deopt + V8_WORD;
    layout->code_start = major < 11 ? 0 : constant(symbols, "class_Code__instruction_start", 40);
    layout->code_flags = constant(symbols, "class_Code__flags", 48);
    layout->code_size = constant(symbols, "class_Code__instruction_size", 56);
    layout->deopt_literals = constant(symbols, "DeoptimizationDataLiteralArrayIndex", 2);
    layout->deopt_inlining = constant(symbols, "DeoptimizationDataInliningPositionsIndex", 7);
    layout->deopt_shared = layout->deopt_inlining - 1;
    layout->wrapper_type = constant(symbols, "type_SharedFunctionInfoWrapper", -1);
    layout->bytecode_positions = major < 12 ? 32 : 24;
    layout->step_flags = major < 14 ? 1 : 2;
}

static bool read_layout(const V8Symbols *symbols, V8Layout *layout)
{
    static const char *const EXITS[MAX_EXIT_KINDS] = {"frametype_ExitFrame",
                                                      "frametype_BuiltinExitFrame",
                                                      "frametype_ApiCallbackExitFrame",
                                                      "frametype_ApiAccessorExitFrame",
                                                      "frametype_ApiConstructExitFrame",
                                                      "frametype_ApiNamedAccessorExitFrame",
                                                      "frametype_ApiIndexedAccessorExitFrame",
                                                      "frametype_WasmExitFrame"};
    bool whole = true;
    for (size_t i = 0; i < G_N_ELEMENTS(NEEDED); i++) {
        int value = constant(symbols, NEEDED[i].name, -1);
        memcpy((char *)layout + NEEDED[i].member, &value, sizeof value);
        whole &= value >= 0;
    }
    for (int i = 0; i < MAX_EXIT_KINDS; i++)
        layout->exit_frames[i] = constant(symbols, EXITS[i], -1);
    layout->regex_frame = constant(symbols, "frametype_IrregexpFrame", -1);
    layout->wasm_frame = constant(symbols, "frametype_WasmFrame", -1);
    layout->shared_script = layout->shared_name + 2 * V8_WORD;
    read_code_layout(symbols, layout);
    size_t size = symbols->sizes.st_size;
    if (size <= sizeof layout->opcode_sizes &&
        read_data(symbols->fd, symbols->elf, symbols->sizes.st_value, layout->opcode_sizes,
                  (ssize_t)size))
        layout->opcode_count = size / OPERAND_SCALES;
    return whole;
}

void *v8_detect(const Mapping *first)
{
    enum { LEAST_CODE = 8 << 20 };
    g_autoptr(Elf) elf = open_elf(first->fd);
    GElf_Shdr text;
    if (!find_section(elf, ".text", &text) || text.sh_size < LEAST_CODE)
        return NULL;
    g_autoptr(GHashTable) addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    V8Symbols symbols = {first->fd, elf, addresses, {0}};
    visit_symbols(elf, SHT_DYNSYM, note_symbol, &symbols);
    if (g_hash_table_size(addresses) == 0)
        return NULL;
    if (!symbols.sizes.st_size)
        visit_symbols(elf, SHT_SYMTAB, note_symbol, &symbols);
    V8Layout *layout = g_new0(V8Layout, 1);
    int minor = constant(&symbols, "minor", 0);
    layout->major = constant(&symbols, "major", 0);
    bool known = false, compresses = constant(&symbols, "TaggedSize", V8_WORD) != V8_WORD;
    for (size_t i = 0; i < G_N_ELEMENTS(VERSIONS); i++)
        known |= VERSIONS[i].major == layout->major && VERSIONS[i].minor == minor;
    if (!known || compresses || is_32_bit(elf) || !read_layout(&symbols, layout))
        g_snprintf(layout->problem, sizeof layout->problem,
                   "This is V8 %d.%d%s, so only native frames are shown. JavaScript frames need a "
                   "regular build of Node 18, 20, 22 or 24 to 26.",
                   layout->major, minor,
                   is_32_bit(elf) ? " for 32 bits"
                   : compresses   ? " with compressed pointers"
                   : known        ? " without its metadata"
                                  : "");
    return layout;
}
