/* Where things are in one version of CPython. A member that a version lacks is 0. */
#pragma once

#include <stdint.h>

typedef struct {
    unsigned minor, free_threaded, gil_size;
    struct {
        unsigned interpreters, main_thread, gil;
        unsigned offset_of_gil, offset_of_next, offset_of_threads, offset_of_modules;
    } runtime;
    struct {
        unsigned next, threads, gil, modules;
    } interpreter;
    struct {
        unsigned next, id, frame, cframe, size;
    } thread;
    struct {
        unsigned frame, previous;
    } cframe;
    struct {
        unsigned previous, code, position, locals, owner, is_entry, copy_index, stack, top;
        unsigned owned_by_generator, last_real_owner; /* values of `owner` */
    } frame;
    struct {
        unsigned argument_count, keyword_count, local_count, flags, first_line, first_traceable;
        unsigned constants, file, name, lines, local_names, cells;
        unsigned names, bytecode, handlers, slot_count, monitoring, monitored_lines, executors;
        unsigned copies, copies_items; /* without a GIL, threads run copies of the bytecode */
        unsigned size;                 /* from 3.11 the bytecode follows */
        unsigned is_cell;              /* a bit of a local's kind */
    } code;
    struct {
        unsigned type, size, type_name, type_flags, head, references, shared_references;
        unsigned function_method, function_self, descriptor_method;
        unsigned tuple_items, bytes, dict_size, set_size, float_value, cell_value, digits;
    } object;
    struct {
        unsigned length, state, ascii_data, wide_data;
        unsigned kind_unit, is_compact, is_ascii; /* bits of `state` */
    } text;
    struct {
        unsigned holder, locked;
    } gil;
    struct {
        unsigned type_base, type_members, type_size, type_dict_offset, type_keys;
        unsigned dict_keys, dict_values, values_items, set_mask, set_table, list_items;
        unsigned keys_index_bytes, keys_kind, keys_count, keys_indices;
    } heap;
    struct {
        unsigned frame, state;       /* in 3.10 the state is the frame's */
        unsigned created, executing; /* the states between these are the suspended ones */
    } generator;
} PythonLayout;
