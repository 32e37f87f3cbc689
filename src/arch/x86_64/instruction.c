/* From Capstone's account of an instruction to ours. */
#include "arch/disassembler.h"
#include "x86_64.h"

#include <string.h>

enum { WIDE = 8 };

#define OLD(name, low) X86_REG_R##name, X86_REG_E##name, X86_REG_##name, X86_REG_##low
#define NEW(name) X86_REG_##name, X86_REG_##name##D, X86_REG_##name##W, X86_REG_##name##B

/* Each register, and then its parts. */
static const x86_reg NAMES[REGISTER_COUNT][5] = {
    [RAX] = {OLD(AX, AL), X86_REG_AH},
    [RBX] = {OLD(BX, BL), X86_REG_BH},
    [RCX] = {OLD(CX, CL), X86_REG_CH},
    [RDX] = {OLD(DX, DL), X86_REG_DH},
    [RSP] = {OLD(SP, SPL)},
    [RBP] = {OLD(BP, BPL)},
    [RSI] = {OLD(SI, SIL)},
    [RDI] = {OLD(DI, DIL)},
    [R8] = {NEW(R8)},
    [R9] = {NEW(R9)},
    [R10] = {NEW(R10)},
    [R11] = {NEW(R11)},
    [R12] = {NEW(R12)},
    [R13] = {NEW(R13)},
    [R14] = {NEW(R14)},
    [R15] = {NEW(R15)},
};

static Disassembler wide = {CS_ARCH_X86, .mode = CS_MODE_64};
static Disassembler narrow = {CS_ARCH_X86, .mode = CS_MODE_32};

/* An instruction as Capstone has it, in code whose words are of this size. */
typedef struct {
    const cs_insn *insn;
    unsigned word;
    Instruction instruction;
    RegisterSet written;
} X86Decoded;

static int whole_register(const X86Decoded *decoded, x86_reg name)
{
    for (int index = RSP; index < REGISTER_COUNT; index++)
        if (NAMES[index][decoded->word != WIDE] == name)
            return index;
    return REGISTER_NONE;
}

static int register_operand(const X86Decoded *decoded, unsigned position)
{
    const cs_x86 *x86 = &decoded->insn->detail->x86;
    return position < x86->op_count && x86->operands[position].type == X86_OP_REG
               ? whole_register(decoded, x86->operands[position].reg)
               : REGISTER_NONE;
}

static RegisterSet register_with_part(x86_reg name)
{
    for (int index = RSP; name && index < REGISTER_COUNT; index++)
        for (size_t part = 0; part < G_N_ELEMENTS(*NAMES); part++)
            if (NAMES[index][part] == name)
                return REGISTER_BIT(index);
    return 0;
}

static bool in_group(const cs_insn *insn, uint8_t group)
{
    return memchr(insn->detail->groups, group, insn->detail->groups_count);
}

static ControlFlow flow_of(const cs_insn *insn)
{
    if (insn->id == X86_INS_HLT || insn->id == X86_INS_UD2 || in_group(insn, X86_GRP_IRET))
        return FLOW_TRAP;
    if (insn->id == X86_INS_JMP || insn->id == X86_INS_LJMP)
        return FLOW_JUMP;
    if (in_group(insn, X86_GRP_CALL))
        return FLOW_CALL;
    if (in_group(insn, X86_GRP_RET))
        return FLOW_RETURN;
    bool branches = in_group(insn, X86_GRP_JUMP) || in_group(insn, X86_GRP_BRANCH_RELATIVE);
    return branches ? FLOW_BRANCH : FLOW_NEXT;
}

static void read_operands(X86Decoded *decoded)
{
    const cs_insn *insn = decoded->insn;
    const cs_x86 *x86 = &insn->detail->x86;
    Instruction *instruction = &decoded->instruction;
    for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
        if (op->type == X86_OP_REG && op->access != CS_AC_READ)
            decoded->written |= register_with_part(op->reg);
        if (op->type == X86_OP_IMM && instruction->flow != FLOW_NEXT &&
            instruction->flow != FLOW_RETURN)
            instruction->target = op->imm;
        if (op->type != X86_OP_MEM || op->mem.segment == X86_REG_FS ||
            op->mem.segment == X86_REG_GS)
            continue;
        if (op->mem.base == X86_REG_RIP)
            instruction->reference = op->mem.disp + insn->address + insn->size;
        else if (!op->mem.base)
            instruction->reference = op->mem.disp;
    }
    for (unsigned i = 0; instruction->flow == FLOW_NEXT && i < insn->detail->regs_write_count; i++)
        decoded->written |= register_with_part(insn->detail->regs_write[i]);
}

