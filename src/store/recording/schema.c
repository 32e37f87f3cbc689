/* A new field of the model is a row here: older files lack it, and older readers skip it. */
#include "schema.h"

/* Far enough from INT_MAX for arithmetic on neighbouring lines. */
enum { MAX_LINE = 2000000000 };

#define FIELD(owner, member, kind, ...)                                                            \
    {                                                                                              \
        .name = #member, .offset = offsetof(owner, member), .type = FIELD_##kind, __VA_ARGS__      \
    }

static const SchemaField LOCATION[] = {
    FIELD(Location, function, TEXT),
    FIELD(Location, file, TEXT),
    FIELD(Location, module, TEXT),
    FIELD(Location, line, INT, .limit = MAX_LINE),
    FIELD(Location, function_line, INT, .limit = MAX_LINE),
    FIELD(Location, function_end, INT, .limit = MAX_LINE),
    FIELD(Location, object_line, INT, .limit = MAX_LINE),
    FIELD(Location, language, LANGUAGE),
    FIELD(Location, inlined, FLAG),
    FIELD(Location, approximate, FLAG),
    FIELD(Location, unnamed, FLAG),
    FIELD(Location, interpreter, FLAG),
    FIELD(Location, import, TEXT),
    FIELD(Location, clues, TEXT),
    {0},
};

static const SchemaField VALUE[] = {
    FIELD(Value, name, TEXT),
    FIELD(Value, kind, ENUM, .limit = VALUE_OBJECT, .unknown = VALUE_UNKNOWN),
    FIELD(Value, text, TEXT),
    FIELD(Value, number, UINT64),
    FIELD(Value, whole, FLAG),
    FIELD(Value, cut, FLAG),
    FIELD(Value, late, FLAG),
    FIELD(Value, spelled, FLAG),
    {0},
};

static const SchemaField LOOP[] = {
    FIELD(Loop, outer, LINK, .limit = KIND_LOOP),
    FIELD(Loop, id, UINT64, .required = true),
    FIELD(Loop, line, INT, .limit = MAX_LINE),
    FIELD(Loop, last_line, INT, .limit = MAX_LINE),
    FIELD(Loop, scan, TEXT),
    FIELD(Loop, size, UINT64),
    FIELD(Loop, pass, UINT64),
    FIELD(Loop, at_least, FLAG),
    FIELD(Loop, endless, FLAG),
    FIELD(Loop, again, FLAG),
    {0},
};

static const SchemaField FRAME[] = {
    FIELD(Frame, location, LINK, .limit = KIND_LOCATION, .required = true),
    FIELD(Frame, loop, LINK, .limit = KIND_LOOP),
    FIELD(Frame, guessed, FLAG),
    FIELD(Frame, tail_call, FLAG),
    {0},
};

static const SchemaField STACK[] = {FIELD(Stack, cut, TEXT), {0}};

static const SchemaField MACHINE_FRAME[] = {
    FIELD(MachineFrame, module, TEXT),
    FIELD(MachineFrame, build_id, TEXT),
    FIELD(MachineFrame, offset, UINT64),
    FIELD(MachineFrame, is_return, FLAG),
    FIELD(MachineFrame, skipped, INT, .limit = INT_MAX),
    FIELD(MachineFrame, frame_count, INT, .limit = INT_MAX),
    {0},
};

static const SchemaField NO_FIELDS[] = {{0}};

static const SchemaField CALL[] = {
    FIELD(Call, name, TEXT, .required = true),
    FIELD(Call, on, TEXT),
    FIELD(Call, for_gil, FLAG),
    FIELD(Call, for_peer, FLAG),
    FIELD(Call, sealed, FLAG),
    FIELD(Call, end.need, ENUM, .limit = NEED_ANSWER, .unknown = NEED_UNKNOWN),
    FIELD(Call, end.state, ENUM, .limit = PEER_CANNOT_READ, .unknown = PEER_UNKNOWN),
    FIELD(Call, end.pid, INT, .limit = INT_MAX),
    FIELD(Call, peer, TEXT),
    FIELD(Call, timing, ENUM, .limit = TIMING_TIMEOUT, .unknown = TIMING_NONE),
    FIELD(Call, seconds, UINT64),
    FIELD(Call, nanoseconds, UINT64),
    FIELD(Call, detail, TEXT),
    FIELD(Call, bytes, UINT64),
    FIELD(Call, on_vague, FLAG),
    FIELD(Call, on_kind, ENUM, .limit = DESCRIPTOR_ANON_INODE, .unknown = DESCRIPTOR_OTHER),
    FIELD(Call, few_bytes, FLAG),
    FIELD(Call, on_number, INT, .limit = INT_MAX),
    {0},
};

