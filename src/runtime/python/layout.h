/* Where things are in one version of CPython. A member that a version lacks is 0. */
#pragma once

#include <stdint.h>

typedef struct {
    unsigned minor, free_threaded, gil_size;
    struct {
        unsigned interpreters, main_thread, gil;
        unsigned offset_of_gil, offset_of_next, offset_of_threads;
    } runtime;
    struct {
        unsigned next, threads, gil;
    } interpreter;
    struct {
        unsigned next, id, frame, cframe;
    } thread;
    struct {
        unsigned frame, previous;
    } cframe;
    struct {
        unsigned previous, code, position, locals, owner, is_entry, copy_index, stack;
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
} PythonLayout;
