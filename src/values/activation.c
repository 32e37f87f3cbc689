/* Debug info is exact only where a compiler had to make it so. A location list follows the code
 * instruction by instruction, but a fixed location is claimed for a whole function and is true
 * only in its body; LLVM's frame base is true only there too. This file takes away what cannot be
 * trusted, so that the evaluator finds nothing rather than something wrong. */
#include "activation.h"

#include <string.h>

static const NativeFrame *native_frame(const Activation *activation)
{
    return &activation->thread->frames[activation->index];
}

static const NativeFrame *caller_frame(const Activation *activation)
{
    bool known = activation->index + 1 < activation->thread->frame_count;
    return known && !native_frame(activation)[1].guessed ? native_frame(activation) + 1 : NULL;
}

static void forget(Machine *machine, int index)
{
    machine->registers.known &= ~REGISTER_BIT(index);
}

/* The general register that is the base of the operation's address, or REGISTER_NONE. */
static int base_of(const Machine *machine, const Dwarf_Op *op)
{
    return arch_register(machine->arch, op_base_register(op));
}

static bool read_type(Dwarf_Attribute *attribute, const Dwarf_Op *op, Details *details)
{
    Dwarf_Die type;
    if (dwarf_getlocation_die(attribute, op, &type) != 0)
        return false;
    details->type_size = die_number(&type, DW_AT_byte_size, 0);
    details->type_encoding = die_number(&type, DW_AT_encoding, 0);
    return true;
}

static bool read_details(const Expression *expression, const Dwarf_Op *op, Details *details)
{
    Dwarf_Attribute attribute = expression->attribute, operand;
    switch (op->atom) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return dwarf_getlocation_attr(&attribute, op, &operand) == 0 &&
               dwarf_formaddr(&operand, &details->number) == 0;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return dwarf_getlocation_attr(&attribute, op, &operand) == 0 &&
               dwarf_formudata(&operand, &details->number) == 0;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return dwarf_getlocation_implicit_pointer(&attribute, op, &details->target) == 0;
    case DW_OP_implicit_value:
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        return dwarf_getlocation_attr(&attribute, op, &operand) == 0 &&
               dwarf_formblock(&operand, &details->block) == 0 &&
               (op->atom == DW_OP_implicit_value || read_type(&attribute, op, details));
    default:
        return read_type(&attribute, op, details);
    }
}

/* ---- Entry values ---- */

static Routine routine_of(const Activation *activation)
{
    return (Routine){activation->function, activation->scopes.bias};
}

static bool site_calls(const Activation *caller, const CallSite *site, const Activation *callee)
{
    Expression expression;
    uint64_t entry = callee->function->entry + callee->scopes.bias;
    if (!call_target(site, &expression))
        return call_destination(caller->cache, caller->thread->space, routine_of(caller), site) ==
               entry;
    Operand target;
    bool known =
        expression.count == 1 && op_register(expression.ops) >= 0 /* LLVM's form */
            ? registers_get(&caller->machine.registers,
                            arch_register(caller->machine.arch, op_register(expression.ops)),
                            &target.bits)
            : expression_value(&caller->machine, &expression, &target);
    return known && target.bits == entry;
}

/* An entry value has the type that the callee asks for, whatever type the caller computed. */
static bool take_asked_type(const Arch *arch, const Expression *expression, const Dwarf_Op *op,
                            Operand *value)
{
    Expression inner = {0};
    Dwarf_Attribute attribute = expression->attribute;
    Dwarf_Op *ops;
    Details details = {.type_size = arch->word_size};
    if (op->atom != DW_OP_GNU_parameter_ref &&
        (dwarf_getlocation_attr(&attribute, op, &inner.attribute) != 0 ||
         dwarf_getlocation(&inner.attribute, &ops, &inner.count) != 0 ||
         (op_register(ops) < 0 && !read_type(&attribute, ops, &details))))
        return false;
    *value = (Operand){value->bits, details.type_size, details.type_encoding, false};
    return details.type_size == sizeof(float) || details.type_size == sizeof(double);
}