static bool is_among(uint8_t opcode, const char *opcodes)
{
    return opcode && strchr(opcodes, opcode);
}

/* Capstone 4 lacks much of the AVX-512 in glibc's string functions. Most VEX and EVEX opcodes touch
 * no general register, so for us each is as good as a movups with the same operand. */
static const cs_insn *vector_stand_in(Disassembler *disassembler, const uint8_t *code, size_t size,
                                      uint64_t address, RegisterSet *written)
{
    static const int numbered[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
                                   R8,  R9,  R10, R11, R12, R13, R14, R15};
    enum { VEX2 = 2, VEX3 = 3, EVEX = 4, KMOV_TO_GENERAL = 0x93, IDLE_PREFIX = 0x3e };
    size_t prefix = code[0] == 0xc5 ? VEX2 : code[0] == 0xc4 ? VEX3 : code[0] == 0x62 ? EVEX : size;
    if (prefix + 2 > size)
        return NULL;
    unsigned map = prefix == VEX2 ? 1 : code[1] & (prefix == VEX3 ? 0x1f : 0x0f);
    uint8_t opcode = code[prefix], modrm = code[prefix + 1], movups[LONGEST_INSTRUCTION + 1];
    bool kmov = map == 1 && opcode == KMOV_TO_GENERAL;
    bool doubtful =
        map == 1 ? is_among(opcode, "\x2c\x2d\x50\x77\x78\x79\x7e\xc5\xd7")
                 : opcode >= 0xe0 || (map == 3 && is_among(opcode, "\x14\x15\x16\x17\x61\x63"));
    if (map < 1 || map > 3 || doubtful || (kmov && prefix == EVEX))
        return NULL;
    *written = kmov ? REGISTER_BIT(numbered[(modrm >> 3 & 7) | (code[1] & 0x80 ? 0 : 8)]) : 0;
    bool immediate = map == 3 || (map == 1 && is_among(opcode, "\x70\x71\x72\x73\xc2\xc4\xc6"));
    size_t filler = prefix - 1 + immediate; /* keeps the size */
    memset(movups, IDLE_PREFIX, filler);
    memcpy(movups + filler, (const uint8_t[]){0x0f, 0x10}, 2);
    memcpy(movups + filler + 2, code + prefix + 1, size - prefix - 1);
    return disassemble(disassembler, movups, size, address);
}

static bool decode(unsigned word, const uint8_t *code, size_t size, uint64_t address,
                   X86Decoded *decoded)
{
    Disassembler *disassembler = word == WIDE ? &wide : &narrow;
    size = MIN(size, LONGEST_INSTRUCTION);
    *decoded = (X86Decoded){disassemble(disassembler, code, size, address), .word = word};
    if (!decoded->insn && size)
        decoded->insn = vector_stand_in(disassembler, code, size, address, &decoded->written);
    const cs_insn *insn = decoded->insn;
    if (!insn || insn->id == X86_INS_ENTER) /* which moves rsp without Capstone saying so */
        return false;
    bool padding = insn->id == X86_INS_NOP || insn->id == X86_INS_INT3;
    decoded->instruction = (Instruction){insn->size, flow_of(insn), .padding = padding};
    read_operands(decoded);
    return true;
}

static void add_arithmetic(const X86Decoded *decoded, InstructionEffect *effect)
{
    const cs_x86_op *from = &decoded->insn->detail->x86.operands[1];
    unsigned id = decoded->insn->id;
    RegisterTransfer step = {id == X86_INS_AND ? TRANSFER_AND : TRANSFER_ADD,
                             register_operand(decoded, 0), REGISTER_NONE, 0};
    if (id == X86_INS_MOV) {
        step.base = register_operand(decoded, 1);
    } else if (id == X86_INS_LEA && !from->mem.index) {
        step.base = whole_register(decoded, from->mem.base);
        step.amount = from->mem.disp;
    } else if ((id == X86_INS_ADD || id == X86_INS_AND || id == X86_INS_SUB) &&
               from->type == X86_OP_IMM) {
        step.base = step.target;
        step.amount = (int32_t)from->imm * (id == X86_INS_SUB ? INT64_C(-1) : 1);
    }
    if (step.base != REGISTER_NONE && step.target != REGISTER_NONE)
        effect_add(effect, step);
}

