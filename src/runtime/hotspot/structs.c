/* The tables in which HotSpot describes its own structs for debuggers. */
#include "runtime/elf_file.h"
#include "state.h"

#include <string.h>

enum { OLDEST = 11, NEWEST = 25, MAX_ENTRIES = 20000, MAX_NAME = 256 };

/* clang-format off */
enum {
    FIELDS, FIELD_STRIDE, FIELD_TYPE, FIELD_NAME, FIELD_IS_STATIC, FIELD_OFFSET, FIELD_ADDRESS,
    TYPES, TYPE_STRIDE, TYPE_NAME, TYPE_SIZE, SYMBOL_COUNT
};
/* clang-format on */

/* Each follows "gHotSpotVM". */
static const char *const SYMBOLS[SYMBOL_COUNT] = {"Structs",
                                                  "StructEntryArrayStride",
                                                  "StructEntryTypeNameOffset",
                                                  "StructEntryFieldNameOffset",
                                                  "StructEntryIsStaticOffset",
                                                  "StructEntryOffsetOffset",
                                                  "StructEntryAddressOffset",
                                                  "Types",
                                                  "TypeEntryArrayStride",
                                                  "TypeEntryTypeNameOffset",
                                                  "TypeEntrySizeOffset"};

typedef struct {
    uint64_t symbols[SYMBOL_COUNT]; /* from the file's first byte */
} JvmFile;

#define NEEDED(member, names)                                                                      \
    {                                                                                              \
        offsetof(JvmLayout, member), names, true                                                   \
    }
#define OPTIONAL(member, names)                                                                    \
    {                                                                                              \
        offsetof(JvmLayout, member), names, false                                                  \
    }

