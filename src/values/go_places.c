/* Where Go's calling convention puts each argument, checked against the CodeTable. */
#include "go.h"

#include <string.h>

enum { MAX_SCALARS = 256, MAX_TYPE_DEPTH = 16, IN_MEMORY = -1, IN_VECTOR = -2 };

/* A number or a pointer within an argument. */
typedef struct {
    uint64_t offset, size; /* in the argument */
    int passed_in;         /* one of Go's registers by number, or either of the above */
    bool is_pointer;
} GoScalar;

typedef struct {
    uint64_t offset, size, alignment; /* in the room */
    GArray *scalars;                  /* the first ones */
    bool in_registers, is_result;
    bool has_array; /* of several elements */
} GoSlot;

struct GoArguments {
    const Arch *arch;
    GArray *parameters;
    GArray *slots;   /* of all parameters and results */
    GArray *slot_of; /* for each Parameter, an index into `slots` */
    ArgumentRoom room;
    SinceEntry code; /* if the frame was interrupted */
    bool agrees;     /* with the table */
};

static void add_scalar(GoSlot *slot, GoScalar scalar)
{
    slot->alignment = MAX(slot->alignment, scalar.size);
    if (slot->scalars->len < MAX_SCALARS)
        g_array_append_val(slot->scalars, scalar);
}

static void add_scalars(GoSlot *slot, Type *type, uint64_t offset, unsigned depth)
{
    type_expand(type);
    if (depth > MAX_TYPE_DEPTH || slot->scalars->len == MAX_SCALARS)
        return;
    if (type->kind == TYPE_STRUCT) {
        for (unsigned i = 0; i < type->fields->len; i++) {
            const Field *field = &g_array_index(type->fields, Field, i);
            add_scalars(slot, field->type, offset + field->offset, depth + 1);
        }
    } else if (type->kind == TYPE_ARRAY) {
        uint64_t size = type->target->size;
        slot->has_array |= type->size > size;
        for (uint64_t i = 0; size && i < MIN(type->size / size, MAX_SCALARS); i++)
            add_scalars(slot, type->target, offset + i * size, depth + 1);
    } else if (die_number(&type->die, DW_AT_encoding, 0) == DW_ATE_complex_float) {
        add_scalar(slot, (GoScalar){offset, type->size / 2, IN_VECTOR, false});
        add_scalar(slot, (GoScalar){offset + type->size / 2, type->size / 2, IN_VECTOR, false});
    } else {
        bool is_number =
            type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL || type->kind == TYPE_FLOAT;
        add_scalar(slot, (GoScalar){offset, type->size, type->kind == TYPE_FLOAT ? IN_VECTOR : 0,
                                    !is_number});
    }
}

static GoSlot new_slot(uint64_t size)
{
    return (GoSlot){
        .size = size, .alignment = 1, .scalars = g_array_new(FALSE, FALSE, sizeof(GoScalar))};
}

static void slot_clear(gpointer slot)
{
    g_array_unref(((GoSlot *)slot)->scalars);
}

/* All of it goes in registers, or none. */
static void assign_registers(const Arch *arch, GoSlot *slot, int *next, unsigned *vectors)
{
    int last = *next;
    unsigned last_vector = *vectors;
    GoScalar *all = (GoScalar *)slot->scalars->data;
    slot->in_registers = slot->size > 0 && !slot->has_array;
    for (unsigned i = 0; slot->in_registers && i < slot->scalars->len; i++)
        slot->in_registers = all[i].passed_in == IN_VECTOR
                                 ? last_vector++ < arch->go_vectors
                                 : arch->go_arguments[last++] != REGISTER_NONE;
    for (unsigned i = 0; i < slot->scalars->len; i++)
        if (!slot->in_registers)
            all[i].passed_in = IN_MEMORY;
        else if (all[i].passed_in != IN_VECTOR)
            all[i].passed_in = (*next)++;
    *vectors = slot->in_registers ? last_vector : *vectors;
}

