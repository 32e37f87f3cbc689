#include "look.h"

#include <string.h>

enum { WORD = 8, HEAD_BYTES = 96, NAME_BYTES = 48, SHARED_COUNT_SHIFT = 2 };

static const char *text_at(CPython *runtime, uint64_t address)
{
    const Fetch *text = fetcher_ask(runtime->fetcher, address, NAME_BYTES);
    return text->size > 0 && memchr(text->bytes, '\0', text->size) ? (const char *)text->bytes : "";
}

/* Types that are written in C are static, or have their module in their name. They last as long as
 * their interpreter. */
static const char *type_name(CPython *runtime, uint64_t address)
{
    const PythonLayout *layout = &runtime->layout;
    const char *name = g_hash_table_lookup(runtime->type_names, GSIZE_TO_POINTER(address));
    if (name)
        return name;
    const Fetch *type = fetcher_ask(runtime->fetcher, address, layout->object.type_flags + WORD);
    name = text_at(runtime, fetched_word(type, layout->object.type_name));
    if (!*name)
        return "";
    bool in_c =
        !(fetched_word(type, layout->object.type_flags) & IS_HEAP_TYPE) || strchr(name, '.');
    char *kept = g_strdup(in_c ? name : "");
    g_hash_table_insert(runtime->type_names, GSIZE_TO_POINTER(address), kept);
    return kept;
}

/* 0 for a freed object, where the allocator may have put a pointer. */
static uint64_t reference_count(const PythonLayout *layout, const Fetch *object)
{
    uint64_t count = fetched_number(object, layout->object.references, sizeof(uint32_t));
    if (layout->free_threaded)
        return count + ((int64_t)fetched_word(object, layout->object.shared_references) >>
                        SHARED_COUNT_SHIFT);
    return fetched_number(object, sizeof(uint32_t), sizeof(uint16_t)) ? 0 : count;
}

PythonObject look_at(CPython *runtime, uint64_t reference)
{
    PythonObject object = {.address = untagged(reference), .type = ""};
    object.bytes = fetcher_ask(runtime->fetcher, object.address, HEAD_BYTES);
    object.references = reference_count(&runtime->layout, object.bytes);
    object.shared = object.references > 1 || object.address != reference; /* it is borrowed */
    if (object.references > 0)
        object.type = type_name(runtime, fetched_word(object.bytes, runtime->layout.object.type));
    return object;
}

uint64_t object_word(const CPython *runtime, const PythonObject *object, unsigned index)
{
    return fetched_word(object->bytes, runtime->layout.object.head + WORD * index);
}

PythonObject look_at_member(CPython *runtime, const PythonObject *object, unsigned index)
{
    return look_at(runtime, object_word(runtime, object, index));
}

PythonObject look_at_item(CPython *runtime, uint64_t tuple, unsigned index)
{
    uint64_t item = tuple + runtime->layout.object.tuple_items + (uint64_t)WORD * index;
    return look_at(runtime, fetched_word(fetcher_ask(runtime->fetcher, item, WORD), 0));
}

bool object_is(const PythonObject *object, const char *names)
{
    size_t length = strlen(object->type);
    for (const char *at = names; length > 0 && (at = strstr(at, object->type)); at++)
        if (at > names && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

uint64_t stack_slot(CPython *runtime, const CopiedFrame *frame, int index)
{
    const PythonLayout *layout = &runtime->layout;
    uint64_t stack = layout->frame.stack
                         ? fetched_word(&frame->bytes, layout->frame.stack)
                         : frame->bytes.address + layout->frame.locals +
                               (uint64_t)WORD * (uint32_t)fetched_int(frame->code_header,
                                                                      layout->code.slot_count);
    if (index < 0 || index >= frame->at->depth)
        return 0;
    return fetched_word(fetcher_ask(runtime->fetcher, stack, (uint64_t)WORD * frame->at->depth),
                        (uint64_t)WORD * index);
}

/* A PyMethodDef starts with its name. */
static const char *method_name(CPython *runtime, const PythonObject *callable, unsigned offset)
{
    const Fetch *method =
        fetcher_ask(runtime->fetcher, fetched_word(callable->bytes, offset), WORD);
    return text_at(runtime, fetched_word(method, 0));
}

/* An empty slot may stand before or after the callable, in place of a method's object. */
BuiltinCall look_at_call(CPython *runtime, const CopiedFrame *frame, int first, int end)
{
    const PythonLayout *layout = &runtime->layout;
    first += !untagged(stack_slot(runtime, frame, first));
    PythonObject callable = look_at(runtime, first < end ? stack_slot(runtime, frame, first) : 0);
    BuiltinCall call = {.name = "", .self = look_at(runtime, 0), .arguments = first + 1};
    call.arguments += call.arguments < end && !untagged(stack_slot(runtime, frame, call.arguments));
    if (object_is(&callable, " builtin_function_or_method builtin_method ")) {
        call.name = method_name(runtime, &callable, layout->object.function_method);
        call.self = look_at(runtime, fetched_word(callable.bytes, layout->object.function_self));
    } else if (object_is(&callable, " method_descriptor ") && call.arguments < end) {
        call.name = method_name(runtime, &callable, layout->object.descriptor_method);
        call.self = look_at(runtime, stack_slot(runtime, frame, call.arguments++));
    } else if (object_is(&callable, " type ")) {
        call.name = type_name(runtime, callable.address);
        call.self = callable;
    }
    call.argument_count = end - call.arguments;
    return call;
}
