/* No type says whether a char* is a string. Its bytes and its neighbours' names are all the signs
 * that there are, so they only ever take a claim away. */
#include "intern.h"

#include <string.h>

typedef enum { NO_LENGTH, PERHAPS_LENGTH, LENGTH } Likelihood;

static Likelihood as_length(const Value *value)
{
    static const char *const SURE[] = {"*len",   "*len_*", "*length*", "*size", "*size_*",
                                       "*bytes", "*sz",    "cb",       "cch"};
    static const char *const LIKELY[] = {"l",    "n",    "n?",     "n_*",  "num*",
                                         "len*", "cb*",  "*count", "*cnt", "amount",
                                         "cap*", "*end", "last",   "limit"};
    if (!value->name)
        return NO_LENGTH;
    g_autofree char *name = g_ascii_strdown(value->name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(SURE); i++)
        if (g_pattern_match_simple(SURE[i], name))
            return LENGTH;
    for (size_t i = 0; i < G_N_ELEMENTS(LIKELY); i++)
        if (g_pattern_match_simple(LIKELY[i], name))
            return PERHAPS_LENGTH;
    return NO_LENGTH;
}

/* In bytes. False if it is empty, or holds what text does not. */
static bool measure_text(const char *escaped, uint64_t *length)
{
    bool is_text = *escaped;
    for (const char *c = escaped; *c; c++, ++*length) {
        if (*c != '\\' || !c[1])
            continue;
        c++;
        is_text &= strchr("ntruU\\\"", *c) || g_str_has_prefix(c, "x1b");
        c += *c == 'x' ? strnlen(c + 1, 2) : 0;
    }
    return is_text;
}

static bool is_buffer(const Value *value)
{
    return value->kind == VALUE_C_STRING || value->kind == VALUE_BYTES ||
           value->kind == VALUE_POINTER;
}

/* A length follows its buffer, or comes first, or is named after it. */
static bool may_belong(const Value *values, unsigned buffer, unsigned length)
{
    const char *name = values[buffer].name;
    return length == buffer + 1 ||
           (length + 1 == buffer && (length == 0 || !is_buffer(&values[length - 1]))) ||
           (length != buffer && name && g_str_has_prefix(values[length].name ?: "", name));
}

/* It may count the NUL. A negative one asks for the NUL to be found. */
static bool agrees(const Value *length, uint64_t measured)
{
    if (length->kind != VALUE_INTEGER || !length->text)
        return false;
    return *length->text == '-' || g_ascii_strtoull(length->text, NULL, 10) - measured <= 1;
}

void buffers_find(Value *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        Value *string = &values[i];
        uint64_t measured = 0;
        if (string->kind != VALUE_C_STRING || !string->text || !string->whole)
            continue;
        string->whole = measure_text(string->text, &measured);
        for (unsigned other = 0; other < count; other++) {
            const Value *length = &values[other];
            Likelihood likelihood = may_belong(values, i, other) ? as_length(length) : NO_LENGTH;
            if (likelihood == NO_LENGTH || agrees(length, measured))
                continue;
            string->whole = false;
            if (likelihood == LENGTH && length->kind == VALUE_INTEGER && string->number == 1) {
                string->kind = VALUE_BYTES;
                string->cut = true;
            }
        }
    }
}
