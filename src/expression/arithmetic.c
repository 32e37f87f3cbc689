#include "arithmetic.h"

#include <math.h>
#include <string.h>

static bool is_float(Operand value)
{
    return value.encoding == DW_ATE_float;
}

static bool is_signed(Operand value)
{
    return value.encoding == DW_ATE_signed || value.encoding == DW_ATE_signed_char;
}

static int64_t as_signed(Operand value)
{
    return sign_extended(value.bits, value.size * 8);
}

static double as_double(Operand value)
{
    float narrow;
    double wide;
    memcpy(&narrow, &value.bits, sizeof narrow);
    memcpy(&wide, &value.bits, sizeof wide);
    return value.size == sizeof narrow ? narrow : wide;
}

static bool set_double(Operand *value, double wide)
{
    float narrow = (float)wide;
    value->bits = 0;
    memcpy(&value->bits, value->size == sizeof narrow ? (void *)&narrow : &wide, value->size);
    return true;
}

static bool set_bits(Operand *value, uint64_t bits)
{
    value->bits = low_bits(bits, value->size * 8);
    return true;
}

bool operand_unary(Operand *value, unsigned atom)
{
    if (is_float(*value)) {
        double number = as_double(*value);
        return atom != DW_OP_not && set_double(value, atom == DW_OP_neg ? -number : fabs(number));
    }
    if (atom == DW_OP_not)
        return set_bits(value, ~value->bits);
    bool negative = (is_signed(*value) || !value->encoding) && as_signed(*value) < 0;
    return set_bits(value, atom == DW_OP_neg || negative ? -value->bits : value->bits);
}

static bool compare(Operand *left, unsigned atom, Operand right)
{
    bool less = left->bits < right.bits, equal = left->bits == right.bits;
    if (is_float(right)) {
        if (isunordered(as_double(*left), as_double(right)))
            return false;
        less = as_double(*left) < as_double(right);
        equal = as_double(*left) == as_double(right);
    } else if (is_signed(right) || !right.encoding) {
        less = as_signed(*left) < as_signed(right);
    }
    bool holds = equal  ? atom == DW_OP_eq || atom == DW_OP_le || atom == DW_OP_ge
                 : less ? atom == DW_OP_ne || atom == DW_OP_le || atom == DW_OP_lt
                        : atom == DW_OP_ne || atom == DW_OP_ge || atom == DW_OP_gt;
    *left = operand_generic(holds, sizeof left->bits);
    return true;
}

static bool float_binary(Operand *left, unsigned atom, double a, double b)
{
    switch (atom) {
    case DW_OP_plus:
        return set_double(left, a + b);
    case DW_OP_minus:
        return set_double(left, a - b);
    case DW_OP_mul:
        return set_double(left, a * b);
    case DW_OP_div:
        return b != 0 && set_double(left, a / b);
    default:
        return false;
    }
}

static bool divide(Operand *left, unsigned atom, Operand right)
{
    if (!right.bits)
        return false;
    /* The generic type divides as signed, but takes remainders as unsigned. */
    if (!is_signed(right) && (right.encoding || atom == DW_OP_mod))
        return set_bits(left,
                        atom == DW_OP_div ? left->bits / right.bits : left->bits % right.bits);
    int64_t a = as_signed(*left), b = as_signed(right);
    return (a != INT64_MIN || b != -1) && set_bits(left, atom == DW_OP_div ? a / b : a % b);
}

static bool integer_binary(Operand *left, unsigned atom, Operand right)
{
    uint64_t a = left->bits, b = right.bits;
    switch (atom) {
    case DW_OP_plus:
        return set_bits(left, a + b);
    case DW_OP_minus:
        return set_bits(left, a - b);
    case DW_OP_mul:
        return set_bits(left, a * b);
    case DW_OP_div:
    case DW_OP_mod:
        return divide(left, atom, right);
    case DW_OP_and:
        return set_bits(left, a & b);
    case DW_OP_or:
        return set_bits(left, a | b);
    case DW_OP_xor:
        return set_bits(left, a ^ b);
    case DW_OP_shl:
        return set_bits(left, b < 64 ? a << b : 0);
    case DW_OP_shr:
        return set_bits(left, b < 64 ? a >> b : 0);
    case DW_OP_shra:
        return set_bits(left, as_signed(*left) >> MIN(b, 63));
    default:
        return false;
    }
}

bool operand_binary(Operand *left, unsigned atom, Operand right)
{
    if (left->size != right.size || left->encoding != right.encoding)
        return false;
    left->on_stack |= right.on_stack;
    if (atom >= DW_OP_eq && atom <= DW_OP_ne)
        return compare(left, atom, right);
    if (is_float(right))
        return float_binary(left, atom, as_double(*left), as_double(right));
    return integer_binary(left, atom, right);
}

bool operand_convert(Operand *value, Operand type)
{
    Operand from = *value;
    *value = (Operand){.size = type.size, .encoding = type.encoding};
    if (is_float(from)) {
        double number = as_double(from);
        if (is_float(type))
            return set_double(value, number);
        return fabs(number) < 0x1p63 && set_bits(value, (int64_t)number);
    }
    if (!is_float(type))
        return set_bits(value, is_signed(from) ? (uint64_t)as_signed(from) : from.bits);
    /* Beyond 2^53, going by way of a double could round a float twice. */
    double number = is_signed(from) ? (double)as_signed(from) : (double)from.bits;
    return (type.size == sizeof number || fabs(number) < 0x1p53) && set_double(value, number);
}
