#include "table.h"

#include <string.h>

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

enum { ENTRY_SIZE = 2 * sizeof(uint32_t) };

static Cursor bytes_from(const GoTable *table, uint64_t offset)
{
    offset = MIN(offset, table->size);
    return cursor_over(table->bytes + offset, table->size - offset);
}

static uint32_t number_at(const GoTable *table, uint64_t offset)
{
    uint32_t number;
    Cursor bytes = bytes_from(table, offset);
    cursor_copy(&bytes, &number, sizeof number);
    return number;
}

static const char *text_at(const GoTable *table, uint64_t offset)
{
    Cursor bytes = bytes_from(table, offset);
    return memchr(bytes.next, '\0', bytes.left) ? (const char *)bytes.next : NULL;
}

bool go_table_open(GoTable *table, const uint8_t *bytes, size_t size, uint64_t text)
{
    struct {
        uint32_t magic;
        uint8_t padding[2], quantum, word_size;
        uint64_t count, file_count, text, names, units, files, values, functions;
    } head;
    Cursor cursor = cursor_over(bytes, size);
    cursor_copy(&cursor, &head, sizeof head);
    *table = (GoTable){bytes,
                       size,
                       text,
                       head.count,
                       head.names,
                       head.units,
                       head.files,
                       head.values,
                       head.functions,
                       head.quantum,
                       head.magic == MAGIC_1_20};
    return (head.magic == MAGIC_1_18 || head.magic == MAGIC_1_20) && head.quantum > 0 &&
           head.word_size == sizeof(uint64_t) && head.functions < size &&
           head.count < (size - head.functions) / ENTRY_SIZE;
}

const char *go_name(const GoTable *table, uint32_t offset)
{
    return text_at(table, table->names + offset);
}

const char *go_file(const GoTable *table, const GoFunction *function, int32_t index)
{
    uint32_t offset =
        number_at(table, table->units + ((uint64_t)function->unit + index) * sizeof offset);
    return index < 0 || offset == UINT32_MAX ? NULL : text_at(table, table->files + offset);
}

static uint64_t start_of(const GoTable *table, uint64_t index)
{
    return table->text + number_at(table, table->functions + index * ENTRY_SIZE);
}

static bool read_function(const GoTable *table, uint64_t index, GoFunction *function)
{
    struct {
        uint32_t start, name, args, defer_return, frame_sizes, files, lines, extra_runs, unit;
    } head;
    struct {
        uint8_t id, flags, padding, data_count;
    } tail;
    int32_t start_line = 0;
    uint64_t entry = table->functions + index * ENTRY_SIZE;
    Cursor bytes = bytes_from(table, table->functions + number_at(table, entry + sizeof(uint32_t)));
    cursor_copy(&bytes, &head, sizeof head);
    cursor_copy(&bytes, &start_line, table->has_start_lines ? sizeof start_line : 0);
    cursor_copy(&bytes, &tail, sizeof tail);
    *function = (GoFunction){start_of(table, index),
                             start_of(table, index + 1),
                             go_name(table, head.name),
                             head.frame_sizes,
                             head.files,
                             head.lines,
                             .unit = head.unit,
                             .argument_size = head.args,
                             .start_line = start_line,
                             .flags = tail.flags};
    Cursor runs = bytes;
    cursor_copy(&runs, function->runs, MIN(head.extra_runs, GO_RUN_KINDS) * sizeof(uint32_t));
    cursor_take(&bytes, head.extra_runs * sizeof(uint32_t));
    memset(function->data, UINT8_MAX, sizeof function->data);
    cursor_copy(&bytes, function->data, MIN(tail.data_count, GO_DATA_KINDS) * sizeof(uint32_t));
    /* C functions that Go's linker has placed among its own have a name and nothing else. */
    return !bytes.failed && function->name && function->frame_sizes &&
           function->start < function->end;
}

bool go_function_at(const GoTable *table, uint64_t address, GoFunction *function)
{
    uint64_t index = 0;
    for (uint64_t step = table->count / 2 + 1; step > 0; step /= 2)
        while (index + step < table->count && start_of(table, index + step) <= address)
            index += step;
    return read_function(table, index, function) && address >= function->start &&
           address < function->end;
}

/* A function for callers in assembly has the same name as the real one, and comes later. */
bool go_function_named(const GoTable *table, const char *name, GoFunction *function)
{
    for (uint64_t index = 0; index < table->count; index++)
        if (read_function(table, index, function) && strcmp(function->name, name) == 0)
            return true;
    return false;
}

static uint32_t take_varint(Cursor *bytes)
{
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte;
        cursor_copy(bytes, &byte, 1);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

GArray *go_runs(const GoTable *table, const GoFunction *function, uint32_t values)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(GoRun));
    Cursor bytes = bytes_from(table, table->values + values);
    for (GoRun run = {function->start, -1}; values && run.end < function->end;) {
        uint32_t change = take_varint(&bytes);
        if (!change && runs->len > 0)
            break;
        run.value = (int32_t)((uint32_t)run.value + (change >> 1 ^ -(change & 1)));
        run.end += (uint64_t)take_varint(&bytes) * table->quantum;
        if (bytes.failed)
            break;
        g_array_append_val(runs, run);
    }
    return runs;
}

int32_t go_run_value(const GArray *runs, uint64_t address)
{
    const GoRun *all = (const GoRun *)runs->data;
    unsigned ended = 0;
    for (unsigned step = runs->len; step > 0; step /= 2)
        while (ended + step <= runs->len && all[ended + step - 1].end <= address)
            ended += step;
    return ended < runs->len ? all[ended].value : -1;
}