static bool ask_caller(const Activation *callee, const Expression *expression, const Dwarf_Op *op,
                       Operand *value)
{
    const NativeFrame *frame = caller_frame(callee);
    Activation caller;
    if (!frame || frame->exact_pc || !*callee->fuel)
        return false;
    --*callee->fuel;
    if (!activation_init(&caller, callee->cache, callee->thread, callee->index + 1, callee->fuel))
        return false;
    caller.machine.stack_only = true; /* other memory may have changed since the call */
    const CallSite *site = calls_find(caller.function, caller.pc + 1);
    Expression argument;
    return site && call_argument(site, expression, op, &argument) &&
           site_calls(&caller, site, callee) &&
           !function_may_reenter(callee->cache, callee->thread->space, routine_of(callee)) &&
           expression_value(&caller.machine, &argument, value) &&
           take_asked_type(caller.machine.arch, expression, op, value);
}

static bool entry_value(const Machine *machine, const Expression *expression, const Dwarf_Op *op,
                        Operand *value)
{
    const Activation *callee = (const Activation *)machine;
    EntryValues *earlier = &g_array_index(callee->cache->entry_values, EntryValues, callee->index);
    for (size_t i = 0; i < G_N_ELEMENTS(earlier->slots); i++) {
        if (earlier->slots[i].op == op) {
            *value = earlier->slots[i].value;
            return earlier->slots[i].known;
        }
    }
    *value = (Operand){0};
    bool known = ask_caller(callee, expression, op, value);
    size_t slot = earlier->asked++ % G_N_ELEMENTS(earlier->slots);
    earlier->slots[slot].op = op;
    earlier->slots[slot].value = *value;
    earlier->slots[slot].known = known;
    return known;
}

/* ---- Frames ---- */

static bool frame_pointer_is_set(const Machine *machine)
{
    uint64_t fp, sp;
    return registers_get(&machine->registers, REGISTER_FP, &fp) &&
           registers_get(&machine->registers, REGISTER_SP, &sp) && sp <= fp && fp < machine->cfa;
}

/* LLVM names a register as the frame base, and counts from it as it is in the body. */
static void check_base_register(Activation *activation, int base)
{
    Machine *machine = &activation->machine;
    uint64_t sp = machine->registers.sp;
    if (base == REGISTER_SP) {
        if (!machine->cfa ||
            machine->cfa - sp !=
                function_body_depth(activation->function, activation->thread->space, machine->bias))
            forget(machine, REGISTER_SP);
    } else if (native_frame(activation)->exact_pc) {
        if (!frame_pointer_is_set(machine))
            forget(machine, REGISTER_FP);
        forget(machine, REGISTER_SP); /* a realigned frame, which may be half built or half gone */
    }
    registers_get(&machine->registers, base, &machine->frame_base);
}

static void find_frame_base(Activation *activation)
{
    int64_t base = function_base_register(activation->function);
    Operand value;
    if (base >= 0)
        check_base_register(activation, arch_register(activation->machine.arch, base));
    else if (expression_value(&activation->machine, &activation->function->frame_base, &value))
        activation->machine.frame_base = value.bits;
}

