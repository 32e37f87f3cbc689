#include "arithmetic.h"

#include <string.h>

enum { MAX_STEPS = 1000, MAX_DEPTH = 32, BRANCH_SIZE = 3 };

/* The evaluation of one piece: the operations from `first` up to `end`. */
typedef struct {
    const Machine *machine;
    const Expression *expression;
    size_t first, end, next;
    Operand stack[MAX_DEPTH];
    unsigned depth;
} Evaluation;

int64_t op_register(const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
        return op->atom - DW_OP_reg0;
    return op->atom == DW_OP_regx ? (int64_t)op->number : -1;
}

int64_t op_base_register(const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return op->atom - DW_OP_breg0;
    bool numbered = op->atom == DW_OP_bregx || op->atom == DW_OP_regval_type ||
                    op->atom == DW_OP_GNU_regval_type;
    return numbered ? (int64_t)op->number : -1;
}

/* Returns the register's size, or 0 if it is not known. */
static size_t read_register(const Machine *machine, uint64_t number, uint8_t *bytes)
{
    const Arch *arch = machine->arch;
    uint64_t value, vector = number - arch->first_vector;
    if (registers_get(&machine->registers, arch_register(arch, number), &value)) {
        memcpy(bytes, &value, sizeof value);
        return arch->word_size;
    }
    if (!machine->vectors || vector >= machine->vectors->count)
        return 0;
    memcpy(bytes, machine->vectors->value[vector], VECTOR_SIZE);
    return VECTOR_SIZE;
}

static Operand generic(const Evaluation *run, uint64_t bits)
{
    return operand_generic(bits, run->machine->arch->word_size);
}

static bool push(Evaluation *run, Operand value)
{
    if (run->depth == MAX_DEPTH)
        return false;
    run->stack[run->depth++] = value;
    return true;
}

static bool pop(Evaluation *run, Operand *value)
{
    if (!run->depth)
        return false;
    *value = run->stack[--run->depth];
    return true;
}

static bool pick(Evaluation *run, uint64_t index)
{
    return index < run->depth && push(run, run->stack[run->depth - 1 - index]);
}

/* Moves the top entry below the `count` - 1 others. */
static bool rotate(Evaluation *run, unsigned count)
{
    if (run->depth < count)
        return false;
    Operand *lowest = &run->stack[run->depth - count], top = lowest[count - 1];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
    return true;
}

static bool push_stack_address(Evaluation *run, uint64_t base, uint64_t offset)
{
    return base &&
           push(run, (Operand){base + offset, run->machine->arch->word_size, .on_stack = true});
}

/* A linker gives what it has dropped the address 0, 1, -1 or -2. */
static bool push_address(Evaluation *run, uint64_t address)
{
    return address > 1 && address < generic(run, UINT64_MAX - 1).bits &&
           push(run, generic(run, address + run->machine->bias));
}

static bool push_register(Evaluation *run, uint64_t number, uint64_t offset, Operand type)
{
    uint8_t bytes[VECTOR_SIZE];
    if (!read_register(run->machine, number, bytes))
        return false;
    memcpy(&type.bits, bytes, sizeof type.bits);
    type.bits = low_bits(type.bits + offset, type.size * 8);
    type.on_stack = arch_register(run->machine->arch, number) == REGISTER_SP;
    return push(run, type);
}

/* gcc may derive a parameter from a global that it was just stored to. A moment later that holds
 * something unrelated, so here late memory is as good as none. */
static bool read_exact(const Reader *memory, uint64_t address, void *out, size_t size)
{
    bool late = false;
    return memory->read(memory, address, out, size, &late) == size && !late;
}

static bool pop_address(Evaluation *run, uint64_t *address)
{
    Operand top;
    if (!pop(run, &top))
        return false;
    *address = top.bits;
    return top.on_stack ? top.bits >= run->machine->stack_floor : !run->machine->stack_only;
}

static bool dereference(Evaluation *run, uint64_t size, Operand type)
{
    uint64_t address;
    return size && size <= type.size && pop_address(run, &address) &&
           read_exact(run->machine->memory, address, &type.bits, size) && push(run, type);
}

