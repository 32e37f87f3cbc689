#include "pausesample/target.h"

#include "access.h"
#include "process.h"

#include <sys/epoll.h>
#include <unistd.h>

#define SURVEY_NS (20 * NS_PER_MS)

struct Capture {
    CaptureOptions options;
    Tools tools;
    Files *files;
    GPtrArray *subjects;
    int epoll_fd;
    Snapshot *unfinished;
    unsigned next_subject;
};

Capture *capture_new(const CaptureOptions *options)
{
    Capture *capture = g_new0(Capture, 1);
    capture->options = *options;
    capture->tools.no_stop = options->no_stop;
    placement_init(&capture->tools.placement);
    capture->files = files_new();
    capture->subjects = g_ptr_array_new_with_free_func((GDestroyNotify)subject_free);
    capture->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    return capture;
}

void capture_free(Capture *capture)
{
    g_clear_pointer(&capture->unfinished, snapshot_free);
    g_clear_pointer(&capture->tools.copier, copier_free);
    g_clear_pointer(&capture->tools.perf, perf_free);
    g_ptr_array_unref(capture->subjects);
    files_free(capture->files);
    close(capture->epoll_fd);
    g_free(capture);
}

static bool check_perf(Capture *capture, GError **error)
{
    int refusal = perf_refusal(tools_perf(&capture->tools));
    if (refusal == 0)
        return true;
    return fail(error,
                "--no-stop needs perf_event_open, which the kernel refuses (%s). Run with sudo, "
                "set kernel.perf_event_paranoid to 2 or less, or in a container add `--cap-add "
                "PERFMON`; or leave out --no-stop.",
                g_strerror(refusal));
}

bool capture_add(Capture *capture, pid_t pid, GError **error)
{
    for (unsigned i = 0; i < capture->subjects->len; i++)
        if (subject_pid(capture->subjects->pdata[i]) == pid)
            return true;
    int dir_fd = access_open(pid, capture->options.no_stop, error);
    if (dir_fd < 0)
        return false;
    g_ptr_array_add(capture->subjects,
                    subject_new(pid, dir_fd, capture->epoll_fd, capture->options.arguments));
    return !capture->options.no_stop || check_perf(capture, error);
}

void capture_survey(Capture *capture)
{
    enum { LOOK_INTERVAL_US = 100, LOOKS_PER_FULL_LOOK = 16 };
    int64_t end = clock_ns() + SURVEY_NS;
    for (unsigned look = 0; !capture->options.no_stop && clock_ns() < end; look++) {
        for (unsigned i = 0; i < capture->subjects->len; i++)
            subject_survey(capture->subjects->pdata[i], &capture->tools,
                           look % LOOKS_PER_FULL_LOOK == 0);
        placement_move(&capture->tools.placement);
        g_usleep(LOOK_INTERVAL_US);
    }
}

unsigned capture_thread_count(const Capture *capture)
{
    unsigned count = 0;
    for (unsigned i = 0; i < capture->subjects->len; i++)
        count += subject_thread_count(capture->subjects->pdata[i]);
    return count;
}

int capture_exit_fd(const Capture *capture)
{
    return capture->epoll_fd;
}

bool capture_has_processes(Capture *capture)
{
    struct epoll_event event;
    while (epoll_wait(capture->epoll_fd, &event, 1, 0) > 0)
        continue;
    for (unsigned i = capture->subjects->len; i-- > 0;)
        if (subject_has_exited(capture->subjects->pdata[i]))
            g_ptr_array_remove_index(capture->subjects, i);
    return capture->subjects->len > 0;
}

Snapshot *capture_pause(Capture *capture, int64_t time_ns)
{
    if (!capture->tools.copier) /* made here, in the helper: a fork would undo its warming */
        capture->tools.copier = copier_new();
    if (!capture->unfinished) {
        capture->unfinished = snapshot_new(time_ns);
        capture->next_subject = 0;
    }
    capture->tools.tracer_is_stuck = false;
    capture->tools.sleepers_only = capture->unfinished->time_ns == TIME_OF_WARM_UP;
    for (; capture->next_subject < capture->subjects->len; capture->next_subject++)
        if (!subject_capture(capture->subjects->pdata[capture->next_subject], &capture->tools,
                             capture->files, capture->unfinished))
            return NULL;
    placement_move(&capture->tools.placement);
    return g_steal_pointer(&capture->unfinished);
}
