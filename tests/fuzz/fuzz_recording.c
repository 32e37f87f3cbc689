/* Recordings: through the reader, a merge, the writer, the analysis, every view and a diff. */
#include "fuzz.h"
#include "pausesample/diff_report.h"
#include "pausesample/store.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

/* Mends the checksums, which no mutation would get past. */
static GString *resealed(const uint8_t *data, size_t size)
{
    static const char CHECK[] = "\ncheck ";
    GString *text = g_string_new_len((const char *)data, size);
    uLong crc = 0;
    for (char *summed = text->str, *at = summed; (at = strstr(at, CHECK)); at++) {
        char *digits = at + strlen(CHECK), sum[9];
        crc = crc32_z(crc, (const Bytef *)summed, at + 1 - summed);
        summed = at + 1;
        g_snprintf(sum, sizeof sum, "%08lx", crc);
        if (strcspn(digits, "\n") == 8)
            memcpy(digits, sum, 8);
    }
    return text;
}

static Recording *load(const char *bytes, size_t size, unsigned copies, bool no_values)
{
    int fd = memfd_create("recording", 0);
    g_assert_cmpint(write(fd, bytes, size), ==, size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    Recording *recording = store_load((const char *[]){path, path}, copies,
                                      &(LoadOptions){.no_values = no_values}, NULL);
    close(fd);
    return recording;
}

static void check_round_trip(const Recording *recording)
{
    char *bytes;
    size_t size;
    FILE *out = open_memstream(&bytes, &size);
    store_write(recording, out);
    fclose(out);
    g_autoptr(Recording) again = load(bytes, size, 1, false);
    free(bytes);
    g_assert_nonnull(again);
    g_assert_cmpuint(again->pauses->len, ==, recording->pauses->len);
}

static void show(const Analysis *analysis, const Analysis *other, unsigned width)
{
    static const char *const VIEWS[] = {"findings", "tree", "pauses", "pause=1", "imports"};
    FILE *out = fopen("/dev/null", "w");
    for (size_t i = 0; i < G_N_ELEMENTS(VIEWS); i++)
        report_write(analysis, &(ReportOptions){.view = VIEWS[i], .width = width}, out, NULL);
    report_write(analysis, &(ReportOptions){.format = "json"}, out, NULL);
    g_autoptr(Diff) diff = diff_new(other, analysis);
    diff_report_write(diff, &(ReportOptions){.width = width}, out);
    diff_report_write(diff, &(ReportOptions){.format = "json"}, out);
    fclose(out);
}

static GBytes *seed(void)
{
    g_autofree char *path =
        g_build_filename(g_getenv("TARGETS"), "../recordings/version1.txt", NULL);
    char *text;
    size_t size;
    g_assert_true(g_file_get_contents(path, &text, &size, NULL));
    return g_bytes_new_take(text, size);
}

static Recording *baseline;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = resealed(data, size);
    g_autoptr(Recording) recording = load(text->str, text->len, 1 + size % 2, size % 5 == 0);
    if (!recording ||
        recording->pauses->len > 1000) /* as folded stacks, one line can give a million */
        return 0;
    if (size % 2 == 0)
        check_round_trip(recording);
    AnalysisOptions options = {.count_idle = size % 3 == 0, .native = size % 7 == 0};
    g_autoptr(Analysis) analysis = analysis_new(recording, &options, NULL);
    g_autoptr(Analysis) other = analysis_new(baseline, &options, NULL);
    show(analysis, other, size % 120);
    return 0;
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_autoptr(GBytes) bytes = seed();
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    fuzz_seed(text, size);
    baseline = load(text, size, 1, false);
    return 0;
}
