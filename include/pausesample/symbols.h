/* What an address means: modules, symbols, lines and inlined calls, through libdw. */
#pragma once

#include "pausesample/code_table.h"
#include "pausesample/snapshot.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

/* Every module seen so far, by the identity of its file. For one thread at a time. */
typedef struct ModuleCache ModuleCache;

/* Told how many bytes of how many (0 if unknown) have come; false cancels the download. */
typedef bool DownloadProgress(const char *module, int64_t done, int64_t total);

/* With `download`, debug info that is not on disk is asked of the servers in DEBUGINFOD_URLS. */
ModuleCache *module_cache_new(DownloadProgress *download);
void module_cache_free(ModuleCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleCache, module_cache_free)

/* Before any use: debug info is also looked for under these. NULL, or NULL-terminated. */
void module_cache_search(ModuleCache *cache, const char *const *folders);
/* Likewise: names and lines come from a module's CodeTable, if it has one. */
void module_cache_use_tables(ModuleCache *cache, CodeTableOpener *open);
/* For a Mapping that stands in: a descriptor that lives as long as the cache, or -1. */
int module_cache_open_build(ModuleCache *cache, int root_fd, const char *path,
                            const char *build_id);

/* Of char *: sentences on debug info that exists but could not be used. */
const GPtrArray *module_cache_notes(const ModuleCache *cache);

/* How a Mapping's file stood when the pause was taken. Once it differs, it is another's. */
void module_cache_expect(ModuleCache *cache, int fd, const struct stat *status);

/* Whether the answers since the last check hold. They do not if a file behind them has changed, or
 * after a `crash` (in words; otherwise NULL). The file at fault then gets a note and is avoided,
 * and the caller must drop its Spaces and all that came from them, and reset the cache. */
bool module_cache_check(ModuleCache *cache, const char *crash);
/* After a crash the modules are abandoned, not freed. */
void module_cache_reset(ModuleCache *cache, bool crashed);

/* The code of one Image. It is cheap: all that is learnt goes into the ModuleCache. */
typedef struct Space Space;

Space *space_new(ModuleCache *cache, Image *image);
void space_free(Space *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Space, space_free)

const Image *space_image(const Space *space);

static inline const Arch *space_arch(const Space *space)
{
    return space_image(space)->arch;
}

/* ---- Names and lines ---- */

/* What the debug info says about one address. */
typedef struct {
    /* The inlined calls around the address, innermost first, and last the real function
     * (DW_TAG_subprogram). None without debug info. */
    const Dwarf_Die *functions;
    unsigned function_count;
    uint64_t bias; /* run-time address minus the address in the debug info */
} Scopes;

/* The answer lives as long as the Space. */
Scopes space_scopes(Space *space, uint64_t address);

/* The demangled name of the function or object that holds `address`, and how far into it the
 * address lies; NULL if there is none. The name lives as long as the Space. */
const char *space_symbol(Space *space, uint64_t address, uint64_t *offset);

/* A symbol demangled, without parameters, version or the suffix of a compiler's clone. */
char *function_name(const char *symbol);

/* Where the prologue ends; `entry` if the line table does not say. */
uint64_t space_function_body(Space *space, uint64_t entry);

/* gcc may split a function into a head and a body, NAME.part.N, which the head calls. */
bool space_in_split_body(Space *space, uint64_t address);

/* The function that code at `caller` reaches by this linkage name; 0 unless there is just one. */
uint64_t space_function_named(Space *space, uint64_t caller, const char *name);

enum { MAX_ENTRIES = 4 };

typedef struct {
    uint64_t entries[MAX_ENTRIES]; /* where calls of the function, and of its clones, arrive */
    unsigned entry_count;
    const char *caveat; /* a constant sentence on calls that do not arrive there, or NULL */
    char *problem;      /* why the name settles nothing, or NULL; the caller frees it */
    bool inlined;       /* some module has it only as inlined calls */
} FunctionSearch;

/* Looks for a function by the name that a user typed: in the program, then in its libraries. */
void space_search(Space *space, const char *name, FunctionSearch *search);

/* Fills an array of Location with the calls at `address`: one for each of its Scopes, in their
 * order, and at least one. The strings are raw bytes that live as long as the Space. */
