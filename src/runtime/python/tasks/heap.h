/* Reading many objects after the pause, a page at a time. The program runs on meanwhile, so any of
 * them may be torn or freed: what cannot be read, or makes no sense, is 0 or "". */
#pragma once

#include "runtime/python/state.h"

typedef struct Heap Heap;

Heap *heap_new(const CPython *runtime, pid_t tid);
void heap_free(Heap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Heap, heap_free)

const PythonLayout *heap_layout(const Heap *heap);
uint64_t heap_number(Heap *heap, uint64_t address, size_t size);
uint64_t heap_word(Heap *heap, uint64_t address);
/* Counts words from the end of the header that all objects have. */
uint64_t heap_member(Heap *heap, uint64_t object, unsigned index);

const char *heap_type(Heap *heap, uint64_t object);
bool heap_is(Heap *heap, uint64_t object, const char *type);
bool heap_inherits(Heap *heap, uint64_t object, const char *type);
const char *heap_text(Heap *heap, uint64_t object);         /* lasts as long as the Heap */
bool heap_real(Heap *heap, uint64_t object, double *value); /* of a float or a small int */

uint64_t heap_lookup(Heap *heap, uint64_t dict, const char *key);
uint64_t heap_attribute(Heap *heap, uint64_t object, const char *name); /* of an instance */
/* Appends the addresses in a list or a set. */
void heap_items(Heap *heap, uint64_t container, GArray *items);
