#include "known_calls.h"

#include "signatures.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_TEXT = 100 };

/* The numbers that a call was given. */
typedef struct {
    uint64_t value[SYSCALL_ARG_COUNT];
    unsigned size[SYSCALL_ARG_COUNT]; /* the bytes of each that are known */
} PassedWords;

static bool is_known(const char *callee)
{
    return signature_of(callee) != NULL;
}

static bool was_walked(const NativeFrame *frame)
{
    return !frame->guessed && frame->reached_by != STEP_TAIL_CALL;
}

static bool has_dwarf(Space *space, const NativeFrame *frame)
{
    return space_scope_count(space, native_frame_address(frame)) > 0;
}

static bool find_call(CallSites *sites, const NativeFrame *callee, NamedCall *call)
{
    const NativeFrame *caller = callee + 1;
    return was_walked(caller) && !caller->exact_pc &&
           !(has_dwarf(sites->space, caller) && has_dwarf(sites->space, callee)) &&
           flows_named_call(sites->flows, sites->space, caller->registers.pc, is_known, call);
}

static const Location *function_at(CallSites *sites, uint64_t address)
{
    const CachedLocations *site = call_sites_find(sites, address, NULL);
    return site->locations[site->count - 1];
}

static bool is_stub(const Location *location)
{
    return location->function && g_str_has_suffix(location->function, "@plt");
}

void known_calls_insert_stubs(CallSites *sites, GArray *frames)
{
    for (unsigned i = 0; i + 1 < frames->len; i++) {
        const NativeFrame *callee = &g_array_index(frames, NativeFrame, i);
        NamedCall call;
        if (has_dwarf(sites->space, callee) ||
            !function_at(sites, native_frame_address(callee))->unnamed ||
            !find_call(sites, callee, &call) || !call.target ||
            !is_stub(function_at(sites, call.target)))
            continue;
        NativeFrame stub = {.reached_by = STEP_TAIL_CALL};
        registers_set(&stub.registers, REGISTER_PC, call.target + 1);
        stub.registers.sp = callee[1].registers.sp;
        g_array_insert_val(frames, ++i, stub);
    }
}

static void add_words(PassedWords *words, const ArgumentPlace *places, const Registers *registers)
{
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++) {
        uint64_t base = 0;
        if (places[i].size > words->size[i] &&
            (places[i].base <= REGISTER_PC || registers_get(registers, places[i].base, &base))) {
            words->value[i] = base + places[i].offset;
            words->size[i] = places[i].size;
        }
    }
}

/* The callee's registers tell only if it is the very function that was called, and none that it has
 * jumped to with other arguments. */
static void add_kept_words(CallSites *sites, const NativeFrame *frame, const char *callee,
                           PassedWords *words)
{
    const Location *at = function_at(sites, native_frame_address(frame));
    bool is_variant = signature_of(callee)->has_variants &&
                      g_str_has_prefix(base_name(at->module), "libc.so") &&
                      (at->unnamed || strstr(at->function, callee));
    bool is_itself =
        !at->unnamed && at->function && signature_of(at->function) == signature_of(callee);
    ArgumentPlace places[SYSCALL_ARG_COUNT];
    if (!was_walked(frame) || is_stub(at) || !(is_itself || is_variant))
        return;
    flows_kept_arguments(sites->flows, sites->space, native_frame_address(frame), places);
    add_words(words, places, &frame->registers);
}

static Value read_text(CallSites *sites, const Reader *memory, uint64_t address, uint64_t length,
                       bool terminated)
{
    char bytes[MAX_TEXT + 1];
    size_t count = 0;
    bool late = false, ended = false;
    while (!ended && count < MIN(length, sizeof bytes) &&
           memory->read(memory, address + count, &bytes[count], 1, &late) == 1) {
        ended = terminated && bytes[count] == '\0';
        count += !ended;
    }
    bool whole = (ended || count == length) && count <= MAX_TEXT;
    if (count == 0 && !whole)
        return (Value){0};
    g_autoptr(GString) text = g_string_new(NULL);
    text_append_escaped(text, bytes, MIN(count, MAX_TEXT));
    return (Value){.kind = terminated ? VALUE_C_STRING : VALUE_BYTES,
                   .text = recording_passing_text(sites->recording, text->str),
                   .number = terminated,
                   .whole = whole,
                   .cut = !whole,
                   .late = late};
}

static bool is_read(const CallSites *sites, const PassedWords *words, unsigned index, char kind)
{
    return words->size[index] >=
           (kind == 'i' ? sizeof(int32_t) : space_arch(sites->space)->word_size);
}

static Value read_argument(CallSites *sites, const Reader *memory, const PassedWords *words,
                           char **parameters, unsigned index)
{
    char kind = parameters[index][0];
    uint64_t word = words->value[index], length = UINT64_MAX;
    if (!is_read(sites, words, index, kind))
        return (Value){0};
    if (kind == 'i' || kind == 'z') {
        g_autofree char *digits =
            kind == 'i' ? g_strdup_printf("%d", (int32_t)word) : g_strdup_printf("%" PRIu64, word);
        return (Value){.kind = VALUE_INTEGER,
                       .text = recording_passing_text(sites->recording, digits),
                       .whole = true};
    }
    if (kind == 'p' || !word)
        return (Value){.kind = VALUE_POINTER, .number = word, .whole = !word};
    if (kind != 's') {
        while (!strchr("iz", parameters[index][0]))
            index++;
        if (!is_read(sites, words, index, parameters[index][0]))
            return (Value){0};
        length = parameters[index][0] == 'i' ? (uint64_t)(int32_t)words->value[index]
                                             : words->value[index];
    }
    return read_text(sites, memory, word, length, kind != 'b');
}

unsigned known_call_arguments(CallSites *sites, const Activations *thread, unsigned index,
                              const Location *location, Value arguments[static SYSCALL_ARG_COUNT])
{
    const NativeFrame *frame = &thread->frames[index];
    NamedCall call;
    if (index + 1 >= thread->frame_count || location->unnamed || !location->function ||
        !find_call(sites, frame, &call))
        return 0;
    const Signature *signature = signature_of(call.callee);
    if (!strstr(location->function, call.callee) && signature_of(location->function) != signature)
        return 0;
    PassedWords words = {0};
    add_words(&words, call.places, &frame[1].registers);
    add_kept_words(sites, frame - (index > 0 && is_stub(location) && !was_walked(frame)),
                   call.callee, &words);
    g_auto(GStrv) parameters = g_strsplit(signature->parameters, " ", SYSCALL_ARG_COUNT);
    bool tells = false;
    unsigned count = 0;
    for (; parameters[count]; count++) {
        arguments[count] = read_argument(sites, thread->memory, &words, parameters, count);
        arguments[count].name = recording_text(sites->recording, parameters[count] + strlen("s:"));
        tells |= arguments[count].kind != VALUE_UNKNOWN && arguments[count].kind != VALUE_POINTER;
    }
    return tells ? count : 0;
}
