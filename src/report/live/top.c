/* The live view's thread: it waits for keys, signals and new pauses, and draws. */
#include "screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

struct Top {
    TopOptions options;
    Board board;
    GThread *thread;
    int news_fd, signal_fd;
    GMutex lock; /* for what follows */
    Recording *arrived;
    char *ending;
    bool wants_reset;
};

static sigset_t terminal_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGWINCH);
    sigaddset(&set, SIGTSTP);
    sigaddset(&set, SIGCONT);
    sigaddset(&set, SIGQUIT);
    return set;
}

Top *top_new(const TopOptions *options, GError **error)
{
    if (!screen_check(error))
        return NULL;
    sigset_t signals = terminal_signals();
    Top *top = g_new(Top, 1);
    *top = (Top){*options,
                 {&top->options, .counts_idle = options->analysis.count_idle},
                 .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                 .signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
    g_mutex_init(&top->lock);
    if (top->news_fd >= 0 && top->signal_fd >= 0)
        return top;
    fail(error, "cannot start: %s. Raise `ulimit -n`.", g_strerror(errno));
    top_finish(top, NULL);
    return NULL;
}

/* By the signal itself, and not SIGSTOP: the kernel ignores it where no shell could resume us. */
static void suspend(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    screen_leave();
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

/* Each of these returns false to close the view. */
static bool take_signals(Top *top)
{
    for (struct signalfd_siginfo info; read(top->signal_fd, &info, sizeof info) > 0;) {
        if (info.ssi_signo == SIGQUIT)
            return false;
        if (info.ssi_signo == SIGTSTP)
            suspend();
        screen_refit(top->options.out);
    }
    return true;
}

static bool take_keys(Top *top)
{
    for (int key; (key = screen_next_key()) != NO_KEY; screen_draw(&top->board)) {
        KeyOutcome outcome = board_press(&top->board, key);
        if (outcome == QUIT)
            return false;
        g_mutex_lock(&top->lock);
        top->wants_reset |= outcome == START_OVER;
        if (top->wants_reset)
            g_clear_pointer(&top->arrived, recording_free);
        g_mutex_unlock(&top->lock);
    }
    return true;
}

static void take_news(Top *top)
{
    eventfd_read(top->news_fd, &(eventfd_t){0});
    g_mutex_lock(&top->lock);
    Recording *window = g_steal_pointer(&top->arrived);
    top->board.ending = top->board.ending ?: g_steal_pointer(&top->ending);
    g_mutex_unlock(&top->lock);
    if (window)
        board_update(&top->board, window);
}

static gpointer serve(gpointer data)
{
    enum { KEYS, FINISH, SIGNALS, NEWS, COUNT };
    Top *top = data;
    struct pollfd fds[COUNT] = {[KEYS] = {fileno(top->options.in), POLLIN, 0},
                                [FINISH] = {top->options.finish_fd, POLLIN, 0},
                                [SIGNALS] = {top->signal_fd, POLLIN, 0},
                                [NEWS] = {top->news_fd, POLLIN, 0}};
    do {
        take_news(top);
        screen_draw(&top->board);
        TEMP_FAILURE_RETRY(poll(fds, COUNT, -1));
    } while (!fds[FINISH].revents && !(fds[KEYS].revents & ~POLLIN) && take_signals(top) &&
             take_keys(top));
    screen_close();
    eventfd_write(top->options.finish_fd, 1);
    return NULL;
}

static void leave_and_die(int number)
{
    screen_leave(); /* not safe in a handler, but nothing is left to lose */
    raise(number);
}

static void do_nothing(int number G_GNUC_UNUSED)
{
}

void top_open(Top *top)
{
    static const int FATAL[] = {SIGBUS,  SIGSEGV, SIGFPE,  SIGILL, SIGABRT,
                                SIGTRAP, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < G_N_ELEMENTS(FATAL); i++)
        sigaction(FATAL[i],
                  &(struct sigaction){.sa_handler = leave_and_die, .sa_flags = SA_RESETHAND}, NULL);
    sigset_t signals = terminal_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    struct sigaction on_stop;
    /* ncurses takes charge of SIGTSTP unless it finds it in use. It would then discard a pending
       one at each drawing. */
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = do_nothing}, &on_stop);
    screen_open(&top->options);
    sigaction(SIGTSTP, &on_stop, NULL);
    top->thread = g_thread_new("top", serve, top);
}

bool top_wants_reset(Top *top)
{
    g_mutex_lock(&top->lock);
    bool wanted = top->wants_reset;
    top->wants_reset = false;
    g_mutex_unlock(&top->lock);
    return wanted;
}

void top_show(Top *top, Recording *window)
{
    g_mutex_lock(&top->lock);
    g_clear_pointer(&top->arrived, recording_free);
    top->arrived = window;
    if (top->wants_reset) /* it was copied just before the key */
        g_clear_pointer(&top->arrived, recording_free);
    g_mutex_unlock(&top->lock);
    eventfd_write(top->news_fd, 1);
}

Recording *top_finish(Top *top, const char *reason)
{
    if (top->thread) {
        g_mutex_lock(&top->lock);
        top->ending = g_strdup(reason);
        g_mutex_unlock(&top->lock);
        eventfd_write(reason ? top->news_fd : top->options.finish_fd, 1);
        g_thread_join(top->thread);
    }
    g_clear_pointer(&top->board.analysis, analysis_free);
    Recording *last = g_steal_pointer(&top->board.window);
    board_clear(&top->board);
    g_clear_pointer(&top->arrived, recording_free);
    g_free(top->ending);
    g_mutex_clear(&top->lock);
    close(top->news_fd);
    close(top->signal_fd);
    g_free(top);
    return last;
}
