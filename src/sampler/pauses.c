#include "pauses.h"

#include "schedule.h"
#include "wire.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Beyond this the schedule waits for the front process, so that memory stays bounded. */
enum { MAX_QUEUED_BYTES = 64 << 20 };
/* With more, reading the sleepers for the first time would make the next pauses late. */
enum { MAX_THREADS_WITHOUT_WARM_UP = 100 };

typedef struct {
    Capture *capture;
    const SamplerOptions *options;
    Sender *sender;
    int socket, signal_fd;
    Schedule schedule;
    int64_t start_ns;
    bool mid_pause;
    Ending ending;
} Run;

static bool end_with(Run *run, Ending ending)
{
    run->ending = ending;
    return false;
}

/* Sends what is queued meanwhile. False if sampling must end. */
static bool wait_until(Run *run, int64_t moment_ns)
{
    enum { FRONT, FINISH, SIGNAL, EXIT, COUNT };
    for (;;) {
        if (!sender_flush(run->sender))
            return end_with(run, ENDED_BY_USER);
        size_t queued = sender_queued_bytes(run->sender);
        struct pollfd fds[COUNT] = {
            [FRONT] = {run->socket, queued > 0 ? POLLOUT : 0, 0},
            [FINISH] = {run->options->finish_fd, POLLIN, 0},
            [SIGNAL] = {run->signal_fd, POLLIN, 0},
            [EXIT] = {capture_exit_fd(run->capture), POLLIN, 0},
        };
        int64_t left = MAX(moment_ns - clock_ns(), 0);
        /* poll may be late by a thousandth of its timeout, so approach in steps. */
        left -= left > 10 * NS_PER_MS ? left / 100 : 0;
        struct timespec timeout = {left / NS_PER_S, left % NS_PER_S};
        bool has_room = queued < MAX_QUEUED_BYTES;
        ppoll(fds, COUNT, has_room ? &timeout : NULL, NULL);
        if (fds[FRONT].revents & (POLLHUP | POLLERR) || fds[FINISH].revents || fds[SIGNAL].revents)
            return end_with(run, ENDED_BY_USER);
        if (fds[EXIT].revents && !capture_has_processes(run->capture))
            return end_with(run, ENDED_BY_EXIT);
        if (has_room && clock_ns() >= moment_ns)
            return true;
    }
}

static bool take_pauses(void *data)
{
    Run *run = data;
    for (;;) {
        int64_t moment_ns;
        if (!run->mid_pause && (!schedule_next(&run->schedule, &moment_ns) ||
                                !wait_until(run, run->start_ns + moment_ns)))
            return true;
        g_autoptr(Snapshot) snapshot = capture_pause(run->capture, clock_ns() - run->start_ns);
        run->mid_pause = !snapshot;
        if (!snapshot)
            return false;
        if (snapshot->threads->len == 0 && !capture_has_processes(run->capture)) {
            run->ending = ENDED_BY_EXIT;
            return true;
        }
        sender_add_pause(run->sender, snapshot);
    }
}

static bool warm_up(void *data)
{
    Run *run = data;
    g_autoptr(Snapshot) sleepers = capture_pause(run->capture, TIME_OF_WARM_UP);
    if (sleepers)
        sender_add_pause(run->sender, sleepers);
    return sleepers != NULL;
}

static int open_signal_fd(void)
{
    sigset_t polite;
    sigemptyset(&polite);
    sigaddset(&polite, SIGTERM);
    return signalfd(-1, &polite, SFD_CLOEXEC);
}

void pauses_take(Capture *capture, const SamplerOptions *options, int socket)
{
    Run run = {capture, options, sender_new(socket), socket, .signal_fd = open_signal_fd()};
    schedule_init(&run.schedule, options->pauses, options->duration_ns, options->seed);
    bool ready = wait_until(&run, clock_ns() + options->delay_ns);
    if (ready)
        capture_survey(capture);
    if (ready && capture_thread_count(capture) > MAX_THREADS_WITHOUT_WARM_UP)
        helper_run_tracer(warm_up, &run);
    run.start_ns = clock_ns();
    if (ready)
        helper_run_tracer(take_pauses, &run);

    sender_add_summary(run.sender, &(Summary){run.ending, clock_ns() - run.start_ns});
    while (sender_flush(run.sender) && sender_queued_bytes(run.sender) > 0)
        poll(&(struct pollfd){socket, POLLOUT, 0}, 1, -1);
    schedule_clear(&run.schedule);
    sender_free(run.sender);
    close(run.signal_fd);
}
