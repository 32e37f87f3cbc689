/* One ELF file and all that has been learnt about it. Addresses here are the file's own, so a
 * Module serves every process and load address. Each part is built when it is first needed. */
#pragma once

#include "pausesample/dies.h"
#include "ranges.h"

#include <gelf.h>

typedef struct {
    int fd;
    Elf *elf; /* NULL if there is no such file */
    char *path;
} DebugFile;

typedef struct {
    bool searched, opened;
    DebugFile separate, alternate;
    DebugFile unpacked, unpacked_alternate; /* copies of those with zstd sections */
    GPtrArray *packages;                    /* .dwp files; NULL until they are needed */
    Dwarf *dwarf, *alternate_dwarf;
} DebugInfo;

typedef struct Downloader Downloader;
typedef struct Symtab Symtab;
typedef struct Trust Trust;
typedef struct Units Units;
typedef struct UnwindTables UnwindTables;

typedef struct {
    int fd, root_fd;      /* borrowed from the first Image that had the file */
    const char *path;     /* in that root */
    const char *build_id; /* in hex, or NULL */
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    uint64_t entry_point;
    uint64_t got;     /* 0 until it is needed */
    GArray *segments; /* of GElf_Phdr: the loaded ones */
    GArray *code;     /* of AddressRange: where it has instructions */
    GStringChunk *strings;
    GPtrArray *notes;       /* the ModuleCache's */
    Downloader *downloader; /* the same; NULL if nothing is to be fetched */
    DebugFolders *folders;  /* the same; NULL without any */
    bool without_code;      /* a debug file stands in for the module */
    bool folding_noted;
    Trust *trust;    /* the same; NULL without a cache */
    GArray *watched; /* these two are trust.c's */
    bool used;
    CodeTable *table; /* or NULL */
    DebugInfo debug;
    Symtab *symtab;
    Units *units;
    UnwindTables *tables;
    GHashTable *exported_names, *all_names; /* of functions -> address */
    GHashTable *searched;                   /* names that it turned out not to have */
    GHashTable *sites;                      /* address -> AddressInfo */
    GHashTable *scope_lines;                /* a function's entry -> its lines */
    GHashTable *slots;                      /* of the GOT -> GElf_Rela */
} Module;

/* ---- module.c ---- */

