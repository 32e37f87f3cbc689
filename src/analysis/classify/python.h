#pragma once

#include "analysis/common/common.h"

const Location *python_innermost(const Stack *stack);
bool python_is_importlib(const Location *location);
/* What a decorator puts around the function that was asked for, going by the usual names. */
bool python_is_wrapper(const Location *location);
/* The standard library, installed packages and their C extensions. */
bool python_is_library(const Location *location);
/* Code that a library made with exec() has the same file name as that of `python -c`. */
bool python_is_generated(const Location *location, const Process *process, bool by_library);
/* "Python start-up" and the like, or NULL. */
const char *python_phase(const Sample *sample, bool is_python);
bool python_waits_for_gil(const Sample *sample);
bool python_sleeps(const Recording *recording, const Stack *stack);
bool python_locks(const Recording *recording, const Stack *stack);
/* False if the sample is in no import. */
bool python_import_activity(const Sample *sample, Activity *activity);
