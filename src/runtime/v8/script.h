/* A script's text, as far as lines, loops and the names of parameters go. */
#pragma once

#include "pausesample/model.h"

typedef struct JsScript JsScript;

/* Of UTF-16 units, which is what positions count. */
JsScript *js_script_new(const GArray *units);
void js_script_free(JsScript *script);

typedef struct {
    int line, column; /* from 1 and from 0; zeros outside the text */
} JsPlace;

JsPlace js_place(const JsScript *script, int position);

typedef struct {
    int start, end;     /* positions */
    int once, once_end; /* the part of its head that runs before the first pass */
    bool endless;
} JsLoop;

/* Of JsLoop, outer ones first: all in the function between those positions. */
const GArray *js_loops(JsScript *script, int start, int end);

/* Of the function that starts there. An entry is NULL for a pattern. It ends before a `...`. */
GPtrArray *js_parameters(const JsScript *script, int start, unsigned limit);
