/* Decodes A64 by the fields that all instructions of a group share. Capstone 4 knows neither its
 * atomics nor pointer authentication, which are in every program. */
#include "aarch64.h"

enum { RD = 0, RN = 5, WIDE = 8 };

static void jump_by(A64Decoded *decoded, ControlFlow flow, unsigned high, unsigned low)
{
    decoded->instruction.flow = flow;
    decoded->instruction.target =
        decoded->address + a64_signed_bits(decoded->word, high, low) * A64_SIZE;
}

static void decode_indirect(A64Decoded *decoded)
{
    static const ControlFlow FLOWS[] = {FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP};
    decoded->instruction.flow = FLOWS[MIN(a64_bits(decoded->word, 23, 21), 3)];
    decoded->operation.from = a64_register(decoded->word, RN, WIDE, false);
}

/* Signing and checking the link register are hints, and leave the address that it stands for. */
static void decode_system(A64Decoded *decoded)
{
    uint32_t word = decoded->word;
    decoded->instruction.padding = word == A64_NOP;
    if (a64_bits(word, 21, 21)) /* it reads a system register */
        decoded->operation.written = a64_set_of(a64_register(word, RD, WIDE, false));
    decoded->operation.sets_flags = !a64_bits(word, 21, 21) && a64_bits(word, 15, 12) == 4;
}

static void decode_control(A64Decoded *decoded)
{
    static const BranchCondition CONDITIONS[16] = {
        IF_EQUAL,   IF_UNEQUAL,  IF_AT_LEAST, IF_LESS,    [8] = IF_GREATER,
        IF_AT_MOST, IF_AT_LEAST, IF_LESS,     IF_GREATER, IF_AT_MOST};
    Operation *operation = &decoded->operation;
    uint32_t word = decoded->word;
    if (a64_bits(word, 30, 26) == 0x05) {
        jump_by(decoded, word >> 31 ? FLOW_CALL : FLOW_JUMP, 25, 0);
    } else if (a64_bits(word, 30, 25) == 0x1a) { /* it compares with zero itself */
        jump_by(decoded, FLOW_BRANCH, 23, 5);
        uint8_t size = word >> 31 ? WIDE : WIDE / 2;
        *operation = (Operation){
            OPERATION_COMPARE, a64_register(word, RD, size, false), a64_constant(0, size),
            .condition = CONDITIONS[a64_bits(word, 24, 24)], .sets_flags = true};
    } else if (a64_bits(word, 30, 25) == 0x1b || a64_bits(word, 30, 25) == 0x3a) {
        jump_by(decoded, FLOW_BRANCH, a64_bits(word, 30, 30) ? 13 : 18, 5);
    } else if (word >> 24 == 0x54) {
        jump_by(decoded, FLOW_BRANCH, 23, 5);
        operation->condition = CONDITIONS[a64_bits(word, 3, 0)];
    } else if (word >> 25 == 0x6b) {
        decode_indirect(decoded);
    } else if (word >> 24 == 0xd5) {
        decode_system(decoded);
    } else if (word == A64_SVC) {
        operation->written = REGISTER_BIT(X(0));
    } else {
        decoded->instruction.flow = FLOW_TRAP;
    }
}

/* Only conversions and moves of an element write a general register. */
static void decode_vector(A64Decoded *decoded)
{
    Operation *operation = &decoded->operation;
    uint32_t word = decoded->word, conversion = a64_bits(word, 18, 16);
    bool is_float = a64_bits(word, 30, 24) == 0x1e;
    bool converts = is_float && (!a64_bits(word, 21, 21) || !a64_bits(word, 15, 10));
    bool extracts = (word & 0xbfe0ec00) == 0x0e002c00;
    operation->to = (CodeOperand){0, REGISTER_NONE, REGISTER_NONE, WIDE, .opaque = true};
    if (extracts || (converts && conversion / 2 != 1 && conversion != 7))
        operation->written = a64_set_of(a64_register(word, RD, WIDE, false));
    operation->sets_flags =
        is_float && !converts && (a64_bits(word, 13, 10) == 8 || a64_bits(word, 11, 10) == 1);
    /* Scalar code moves and clears whole registers too. */
    bool moves = (word & 0xbfe0fc00) == 0x0ea01c00 || (word & 0x9ff80400) == 0x0f000400;
    operation->packed = !a64_bits(word, 28, 28) && !moves;
}

/* Scalable vectors. Some of their instructions count in a general register, or move sp. */
static void decode_scalable(A64Decoded *decoded)
{
    bool adds_length = (decoded->word & 0xffa0f000) == 0x04205000;
    decoded->operation.to = a64_register(decoded->word, RD, WIDE, adds_length);
    decoded->operation.written = a64_set_of(decoded->operation.to);
    decoded->operation.sets_flags = decoded->operation.packed = true;
}

