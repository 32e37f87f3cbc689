/* Splits x86-64 code into instructions and their fields. */
#pragma once

#include "pausesample/base.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

typedef enum { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_VECTOR } OpcodeMap;

typedef struct {
    unsigned length;
    OpcodeMap map; /* MAP_VECTOR for all VEX and EVEX instructions */
    uint8_t opcode, rex;
    bool short_operands; /* it has the 0x66 prefix */
    /* From the ModRM and SIB bytes. Registers go by their numbers in machine code. */
    bool direct; /* `base` is the operand itself, not part of an address */
    int reg;
    int base; /* -1 if the address is not simply this register plus `displacement` */
    int64_t displacement, immediate;
} Instruction;

/* Fails if the bytes end early or are no instruction that this knows. */
bool instruction_decode(const uint8_t *code, size_t size, Instruction *instruction);

/* ---- effects.c ---- */

enum { RSP = 4, RBP = 5 };

/* The register that an integer instruction writes, or -1. Bytes do not count. */
int instruction_destination(const Instruction *instruction);

/* For a mov or lea: the register whose value, plus the displacement, it copies. Otherwise -1. */
int instruction_source(const Instruction *instruction);

/* The register of a push or pop. */
int instruction_opcode_register(const Instruction *instruction);

/* Whether it is this one-byte opcode, on 64 bits. */
bool instruction_is_wide(const Instruction *instruction, uint8_t opcode);

typedef enum { GOES_ON, BRANCHES, JUMPS, SWITCHES, STOPS } Control;

Control instruction_control(const Instruction *instruction);
