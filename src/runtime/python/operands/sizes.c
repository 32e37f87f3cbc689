/* How long containers are, and how far iterators have come. No header has the iterators' members,
 * so the tests check them against each version. */
#include "look.h"

#include <string.h>

enum { MAX_WRAPPERS = 3, MAX_ZIPPED = 4, DIGIT_BITS = 30, TAGGED_INT_SHIFT = 2 };

#define MAX_SIZE (UINT64_C(1) << 48)
#define DEQUE_ITERATORS                                                                            \
    " _collections._deque_iterator collections._deque_iterator "                                   \
    "_collections._deque_reverse_iterator collections._deque_reverse_iterator "

bool int_value(const CPython *runtime, const PythonObject *object, int64_t *value)
{
    bool negative;
    uint64_t count = int_digit_count(&runtime->layout, object->bytes, &negative);
    if (!object_is(object, " int ") || count > 2)
        return false;
    for (*value = 0; count-- > 0;)
        *value = *value << DIGIT_BITS |
                 (uint32_t)fetched_int(object->bytes, runtime->layout.object.digits + 4 * count);
    *value = negative ? -*value : *value;
    return true;
}

static Progress counted(uint64_t object, uint64_t size, uint64_t pass)
{
    return size < MAX_SIZE && pass <= size ? (Progress){object, size, .pass = pass} : (Progress){0};
}

static Progress whole_container(CPython *runtime, PythonObject object)
{
    const PythonLayout *layout = &runtime->layout;
    if (object_is(&object, " dict_keys dict_values dict_items "))
        object = look_at_member(runtime, &object, 0);
    int64_t length;
    if (object_is(&object, " range ")) {
        PythonObject member = look_at_member(runtime, &object, 3);
        return counted(object.address, int_value(runtime, &member, &length) ? length : 0, 0);
    }
    unsigned at = object_is(&object, " list tuple bytes bytearray collections.deque ")
                      ? layout->object.size
                  : object_is(&object, " str ")           ? layout->text.length
                  : object_is(&object, " set frozenset ") ? layout->object.set_size
                  : object_is(&object, " dict collections.defaultdict collections.OrderedDict ")
                      ? layout->object.dict_size
                      : 0;
    return at ? counted(object.address, fetched_word(object.bytes, at), 0) : (Progress){0};
}

/* Its type is known from its iterator, even if it is a subclass. A str has its length there too. */
static Progress in_sequence(CPython *runtime, uint64_t sequence, uint64_t index, bool backward)
{
    PythonObject object = look_at(runtime, sequence);
    uint64_t size = fetched_word(object.bytes, runtime->layout.object.size);
    return counted(object.address, size, backward ? size - 1 - index : index);
}

/* From 3.12 it has only the next number, the step, and how many are left. */
static Progress in_range(const CPython *runtime, const PythonObject *range, bool from_zero)
{
    uint64_t first = object_word(runtime, range, 0);
    if (runtime->layout.minor <= 11)
        return counted(0, object_word(runtime, range, 3), first);
    uint64_t left = object_word(runtime, range, 2);
    if (from_zero)
        return counted(0, first + left, first);
    return left > 0 && left < MAX_SIZE ? (Progress){.size = left, .at_least = true} : (Progress){0};
}

static Progress in_iterator(CPython *runtime, const PythonObject *iterator, unsigned wrappers);

static Progress in_wrapped(CPython *runtime, PythonObject inner, unsigned wrappers)
{
    return inner.shared || wrappers == MAX_WRAPPERS ? (Progress){0}
                                                    : in_iterator(runtime, &inner, wrappers + 1);
}

/* The shortest ends it. */
static Progress in_zipped(CPython *runtime, PythonObject tuple, unsigned wrappers)
{
    uint64_t count = whole_container(runtime, tuple).size;
    Progress all = {0};
    for (unsigned i = 0; count <= MAX_ZIPPED && i < count; i++) {
        Progress one = in_wrapped(runtime, look_at_item(runtime, tuple.address, i), wrappers);
        all = i == 0 ? one : all;
        all.size = MIN(all.size, one.size);
        all.at_least |= one.at_least;
    }
    return all.size > 0 && all.pass <= all.size ? all : (Progress){0};
}