bool activation_init(Activation *activation, DebugCache *cache, const Activations *thread,
                     unsigned index, unsigned *fuel)
{
    const NativeFrame *frame = &thread->frames[index];
    Scopes scopes = space_scopes(thread->space, native_frame_address(frame));
    const Arch *arch = space_arch(thread->space);
    if (!scopes.function_count)
        return false;
    *activation = (Activation){
        .machine = {.arch = arch,
                    .memory = thread->memory,
                    .bias = scopes.bias,
                    .details = read_details},
        .cache = cache,
        .thread = thread,
        .index = index,
        .scopes = scopes,
        .function = debug_cache_function(cache, thread->space, scopes),
        .pc = native_frame_address(frame) - scopes.bias,
        .fuel = fuel,
    };
    if (frame->guessed || activation->function->is_go)
        return true;
    Machine *machine = &activation->machine;
    machine->registers = frame->registers;
    if (!frame->exact_pc)
        machine->registers.known &= arch->callee_saved | REGISTER_BIT(REGISTER_SP);
    machine->vectors = index == 0 && frame->exact_pc ? thread->vectors : NULL;
    machine->cfa = frame->cfa;
    machine->stack_floor = frame->registers.sp - (frame->exact_pc ? arch->red_zone : 0);
    machine->entry_value = entry_value;
    if (frame->reached_by == STEP_TAIL_CALL)
        machine->registers.known = 0; /* its frame is gone; entry values and constants remain */
    else
        find_frame_base(activation);
    return true;
}

/* ---- Sources ---- */

static bool is_entry_value(const Dwarf_Op *op)
{
    return op->atom == DW_OP_entry_value || op->atom == DW_OP_GNU_entry_value;
}

static Expression expression_at(Dwarf_Attribute attribute, uint64_t pc)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation_addr(&attribute, pc, &ops, &count, 1) != 1)
        return (Expression){0};
    return (Expression){ops, count, attribute};
}

static bool names_scratch_register(const Arch *arch, const Expression *expression)
{
    for (size_t i = 0; i < expression->count; i++) {
        int64_t number =
            MAX(op_register(&expression->ops[i]), op_base_register(&expression->ops[i]));
        if (number >= 0 && !register_in(arch->callee_saved | REGISTER_BIT(REGISTER_SP),
                                        arch_register(arch, number)))
            return true;
    }
    return false;
}

static bool call_returns_into(const Subprogram *function, Dwarf_Die scope)
{
    for (unsigned i = 0; i < function->calls->len; i++) {
        uint64_t return_pc = g_array_index(function->calls, CallSite, i).return_pc;
        if (return_pc && dwarf_haspc(&scope, return_pc) == 1 &&
            dwarf_haspc(&scope, return_pc - 1) == 1)
            return true;
    }
    return false;
}

static bool fixed_registers_hold(const Activation *activation, Dwarf_Die scope,
                                 const Expression *expression)
{
    const Subprogram *function = activation->function;
    if (op_register(expression->ops) >= 0 && !function->tracks_registers)
        return false;
    return !names_scratch_register(activation->machine.arch, expression) ||
           activation->pc == function->entry || !call_returns_into(function, scope);
}

Source activation_source(const Activation *activation, Dwarf_Die scope, Dwarf_Attribute attribute)
{
    if (!attribute.valp)
        return (Source){.kind = SOURCE_NONE};
    if (dwarf_whatattr(&attribute) == DW_AT_const_value)
        return (Source){.kind = SOURCE_CONSTANT, .expression.attribute = attribute};
    Source source = {.expression = expression_at(attribute, activation->pc)};
    if (!source.expression.count)
        return source;
    Dwarf_Block block;
    if (dwarf_formblock(&attribute, &block) == 0) {
        if (fixed_registers_hold(activation, scope, &source.expression))
            source.kind = SOURCE_FIXED;
        return source;
    }
    source.kind = SOURCE_LISTED;
    /* clang keeps a parameter in a register up to the very end of the call that destroys it. */
    if (!native_frame(activation)->exact_pc && source.expression.count == 1 &&
        op_register(source.expression.ops) >= 0) {
        Expression after = expression_at(attribute, activation->pc + 1);
        if (after.count == 2 && is_entry_value(after.ops) && after.ops[1].atom == DW_OP_stack_value)
            source.after_call = after;
    }
    return source;
}