static const SchemaField PROCESS[] = {
    FIELD(Process, pid, INT, .limit = INT_MAX),
    FIELD(Process, name, TEXT),
    FIELD(Process, program, TEXT),
    FIELD(Process, command, TEXT),
    FIELD(Process, definitions, TEXT),
    FIELD(Process, variant, INT, .limit = INT_MAX),
    FIELD(Process, in_core, FLAG),
    FIELD(Process, in_dump, FLAG),
    {0},
};

static const SchemaField RUN[] = {
    FIELD(Recording, pauses_wanted, INT, .limit = INT_MAX),
    FIELD(Recording, merged_runs, INT, .limit = INT_MAX),
    FIELD(Recording, seconds, DOUBLE),
    FIELD(Recording, stopped_us, DOUBLE),
    FIELD(Recording, ending, ENUM, .limit = ENDED_SOMEHOW, .unknown = ENDED_SOMEHOW),
    FIELD(Recording, whole_command, FLAG),
    FIELD(Recording, command_seconds, DOUBLE),
    FIELD(Recording, system, TEXT),
    FIELD(Recording, event, TEXT),
    FIELD(Recording, events, UINT64),
    FIELD(Recording, weighted, FLAG),
    FIELD(Recording, cpus, INT, .limit = INT_MAX),
    FIELD(Recording, quota.cgroup, TEXT),
    FIELD(Recording, quota.cpus, DOUBLE),
    FIELD(Recording, quota.periods, UINT64),
    FIELD(Recording, quota.throttled_periods, UINT64),
    FIELD(Recording, quota.throttled_seconds, DOUBLE),
    {0},
};

static const SchemaField NOTE[] = {FIELD(Note, text, TEXT, .required = true), {0}};

static const SchemaField COUNT[] = {
    FIELD(CallCount, function, TEXT, .required = true),
    FIELD(CallCount, process, TEXT),
    FIELD(CallCount, count, UINT64),
    FIELD(CallCount, seconds, DOUBLE),
    FIELD(CallCount, cost_seconds, DOUBLE),
    FIELD(CallCount, whole_run, FLAG),
    FIELD(CallCount, during_pauses, FLAG),
    FIELD(CallCount, caveat, TEXT),
    {0},
};

static const SchemaField RATE[] = {
    FIELD(Rate, location, LINK, .limit = KIND_LOCATION, .required = true),
    FIELD(Rate, loop, UINT64),
    FIELD(Rate, per_second, DOUBLE),
    FIELD(Rate, passes, DOUBLE),
    FIELD(Rate, at_least, FLAG),
    {0},
};

static const SchemaField PACKAGE[] = {
    FIELD(Package, path, TEXT, .required = true),
    FIELD(Package, name, TEXT, .required = true),
    FIELD(Package, version, TEXT),
    FIELD(Package, from_dpkg, FLAG),
    {0},
};

static const SchemaField OUTLINE[] = {
    FIELD(Outline, build_id, TEXT, .required = true),
    FIELD(Outline, loop, UINT64, .required = true),
    FIELD(Outline, text, TEXT, .required = true),
    {0},
};

static const SchemaField PROGRESS[] = {
    FIELD(FileProgress, path, TEXT, .required = true),
    FIELD(FileProgress, pid, INT, .limit = INT_MAX),
    FIELD(FileProgress, size, UINT64),
    FIELD(FileProgress, first_position, UINT64),
    FIELD(FileProgress, last_position, UINT64),
    FIELD(FileProgress, first_time, DOUBLE),
    FIELD(FileProgress, last_time, DOUBLE),
    {0},
};