static uint64_t aligned(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

/* Arguments in memory, results in memory, and then a slot for each argument in registers. Returns
 * the size of it all. */
static uint64_t lay_out(const Arch *arch, GArray *slots)
{
    GoSlot *all = (GoSlot *)slots->data;
    uint64_t offset = 0;
    for (int part = 0; part < 3; part++, offset = aligned(offset, arch->word_size)) {
        int next = 0;
        unsigned vectors = 0;
        for (GoSlot *slot = all; slot < all + slots->len; slot++) {
            if (slot->is_result != (part == 1))
                continue;
            if (part < 2)
                assign_registers(arch, slot, &next, &vectors);
            if (slot->in_registers != (part == 2))
                continue;
            slot->offset = aligned(offset, slot->alignment);
            offset = slot->offset + slot->size;
        }
    }
    return offset;
}

static bool has_scalar(const GArray *slots, uint64_t offset, uint64_t size)
{
    for (unsigned i = 0; i < slots->len; i++) {
        const GoSlot *slot = &g_array_index(slots, GoSlot, i);
        for (unsigned s = 0; !slot->is_result && s < slot->scalars->len; s++) {
            const GoScalar *scalar = &g_array_index(slot->scalars, GoScalar, s);
            if (slot->offset + scalar->offset == offset && scalar->size == size)
                return true;
        }
    }
    return false;
}

/* The debug info may leave out a parameter, which would shift all that follow. */
static bool agrees_with_table(GoArguments *arguments)
{
    const ArgumentRoom *room = &arguments->room;
    bool agrees = lay_out(arguments->arch, arguments->slots) == room->size;
    for (unsigned i = 0; agrees && i < room->slot_count; i++)
        agrees = has_scalar(arguments->slots, room->slots[i].offset, room->slots[i].size);
    return agrees;
}

/* Generic code gets a hidden pointer first. In a method, versions differ on whether it comes before
 * the receiver or after it, which only matters to the receiver if that is a pointer too. */
static void add_dictionary(GoArguments *arguments, const char *name)
{
    bool is_method = strstr(name, "]).");
    if (strstr(name, ".func") || (!is_method && !g_str_has_suffix(name, "]")))
        return;
    GoSlot slot = new_slot(arguments->arch->word_size);
    add_scalar(&slot, (GoScalar){0, slot.size, 0, true});
    g_array_prepend_val(arguments->slots, slot);
    for (unsigned i = 0; i < arguments->slot_of->len; i++) {
        unsigned *index = &g_array_index(arguments->slot_of, unsigned, i);
        *index = is_method && *index == 0 ? UINT_MAX : *index + 1;
    }
}

static void add_formal(GoArguments *arguments, DebugCache *cache, Dwarf_Die *die)
{
    Parameter parameter = {dwarf_diename(die) ?: "~", type_of(cache->types, die), {0}};
    if (*parameter.name == '&' && parameter.type->kind == TYPE_POINTER) /* it moves to the heap */
        parameter = (Parameter){parameter.name + 1, type_expand(parameter.type)->target, {0}};
    Dwarf_Attribute attribute;
    GoSlot slot = new_slot(parameter.type->size);
    dwarf_formflag(dwarf_attr_integrate(die, DW_AT_variable_parameter, &attribute),
                   &slot.is_result);
    add_scalars(&slot, parameter.type, 0, 0);
    if (!slot.is_result && !strchr("~.", *parameter.name) && !g_str_equal(parameter.name, "_")) {
        g_array_append_val(arguments->parameters, parameter);
        g_array_append_val(arguments->slot_of, arguments->slots->len);
    }
    g_array_append_val(arguments->slots, slot);
}

GoArguments *go_arguments_new(DebugCache *cache, Space *space, Dwarf_Die function,
                              const NativeFrame *frame)
{
    GoArguments *arguments = g_new(GoArguments, 1);
    *arguments = (GoArguments){space_arch(space), g_array_new(FALSE, FALSE, sizeof(Parameter)),
                               g_array_new(FALSE, FALSE, sizeof(GoSlot)),
                               g_array_new(FALSE, FALSE, sizeof(unsigned)), .agrees = false};
    g_array_set_clear_func(arguments->slots, slot_clear);
    Dwarf_Die child;
    bool lists_dictionary = false;
    FOR_EACH_CHILD (child, &function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        add_formal(arguments, cache, &child);
        lists_dictionary |= g_strcmp0(dwarf_diename(&child), ".dict") == 0;
    }
    if (arguments->parameters->len == 0 || dwarf_tag(&function) != DW_TAG_subprogram ||
        !space_argument_room(space, native_frame_address(frame), &arguments->room))
        return arguments;
    if (!lists_dictionary)
        add_dictionary(arguments, dwarf_diename(&function) ?: "");
    arguments->agrees = agrees_with_table(arguments);
    if (arguments->agrees && frame->exact_pc)
        arguments->code = go_follow_entry(space, frame->registers.pc);
    return arguments;
}

void go_arguments_free(GoArguments *arguments)
{
    g_array_unref(arguments->parameters);
    g_array_unref(arguments->slots);
    g_array_unref(arguments->slot_of);
    g_free(arguments);
}

const GArray *go_parameters(const GoArguments *arguments)
{
    return arguments->parameters;
}

static bool table_has_stored(const ArgumentRoom *room, uint64_t offset)
{
    for (unsigned i = 0; i < room->slot_count; i++)
        if (room->slots[i].offset == offset)
            return room->slots[i].stored;
    return room->all_stored;
}

/* The table speaks only of calls. Between them, the code must bear it out. */
static bool slot_holds(const GoArguments *arguments, const GoScalar *scalar, uint64_t offset,
                       bool interrupted)
{
    const SinceEntry *code = &arguments->code;
    uint64_t word = offset / arguments->arch->word_size;
    uint64_t live = interrupted ? code->safe_pointers : arguments->room.live_pointers;
    if (scalar->is_pointer && (word >= 64 || !(live >> word & 1)))
        return false;
    if (scalar->passed_in == IN_MEMORY)
        return true;
    bool written = !interrupted || code->has_called ||
                   (scalar->passed_in >= 0 && code->stored >> scalar->passed_in & 1);
    return written && table_has_stored(&arguments->room, offset);
}

static Piece piece_of(const GoArguments *arguments, const GoSlot *slot, const GoScalar *scalar,
                      const NativeFrame *frame)
{
    const SinceEntry *code = &arguments->code;
    Piece piece = {PIECE_HOLE, scalar->size, .available = 0};
    uint64_t value, offset = slot->offset + scalar->offset;
    for (int index = 0; scalar->passed_in >= 0 && index < arguments->arch->register_count;
         index++) {
        if (code->registers[index].argument == scalar->passed_in + 1 &&
            code->registers[index].size >= scalar->size &&
            registers_get(&frame->registers, index, &value)) {
            piece = (Piece){PIECE_BYTES, scalar->size, .available = sizeof value};
            memcpy(piece.bytes, &value, sizeof value);
            return piece;
        }
    }
    /* The first word of the caller's frame is then its own return address. */
    uint64_t room = frame->cfa + (arch_has_link(arguments->arch) ? arguments->arch->word_size : 0);
    if (frame->cfa && slot_holds(arguments, scalar, offset, frame->exact_pc))
        piece = (Piece){PIECE_MEMORY, scalar->size, .address = room + offset, .exact_only = true};
    return piece;
}

void go_locate(const GoArguments *arguments, unsigned parameter, const NativeFrame *frame,
               Storage *storage)
{
    unsigned index = g_array_index(arguments->slot_of, unsigned, parameter);
    storage->count = 0;
    if (!arguments->agrees || frame->guessed || index >= arguments->slots->len)
        return;
    const GoSlot *slot = &g_array_index(arguments->slots, GoSlot, index);
    for (uint64_t i = 0, end = 0; i < slot->scalars->len && storage->count + 2 <= MAX_PIECES; i++) {
        const GoScalar *scalar = &g_array_index(slot->scalars, GoScalar, i);
        if (scalar->offset < end)
            return;
        if (scalar->offset > end)
            storage->pieces[storage->count++] = (Piece){PIECE_HOLE, .size = scalar->offset - end};
        storage->pieces[storage->count++] = piece_of(arguments, slot, scalar, frame);
        end = scalar->offset + scalar->size;
    }
}
