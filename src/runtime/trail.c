/* Both ends of a trail. Its records are structs as they are, each followed by its texts. */
#include "trail.h"

#include <string.h>

typedef enum { RECORD_PART, RECORD_MODULE, RECORD_FRAME } RecordKind;

typedef struct {
    RecordKind kind;
    unsigned number; /* the runtime of a part; the Waypoint of a frame */
    uint64_t size;
} RecordHead;

typedef struct {
    int line, function_line, function_end, column, function_column;
    unsigned arg_count, loop_count;
    unsigned inlined, approximate, guessed; /* no padding, since trails are compared */
} FrameHead;

typedef struct {
    uint64_t number;
    unsigned kind, whole, cut, late;
} ArgumentHead;

typedef struct {
    uint64_t id;
    int line, last_line, column;
    unsigned endless;
} LoopHead;

enum { MAX_ARGUMENTS = 16 };

void trail_init(Trail *trail, int64_t taken_ns)
{
    *trail = (Trail){g_array_new(FALSE, FALSE, sizeof(Waypoint)), g_string_new(NULL), taken_ns};
}

GBytes *trail_finish(Trail *trail)
{
    g_autoptr(GArray) waypoints = trail->waypoints;
    uint64_t count = waypoints->len;
    if (trail->records->len == 0) {
        g_string_free(trail->records, TRUE);
        return NULL;
    }
    if (count > 0)
        g_string_prepend_len(trail->records, waypoints->data, (gssize)(count * sizeof(Waypoint)));
    g_string_prepend_len(trail->records, (const char *)&count, sizeof count);
    return g_string_free_to_bytes(trail->records);
}

TrailMark trail_mark(const Trail *trail)
{
    return (TrailMark){trail->waypoints->len, trail->records->len};
}

GBytes *trail_since(const Trail *trail, TrailMark mark)
{
    return g_bytes_new(trail->records->str + mark.records, trail->records->len - mark.records);
}

void trail_rewind(Trail *trail, TrailMark mark)
{
    g_array_set_size(trail->waypoints, mark.waypoints);
    g_string_truncate(trail->records, mark.records);
}

static void put(Trail *trail, const void *bytes, size_t size)
{
    g_string_append_len(trail->records, bytes, (gssize)size);
}

static void put_text(Trail *trail, const char *text)
{
    uint32_t size = text ? strlen(text) + 1 : 0;
    put(trail, &size, sizeof size);
    put(trail, text ?: "", size);
}

static const char *take_text(Cursor *records)
{
    uint32_t size;
    cursor_copy(records, &size, sizeof size);
    const char *text = size ? cursor_take(records, size) : NULL;
    return text && !text[size - 1] ? text : NULL;
}

/* For all that was put since `start`. */
static void put_head(Trail *trail, size_t start, RecordKind kind, unsigned number)
{
    RecordHead head = {kind, number, trail->records->len - start};
    g_string_insert_len(trail->records, (gssize)start, (const char *)&head, sizeof head);
}

static bool take_record(Cursor *records, RecordHead *head, Cursor *body)
{
    cursor_copy(records, head, sizeof *head);
    const void *bytes = cursor_take(records, head->size);
    *body = cursor_over(bytes, head->size);
    return !records->failed;
}

void trail_begin(Trail *trail, unsigned runtime)
{
    put_head(trail, trail->records->len, RECORD_PART, runtime);
}

void trail_add_module(Trail *trail, const char *path, const char *problem)
{
    size_t start = trail->records->len;
    put_text(trail, path);
    put_text(trail, problem);
    put_head(trail, start, RECORD_MODULE, 0);
}

void trail_add_waypoint(Trail *trail, Waypoint waypoint)
{
    g_array_append_val(trail->waypoints, waypoint);
}

void trail_add_frame(Trail *trail, const TrailFrame *frame)
{
    const Location *at = &frame->location;
    size_t start = trail->records->len;
    FrameHead head = {at->line,
                      at->function_line,
                      at->function_end,
                      frame->column,
                      frame->function_column,
                      MIN(frame->arg_count, MAX_ARGUMENTS),
                      frame->loop_count,
                      at->inlined,
                      at->approximate,
                      frame->guessed};
    put(trail, &head, sizeof head);
    put_text(trail, at->function);
    put_text(trail, at->file);
    put_text(trail, at->module);
    put_text(trail, at->import);
    for (const Value *arg = frame->args; arg < frame->args + head.arg_count; arg++) {
        put(trail, &(ArgumentHead){arg->number, arg->kind, arg->whole, arg->cut, arg->late},
            sizeof(ArgumentHead));
        put_text(trail, arg->name);
        put_text(trail, arg->text);
    }
    for (unsigned i = 0; i < frame->loop_count; i++) {
        const Loop *loop = &frame->loops[i];
        put(trail,
            &(LoopHead){loop->id, loop->line, loop->last_line, frame->loop_columns[i],
                        loop->endless},
            sizeof(LoopHead));
    }
    put_head(trail, start, RECORD_FRAME, trail->waypoints->len - 1);
}

