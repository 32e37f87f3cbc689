#include "live.h"

#include "sampler/schedule.h"
#include "wire.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Beyond this the schedule waits for the front process, so that memory stays bounded. */
enum { MAX_QUEUED_BYTES = 64 << 20 };
/* A live view has no use for pauses that were taken while it was suspended. */
enum { MAX_QUEUED_BYTES_LIVE = 1 };
/* With more, reading the sleepers for the first time would make the next pauses late. */
enum { MAX_THREADS_WITHOUT_WARM_UP = 100 };

enum { BACKLOG_INTERVAL_US = 1000 };

#define LEAST_CUT_RUN_NS (250 * NS_PER_MS)
/* How long before each pause new processes are looked for, and watched. */
#define LOOK_AHEAD_NS (5 * NS_PER_MS)

typedef struct {
    Capture *capture;
    const SamplerOptions *options;
    Sender *sender;
    int socket, signal_fd;
    int event_fd; /* -1 without --event */
    EventTotals events;
    Command *command; /* NULL without one */
    Schedule schedule;
    Peers *peers;
    int64_t start_ns;
    int64_t last_pause_ns; /* when it began, since the start */
    bool mid_pause;
    Ending ending;
} PauseLoop;

static bool end_with(PauseLoop *run, Ending ending)
{
    run->ending = ending;
    return false;
}

static bool target_is_gone(PauseLoop *run)
{
    return run->command ? command_has_ended(run->command) : !capture_has_processes(run->capture);
}

/* Takes one pending signal. */
static bool is_told_to_end(const PauseLoop *run)
{
    struct signalfd_siginfo info;
    return read(run->signal_fd, &info, sizeof info) > 0 && info.ssi_signo == SIGTERM;
}

/* Sends what is queued meanwhile, and returns early for an event's sample. False if sampling must
 * end. */
static bool wait_until(PauseLoop *run, int64_t moment_ns)
{
    enum { FRONT, FINISH, SIGNAL, EXIT, SAMPLE, COUNT };
    for (;;) {
        if (!sender_flush(run->sender))
            return end_with(run, ENDED_BY_USER);
        if (run->command && command_has_ended(run->command))
            return end_with(run, ENDED_BY_EXIT);
        size_t queued = sender_queued_bytes(run->sender);
        bool has_room = queued < (run->options->watch ? MAX_QUEUED_BYTES_LIVE : MAX_QUEUED_BYTES);
        struct pollfd fds[COUNT] = {
            [FRONT] = {run->socket, queued > 0 ? POLLOUT : 0, 0},
            [FINISH] = {run->options->finish_fd, POLLIN, 0},
            [SIGNAL] = {run->signal_fd, POLLIN, 0},
            [EXIT] = {capture_exit_fd(run->capture), POLLIN, 0},
            [SAMPLE] = {has_room ? run->event_fd : -1, POLLIN, 0},
        };
        int64_t left = MAX(moment_ns - clock_ns(), 0);
        /* poll may be late by a thousandth of its timeout, so approach in steps. */
        left -= left > 10 * NS_PER_MS ? left / 100 : 0;
        struct timespec timeout = {left / NS_PER_S, left % NS_PER_S};
        ppoll(fds, COUNT, has_room ? &timeout : NULL, NULL);
        if (fds[FRONT].revents & (POLLHUP | POLLERR) || fds[FINISH].revents ||
            (fds[SIGNAL].revents && is_told_to_end(run)))
            return end_with(run, ENDED_BY_USER);
        if (fds[EXIT].revents && !capture_has_processes(run->capture) && target_is_gone(run))
            return end_with(run, ENDED_BY_EXIT);
        if (has_room && (fds[SAMPLE].revents || clock_ns() >= moment_ns))
            return true;
    }
}

static bool wait_for_next_moment(PauseLoop *run)
{
    int64_t moment_ns;
    if (!schedule_next(&run->schedule, clock_ns() - run->start_ns, &moment_ns))
        return false;
    moment_ns += run->start_ns;
    if (run->command || run->options->children) {
        if (!wait_until(run, moment_ns - LOOK_AHEAD_NS))
            return false;
        capture_survey_newcomers(run->capture, moment_ns);
    }
    return wait_until(run, moment_ns);
}

/* Sends on the pauses that are whole. False if sampling must end. */
static bool hand_on(PauseLoop *run, bool last)
{
    g_autoptr(GError) error = NULL;
    if (!capture_check(run->capture, &error)) {
        sender_add_failure(run->sender, error->message);
        return end_with(run, ENDED_BY_FAILURE);
    }
    for (;;) {
        g_autoptr(Snapshot) snapshot = capture_next(run->capture, last);
        if (!snapshot)
            return true;
        if (snapshot->threads->len == 0 && snapshot->time_ns != TIME_OF_WARM_UP &&
            target_is_gone(run))
            return end_with(run, ENDED_BY_EXIT);
        peers_follow(run->peers, snapshot);
        if (snapshot->threads->len > 0 || !run->command)
            sender_add_pause(run->sender, snapshot);
    }
}

