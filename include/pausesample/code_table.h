/* What a compiler has put in a file in place of symbols and debug info, as Go's does. A runtime
 * reads it, and src/symbols then answers from it. Addresses are the file's own. */
#pragma once

#include "pausesample/model.h"

/* A function, or an inlined call of one. Its strings live as long as the table. */
typedef struct {
    Location location;
    int copy; /* tells the inlined calls in one function apart */
} TableCall;

enum { MAX_LISTED_SLOTS = 16 };

/* The room that a caller leaves for arguments and results, as it stands at one instruction. Those
 * that come in registers have their slots last, and may never be stored there. */
typedef struct {
    uint32_t size;
    struct {
        uint8_t offset, size;
        bool stored;
    } slots[MAX_LISTED_SLOTS]; /* the first few numbers and pointers among the arguments */
    unsigned slot_count;
    bool all_stored;
    uint64_t live_pointers; /* by word. In a call, the collector may free what others point at */
} ArgumentRoom;

typedef struct CodeTable {
    /* The name and bounds of the function at `address`; NULL if the table has none. */
    const char *(*function)(struct CodeTable *self, uint64_t address, uint64_t *start,
                            uint64_t *end);
    /* Appends the TableCalls at `address`, innermost first. */
    void (*calls)(struct CodeTable *self, uint64_t address, GArray *calls);
    uint64_t (*entry)(struct CodeTable *self, const char *function); /* 0 if there is none */
    bool (*arguments)(struct CodeTable *self, uint64_t address, ArgumentRoom *room);
    void (*free)(struct CodeTable *self);
} CodeTable;

/* NULL if the file has none. */
typedef CodeTable *CodeTableOpener(int fd);
