/* One step by libunwind, over a snapshot.
 *
 * libunwind-ptrace finds a module's tables through the live process, and a handle remembers only
 * its last module. So each mapping gets a handle of its own, primed once; after that the process
 * is not needed. Modules that libunwind-ptrace would misread, or abort on, get none.
 * It serves only the CPU that it was built for, and none with a link register: there 1.6 refuses
 * the tables of signed return addresses, and later versions guess when a table fails. */
#include "steps.h"

#include <dwarf.h>
#include <gelf.h>
#include <libunwind-ptrace.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Remote {
    Space *space;
    unw_addr_space_t addresses;
    GHashTable *handles; /* Mapping -> its handle, or NULL if it can have none */
};

typedef struct {
    Space *space;
    const Memory *memory;
    Registers registers;
    bool searching; /* inside libunwind-ptrace */
} RemoteStep;

/* The accessors' argument has to be the handle, which leaves no other way to reach them. */
static _Thread_local RemoteStep *current;

static int find_proc_info(unw_addr_space_t addresses, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *handle)
{
    rescue_unblock(); /* libunwind blocks them while it reads tables to fill its cache */
    current->searching = true;
    int result = _UPT_find_proc_info(addresses, pc, info, need_unwind_info, handle);
    current->searching = false;
    return result < 0 ? -UNW_EUNSPEC : result; /* on UNW_ENOINFO libunwind would guess */
}

static void put_unwind_info(unw_addr_space_t addresses G_GNUC_UNUSED,
                            unw_proc_info_t *info G_GNUC_UNUSED, void *handle G_GNUC_UNUSED)
{
}

static int no_dynamic_info(unw_addr_space_t addresses G_GNUC_UNUSED, unw_word_t *list G_GNUC_UNUSED,
                           void *handle G_GNUC_UNUSED)
{
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t addresses G_GNUC_UNUSED, unw_word_t address,
                         unw_word_t *word, int write, void *handle G_GNUC_UNUSED)
{
    if (write)
        return -UNW_EINVAL;
    if (!current->searching && read_word(arch_native(), current->memory, address, word))
        return 0;
    /* A table may end inside a word. The search also reads the address of the C++ personality
     * routine, which is in writable memory and which we have no use for. */
    *word = 0;
    bool served = space_read_constant(current->space, address, word, sizeof *word) > 0;
    return served || current->searching ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t addresses G_GNUC_UNUSED, unw_regnum_t number,
                           unw_word_t *value, int write, void *handle G_GNUC_UNUSED)
{
    int index = arch_register(arch_native(), number);
    return !write && registers_get(&current->registers, index, value) ? 0 : -UNW_EBADREG;
}

Remote *remote_new(Space *space)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    const Arch *arch = space_arch(space);
    unw_addr_space_t addresses =
        arch == arch_native() && !arch_has_link(arch) ? unw_create_addr_space(&accessors, 0) : NULL;
    if (!addresses)
        return NULL;
    unw_set_caching_policy(addresses, UNW_CACHE_GLOBAL);
    Remote *remote = g_new(Remote, 1);
    *remote = (Remote){space, addresses, g_hash_table_new(NULL, NULL)};
    return remote;
}

void remote_free(Remote *remote)
{
    GHashTableIter each;
    gpointer handle;
    for (g_hash_table_iter_init(&each, remote->handles);
         g_hash_table_iter_next(&each, NULL, &handle);)
        if (handle)
            _UPT_destroy(handle);
    g_hash_table_unref(remote->handles);
    unw_destroy_addr_space(remote->addresses);
    g_free(remote);
}

static bool has_search_table(const Mapping *mapping, const GElf_Phdr *segment)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    uint8_t header[sizeof usual];
    return pread(mapping->fd, header, sizeof header, segment->p_offset) == sizeof header &&
           memcmp(header, usual, sizeof usual) == 0;
}

/* libunwind 1.6 takes the load address from the last segment that starts exactly at the
 * mapping's offset, which lld's code does not. */
static bool has_usual_layout(Elf *elf, const Mapping *mapping)
{
    bool aligned = false, searchable = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_offset == mapping->offset)
            aligned = segment.p_flags & PF_X;
        if (segment.p_type == PT_GNU_EH_FRAME)
            searchable = has_search_table(mapping, &segment);
    }
    return aligned && searchable;
}

/* Whether the path, opened as libunwind-ptrace opens it, leads to the mapped file. */
static bool is_in_place(pid_t pid, const Mapping *mapping)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", pid, mapping->path);
    struct stat named, mapped;
    return !mapping->deleted && stat(path, &named) == 0 && fstat(mapping->fd, &mapped) == 0 &&
           named.st_dev == mapped.st_dev && named.st_ino == mapped.st_ino;
}

static bool is_still_mapped(pid_t pid, const Mapping *mapping)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    g_autoptr(GStringChunk) paths = g_string_chunk_new(4096);
    g_autoptr(GArray) mappings = maps_parse(text, paths);
    const Mapping *now = maps_find(mappings, mapping->start);
    return now && !now->deleted && now->start == mapping->start && now->end == mapping->end &&
           now->offset == mapping->offset && now->device == mapping->device &&
           now->inode == mapping->inode;
}

static void *primed_handle(Remote *remote, const Mapping *mapping, uint64_t address)
{
    pid_t pid = space_image(remote->space)->pid;
    Elf *elf = space_elf(remote->space, mapping);
    if (!elf || !has_usual_layout(elf, mapping) || !is_in_place(pid, mapping) ||
        !is_still_mapped(pid, mapping))
        return NULL;
    void *handle = _UPT_create(pid);
    unw_proc_info_t info;
    if (handle && (find_proc_info(remote->addresses, address, &info, false, handle) < 0 ||
                   !is_still_mapped(pid, mapping)))
        g_clear_pointer(&handle, _UPT_destroy);
    return handle;
}

static void *handle_for(Remote *remote, uint64_t address)
{
    const Mapping *mapping = maps_find(space_image(remote->space)->mappings, address);
    gpointer handle = NULL;
    if (mapping && !g_hash_table_lookup_extended(remote->handles, mapping, NULL, &handle)) {
        handle = primed_handle(remote, mapping, address);
        g_hash_table_insert(remote->handles, (gpointer)mapping, handle);
    }
    return handle;
}

/* libunwind numbers the registers as DWARF does. It would also hand out stale values for those
 * that a call destroys, so it is asked only for the others. */
static void take_registers(unw_cursor_t *cursor, Registers *caller)
{
    const Arch *arch = arch_native();
    for (int index = 0; index < arch->register_count; index++) {
        unw_word_t value;
        if (register_in(arch->callee_saved | PC_AND_SP, index) &&
            unw_get_reg(cursor, arch->dwarf_numbers[index], &value) == 0)
            registers_set(caller, index, value);
    }
}

bool remote_step(Remote *remote, const Memory *memory, const NativeFrame *frame, Registers *caller)
{
    uint64_t address = native_frame_address(frame);
    RemoteStep step = {remote->space, memory, frame->registers, false};
    step.registers.pc = address; /* a fresh cursor takes its pc as exact */
    *caller = (Registers){0};
    current = &step;
    void *handle = handle_for(remote, address);
    unw_cursor_t cursor;
    if (handle && unw_init_remote(&cursor, remote->addresses, handle) == 0 && unw_step(&cursor) > 0)
        take_registers(&cursor, caller);
    current = NULL;
    return has_pc_and_sp(caller);
}