/* Slow pauses of an overloaded target must not drag the run out. */
static bool is_out_of_time(const PauseLoop *run)
{
    int64_t duration_ns = run->options->duration_ns, now_ns = clock_ns() - run->start_ns;
    int64_t next_ends_ns = now_ns + (now_ns - run->last_pause_ns);
    return duration_ns && !run->options->enough && !run->options->watch &&
           capture_sees_crowd(run->capture) &&
           next_ends_ns > MAX(duration_ns + duration_ns / 2, LEAST_CUT_RUN_NS);
}

static bool take_pauses(void *data)
{
    PauseLoop *run = data;
    while (run->mid_pause || wait_for_next_moment(run)) {
        if (!run->mid_pause)
            run->last_pause_ns = clock_ns() - run->start_ns;
        run->mid_pause =
            !capture_pause(run->capture, run->last_pause_ns, (int64_t)run->schedule.slice_ns);
        if (run->mid_pause)
            return false;
        if (!hand_on(run, false) || is_out_of_time(run))
            break;
    }
    return true;
}

static void follow_events(PauseLoop *run)
{
    const SamplerOptions *options = run->options;
    int64_t end_ns = options->duration_ns ? run->start_ns + options->duration_ns : INT64_MAX;
    run->event_fd =
        capture_watch_events(run->capture, options->event, options->pauses, options->seed);
    for (bool goes_on = true;; goes_on = wait_until(run, MIN(end_ns, clock_ns() + LOOK_AHEAD_NS))) {
        run->events = capture_take_events(run->capture, clock_ns() - run->start_ns);
        if (!hand_on(run, false) || !goes_on || clock_ns() >= end_ns)
            break;
    }
    run->event_fd = -1;
}

static bool warm_up(void *data)
{
    PauseLoop *run = data;
    return capture_pause(run->capture, TIME_OF_WARM_UP, 0);
}

static void await_last_samples(PauseLoop *run)
{
    while (run->ending != ENDED_BY_FAILURE && capture_has_unread(run->capture)) {
        hand_on(run, true);
        if (!sender_flush(run->sender))
            return;
        g_usleep(BACKLOG_INTERVAL_US);
    }
}

static int open_signal_fd(bool with_children)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    if (with_children)
        sigaddset(&wanted, SIGCHLD);
    return signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Returns how long the pauses went on. */
static int64_t follow_schedule(PauseLoop *run)
{
    if (!wait_until(run, clock_ns() + run->options->delay_ns))
        return 0;
    if (run->options->event) {
        run->start_ns = clock_ns();
        follow_events(run);
        return clock_ns() - run->start_ns;
    }
    if (!run->command || run->options->delay_ns > 0)
        capture_survey(run->capture);
    if (capture_thread_count(run->capture) > MAX_THREADS_WITHOUT_WARM_UP)
        helper_run_tracer(warm_up, run);
    if (!hand_on(run, false))
        return 0;
    run->start_ns = clock_ns();
    helper_run_tracer(take_pauses, run);
    int64_t elapsed_ns = clock_ns() - run->start_ns;
    await_last_samples(run);
    return elapsed_ns;
}

static Summary sample(PauseLoop *run)
{
    if (run->command && run->command->start_errno)
        return (Summary){.command = *run->command};
    if (run->command)
        capture_add_command(run->capture, run->command->pid);
    Summary summary = {.elapsed_ns = follow_schedule(run)};
    summary.ending = run->ending;
    summary.events = run->events;
    if (!run->command)
        return summary;
    if (run->ending == ENDED_ON_SCHEDULE || run->ending == ENDED_BY_FAILURE)
        wait_until(run, INT64_MAX);
    summary.command = *run->command;
    return summary;
}

void pauses_take(Capture *capture, const SamplerOptions *options, Helper *helper)
{
    int socket = helper->socket;
    PauseLoop run = {capture,
                     options,
                     sender_new(socket),
                     socket,
                     .signal_fd = open_signal_fd(options->command != NULL),
                     .event_fd = -1,
                     .command = options->command ? &helper->command : NULL};
    schedule_init(&run.schedule, options->pauses, options->duration_ns, options->seed);
    run.schedule.most = options->enough ? MAX_PAUSES_UNTIL_SURE : 0;
    run.schedule.endless = options->watch;
    run.peers = peers_new(options->children);
    Summary summary = sample(&run);
    sender_add_summary(run.sender, &summary);
    while (sender_flush(run.sender) && sender_queued_bytes(run.sender) > 0)
        poll(&(struct pollfd){socket, POLLOUT, 0}, 1, -1);
    schedule_clear(&run.schedule);
    peers_free(run.peers);
    sender_free(run.sender);
    close(run.signal_fd);
}