static Progress in_iterator(CPython *runtime, const PythonObject *iterator, unsigned wrappers)
{
    uint64_t words[5];
    for (unsigned i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = object_word(runtime, iterator, i);
    if (object_is(iterator, " list_iterator tuple_iterator str_iterator str_ascii_iterator "
                            "bytes_iterator bytearray_iterator "))
        return in_sequence(runtime, words[1], words[0], false);
    if (object_is(iterator, " list_reverseiterator ") ||
        (object_is(iterator, " reversed ") &&
         whole_container(runtime, look_at(runtime, words[1])).size))
        return in_sequence(runtime, words[1], words[0], true);
    if (object_is(iterator, " range_iterator "))
        return in_range(runtime, iterator, false);
    if (object_is(iterator, " dict_keyiterator dict_valueiterator dict_itemiterator "
                            "dict_reversekeyiterator dict_reversevalueiterator "
                            "dict_reverseitemiterator "))
        return counted(words[0], words[1], words[1] - words[4]);
    if (object_is(iterator, " set_iterator "))
        return counted(words[0], words[1], words[1] - words[3]);
    if (object_is(iterator, " odict_iterator "))
        return counted(words[1], words[2], 0);
    if (object_is(iterator, DEQUE_ITERATORS))
        return in_sequence(runtime, words[2], words[4] - 1, true);
    if (object_is(iterator, " enumerate filter "))
        return in_wrapped(runtime, look_at(runtime, words[1]), wrappers);
    if (object_is(iterator, " zip map "))
        return in_zipped(runtime, look_at(runtime, words[object_is(iterator, " zip ")]), wrappers);
    return (Progress){0};
}

/* An iterator that others have too need not start at its beginning. */
Progress progress_through(CPython *runtime, const PythonObject *object)
{
    Progress whole = whole_container(runtime, *object);
    return whole.object || object->shared ? whole : in_iterator(runtime, object, 0);
}

static bool counts_from_zero(CPython *runtime, const CopiedFrame *frame, const PythonLoop *loop)
{
    if (loop->counts_with == NOWHERE || runtime->layout.minor <= 11)
        return false;
    PythonObject name = look_at_item(
        runtime, fetched_word(frame->code_header, runtime->layout.code.names), loop->counts_with);
    g_autoptr(GString) text = g_string_new(NULL);
    return text_object_append(&runtime->layout, name.bytes, text) &&
           g_str_equal(text->str, "range");
}

/* A comprehension that is a function has its first iterator as an argument too. Before 3.11 its
 * caller keeps one more reference, unless it is a generator. */
static unsigned own_references(const CPython *runtime, const CopiedFrame *frame,
                               const PythonLoop *loop)
{
    const CodeObject *code = frame->code;
    if (loop->outer != NOWHERE || code->parameter_count != 1 ||
        g_strcmp0(code->parameters[0].name, ".0") != 0)
        return 1;
    return runtime->layout.minor <= 10 && !g_str_equal(code->name, "<genexpr>") ? 3 : 2;
}

Progress progress_of_loop(CPython *runtime, const CopiedFrame *frame, const PythonLoop *loop)
{
    const PythonOp *header = &frame->code->bytecode->instructions[loop->header];
    /* Before 3.11, signal handlers and other threads run after an instruction but before the
     * position moves on. By then this one may have freed its iterator. */
    if (header->role != OP_FOR || header->depth_varies ||
        (header == frame->at && runtime->layout.minor <= 10))
        return (Progress){0};
    uint64_t top = stack_slot(runtime, frame, header->depth - 1);
    if (runtime->layout.minor >= 15) { /* an iterator and nothing, or a sequence and an index */
        uint64_t index = top;
        top = stack_slot(runtime, frame, header->depth - 2);
        if ((index & TAG_BITS) == TAG_BITS) {
            Progress whole = whole_container(runtime, look_at(runtime, top));
            return counted(whole.object, whole.size, index >> TAGGED_INT_SHIFT);
        }
    }
    PythonObject iterator = look_at(runtime, top);
    bool borrowed = iterator.address != top;
    if (iterator.references + borrowed > own_references(runtime, frame, loop))
        return (Progress){0};
    if (object_is(&iterator, " range_iterator "))
        return in_range(runtime, &iterator, counts_from_zero(runtime, frame, loop));
    return in_iterator(runtime, &iterator, 0);
}