static bool decode(const uint8_t *code, size_t size, uint64_t address, A64Decoded *decoded)
{
    if (size < A64_SIZE || address % A64_SIZE != 0)
        return false;
    uint32_t word = a64_word(code), group = a64_bits(word, 28, 25);
    *decoded = (A64Decoded){word, address, .instruction.size = A64_SIZE,
                            .operation = {.to = a64_constant(0, 0), .from = a64_constant(0, 0)},
                            .moved = {REGISTER_NONE, REGISTER_NONE}};
    if (word >> 16 == 0) {
        decoded->instruction.flow = FLOW_TRAP;
        decoded->instruction.padding = word == 0;
    } else if (group < 4) {
        decode_scalable(decoded);
    } else if (group / 2 == 4) {
        a64_decode_immediate(decoded);
    } else if (group / 2 == 5) {
        decode_control(decoded);
    } else if (group % 2 == 0) {
        a64_decode_memory(decoded);
    } else if (group % 8 == 5) {
        a64_decode_registers(decoded);
    } else {
        decode_vector(decoded);
    }
    return true;
}

bool a64_decode_operation(const uint8_t *code, size_t size, uint64_t address,
                          Instruction *instruction, Operation *operation)
{
    A64Decoded decoded;
    if (!decode(code, size, address, &decoded))
        return false;
    *instruction = decoded.instruction;
    *operation = decoded.operation;
    return true;
}

static bool is_saved(int index)
{
    return register_in(AARCH64.callee_saved | REGISTER_BIT(X(A64_LR)), index);
}

/* Only what saves and restores registers matters to a frame. */
static void add_moves(const A64Decoded *decoded, InstructionEffect *effect)
{
    const Operation *operation = &decoded->operation;
    bool loads = operation->from.in_memory;
    const CodeOperand *memory = loads ? &operation->from : &operation->to;
    if (memory->index != REGISTER_NONE ||
        (memory->base != REGISTER_SP && memory->base != REGISTER_FP))
        return;
    /* One that overwrites the base goes last. */
    int first = decoded->moved[0] == memory->base;
    for (int i = first, done = 0; done < 2; i = !i, done++)
        if (is_saved(decoded->moved[i]))
            effect_add(effect,
                       (RegisterTransfer){loads ? TRANSFER_LOAD : TRANSFER_STORE, decoded->moved[i],
                                          memory->base, memory->offset + (int64_t)i * WIDE});
}

static void add_arithmetic(const Operation *operation, InstructionEffect *effect)
{
    const CodeOperand *to = &operation->to, *from = &operation->from;
    if (to->size != WIDE || from->size != WIDE || to->base == REGISTER_NONE ||
        from->index != REGISTER_NONE || from->opaque)
        return;
    if (operation->kind == OPERATION_COPY && from->base > REGISTER_PC)
        effect_add(effect, (RegisterTransfer){TRANSFER_ADD, to->base, from->base, from->offset});
    else if ((operation->kind == OPERATION_ADD || operation->kind == OPERATION_SUBTRACT) &&
             from->base == REGISTER_NONE)
        effect_add(effect, (RegisterTransfer){TRANSFER_ADD, to->base, to->base,
                                              operation->kind == OPERATION_ADD ? from->offset
                                                                               : -from->offset});
}

bool a64_effect(const uint8_t *code, size_t size, uint64_t address, InstructionEffect *effect)
{
    A64Decoded decoded;
    if (!decode(code, size, address, &decoded))
        return false;
    const Operation *operation = &decoded.operation;
    *effect = (InstructionEffect){decoded.instruction, .lost = operation->written};
    if (operation->from.in_memory || operation->to.in_memory)
        add_moves(&decoded, effect);
    else
        add_arithmetic(operation, effect);
    if (operation->step)
        effect_add(effect, (RegisterTransfer){TRANSFER_ADD, operation->stepped, operation->stepped,
                                              operation->step});
    /* A return that checks a signature names no register. A PLT entry jumps through x17. */
    int through = (int)operation->from.base;
    effect->returns = decoded.instruction.flow == FLOW_RETURN
                          ? through == X(A64_LR) || through == REGISTER_NONE
                          : decoded.instruction.flow == FLOW_JUMP && through == X(17);
    return true;
}

bool a64_is_idle(const uint8_t *code, const Registers *registers)
{
    A64Decoded decoded;
    decode(code, A64_SIZE, 0, &decoded);
    const CodeOperand *to = &decoded.operation.to, *from = &decoded.operation.from;
    uint64_t source = 0, target;
    if (decoded.operation.kind != OPERATION_COPY || decoded.operation.sets_flags || to->in_memory ||
        from->in_memory || from->opaque || from->index != REGISTER_NONE ||
        from->base == REGISTER_PC || !registers_get(registers, to->base, &target))
        return decoded.word == A64_NOP;
    registers_get(registers, from->base, &source);
    source += from->offset;
    return target == (to->size < WIDE     ? (uint32_t)source
                      : from->size < WIDE ? (uint64_t)(int32_t)source
                                          : source);
}
