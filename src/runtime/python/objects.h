/* Python objects as Values, from their first bytes. */
#pragma once

#include "layout.h"
#include "runtime/fetcher.h"

/* Enough of an object for all that is shown of it. */
enum { OBJECT_BYTES = 160 };

enum { IS_HEAP_TYPE = 1 << 9 }; /* among a type's flags */

/* How many bytes a str takes, given at least its header; 0 if it is not a plain one. */
uint64_t text_object_size(const PythonLayout *layout, const Fetch *object);

/* Appends as much of a str as was fetched, as UTF-8. Returns whether that was all of it. */
bool text_object_append(const PythonLayout *layout, const Fetch *object, GString *out);

uint64_t int_digit_count(const PythonLayout *layout, const Fetch *object, bool *negative);

/* The Value's text goes to `out`. `builtin` is false for a class, which may have a built-in type's
 * name. */
Value object_read(const PythonLayout *layout, const Fetch *object, const char *type, bool builtin,
                  GString *out);
