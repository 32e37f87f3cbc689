/* Node's imports in stacks where the collector has moved functions away. Frames are outermost
 * first, separated by ";": "function@file", perhaps with ",ARGUMENT" after it, or "?" if unread. */
#include "runtime/v8/state.h"
#include "sketch.h"

#define CJS "@node:internal/modules/cjs/loader"
#define MAIN "Module._load" CJS ",/app/app.js,null,true;" JS_TOP_LEVEL "@/app/app.js;"
#define LOAD(name) "Module._load" CJS "," name ",parent,false;"
#define READ(name) "Module.load" CJS ",/app/node_modules/" name "/index.js;"
#define RUN(name) JS_TOP_LEVEL "@/app/node_modules/" name "/index.js"

static const Frame *parse_frame(Recording *recording, const char *word)
{
    g_auto(GStrv) parts = g_strsplit_set(word, "@,", 5);
    Location location = {.language = JAVASCRIPT_LANGUAGE.name};
    Value args[3];
    unsigned count = 0;
    if (parts[1]) {
        location = (Location){parts[0], parts[1], .line = 1, .language = location.language};
        for (; parts[2 + count]; count++)
            args[count] = (Value){"argument", parts[2 + count], .kind = VALUE_TEXT, .whole = true};
    }
    return recording_frame(recording,
                           &(Frame){recording_location(recording, &location), args, count});
}

static void add_pauses(Recording *recording, unsigned times, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, ";", -1);
    unsigned depth = g_strv_length(words);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (unsigned i = depth; i-- > 0;)
        g_ptr_array_add(frames, (Frame *)parse_frame(recording, words[i]));
    Image image = {.folder = "/app", .command = "node app.js"};
    v8_mark_imports(&(Weave){recording, &(ThreadSnapshot){.image = &image},
                             &(FrameGroup){.frames = frames}, .group_count = 1});
    Sample sample = sketch_sample(recording, (Sketch){"main:1"}, 1);
    sample.stack = recording_stack(recording, &(Stack){(const Frame **)frames->pdata, depth});
    while (times-- > 0)
        recording_add_pause(recording, recording->pauses->len * 0.1, &sample, 1);
}

static void check_imports(const Recording *recording, const char *expected)
{
    g_autoptr(Analysis) analysis = analyze(recording);
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < analysis->imports->len; i++) {
        const Import *import = analysis->imports->pdata[i];
        g_string_append_printf(text, "%s %u, under %s, from %s; ", import->location->import,
                               import->seen,
                               import->importer ? import->importer->location->import : "none",
                               import->location->file ?: "?");
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_a_module_keeps_its_name_and_importer(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_pauses(recording, 1, MAIN LOAD("outer") "?;?;" LOAD("slow") READ("slow") "?;" RUN("slow"));
    add_pauses(recording, 9, MAIN LOAD("outer") RUN("outer") ";" LOAD("slow") RUN("slow"));
    check_imports(recording,
                  "slow/index.js 10, under outer/index.js, from /app/node_modules/outer/index.js; "
                  "outer/index.js 9, under none, from /app/app.js; ");
}

static void test_a_module_is_not_put_on_the_line_of_another(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_pauses(recording, 5, MAIN LOAD("outer") "?;?;" RUN("slow"));
    check_imports(recording, "");
}

static void test_unread_code_is_not_the_loading_of_es_modules(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_pauses(recording, 5, "run@node:internal/modules/esm/module_job;?");
    check_imports(recording, "");
}

static void test_a_search_goes_by_what_was_asked_for(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_pauses(recording, 5, MAIN LOAD("outer") "Module._findPath" CJS);
    check_imports(recording, "outer 5, under none, from /app/app.js; ");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/node-imports/name-and-importer", test_a_module_keeps_its_name_and_importer);
    g_test_add_func("/node-imports/line", test_a_module_is_not_put_on_the_line_of_another);
    g_test_add_func("/node-imports/es-modules", test_unread_code_is_not_the_loading_of_es_modules);
    g_test_add_func("/node-imports/search", test_a_search_goes_by_what_was_asked_for);
    return g_test_run();
}