/* NULL unless the file is an ELF file for a CPU that has a description. */
Module *module_open(const Mapping *mapping, int root_fd, GPtrArray *notes, Downloader *downloader);
void module_free(Module *module);
/* Run-time address minus the file's address, given one of its executable mappings. */
bool module_bias(const Module *module, const Mapping *mapping, uint64_t *bias);
const GElf_Phdr *module_segment(const Module *module, uint64_t address);
/* The bytes from `address` to the end of its segment, if that is never written. */
const uint8_t *module_constant_bytes(const Module *module, uint64_t address, size_t *size);
/* Frees `text`, and returns a copy that lives as long as the Module. */
const char *module_keep(Module *module, char *text);
/* Takes over `note`, and keeps it once. */
void notes_add(GPtrArray *notes, char *note);
void module_note(Module *module, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* NULL also if the section has no bytes in this file. */
Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* A section of the debug info, named without its dot, as libdw has unpacked it; or NULL. */
Elf_Data *module_debug_section(Module *module, const char *name);
/* Has libdw read that section from `bytes`, which stay the caller's. */
void module_substitute_section(Module *module, const char *name, void *bytes);

/* ---- dropped.c ---- */

/* False for every tombstone. */
bool module_has_code_at(Module *module, uint64_t address);
/* False if symbols and .eh_frame show that no function or cold part has just these bounds. */
bool module_may_have_function(Module *module, uint64_t start, uint64_t end);
/* Whether some of its addresses may be offsets into a dropped section. */
bool unit_has_dropped_code(Dwarf_Die *unit);
/* Gives .debug_frame a copy of its bytes without such code, if needed. The caller frees that. */
void *module_blank_dropped_frames(Module *module, Elf_Data *frames);

/* ---- debugfile.c ---- */

Elf *module_separate_elf(Module *module);
Dwarf *module_dwarf(Module *module);
void debug_file_clear(DebugFile *file);
void debug_info_clear(DebugInfo *debug);
Elf_Scn *debug_info_section(Elf *elf);
/* A file with names for that build: from installed packages, the DebugFolders, the module's own
 * path, or debuginfod. `module` need have no file. */
DebugFile debug_file_of_build(Module *module, const char *build_id);

/* ---- folders.c ---- */

/* Appends copies of paths: of that build, those with DWARF first; or of that name; or of .dwp
 * files. `folders` may be NULL. */
void debug_folders_of_build(DebugFolders *folders, const char *build_id, GPtrArray *paths);
void debug_folders_named(DebugFolders *folders, const char *name, GPtrArray *paths);
void debug_folders_packages(DebugFolders *folders, GPtrArray *paths);
char *build_id_text(const void *id, ssize_t size); /* NULL if there is none */

/* ---- repack.c ---- */

typedef struct {
    const char *name;
    const void *bytes;
    size_t size;
} SectionBytes;

/* A file in memory, for the CPU of `like`, that has only these sections. Empty on failure. */
DebugFile sections_pack(Elf *like, const GArray *sections);
/* Its bytes, decompressed, or NULL. */
GBytes *section_contents(Elf *elf, Elf_Scn *section);
/* libdw cannot read zstd. If `elf` has such sections: a copy of its debug info that has none. */
DebugFile debug_info_unpack(Elf *elf);

/* ---- dwp.c ---- */

/* The unit with that id from one of the module's .dwp packages, as a .dwo file; or an empty one. */
DebugFile module_unit_from_package(Module *module, uint64_t id);

/* ---- split.c ---- */

/* The unit that holds a skeleton unit's functions. */
bool module_split_unit(Module *module, Dwarf_Die *skeleton, Dwarf_Die *split);
char *module_beside_debug_info(const Module *module, const char *name);

/* ---- trust.c ---- */

Trust *trust_new(GPtrArray *notes);
void trust_free(Trust *trust);
void trust_expect(Trust *trust, int fd, const struct stat *status);
bool trust_may_open(Trust *trust, const Mapping *mapping, const struct stat *status);
/* Whether `module`, which may be NULL, is what the target had mapped. */
bool trust_admit(Trust *trust, const Mapping *mapping, const struct stat *status, Module *module);
void trust_use(Trust *trust, Module *module);
bool trust_check(Trust *trust, const char *crash);
/* Before a module reads one more file; `fd` may be -1. False if it must not. */
bool module_watch(Module *module, int fd, const char *path, const struct stat *status);
void module_unwatch_last(Module *module);

/* ---- download.c ---- */

Downloader *downloader_new(DownloadProgress *progress);
void downloader_free(Downloader *downloader);
/* The open debug file with this build id, or -1. The caller frees *path. */
int module_download(Module *module, const void *build_id, size_t size, char **path);

/* ---- symtab.c ---- */

typedef struct {
    const char *name; /* as function_name gives it */
    uint64_t start, size;
    bool split_body;
} Symbol;

bool module_symbol(Module *module, uint64_t address, Symbol *symbol);
/* Another name for the same code, or NULL. */
const char *module_symbol_alias(Module *module, const Symbol *symbol);
void symtab_free(Symtab *symtab);

/* ---- linkage.c ---- */

/* Gives 0 if there is no such function, and fails if the name does not settle an address. */
bool module_function_named(Module *module, const char *name, bool exported, uint64_t *address);

/* ---- search.c ---- */

void module_search(Module *module, uint64_t bias, const char *name, FunctionSearch *search);

/* ---- plt.c ---- */

/* As space_slot_target. */
uint64_t module_stub_slot(Module *module, uint64_t address);
uint64_t module_slot_target(Module *module, uint64_t slot, const char **name);
/* "name@plt", or NULL. */
const char *module_plt_name(Module *module, uint64_t address);

/* ---- tables.c ---- */

Dwarf_Frame *module_unwind_row(Module *module, uint64_t address);
/* The code that one entry of .eh_frame covers. */
const AddressRange *module_unwind_range(Module *module, uint64_t address);
void unwind_tables_free(UnwindTables *tables);

/* ---- units.c ---- */

typedef struct {
    Dwarf_Die lines; /* the unit that has the line table: with split DWARF, the skeleton */
    Dwarf_Die function;
    bool has_function;
    uint64_t start, end; /* of the function's part that holds the address */
} Enclosing;

bool module_enclosing(Module *module, uint64_t address, Enclosing *enclosing);
/* Whether the linker has made one function of several that had the same code. */
bool module_is_folded(Module *module, const Symbol *symbol);
/* The namespace, type or function that another of these is declared in. */
bool module_parent(Module *module, Dwarf_Die *die, Dwarf_Die *parent);
/* The file that a DW_AT_call_file or DW_AT_decl_file stands for, or NULL. */
const char *module_file_of(Module *module, Dwarf_Attribute *attribute);
void units_free(Units *units);

/* ---- names.c ---- */

char *function_signature(const char *symbol); /* as function_name, with parameters */
const char *module_function_name(Module *module, Dwarf_Die *function);
/* Follows abstract origins and specifications to the entry that sits in the source's scope. */
Dwarf_Die die_declaration(Dwarf_Die *die);

/* ---- sites.c ---- */

typedef struct {
    Dwarf_Die *functions;
    unsigned function_count;
    Location *locations; /* without `module` */
    unsigned location_count;
    int *copies; /* of each Location, if they come from a CodeTable */
} AddressInfo;

const AddressInfo *module_site(Module *module, uint64_t address);
uint64_t module_function_body(Module *module, uint64_t entry);
void site_free(AddressInfo *site);
/* The innermost block or inlined call directly in `scope` that holds `address`. */
bool die_inner_scope(Dwarf_Die *scope, uint64_t address, Dwarf_Die *inner);
/* A line number attribute; 0 if there is none. */
int die_line(Dwarf_Die *die, unsigned name);

/* ---- table.c ---- */

bool module_table_symbol(Module *module, uint64_t address, Symbol *symbol);
/* Sets the Locations from the CodeTable, and drops the functions unless they agree with them. */
bool module_table_site(Module *module, uint64_t address, AddressInfo *site);
/* As space_scope_line, for a scope of one site while the code of another runs. */
int table_scope_line(const AddressInfo *site, unsigned scope, const AddressInfo *running);

/* ---- objects.c ---- */

typedef struct {
    Module *module;
    uint64_t address;
    unsigned scope;
} ModuleSpot;

int module_object_line(ModuleSpot caller, ModuleSpot callee);

/* ---- scope_lines.c ---- */

/* As space_scope_line. */
int module_scope_line(ModuleSpot spot, uint64_t address);
/* The last line of a function, or of an inlined copy of it, that has code. */
int module_last_line(Module *module, Enclosing *enclosing, Dwarf_Die *function);