static bool is_slot_of_caller(const Machine *machine, const Dwarf_Op *op)
{
    if (op->atom == DW_OP_fbreg)
        return machine->frame_base + op->number >= machine->cfa;
    return base_of(machine, op) == REGISTER_SP &&
           machine->registers.sp + op->number >= machine->cfa;
}

bool activation_may_hold_pointer(const Activation *activation, const Source *source, Type *type)
{
    if (source->expression.count != 1 ||
        !is_slot_of_caller(&activation->machine, source->expression.ops))
        return false;
    if (activation->function->is_rust)
        return type->size > activation->machine.arch->word_size;
    return type->die.addr &&
           (dwarf_hasattr(&type->die, DW_AT_declaration) ||
            die_number(&type->die, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference);
}

/* ---- Storage ---- */

static Piece constant_piece(Dwarf_Attribute attribute)
{
    Dwarf_Block block;
    Dwarf_Word number;
    const char *text = dwarf_formstring(&attribute);
    if (text)
        return (Piece){PIECE_BLOCK, .available = strlen(text) + 1, .block = (const uint8_t *)text};
    if (dwarf_formblock(&attribute, &block) == 0)
        return (Piece){PIECE_BLOCK, .available = block.length, .block = block.data};
    if (dwarf_formudata(&attribute, &number) != 0)
        return (Piece){.kind = PIECE_HOLE};
    Piece piece = {PIECE_BYTES, .available = sizeof number};
    memcpy(piece.bytes, &number, sizeof number);
    return piece;
}

/* Before the prologue has set a callee-saved register, and after the epilogue has restored it,
 * it holds the caller's value. */
static void forget_callers_registers(Activation *activation)
{
    const NativeFrame *caller = caller_frame(activation);
    Machine *machine = &activation->machine;
    for (int index = 0; index < machine->arch->register_count; index++) {
        uint64_t theirs;
        if (register_in(machine->arch->callee_saved, index) &&
            (!caller || !registers_get(&caller->registers, index, &theirs) ||
             theirs == machine->registers.value[index]))
            forget(machine, index);
    }
}

/* Optimised code stores to a fixed slot whenever it likes, but before the slot's address can
 * reach a callee. */
static bool own_slots_are_filled(const Activation *activation)
{
    const Subprogram *function = activation->function;
    if (function->optimised || function->body == function->entry)
        return !native_frame(activation)->exact_pc;
    return activation->pc < function->entry || activation->pc >= function->body;
}

static void locate_fixed(Activation activation, const Expression *expression, Storage *storage)
{
    Machine *machine = &activation.machine;
    if (native_frame(&activation)->exact_pc && !activation.function->optimised)
        forget_callers_registers(&activation);
    /* gcc counts from the stack pointer in a realigned frame, also before and after it exists. */
    if (native_frame(&activation)->exact_pc &&
        arch_register(machine->arch, function_base_register(activation.function)) != REGISTER_SP)
        forget(machine, REGISTER_SP);
    if (!own_slots_are_filled(&activation)) {
        /* What the caller put on the stack, above the CFA, is there from the start. */
        machine->stack_floor = machine->cfa ? machine->cfa : UINT64_MAX;
        if (base_of(machine, expression->ops) == REGISTER_FP)
            forget(machine, REGISTER_FP);
    }
    expression_locate(machine, expression, storage);
}

void activation_locate(const Activation *activation, const Source *source, Storage *storage)
{
    switch (source->kind) {
    case SOURCE_NONE:
        storage->count = 0;
        break;
    case SOURCE_CONSTANT:
        storage_whole(storage, constant_piece(source->expression.attribute));
        break;
    case SOURCE_FIXED:
        locate_fixed(*activation, &source->expression, storage);
        break;
    case SOURCE_LISTED:
        expression_locate(&activation->machine, &source->expression, storage);
        if (source->after_call.count && storage->pieces[0].kind == PIECE_HOLE)
            expression_locate(&activation->machine, &source->after_call, storage);
        break;
    }
}
