/* CPython 3.8 to 3.15. */
#include "state.h"
#include "weave.h"

const Runtime PYTHON = {
    .language = &PYTHON_LANGUAGE,
    .detect = python_detect,
    .prepare = python_prepare,
    .free = (GDestroyNotify)g_ptr_array_unref,
    .copy = python_copy,
    .describe = python_describe,
    .holder = python_holder,
    .follow = python_follow,
    .weave = python_weave,
};