static const SchemaField SOURCE[] = {
    FIELD(SourceLine, file, TEXT, .required = true),
    FIELD(SourceLine, line, INT, .limit = MAX_LINE, .required = true),
    FIELD(SourceLine, text, TEXT, .required = true),
    {0},
};

static const SchemaField PAUSE[] = {FIELD(Pause, time, DOUBLE), {0}};

static const SchemaField THREAD[] = {
    FIELD(Sample, process, LINK, .limit = KIND_PROCESS, .required = true),
    FIELD(Sample, tid, INT, .limit = INT_MAX),
    FIELD(Sample, name, TEXT),
    FIELD(Sample, state, ENUM, .limit = THREAD_UNKNOWN, .unknown = THREAD_UNKNOWN),
    FIELD(Sample, stack, LINK, .limit = KIND_STACK, .required = true),
    FIELD(Sample, machine, LINK, .limit = KIND_MACHINE_STACK),
    FIELD(Sample, call, LINK, .limit = KIND_CALL),
    FIELD(Sample, loading, TEXT),
    FIELD(Sample, holder, INT, .limit = INT_MAX),
    FIELD(Sample, wakeups, INT, .limit = UINT_MAX),
    FIELD(Sample, stopped_us, FLOAT),
    FIELD(Sample, cpu_ns, UINT64),
    FIELD(Sample, queued_ns, UINT64),
    FIELD(Sample, counts.minor_faults, UINT64),
    FIELD(Sample, counts.major_faults, UINT64),
    FIELD(Sample, counts.user_ms, UINT64),
    FIELD(Sample, counts.system_ms, UINT64),
    FIELD(Sample, counts.swapped_kb, UINT64),
    FIELD(Sample, kernel, LINK, .limit = KIND_STACK),
    FIELD(Sample, uninterruptible, FLAG),
    FIELD(Sample, holds_gil, FLAG),
    FIELD(Sample, service, ENUM, .limit = SERVICE_NEGLECTS, .unknown = SERVICE_IDLE),
    FIELD(Sample, busy_children, INT, .limit = INT_MAX),
    FIELD(Sample, event_loop, ENUM, .limit = EVENT_LOOP_RUNS, .unknown = EVENT_LOOP_NONE),
    FIELD(Sample, ready_tasks, INT, .limit = INT_MAX),
    FIELD(Sample, task_wait, ENUM, .limit = TASK_HELD, .unknown = TASK_IDLE),
    FIELD(Sample, tasks, INT, .limit = INT_MAX),
    {0},
};

const Schema *schema_of(Kind kind)
{
    static const Schema SCHEMAS[ALL_KINDS] = {
        [KIND_LOCATION] = {"location", LOCATION},
        [KIND_LOOP] = {"loop", LOOP},
        [KIND_FRAME] = {"frame", FRAME},
        [KIND_STACK] = {"stack", STACK},
        [KIND_MACHINE_FRAME] = {"machine_frame", MACHINE_FRAME},
        [KIND_MACHINE_STACK] = {"machine_stack", NO_FIELDS},
        [KIND_CALL] = {"call", CALL},
        [KIND_PROCESS] = {"process", PROCESS},
        [KIND_RUN] = {"run", RUN},
        [KIND_NOTE] = {"note", NOTE},
        [KIND_COUNT] = {"count", COUNT},
        [KIND_RATE] = {"rate", RATE},
        [KIND_PACKAGE] = {"package", PACKAGE},
        [KIND_OUTLINE] = {"outline", OUTLINE},
        [KIND_PROGRESS] = {"progress", PROGRESS},
        [KIND_SOURCE] = {"source", SOURCE},
        [KIND_PAUSE] = {"pause", PAUSE},
        [KIND_THREAD] = {"thread", THREAD},
        [KIND_VALUE] = {"value", VALUE},
    };
    return &SCHEMAS[kind];
}