void space_locations(Space *space, uint64_t address, GArray *locations);

/* How many of those have lines. */
unsigned space_scope_count(Space *space, uint64_t address);

/* Whether a CodeTable describes it. Only its runtime can walk such a frame. */
bool space_in_code_table(Space *space, uint64_t address);
bool space_argument_room(Space *space, uint64_t address, ArgumentRoom *room);

/* Sets the module, build id and offset, or leaves them. The strings live as long as the Space. */
void space_identify(Space *space, uint64_t address, MachineFrame *frame);

/* One of the Locations at an address. */
typedef struct {
    uint64_t address;
    unsigned scope;
} CodeSpot;

/* If `callee` is a destructor and just one local in scope at `caller` has its type: the line
 * that declares that local. Otherwise 0. */
int space_object_line(Space *space, CodeSpot caller, CodeSpot callee);

enum { OUTSIDE_SCOPE = -1 };

/* The line that the function at `spot`, in that very inlined copy, is on while the code at
 * `address` runs. 0 if it has none in the function's own file, and OUTSIDE_SCOPE if it is not
 * running. */
int space_scope_line(Space *space, CodeSpot spot, uint64_t address);

/* ---- Code and unwind tables ---- */

/* Like memory_read, for the bytes that a module's file fixes: code and constants. That leaves
 * out RELRO, which is read-only only after it has been relocated. */
size_t space_read_constant(Space *space, uint64_t address, void *out, size_t size);

/* The unwind table's row for `address`, or NULL. It lives as long as the Space. */
Dwarf_Frame *space_unwind_row(Space *space, uint64_t address);

/* The contiguous piece of a function that holds `address`. */
bool space_function_bounds(Space *space, uint64_t address, uint64_t *start, uint64_t *end);

/* The loaded part of a module that holds `address`. */
bool space_code_segment(Space *space, uint64_t address, uint64_t *start, uint64_t *end);

/* False inside a function, and for a cold part that the unwind table shows to have a frame. */
bool space_starts_function(Space *space, uint64_t address);

/* What the dynamic linker puts in a slot of the GOT: an address if the module itself has one for
 * it, or else 0. *name is the symbol's linkage name, or NULL. */
uint64_t space_slot_target(Space *space, uint64_t slot, const char **name);

/* The slot that the code there jumps through, if it does nothing else, as a PLT entry; or 0. */
uint64_t space_stub_slot(Space *space, uint64_t address);

/* Where a process would start in the module at `address`; 0 if nowhere. */
uint64_t space_entry_point(Space *space, uint64_t address);

/* The same for all addresses in one file, in every Space of a ModuleCache; NULL outside modules. */
const void *space_module_key(Space *space, uint64_t address);

/* The module that an executable mapping belongs to, or NULL. */
Elf *space_elf(Space *space, const Mapping *mapping);

/* NULL if it is no ELF file, or its CPU has no description. */
const Arch *elf_arch(Elf *elf);

/* In hex; NULL if it has none. The caller frees it. */
char *elf_build_id(Elf *elf);

/* When the file that holds `address` was last written, in seconds since 1970; 0 if unknown. */
int64_t space_module_time(Space *space, uint64_t address);

/* ---- Files that a target names ---- */

/* Opens a regular file for reading, or gives -1. It never blocks or opens a device, and no link
 * leads out of `root_fd`. AT_FDCWD stands for our own root. */
int open_regular_file(int root_fd, const char *path);
int open_folder(int root_fd, const char *path); /* likewise */

/* The files under the folders of --debug-dir, by build id. */
typedef struct DebugFolders DebugFolders;

DebugFolders *debug_folders_new(const char *const *paths);
void debug_folders_free(DebugFolders *folders);
/* Opens the program or library itself, not a debug file without its code; or gives -1. `folders`
 * may be NULL. */
int debug_folders_open_code(DebugFolders *folders, const char *build_id);

/* Call it when reading `what` has failed: it remembers an errno that says that descriptors or
 * memory ran out, which must not pass for a missing file. open_regular_file does so itself. */
void shortage_notice(const char *what);
/* Fails with the first such failure on this thread since the last call. */
bool shortage_check(GError **error);