static bool jump(Evaluation *run, const Dwarf_Op *op)
{
    const Dwarf_Op *ops = run->expression->ops;
    uint64_t target = op->offset + BRANCH_SIZE + (int16_t)op->number;
    for (run->next = run->first; run->next < run->end; run->next++) {
        if (ops[run->next].offset >= target)
            return ops[run->next].offset == target;
    }
    return target <= op->offset + BRANCH_SIZE + INT16_MAX; /* not before the start */
}

static bool get_details(const Evaluation *run, const Dwarf_Op *op, Details *details)
{
    *details = (Details){0};
    return run->machine->details && run->machine->details(run->expression, op, details);
}

static bool get_type(const Evaluation *run, const Dwarf_Op *op, Details *details, Operand *type)
{
    if (!get_details(run, op, details))
        return false;
    uint64_t size = details->type_size;
    *type = (Operand){.size = size, .encoding = details->type_encoding};
    switch (details->type_encoding) {
    case DW_ATE_float:
        return size == sizeof(float) || size == sizeof(double);
    case DW_ATE_signed:
    case DW_ATE_signed_char:
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
    case DW_ATE_UTF:
        return size && size <= sizeof type->bits;
    default:
        return false;
    }
}

static bool retype(Evaluation *run, const Dwarf_Op *op, bool keep_bits)
{
    Details details;
    Operand value, type = generic(run, 0);
    if (!pop(run, &value) || (op->number && !get_type(run, op, &details, &type)))
        return false;
    if (!keep_bits)
        return operand_convert(&value, type) && push(run, value);
    type.bits = value.bits;
    return type.size == value.size && push(run, type);
}

/* The operations that need more than their own operands. */
static bool step_with_details(Evaluation *run, const Dwarf_Op *op)
{
    const Machine *machine = run->machine;
    Details details;
    Operand value;
    switch (op->atom) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return get_details(run, op, &details) && push_address(run, details.number);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return get_details(run, op, &details) && push(run, generic(run, details.number));
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        if (!get_type(run, op, &details, &value) || details.block.length != value.size)
            return false;
        memcpy(&value.bits, details.block.data, value.size);
        return push(run, value);
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        return get_type(run, op, &details, &value) && push_register(run, op->number, 0, value);
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        return get_type(run, op, &details, &value) && dereference(run, op->number, value);
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        return retype(run, op, false);
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        return retype(run, op, true);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
    case DW_OP_GNU_parameter_ref:
        return machine->entry_value && machine->entry_value(machine, run->expression, op, &value) &&
               push(run, value);
    default:
        return false;
    }
}

static bool step(Evaluation *run, const Dwarf_Op *op)
{
    Operand a, b;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(run, generic(run, op->atom - DW_OP_lit0));
    case DW_OP_const1u ... DW_OP_consts: /* libdw has extended the sign */
        return push(run, generic(run, op->number));
    case DW_OP_addr:
        return push_address(run, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(run, op->atom - DW_OP_breg0, op->number, generic(run, 0));
    case DW_OP_bregx:
        return push_register(run, op->number, op->number2, generic(run, 0));
    case DW_OP_fbreg:
        return push_stack_address(run, run->machine->frame_base, op->number);
    case DW_OP_call_frame_cfa:
        return push_stack_address(run, run->machine->cfa, 0);
    case DW_OP_deref:
        return dereference(run, run->machine->arch->word_size, generic(run, 0));
    case DW_OP_deref_size:
        return dereference(run, op->number, generic(run, 0));
    case DW_OP_dup:
        return pick(run, 0);
    case DW_OP_over:
        return pick(run, 1);
    case DW_OP_pick:
        return pick(run, op->number);
    case DW_OP_drop:
        return pop(run, &a);
    case DW_OP_swap:
        return rotate(run, 2);
    case DW_OP_rot:
        return rotate(run, 3);
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
        return pop(run, &a) && operand_unary(&a, op->atom) && push(run, a);
    case DW_OP_plus_uconst:
        return pop(run, &a) && a.encoding != DW_ATE_float &&
               operand_binary(&a, DW_OP_plus, (Operand){op->number, a.size, a.encoding, false}) &&
               push(run, a);
    case DW_OP_and ... DW_OP_mul:
    case DW_OP_or ... DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        return pop(run, &b) && pop(run, &a) && operand_binary(&a, op->atom, b) && push(run, a);
    case DW_OP_skip:
        return jump(run, op);
    case DW_OP_bra:
        return pop(run, &a) && (!a.bits || jump(run, op));
    case DW_OP_nop:
        return true;
    default:
        return step_with_details(run, op);
    }
}

