#include "sampler/schedule.h"
#include "target/capture/perf.h"
#include "target/proc/access.h"
#include "target/proc/procfs.h"

#include <string.h>

static void one_moment_in_each_slice(void)
{
    enum { COUNT = 10000, SLICE = 1000, BINS = 10 };
    unsigned bins[BINS] = {0}, taken = 0;
    Schedule schedule;
    schedule_init(&schedule, COUNT, (int64_t)COUNT * SLICE, 1);
    for (int64_t moment; schedule_next(&schedule, 0, &moment); taken++) {
        g_assert_cmpint(moment / SLICE, ==, taken);
        bins[moment % SLICE * BINS / SLICE]++;
    }
    schedule_clear(&schedule);
    g_assert_cmpuint(taken, ==, COUNT);
    for (int i = 0; i < BINS; i++) /* seeded; fewer than one seed in 10^9 would fail */
        g_assert_cmpfloat_with_epsilon(bins[i], 1000, 200);
}

static void yama_is_named(void)
{
    static const char *const ways_out[] = {"", "ptrace_scope=0", "sudo", "reboot"};
    for (int scope = 1; scope <= 3; scope++) {
        g_autoptr(GError) error = NULL;
        access_explain(&(Refusal){.pid = 7, .our_uid = 9, .their_uid = 9, .yama_scope = scope},
                       &error);
        g_assert_nonnull(strstr(error->message, "Yama"));
        g_assert_nonnull(strstr(error->message, ways_out[scope]));
    }
}

static void stat_with_a_hostile_name(void)
{
    g_autoptr(GString) text = g_string_new("7 (a) Z 1 (\nb) S");
    for (int field = 4; field <= 52; field++)
        g_string_append_printf(text, " %d", field);
    TaskStat stat;
    g_assert_true(proc_parse_stat(text->str, &stat));
    g_assert_cmpstr(stat.name, ==, "a) Z 1 (\nb");
    g_assert_cmpint(stat.state, ==, 'S');
    g_assert_cmpint(stat.parent, ==, 4);
    g_assert_cmpint(stat.cpu, ==, 39);
    g_assert_false(proc_parse_stat("7 (a) S 1 2", &stat));
}

static void syscall_lines(void)
{
    TaskSyscall at;
    g_assert_true(proc_parse_syscall(arch_native(), "running\n", NULL, &at) && at.running);
    g_assert_true(proc_parse_syscall(arch_native(), "-1 0x10 0x20\n", NULL, &at));
    g_assert_true(at.call.id == SYSCALL_NONE && at.registers.sp == 16 && at.registers.pc == 32);
    g_assert_true(
        proc_parse_syscall(arch_native(), "7 0x1 0x2 0x3 0x4 0x5 0x6 0x10 0x20\n", NULL, &at));
    g_assert_true(at.call.id == SYSCALL_POLL && at.call.args[5] == 6 && at.registers.pc == 32);
    g_assert_false(proc_parse_syscall(arch_native(), "7 0x1\n", NULL, &at));
}

static void perf_advice_fits_the_level(void)
{
    g_assert_nonnull(strstr(perf_advice_at(2), "PERFMON"));
    for (int level = 3; level <= 4; level++) {
        g_assert_null(strstr(perf_advice_at(level), "PERFMON"));
        g_assert_nonnull(strstr(perf_advice_at(level), "perf_event_paranoid=2"));
    }
}

static void maps_with_odd_paths(void)
{
    GStringChunk *paths = g_string_chunk_new(64);
    g_autoptr(GArray) maps = maps_parse("1000-2000 r-xp 00003000 08:01 42    /a b\\012c (deleted)\n"
                                        "garbage\n"
                                        "3000-4000 rw-s 00000000 00:00 0 \n",
                                        paths);
    const Mapping *code = maps_find(maps, 0x1fff), *data = maps_find(maps, 0x3000);
    g_assert_cmpstr(code->path, ==, "/a b\nc");
    g_assert_true(code->deleted && code->executable && code->offset == 0x3000 && code->inode == 42);
    g_assert_true(data->writable && data->shared && !*data->path);
    g_assert_null(maps_find(maps, 0x2000));
    g_string_chunk_free(paths);
}

static void memory_reads_span_ranges_and_stop_at_gaps(void)
{
    Memory memory;
    char out[8] = "";
    memory_init(&memory);
    memory_add(&memory, 100, "abc", 3);
    memory_add(&memory, 102, "XYZ", 3);
    g_assert_cmpuint(memory_read(&memory, 101, out, 7), ==, 4);
    g_assert_cmpstr(out, ==, "bcYZ");
    g_assert_cmpuint(memory_read(&memory, 99, out, 7), ==, 0);
    memory_clear(&memory);
}

static void any_bytes_become_printable(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        char bytes[12] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)g_rand_int_range(random, 1, 256);
        g_autofree char *text = text_printable(bytes);
        g_autofree char *cut = text_shortened(text, round % 9);
        g_assert_true(g_utf8_validate(text, -1, NULL));
        g_assert_cmpuint(text_width(cut), <=, round % 9);
        for (const char *c = text; *c; c = g_utf8_next_char(c))
            g_assert_false(g_unichar_iscntrl(g_utf8_get_char(c)));
    }
}

static void an_image_like_another_keeps_its_cpu_and_names(void)
{
    const Arch foreign = {.name = "foreign"};
    Image *first = image_new();
    first->arch = &foreign;
    first->program = g_string_chunk_insert(first->strings, "/bin/program");
    image_add_mapping(first, (Mapping){.end = 1, .path = ""});
    g_autoptr(Image) second = image_new_like(first);
    image_unref(first);
    g_assert_true(second->arch == &foreign);
    g_assert_cmpstr(second->program, ==, "/bin/program");
    g_assert_cmpuint(second->mappings->len, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schedule/one-moment-in-each-slice", one_moment_in_each_slice);
    g_test_add_func("/access/yama-is-named", yama_is_named);
    g_test_add_func("/procfs/stat-with-a-hostile-name", stat_with_a_hostile_name);
    g_test_add_func("/procfs/syscall-lines", syscall_lines);
    g_test_add_func("/perf/advice", perf_advice_fits_the_level);
    g_test_add_func("/maps/odd-paths", maps_with_odd_paths);
    g_test_add_func("/image/like-another", an_image_like_another_keeps_its_cpu_and_names);
    g_test_add_func("/memory/reads", memory_reads_span_ranges_and_stop_at_gaps);
    g_test_add_func("/text/any-bytes-become-printable", any_bytes_become_printable);
    return g_test_run();
}