static void add_pop(InstructionEffect *effect, int target, unsigned word)
{
    effect_add(effect, (RegisterTransfer){TRANSFER_LOAD, target, RSP, 0});
    if (target != RSP)
        effect_add(effect, (RegisterTransfer){TRANSFER_ADD, RSP, RSP, word});
}

/* 32-bit code finds the GOT through ebx, or at a fixed address. */
static bool is_through_slot(const X86Decoded *decoded)
{
    const cs_x86_op *op = decoded->insn->detail->x86.operands;
    return op->type == X86_OP_MEM && !op->mem.index &&
           (decoded->word == WIDE ? op->mem.base == X86_REG_RIP
                                  : !op->mem.base || op->mem.base == X86_REG_EBX);
}

bool x86_effect(unsigned word, const uint8_t *code, size_t size, uint64_t address,
                InstructionEffect *effect)
{
    X86Decoded decoded;
    if (!decode(word, code, size, address, &decoded))
        return false;
    *effect = (InstructionEffect){decoded.instruction, .lost = decoded.written};
    unsigned id = decoded.insn->id, operands = decoded.insn->detail->x86.op_count;
    int first = register_operand(&decoded, 0);
    if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ || id == X86_INS_PUSHFD) {
        effect_add(effect, (RegisterTransfer){TRANSFER_STORE, first, RSP, -(int64_t)word});
        effect_add(effect, (RegisterTransfer){TRANSFER_ADD, RSP, RSP, -(int64_t)word});
    } else if (id == X86_INS_POP || id == X86_INS_POPFQ || id == X86_INS_POPFD) {
        add_pop(effect, first, word);
    } else if (id == X86_INS_LEAVE) {
        effect_add(effect, (RegisterTransfer){TRANSFER_ADD, RSP, RBP, 0});
        add_pop(effect, RBP, word);
    } else if (operands == 2) {
        add_arithmetic(&decoded, effect);
    }
    effect->returns = decoded.instruction.flow == FLOW_RETURN
                          ? operands == 0
                          : decoded.instruction.flow == FLOW_JUMP && is_through_slot(&decoded);
    return true;
}

/* Only the low 4 or all 8 bytes of a register are followed. */
static int8_t followed_register(x86_reg name, bool *opaque)
{
    for (int index = RSP; name && index < REGISTER_COUNT; index++)
        if (NAMES[index][0] == name || NAMES[index][1] == name)
            return (int8_t)index;
    *opaque |= name && name != X86_REG_RIP;
    return name == X86_REG_RIP ? RIP : REGISTER_NONE;
}

static CodeOperand constant_operand(int64_t value, uint8_t size)
{
    return (CodeOperand){value, REGISTER_NONE, REGISTER_NONE, .size = size};
}

static CodeOperand operand_of(const cs_insn *insn, unsigned position)
{
    const cs_x86_op *op = &insn->detail->x86.operands[position];
    if (position >= insn->detail->x86.op_count)
        return constant_operand(0, 0);
    CodeOperand operand = constant_operand(op->type == X86_OP_IMM ? op->imm : 0, MAX(op->size, 1));
    if (op->type == X86_OP_REG)
        operand.base = followed_register(op->reg, &operand.opaque);
    if (op->type != X86_OP_MEM)
        return operand;
    operand.in_memory = insn->id != X86_INS_LEA;
    operand.opaque = op->mem.segment == X86_REG_FS || op->mem.segment == X86_REG_GS;
    operand.base = followed_register(op->mem.base, &operand.opaque);
    operand.index = followed_register(op->mem.index, &operand.opaque);
    operand.shift = g_bit_nth_lsf(op->mem.scale ?: 1, -1);
    operand.offset = op->mem.disp + (operand.base == RIP ? insn->address + insn->size : 0);
    return operand;
}