static bool execute(Evaluation *run)
{
    run->next = run->first;
    for (unsigned steps = 0; run->next < run->end; steps++) {
        if (steps == MAX_STEPS || !step(run, &run->expression->ops[run->next++]))
            return false;
    }
    return true;
}

/* Sets no more than it must: clearing the stack would cost as much as most runs. */
static void run_init(Evaluation *run, const Machine *machine, const Expression *expression,
                     size_t first, size_t end)
{
    run->machine = machine;
    run->expression = expression;
    run->first = first;
    run->end = end;
    run->depth = 0;
}

bool expression_value(const Machine *machine, const Expression *expression, Operand *value)
{
    Evaluation run;
    run_init(&run, machine, expression, 0, expression->count);
    return execute(&run) && pop(&run, value);
}

/* A piece that one operation describes whole; a hole if `op` is not of that kind. */
static Piece direct_piece(const Evaluation *run, const Dwarf_Op *op)
{
    Piece piece = {0};
    Details details;
    if (op_register(op) >= 0) {
        piece.available = read_register(run->machine, op_register(op), piece.bytes);
        piece.kind = piece.available ? PIECE_BYTES : PIECE_HOLE;
    } else if (op->atom == DW_OP_implicit_value && get_details(run, op, &details)) {
        piece =
            (Piece){PIECE_BLOCK, .available = details.block.length, .block = details.block.data};
    } else if ((op->atom == DW_OP_implicit_pointer || op->atom == DW_OP_GNU_implicit_pointer) &&
               get_details(run, op, &details)) {
        piece = (Piece){PIECE_POINTER, .address = op->number2, .target = details.target};
    }
    return piece;
}

static Piece find_piece(const Machine *machine, const Expression *expression, size_t first,
                        size_t end)
{
    Evaluation run;
    run_init(&run, machine, expression, first, end);
    Piece piece = end - first == 1 ? direct_piece(&run, &expression->ops[first]) : (Piece){0};
    if (first == end || piece.kind != PIECE_HOLE)
        return piece;
    bool computed = expression->ops[end - 1].atom == DW_OP_stack_value;
    run.end -= computed;
    if (!execute(&run))
        return piece;
    Operand top;
    if (computed && pop(&run, &top)) {
        piece = (Piece){PIECE_BYTES, .available = top.size};
        memcpy(piece.bytes, &top.bits, top.size);
    } else if (!computed && pop_address(&run, &piece.address) &&
               read_exact(machine->memory, piece.address, piece.bytes, 1)) {
        piece.kind = PIECE_MEMORY;
        piece.exact_only = true;
    }
    return piece;
}

void expression_locate(const Machine *machine, const Expression *expression, Storage *storage)
{
    size_t first = 0;
    storage->count = 0;
    for (size_t i = 0; i < expression->count && storage->count < MAX_PIECES; i++) {
        const Dwarf_Op *op = &expression->ops[i];
        if (op->atom != DW_OP_piece && op->atom != DW_OP_bit_piece)
            continue;
        bool bits = op->atom == DW_OP_bit_piece;
        if (bits && (op->number % 8 || op->number2))
            return; /* only whole bytes are tracked, so the rest stays unknown */
        Piece *piece = &storage->pieces[storage->count++];
        *piece = find_piece(machine, expression, first, i);
        piece->size = bits ? op->number / 8 : op->number;
        first = i + 1;
    }
    if (!storage->count)
        storage_whole(storage, find_piece(machine, expression, 0, expression->count));
}
