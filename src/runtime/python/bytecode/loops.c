/* Natural loops in the graph of instructions, and the statements that they come from. */
#include "bytecode.h"

/* Steps for each instruction. Real code needs a few; crafted code could need thousands. */
enum { WORK_ALLOWED = 200, EDGES = 3 };

typedef struct {
    Bytecode *bytecode;
    unsigned minor;
    /* Edge EDGES * i + n leaves instruction i. Those that enter one are in a list. */
    int *first_edge, *next_edge;
    int *member_of; /* the header of the last loop that each instruction was found in */
    int *members, member_count;
    int64_t work_left;
} LoopSearch;

static void link_edges(LoopSearch *search)
{
    int count = search->bytecode->count;
    for (int i = 0; i < count; i++)
        search->first_edge[i] = search->member_of[i] = NOWHERE;
    for (int i = 0; i < count; i++) {
        const PythonOp *at = &search->bytecode->instructions[i];
        const int ends[EDGES] = {at->target, at->handler,
                                 falls_through(at) && i + 1 < count ? i + 1 : NOWHERE};
        for (int n = 0; n < EDGES && at->depth != NOWHERE; n++) {
            if (ends[n] == NOWHERE)
                continue;
            search->next_edge[EDGES * i + n] = search->first_edge[ends[n]];
            search->first_edge[ends[n]] = EDGES * i + n;
        }
    }
}

static void add_member(LoopSearch *search, int index, int header)
{
    if (search->member_of[index] != header)
        search->members[search->member_count++] = index;
    search->member_of[index] = header;
}

/* Adds all that leads to `jump` without passing the header. If the function's start does, this
 * is no loop, but the way back from a handler that was placed at the end. */
static bool add_cycle(LoopSearch *search, int header, int jump)
{
    int before = search->member_count;
    bool cycle = true;
    add_member(search, jump, header);
    for (int i = before; cycle && i < search->member_count; i++) {
        cycle = search->members[i] > header && search->work_left-- > 0;
        for (int edge = search->first_edge[search->members[i]]; edge != NOWHERE;
             edge = search->next_edge[edge])
            add_member(search, edge / EDGES, header);
    }
    while (!cycle && search->member_count > before)
        search->member_of[search->members[--search->member_count]] = NOWHERE;
    return cycle;
}

static bool find_members(LoopSearch *search, int header)
{
    bool found = false;
    search->member_count = 0;
    add_member(search, header, header);
    for (int edge = search->first_edge[header]; edge != NOWHERE; edge = search->next_edge[edge])
        if (edge % EDGES == 0 && edge / EDGES >= header)
            found |= add_cycle(search, header, edge / EDGES);
    return found;
}

/* Whether a condition at the loop's top jumps out of it, before any statement has ended. */
static bool starts_with_test(const LoopSearch *search, int header)
{
    const PythonOp *all = search->bytecode->instructions;
    for (int i = header; i < search->bytecode->count && search->member_of[i] == header; i++) {
        if (all[i].role == OP_BRANCH && all[i].target != NOWHERE &&
            search->member_of[all[i].target] != header)
            return true;
        if (all[i].role != OP_BRANCH && all[i].role != OP_JUMP &&
            all[i].depth + all[i].effect <= all[header].depth)
            break;
    }
    return false;
}

/* `while True` leaves an instruction that does nothing: before the header from 3.10, and as the
 * header from 3.14. Before 3.10 it leaves no trace, not even its line. */
static void read_while(const LoopSearch *search, PythonLoop *loop)
{
    const PythonOp *header = &search->bytecode->instructions[loop->header];
    bool tested = starts_with_test(search, loop->header);
    if (search->minor <= 9) {
        loop->endless = !tested;
        return;
    }
    loop->endless = header->role == OP_NOTHING && header->line == loop->line;
    if (search->minor >= 14 || loop->header == 0 || header[-1].role != OP_NOTHING)
        return;
    if (header[-1].line == loop->line ||
        (!tested && !loop->endless && header[-1].line > 0 && header[-1].line < loop->line)) {
        loop->line = header[-1].line;
        loop->endless = true;
    }
}