static BranchCondition condition_of(const cs_insn *insn)
{
    static const x86_insn branches[][2] = {
        [IF_EQUAL] = {X86_INS_JE},
        [IF_UNEQUAL] = {X86_INS_JNE},
        [IF_LESS] = {X86_INS_JL, X86_INS_JB},
        [IF_AT_LEAST] = {X86_INS_JGE, X86_INS_JAE},
        [IF_GREATER] = {X86_INS_JG, X86_INS_JA},
        [IF_AT_MOST] = {X86_INS_JLE, X86_INS_JBE},
    };
    for (BranchCondition condition = IF_EQUAL; condition <= IF_AT_MOST; condition++)
        if (branches[condition][0] == insn->id || branches[condition][1] == insn->id)
            return condition;
    return 0;
}

static void classify_operation(const cs_insn *insn, int16_t word, Operation *operation)
{
    CodeOperand *to = &operation->to, *from = &operation->from;
    CodeOperand top = {0, RSP, REGISTER_NONE, word, .in_memory = true};
    switch (insn->id) {
    case X86_INS_PUSH:
        top.offset = -word;
        *operation = (Operation){OPERATION_COPY, top, *to, .stepped = RSP, .step = (int16_t)-word};
        break;
    case X86_INS_POP:
        *operation =
            (Operation){OPERATION_COPY, *to,         top, operation->written & ~REGISTER_BIT(RSP),
                        .stepped = RSP, .step = word};
        break;
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVSXD:
    case X86_INS_LEA:
        operation->kind = OPERATION_COPY;
        break;
    case X86_INS_INC:
    case X86_INS_DEC:
        *from = constant_operand(insn->id == X86_INS_INC ? 1 : -1, to->size);
        G_GNUC_FALLTHROUGH;
    case X86_INS_ADD:
        operation->kind = OPERATION_ADD;
        break;
    case X86_INS_SUB:
        operation->kind = OPERATION_SUBTRACT;
        break;
    case X86_INS_AND:
        operation->kind = OPERATION_AND;
        break;
    case X86_INS_CMP:
        operation->kind = OPERATION_COMPARE;
        break;
    case X86_INS_XOR:
    case X86_INS_TEST:
        if (!to->in_memory && !from->in_memory && !to->opaque && to->base == from->base) {
            operation->kind = insn->id == X86_INS_XOR ? OPERATION_COPY : OPERATION_COMPARE;
            *from = constant_operand(0, to->size);
        }
        break;
    case X86_INS_SYSCALL: /* Capstone does not list what these write */
    case X86_INS_INT:
    case X86_INS_CMPXCHG:
    case X86_INS_XADD:
        operation->written |= REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(R11) |
                              (from->base > RIP ? REGISTER_BIT(from->base) : 0);
        operation->sets_flags = true;
        break;
    default:
        break;
    }
}

static bool is_packed(const cs_insn *insn, const Operation *operation)
{
    const char *name = insn->mnemonic + (insn->mnemonic[0] == 'v');
    if (MAX(operation->to.size, operation->from.size) <= WIDE)
        return false;
    if ((operation->to.in_memory && operation->to.size > WIDE) ||
        (operation->from.in_memory && operation->from.size > WIDE))
        return true;
    /* Scalar code moves, clears and masks whole registers too. */
    return (*name == 'p' || g_str_has_suffix(name, "ps") || g_str_has_suffix(name, "pd")) &&
           !strstr(name, "mov") && !strstr(name, "or") && !strstr(name, "and");
}

bool x86_decode_operation(unsigned word, const uint8_t *code, size_t size, uint64_t address,
                          Instruction *instruction, Operation *operation)
{
    X86Decoded decoded;
    if (!decode(word, code, size, address, &decoded))
        return false;
    const cs_insn *insn = decoded.insn;
    *instruction = decoded.instruction;
    *operation = (Operation){OPERATION_OTHER, operand_of(insn, 0), operand_of(insn, 1),
                             decoded.written, .condition = condition_of(insn)};
    for (unsigned i = 0; i < insn->detail->regs_write_count; i++)
        operation->sets_flags |= insn->detail->regs_write[i] == X86_REG_EFLAGS;
    if (instruction->flow != FLOW_NEXT || instruction->padding) {
        operation->from = instruction->padding ? operation->from : operation->to;
        operation->to = constant_operand(0, 0);
    }
    operation->packed = is_packed(insn, operation);
    classify_operation(insn, (int16_t)word, operation);
    return true;
}