static bool take_frame(Cursor *body, TrailFrame *frame, Value args[static MAX_ARGUMENTS])
{
    FrameHead head;
    cursor_copy(body, &head, sizeof head);
    if (head.arg_count > MAX_ARGUMENTS || head.loop_count > MAX_LOOP_DEPTH)
        return false;
    *frame = (TrailFrame){{.line = head.line,
                           .function_line = head.function_line,
                           .function_end = head.function_end,
                           .inlined = head.inlined,
                           .approximate = head.approximate},
                          head.column,
                          head.function_column,
                          .args = args,
                          .arg_count = head.arg_count,
                          .loop_count = head.loop_count,
                          .guessed = head.guessed};
    frame->location.function = take_text(body);
    frame->location.file = take_text(body);
    frame->location.module = take_text(body);
    frame->location.import = take_text(body);
    for (Value *arg = args; arg < args + head.arg_count; arg++) {
        ArgumentHead own;
        cursor_copy(body, &own, sizeof own);
        *arg = (Value){.number = own.number,
                       .kind = own.kind,
                       .whole = own.whole,
                       .cut = own.cut,
                       .late = own.late};
        arg->name = take_text(body);
        arg->text = take_text(body);
    }
    for (unsigned i = 0; i < head.loop_count; i++) {
        LoopHead own;
        cursor_copy(body, &own, sizeof own);
        frame->loops[i] = (Loop){
            .id = own.id, .line = own.line, .last_line = own.last_line, .endless = own.endless};
        frame->loop_columns[i] = own.column;
    }
    return !body->failed;
}

bool trail_next_part(const ThreadSnapshot *thread, Cursor *rest, TrailPart *part)
{
    if (!rest->next && thread->trail) {
        unsigned count;
        thread_waypoints(thread, &count);
        *rest = cursor_over(g_bytes_get_data(thread->trail, NULL), g_bytes_get_size(thread->trail));
        cursor_take(rest, sizeof(uint64_t) + count * sizeof(Waypoint));
    }
    RecordHead head;
    Cursor body;
    if (!take_record(rest, &head, &body))
        return false;
    *part = (TrailPart){head.number, *rest};
    for (Cursor ahead = *rest; take_record(&ahead, &head, &body) && head.kind != RECORD_PART;)
        *rest = ahead;
    part->records.left -= rest->left;
    return true;
}

static const Frame *record_frame(Weave *weave, const TrailFrame *walked)
{
    Recording *recording = weave->recording;
    Frame frame = {recording_location(recording, &walked->location), walked->args,
                   walked->arg_count, .guessed = walked->guessed};
    const char *source = walked->location.file;
    if (source && *source == '/')
        weave->want_source(weave, frame.location, source);
    for (unsigned i = 0; i < walked->loop_count; i++) {
        Loop loop = walked->loops[i];
        loop.outer = frame.loop;
        frame.loop = recording_loop(recording, &loop);
    }
    return recording_frame(recording, &frame);
}

const char *trail_weave(Weave *weave, Cursor records, const char *language, TrailPlacer *place)
{
    unsigned count;
    const Waypoint *waypoints = thread_waypoints(weave->thread, &count);
    g_autofree const FrameGroup **groups = g_new0(const FrameGroup *, count + 1);
    for (const FrameGroup *group = weave->groups; group < weave->groups + weave->group_count;
         group++)
        if (group->waypoint)
            groups[group->waypoint - waypoints] = group;
    const char *module = NULL;
    const FrameGroup *last = NULL;
    RecordHead head;
    for (Cursor body; take_record(&records, &head, &body);) {
        if (head.kind == RECORD_MODULE) {
            const char *path = take_text(&body), *problem = take_text(&body);
            module = problem ? NULL : path;
            if (problem)
                recording_add_note(weave->recording, "%s", problem);
            continue;
        }
        const FrameGroup *group = groups[MIN(head.number, count)];
        TrailFrame frame;
        Value args[MAX_ARGUMENTS];
        if (!group || !take_frame(&body, &frame, args))
            continue;
        frame.location.language = language;
        if (place)
            place(weave, &frame);
        if (group != last)
            g_ptr_array_set_size(group->frames, 0);
        last = group;
        g_ptr_array_add(group->frames, (Frame *)record_frame(weave, &frame));
    }
    return module;
}

void weave_relocate(Weave *weave, const FrameGroup *group, unsigned index, const Location *location)
{
    Frame frame = *(const Frame *)group->frames->pdata[index];
    frame.location = recording_location(weave->recording, location);
    group->frames->pdata[index] = (Frame *)recording_frame(weave->recording, &frame);
}

void weave_hide(Weave *weave, const FrameGroup *group)
{
    for (unsigned i = 0; i < group->frames->len; i++) {
        Location location = *((const Frame *)group->frames->pdata[i])->location;
        location.interpreter = !language_of(&location);
        weave_relocate(weave, group, i, &location);
    }
}

void weave_add_frame(Weave *weave, GPtrArray *frames, Location location)
{
    Frame frame = {.location = recording_location(weave->recording, &location)};
    g_ptr_array_add(frames, (Frame *)recording_frame(weave->recording, &frame));
}

GHashTable *weave_table(Weave *weave, const char *name, GDestroyNotify free_value)
{
    GHashTable *table = g_hash_table_lookup(weave->kept, name);
    if (!table) {
        table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
        g_hash_table_insert(weave->kept, (char *)name, table);
    }
    return table;
}
