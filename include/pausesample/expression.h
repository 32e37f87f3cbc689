/* DWARF expressions, of variables and of unwind tables, evaluated against a Machine that need be no
 * real process. */
#pragma once

#include "pausesample/snapshot.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { MAX_PIECES = 16 };

typedef struct {
    const Dwarf_Op *ops;
    size_t count;
    Dwarf_Attribute attribute; /* where the operations came from; only the Machine reads it */
} Expression;

/* An entry of the evaluation stack. */
typedef struct {
    uint64_t bits;
    uint8_t size;
    uint8_t encoding; /* DW_ATE_*, or 0 for DWARF's generic type */
    bool on_stack;    /* an address derived from the stack pointer or the frame base */
} Operand;

/* The parts of an operation that lie elsewhere in the debug info. */
typedef struct {
    uint64_t number; /* of DW_OP_addrx and DW_OP_constx */
    uint64_t type_size, type_encoding;
    Dwarf_Block block;      /* of DW_OP_implicit_value and DW_OP_const_type */
    Dwarf_Attribute target; /* of DW_OP_implicit_pointer */
} Details;

typedef struct Machine Machine;
struct Machine {
    const Arch *arch;
    Registers registers;
    const VectorRegisters *vectors; /* may be NULL */
    const Reader *memory;
    uint64_t bias;
    uint64_t cfa, frame_base; /* 0 if unknown */
    uint64_t stack_floor;     /* stack slots below this hold nothing of value */
    bool stack_only;          /* refuse to read other memory */
    bool (*details)(const Expression *expression, const Dwarf_Op *op, Details *details);
    /* For DW_OP_entry_value and DW_OP_GNU_parameter_ref. */
    bool (*entry_value)(const Machine *machine, const Expression *expression, const Dwarf_Op *op,
                        Operand *value);
};

typedef enum { PIECE_HOLE, PIECE_MEMORY, PIECE_BYTES, PIECE_BLOCK, PIECE_POINTER } PieceKind;

typedef struct {
    PieceKind kind;
    uint64_t size;      /* its share of the value */
    uint64_t available; /* how many bytes `bytes` or `block` has */
    uint64_t address;   /* for PIECE_POINTER: the offset into the target */
    bool exact_only;    /* for PIECE_MEMORY: late bytes count as missing */
    union {
        uint8_t bytes[VECTOR_SIZE];
        const uint8_t *block;
        Dwarf_Attribute target; /* location or constant of what an optimised-out pointer names */
    };
} Piece;

/* Where a value is. Memory is read only when, and as far as, it is asked for. */
typedef struct {
    Piece pieces[MAX_PIECES];
    unsigned count;
} Storage;

static inline void storage_whole(Storage *storage, Piece piece)
{
    piece.size = UINT64_MAX;
    storage->pieces[0] = piece;
    storage->count = 1;
}

/* What cannot be found becomes a hole. */
void expression_locate(const Machine *machine, const Expression *expression, Storage *storage);

/* For an expression that computes a value rather than a location. */
bool expression_value(const Machine *machine, const Expression *expression, Operand *value);

/* DWARF's number for the register that `op` names as a location, or as the base of an address; -1
 * if none. */
int64_t op_register(const Dwarf_Op *op);
int64_t op_base_register(const Dwarf_Op *op);

/* The piece that holds the byte at *offset, which becomes an offset into that piece. */
const Piece *storage_piece(const Storage *storage, uint64_t *offset);

/* Works like Reader.read. */
size_t storage_read(const Storage *storage, const Reader *memory, uint64_t offset, void *out,
                    size_t size, bool *late);
