/* Memory runs out at each allocation of a rescued task in turn, and all must work afterwards. */
#include "pausesample/model.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { MAX_SPARE_BYTES = 4096, MAX_TEXTS = 200, STACK_BYTES = 256 << 10, HANG_SECONDS = 60 };

static void make_containers(void *data G_GNUC_UNUSED)
{
    GQueue queue = G_QUEUE_INIT;
    for (int i = 0; i < 1000; i++)
        g_queue_push_tail(&queue, g_array_new(FALSE, FALSE, 1));
    g_queue_clear_full(&queue, (GDestroyNotify)g_array_unref);
}

static void make_errors(void *data G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    fail(&error, "%s", g_strerror(EMFILE));
    g_free(g_file_read_link("/", NULL));
    g_free(g_filename_from_uri("none", NULL, NULL));
}

static Recording *recording;
static const char *texts[MAX_TEXTS];

/* A text that was interned before the shortage must be found again after it. */
static void intern_texts(void *data G_GNUC_UNUSED)
{
    for (int i = 0; i < MAX_TEXTS; i++) {
        char name[16];
        snprintf(name, sizeof name, "text %d", i);
        const char *text = recording_text(recording, name);
        if (texts[i] && texts[i] != text)
            raise(SIGKILL);
        texts[i] = text;
    }
}

static void do_nothing(void *data G_GNUC_UNUSED)
{
}

/* Returns the blocks as a list. */
static void **take_all_memory(void)
{
    void **taken = NULL;
    for (size_t size = 2048; size > 0; size -= 16)
        for (void **block; (block = malloc(size - 8)); taken = block)
            *block = taken;
    return taken;
}

/* Whether the task failed. */
static bool starve_twice(void (*task)(void *), size_t spare_bytes)
{
    struct rlimit usual;
    getrlimit(RLIMIT_DATA, &usual);
    rescue_run(do_nothing, NULL);
    bool failed = false;
    for (int round = 0; round < 2; round++) {
        void *volatile spare = malloc(spare_bytes);
        setrlimit(RLIMIT_DATA, &(struct rlimit){1, usual.rlim_max});
        void **taken = take_all_memory();
        free(spare);
        failed |= rescue_run(task, NULL) != 0;
        setrlimit(RLIMIT_DATA, &usual);
        for (void **next; taken; taken = next) {
            next = *taken;
            free(taken);
        }
        task(NULL);
        make_errors(NULL);
    }
    return failed;
}

static void starve_at_each_point(void (*task)(void *))
{
#ifdef __SANITIZE_ADDRESS__
    g_test_skip("ASan ends the program when memory runs out");
    return;
#endif
    /* With no memory at all, GLib's complaint recurses until the stack is full. */
    setrlimit(RLIMIT_STACK, &(struct rlimit){STACK_BYTES, STACK_BYTES});
    unsigned failures = 0;
    for (size_t spare_bytes = 8; spare_bytes < MAX_SPARE_BYTES; spare_bytes += 16) {
        pid_t child = fork();
        if (child == 0) {
            alarm(HANG_SECONDS);
            close(STDOUT_FILENO); /* GLib's complaints are not test results */
            close(STDERR_FILENO);
            _exit(starve_twice(task, spare_bytes));
        }
        int status;
        g_assert_cmpint(waitpid(child, &status, 0), ==, child);
        g_assert_true(WIFEXITED(status));
        failures += WEXITSTATUS(status);
    }
    g_assert_cmpuint(failures, >, 0);
}

static void containers_leave_no_lock_held(void)
{
    starve_at_each_point(make_containers);
}

static void errors_leave_no_lock_held(void)
{
    starve_at_each_point(make_errors);
}

static void recording_stays_whole(void)
{
    recording = recording_new();
    recording_text(recording, "allocates the room for texts");
    starve_at_each_point(intern_texts);
    recording_free(recording);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rescue/containers", containers_leave_no_lock_held);
    g_test_add_func("/rescue/errors", errors_leave_no_lock_held);
    g_test_add_func("/rescue/recording", recording_stays_whole);
    return g_test_run();
}