/* A bare type stands for its size. Where versions differ, any of the names will do. */
static const struct {
    size_t member;
    const char *names;
    bool needed;
} WANTED[] = {
    NEEDED(major_version, "Abstract_VM_Version::_vm_major_version"),
    NEEDED(command, "Arguments::_java_command"),
    NEEDED(heaps, "CodeCache::_heaps"),
    NEEDED(array_length, "GrowableArrayBase::_len GenericGrowableArray::_len"),
    NEEDED(array_data, "GrowableArray<int>::_data"),
    NEEDED(heap_memory, "CodeHeap::_memory"),
    NEEDED(heap_map, "CodeHeap::_segmap"),
    NEEDED(heap_shift, "CodeHeap::_log2_segment_size"),
    NEEDED(space_low, "VirtualSpace::_low"),
    NEEDED(space_high, "VirtualSpace::_high_boundary"),
    NEEDED(block_size, "HeapBlock"),
    NEEDED(block_used, "HeapBlock::Header::_used"),
    NEEDED(interpreter, "AbstractInterpreter::_code"),
    NEEDED(queue_buffer, "StubQueue::_stub_buffer"),
    NEEDED(queue_size, "StubQueue::_buffer_limit"),
    NEEDED(call_return, "StubRoutines::_call_stub_return_address"),
    NEEDED(blob_name, "CodeBlob::_name"),
    NEEDED(blob_size, "CodeBlob::_size"),
    NEEDED(blob_frame_size, "CodeBlob::_frame_size"),
    NEEDED(blob_complete, "CodeBlob::_frame_complete_offset"),
    NEEDED(blob_data_offset, "CodeBlob::_data_offset"),
    OPTIONAL(blob_code, "CodeBlob::_code_begin"),
    OPTIONAL(blob_code_offset, "CodeBlob::_code_offset"),
    OPTIONAL(blob_mutable, "CodeBlob::_mutable_data"),
    OPTIONAL(blob_relocations, "CodeBlob::_relocation_size"),
    NEEDED(code_method, "nmethod::_method CompiledMethod::_method"),
    NEEDED(code_places, "nmethod::_scopes_pcs_offset"),
    NEEDED(code_original_pc, "nmethod::_orig_pc_offset"),
    OPTIONAL(code_metadata, "nmethod::_metadata_offset"),
    OPTIONAL(code_places_end, "nmethod::_dependencies_offset"),
    OPTIONAL(code_scopes, "CompiledMethod::_scopes_data_begin"),
    OPTIONAL(code_scopes_offset, "nmethod::_scopes_data_offset"),
    OPTIONAL(code_immutable, "nmethod::_immutable_data"),
    OPTIONAL(code_deopt, "CompiledMethod::_deopt_handler_begin"),
    OPTIONAL(code_deopt_offset, "nmethod::_deopt_handler_offset"),
    NEEDED(place_size, "PcDesc"),
    NEEDED(method_body, "Method::_constMethod"),
    NEEDED(body_size, "ConstMethod"),
    NEEDED(body_pool, "ConstMethod::_constants"),
    NEEDED(body_flags, "ConstMethod::_flags._flags ConstMethod::_flags"),
    NEEDED(body_code_size, "ConstMethod::_code_size"),
    NEEDED(body_name, "ConstMethod::_name_index"),
    NEEDED(body_parameters, "ConstMethod::_size_of_parameters"),
    NEEDED(pool_size, "ConstantPool"),
    NEEDED(pool_class, "ConstantPool::_pool_holder"),
    NEEDED(pool_length, "ConstantPool::_length"),
    OPTIONAL(pool_source, "ConstantPool::_source_file_name_index"),
    OPTIONAL(class_source, "InstanceKlass::_source_file_name_index"),
    NEEDED(class_name, "Klass::_name"),
    NEEDED(symbol_length, "Symbol::_length"),
    NEEDED(symbol_text, "Symbol::_body"),
    NEEDED(threads, "ThreadsSMRSupport::_java_thread_list Threads::_thread_list"),
    OPTIONAL(thread_next, "JavaThread::_next"),
    OPTIONAL(list_length, "ThreadsList::_length"),
    OPTIONAL(list_threads, "ThreadsList::_threads"),
    NEEDED(thread_system, "JavaThread::_osthread Thread::_osthread"),
    NEEDED(system_tid, "OSThread::_thread_id"),
    NEEDED(thread_anchor, "JavaThread::_anchor"),
    NEEDED(thread_stack, "JavaThread::_stack_base Thread::_stack_base"),
    NEEDED(thread_stack_size, "JavaThread::_stack_size Thread::_stack_size"),
    NEEDED(thread_monitor, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor"),
    OPTIONAL(thread_owner_id, "JavaThread::_monitor_owner_id"),
    OPTIONAL(thread_locks, "JavaThread::_lock_stack"),
    NEEDED(anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
    NEEDED(anchor_pc, "JavaFrameAnchor::_last_Java_pc"),
    NEEDED(anchor_fp, "JavaFrameAnchor::_last_Java_fp"),
    NEEDED(wrapper_anchor, "JavaCallWrapper::_anchor"),
    NEEDED(monitor_owner, "ObjectMonitor::_owner"),
    NEEDED(monitor_object, "ObjectMonitor::_object"),
    OPTIONAL(monitor_locker, "ObjectMonitor::_stack_locker"),
    OPTIONAL(locks_top, "LockStack::_top"),
    OPTIONAL(locks_base, "LockStack::_base[0]"),
    OPTIONAL(oop_base, "CompressedOops::_base CompressedOops::_narrow_oop._base "
                       "Universe::_narrow_oop._base"),
    OPTIONAL(oop_shift, "CompressedOops::_shift CompressedOops::_narrow_oop._shift "
                        "Universe::_narrow_oop._shift"),
};

static void note_symbol(const char *name, const GElf_Sym *symbol, void *file)
{
    for (int i = 0; g_str_has_prefix(name, "gHotSpotVM") && i < SYMBOL_COUNT; i++)
        if (g_str_equal(name + strlen("gHotSpotVM"), SYMBOLS[i]))
            ((JvmFile *)file)->symbols[i] = symbol->st_value;
}

void *jvm_detect(const Mapping *first)
{
    if (!g_str_has_prefix(base_name(first->path), "libjvm"))
        return NULL;
    g_autoptr(Elf) elf = open_elf(first->fd);
    JvmFile *file = g_new0(JvmFile, 1);
    visit_symbols(elf, SHT_DYNSYM, note_symbol, file);
    for (int i = 0; i < SYMBOL_COUNT; i++)
        file->symbols[i] -= file->symbols[i] ? link_base(elf) : 0;
    return file;
}

static GHashTable *read_tables(const Jvm *jvm, const uint64_t *values)
{
    Peeker *peeker = jvm->peeker;
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint64_t i = 0, at = values[FIELDS]; i < MAX_ENTRIES; i++, at += values[FIELD_STRIDE]) {
        g_autofree char *type =
            peek_string(peeker, peek_word(peeker, at + values[FIELD_TYPE]), MAX_NAME);
        g_autofree char *name =
            peek_string(peeker, peek_word(peeker, at + values[FIELD_NAME]), MAX_NAME);
        if (!type || !name)
            break;
        bool is_static = peek_int(peeker, at + values[FIELD_IS_STATIC]);
        g_hash_table_insert(table, g_strconcat(type, "::", name, NULL),
                            GSIZE_TO_POINTER(peek_word(
                                peeker, at + values[is_static ? FIELD_ADDRESS : FIELD_OFFSET])));
    }
    for (uint64_t i = 0, at = values[TYPES]; i < MAX_ENTRIES; i++, at += values[TYPE_STRIDE]) {
        char *type = peek_string(peeker, peek_word(peeker, at + values[TYPE_NAME]), MAX_NAME);
        if (!type)
            break;
        g_hash_table_insert(table, type,
                            GSIZE_TO_POINTER(peek_word(peeker, at + values[TYPE_SIZE])));
    }
    return table;
}

/* Returns whether all that is needed was there. */
static bool fill_layout(JvmLayout *layout, GHashTable *table)
{
    bool whole = true;
    for (size_t i = 0; i < G_N_ELEMENTS(WANTED); i++) {
        g_auto(GStrv) names = g_strsplit(WANTED[i].names, " ", -1);
        uint64_t *member = (uint64_t *)((char *)layout + WANTED[i].member);
        gpointer value;
        *member = JVM_ABSENT;
        for (char **name = names; *name && *member == JVM_ABSENT; name++)
            if (g_hash_table_lookup_extended(table, *name, NULL, &value))
                *member = GPOINTER_TO_SIZE(value);
        whole &= *member != JVM_ABSENT || !WANTED[i].needed;
    }
    return whole && layout->place_size >= 2 * sizeof(int32_t);
}

void jvm_read_layout(Jvm *jvm)
{
    const JvmFile *file = jvm->file;
    if (jvm->process.arch->word_size < sizeof(uint64_t)) {
        g_strlcpy(jvm->problem,
                  "This is a 32-bit JVM, so only native frames are shown. Java frames need a "
                  "64-bit one.",
                  sizeof jvm->problem);
        return;
    }
    uint64_t values[SYMBOL_COUNT];
    for (int i = 0; i < SYMBOL_COUNT; i++)
        values[i] = file->symbols[i] ? peek_word_now(jvm->peeker, jvm->bias + file->symbols[i]) : 0;
    g_autoptr(GHashTable) table = read_tables(jvm, values);
    bool whole = fill_layout(&jvm->layout, table);
    unsigned version = peek_int(jvm->peeker, jvm->layout.major_version);
    /* The JVM sets it once it runs. Java 8 calls itself 25 there, but has another code cache. */
    bool has_started = version || (!file->symbols[FIELDS] && !file->symbols[TYPES]);
    if (!peeker_check(jvm->peeker) || !has_started)
        return;
    if (whole && version >= OLDEST && version <= NEWEST) {
        jvm->version = version;
        return;
    }
    g_autofree char *name = version && jvm->layout.heaps != JVM_ABSENT
                                ? g_strdup_printf("Java %u", version)
                                : g_strdup("an old Java, or a JVM other than HotSpot");
    g_snprintf(jvm->problem, sizeof jvm->problem,
               "This is %s, so only native frames are shown. Java frames need HotSpot, from Java "
               "%d to %d.",
               name, OLDEST, NEWEST);
}
