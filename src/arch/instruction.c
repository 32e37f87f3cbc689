#include "instruction.h"

#include <string.h>

enum { MAX_LENGTH = 15 };

/* What follows each opcode, sixteen opcodes to a row:
 *   .  nothing       b  imm8             w  imm16              z  imm16 or imm32
 *   m  ModRM         B  ModRM and imm8   Z  ModRM, then as z   d  rel32
 *   v  imm16 to 64   a  an address       t, T  as B and Z for `test`, otherwise as m
 *   p  a prefix      ?  invalid, or of no use in ordinary programs */
static const char one_byte_forms[] = "mmmmbz??mmmmbz??"
                                     "mmmmbz??mmmmbz??"
                                     "mmmmbzp?mmmmbzp?"
                                     "mmmmbzp?mmmmbzp?"
                                     "pppppppppppppppp"
                                     "................"
                                     "???mppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZ?Bmmmmmmmmmmmm"
                                     "..........?....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.??BZ?.??.b??"
                                     "mmmm???.mmmmmmmm"
                                     "bbbbbbbbdd?b...."
                                     "p.pp..tT......mm";

static const char two_byte_forms[] = "mmmm?.?????.?m??"
                                     "mmmmmmmmmmmmmmmm"
                                     "????????mmmmmmmm"
                                     "....????????????"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.????mmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "??.mBm?????mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

static uint8_t take_byte(Cursor *cursor)
{
    uint8_t byte;
    cursor_copy(cursor, &byte, 1);
    return byte;
}

static int64_t take_signed(Cursor *cursor, unsigned size)
{
    uint64_t value = 0;
    if (size == 0)
        return 0;
    cursor_copy(cursor, &value, size);
    unsigned unused = 64 - 8 * size;
    return (int64_t)(value << unused) >> unused;
}

static char form_in_map(unsigned map, uint8_t opcode)
{
    return map == MAP_0F ? two_byte_forms[opcode] : map == MAP_0F38 ? 'm' : 'B';
}

static char take_vector_opcode(Cursor *cursor, Instruction *instruction)
{
    uint8_t escape = instruction->opcode, first = take_byte(cursor);
    unsigned map = escape == 0xc5 ? MAP_0F : first & (escape == 0xc4 ? 0x1f : 0x0f);
    cursor_take(cursor, escape == 0xc5 ? 0 : escape == 0xc4 ? 1 : 2);
    instruction->map = MAP_VECTOR;
    instruction->opcode = take_byte(cursor);
    if (map < MAP_0F || map > MAP_0F3A)
        return '?';
    char form = form_in_map(map, instruction->opcode);
    return form == 'B' || form == '.' ? form : 'm';
}

/* Reads up to the end of the opcode, and returns its form. */
static char take_opcode(Cursor *cursor, Instruction *instruction)
{
    uint8_t byte;
    while (one_byte_forms[byte = take_byte(cursor)] == 'p') {
        instruction->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        instruction->short_operands |= byte == 0x66;
    }
    instruction->opcode = byte;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
        return take_vector_opcode(cursor, instruction);
    if (byte != 0x0f)
        return one_byte_forms[byte];
    byte = take_byte(cursor);
    instruction->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
    instruction->opcode = instruction->map == MAP_0F ? byte : take_byte(cursor);
    return form_in_map(instruction->map, instruction->opcode);
}

static void take_modrm(Cursor *cursor, Instruction *instruction)
{
    uint8_t modrm = take_byte(cursor);
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool indexed = false;
    instruction->reg = (modrm >> 3 & 7) | (instruction->rex & REX_R ? 8 : 0);
    instruction->direct = mode == 3;
    if (mode != 3 && base == 4) {
        uint8_t sib = take_byte(cursor);
        base = sib & 7;
        indexed = (sib >> 3 & 7) != 4 || instruction->rex & REX_X;
    }
    bool no_base = mode == 0 && base == 5;
    if (!no_base && !indexed)
        instruction->base = (int)base | (instruction->rex & REX_B ? 8 : 0);
    instruction->displacement = take_signed(cursor, mode == 2 || no_base ? 4 : mode == 1);
}

static unsigned immediate_size(char form, const Instruction *instruction)
{
    bool wide = instruction->rex & REX_W, is_test = (instruction->reg & 7) < 2;
    unsigned operand = instruction->short_operands && !wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return operand;
    case 'v':
        return wide ? 8 : operand;
    case 'a':
        return 8;
    case 't':
        return is_test;
    case 'T':
        return is_test ? operand : 0;
    default:
        return 0;
    }
}

bool instruction_decode(const uint8_t *code, size_t size, Instruction *instruction)
{
    Cursor cursor = cursor_over(code, MIN(size, MAX_LENGTH));
    *instruction = (Instruction){.reg = -1, .base = -1};
    char form = take_opcode(&cursor, instruction);
    if (strchr("mBZtT", form))
        take_modrm(&cursor, instruction);
    instruction->immediate = take_signed(&cursor, immediate_size(form, instruction));
    instruction->length = cursor.next - code;
    return form != '?' && !cursor.failed;
}