/* The lines of `break` and `return` are no members, but have the iterator on their stack. */
static void read_for(const Bytecode *bytecode, PythonLoop *loop)
{
    const PythonOp *header = &bytecode->instructions[loop->header];
    loop->line = header->line ?: loop->line;
    bool inside = true;
    for (const PythonOp *at = header + 1; at < bytecode->instructions + header->target; at++) {
        inside = at->depth >= header->depth && (inside || !falls_through(at - 1));
        loop->last_line = MAX(loop->last_line, inside ? at->line : 0);
    }
}

static bool is_jumped_to(const LoopSearch *search, int index)
{
    for (int edge = search->first_edge[index]; edge != NOWHERE; edge = search->next_edge[edge])
        if (edge % EDGES == 0)
            return true;
    return false;
}

/* An inlined comprehension prepares its result between the call and the loop. */
static int name_called_for(const LoopSearch *search, int header)
{
    const PythonOp *all = search->bytecode->instructions;
    int call = header - 1;
    while (call > 0 && all[call].role == OP_ITERATE)
        call--;
    if (call > 0 && all[call].role == OP_SWAP) {
        while (call > 0 && all[call].role != OP_SAVE_LOCAL && all[call].role != OP_ITERATE)
            call--;
        while (call > 0 && (all[call].role == OP_SAVE_LOCAL || all[call].role == OP_ITERATE))
            call--;
    }
    if (call <= 0 || all[call].role != OP_CALL || all[call].argument != 1)
        return NOWHERE;
    int name = call;
    while (name > 0 && all[name].depth > all[call].depth + all[call].effect - 1)
        name--;
    name += all[name].role == OP_PLAIN && all[name + 1].role == OP_NAME; /* an empty slot */
    if (is_jumped_to(search, name + 1) || is_jumped_to(search, call + 1))
        return NOWHERE;
    return all[name].role == OP_GLOBAL ? all[name].argument >> (search->minor >= 11)
           : all[name].role == OP_NAME ? all[name].argument
                                       : NOWHERE;
}

static PythonLoop read_loop(const LoopSearch *search, int header)
{
    const Bytecode *bytecode = search->bytecode;
    const PythonOp *all = bytecode->instructions;
    PythonLoop loop = {.header = header, .outer = all[header].loop, .counts_with = NOWHERE};
    for (int i = 0; i < search->member_count; i++) {
        int line = all[search->members[i]].line;
        loop.line = line && (!loop.line || line < loop.line) ? line : loop.line;
        loop.last_line = MAX(loop.last_line, line);
    }
    int first = header + (all[header].role == OP_TRY && header + 1 < bytecode->count);
    if (all[header].role == OP_FOR) {
        read_for(bytecode, &loop);
        loop.counts_with = name_called_for(search, header);
    } else if (all[first].role != OP_ASYNC_FOR) {
        read_while(search, &loop);
    }
    return loop;
}

/* From 3.10 to 3.13, a `while` repeats its test at the bottom, but `continue` goes to the top. */
static bool is_same_statement(const Bytecode *bytecode, const PythonLoop *loop)
{
    const PythonLoop *outer = bytecode_loop(bytecode, loop->outer);
    return outer && outer->line == loop->line &&
           bytecode->instructions[loop->header].role != OP_FOR &&
           bytecode->instructions[loop->header].depth ==
               bytecode->instructions[outer->header].depth;
}

/* An outer loop's header comes before those of its inner loops. */
void bytecode_find_loops(Bytecode *bytecode, unsigned minor)
{
    size_t count = bytecode->count;
    g_autofree int *first_edge = g_new(int, count), *next_edge = g_new(int, EDGES *count);
    g_autofree int *member_of = g_new(int, count), *members = g_new(int, count);
    LoopSearch search = {bytecode,
                         minor,
                         first_edge,
                         next_edge,
                         member_of,
                         members,
                         .work_left = (int64_t)count * WORK_ALLOWED};
    link_edges(&search);
    for (int header = 0; header < bytecode->count; header++) {
        /* `await` and `yield from` go round a SEND. */
        if (bytecode->instructions[header].role == OP_SEND || !find_members(&search, header))
            continue;
        PythonLoop loop = read_loop(&search, header);
        if (is_same_statement(bytecode, &loop))
            continue;
        for (int i = 0; i < search.member_count; i++)
            bytecode->instructions[members[i]].loop = (int)bytecode->loops->len;
        g_array_append_val(bytecode->loops, loop);
    }
}
