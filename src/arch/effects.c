/* What an instruction does to the registers and to the flow of control. */
#include "instruction.h"

int instruction_opcode_register(const Instruction *instruction)
{
    return (instruction->opcode & 7) | (instruction->rex & REX_B ? 8 : 0);
}

int instruction_destination(const Instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    int operand = instruction->direct ? instruction->base : -1, variant = instruction->reg & 7;
    if (instruction->map != MAP_ONE_BYTE)
        return instruction->map == MAP_0F && (opcode & 0xf0) == 0x40 ? instruction->reg : -1;
    switch (opcode) {
    case 0x00 ... 0x37: /* arithmetic; cmp comes next */
        return (opcode & 7) == 1 ? operand : (opcode & 7) == 3 ? instruction->reg : -1;
    case 0x58 ... 0x5f: /* pop */
    case 0x90 ... 0x97: /* xchg */
    case 0xb8 ... 0xbf: /* mov */
        return instruction_opcode_register(instruction);
    case 0x81:
    case 0x83:
        return variant == 7 ? -1 : operand;
    case 0x87: /* xchg */
        return operand == RSP ? RSP : instruction->reg;
    case 0x89:
    case 0x8f:
    case 0xc1:
    case 0xc7:
    case 0xd1:
    case 0xd3:
        return operand;
    case 0x8b:
    case 0x8d:
        return instruction->reg;
    case 0xff:
        return variant < 2 ? operand : -1;
    default:
        return -1;
    }
}

bool instruction_is_wide(const Instruction *instruction, uint8_t opcode)
{
    return instruction->map == MAP_ONE_BYTE && instruction->opcode == opcode &&
           instruction->rex & REX_W;
}

int instruction_source(const Instruction *instruction)
{
    if (instruction_is_wide(instruction, 0x89))
        return instruction->reg;
    return instruction_is_wide(instruction, instruction->direct ? 0x8b : 0x8d) ? instruction->base
                                                                               : -1;
}

Control instruction_control(const Instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    if (instruction->map == MAP_0F)
        return (opcode & 0xf0) == 0x80 ? BRANCHES : opcode == 0x0b ? STOPS : GOES_ON;
    if (instruction->map != MAP_ONE_BYTE)
        return GOES_ON;
    switch (opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return BRANCHES;
    case 0xe9:
    case 0xeb:
        return JUMPS;
    case 0xc2:
    case 0xc3:
    case 0xf4:
        return STOPS;
    case 0xff:
        return (instruction->reg & 7) == 4 ? SWITCHES : GOES_ON;
    default:
        return GOES_ON;
    }
}
