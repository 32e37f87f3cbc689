/*
 * hazards: a program that notices when a sampler disturbs it.
 *
 *   gcc -O2 -Wall -Wextra -pthread hazards.c -o hazards
 *   hazards --list          print the case names
 *   hazards CASE SECONDS    print "ready", then run CASE for about that long
 *
 * Sample the process you started; its helper children are not targets.
 * Exit status: 0 undisturbed (prints "ok: N rounds"), 1 disturbed (prints a
 * one-line reason), 2 bad usage or the case could not be set up (on stderr).
 *
 * A timed wait lasts one second (SECONDS if that is less) and may be late by
 * HAZARD_SLACK_MS milliseconds (default 250; raise it on a loaded machine).
 * If standard input is a file, cases that repeat go on while its first byte is 1.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MUST(call) must((long)(call), #call)
/* Repeats its body until the time is up, at least once. */
#define EACH_ROUND for (; rounds == 0 || time_is_left(); rounds++)
/* Repeats a call that should give `want` (or -errno) after `wait_time`. */
#define EXPECT_WAIT(call, want)                                                                    \
    EACH_ROUND                                                                                     \
    {                                                                                              \
        double began_ = begin_wait();                                                              \
        check_result((call), (want));                                                              \
        check_duration(now() - began_);                                                            \
    }

enum { MIB = 1 << 20, BIG = 16 * MIB };

static const char *case_name;
static double seconds, deadline, wait_time, slack = 0.25;
static const volatile char *held;
static long rounds;
static pid_t target_pid;
static int resumed_after_exec;
static int semaphore = -1, waker_fd = -1, fds[2];
static char buffer[BIG];

/* Memory shared with helper children. */
static struct {
    atomic_long progress, sent, handled;
    atomic_int finished;
    const char *_Atomic problem;
} * shared;

/* ---- Reporting and time ---- */

static _Noreturn void leave(int status)
{
    if (semaphore >= 0 && getpid() == target_pid)
        semctl(semaphore, 0, IPC_RMID);
    _exit(status);
}

static _Noreturn void pass(void)
{
    dprintf(STDOUT_FILENO, "ok: %ld rounds\n", rounds);
    leave(0);
}

__attribute__((format(printf, 1, 2))) static _Noreturn void disturbed(const char *format, ...)
{
    char reason[200];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    dprintf(STDOUT_FILENO, "%s: %s (round %ld)\n", case_name, reason, rounds + 1);
    leave(1);
}

static long must(long result, const char *what)
{
    if (result == -1) {
        dprintf(STDERR_FILENO, "%s: cannot set up: %s: %m\n", case_name, what);
        leave(2);
    }
    return result;
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

static int time_is_left(void)
{
    return now() < deadline || (held && *held == 1);
}

static struct timespec as_timespec(double s)
{
    return (struct timespec){(time_t)s, (long)((s - (time_t)s) * 1e9)};
}

static struct timeval as_timeval(double s)
{
    return (struct timeval){(time_t)s, (long)((s - (time_t)s) * 1e6)};
}

static int wait_ms(void)
{
    return (int)(wait_time * 1000);
}

static void nap(double s)
{
    struct timespec t = as_timespec(s);
    while (nanosleep(&t, &t) == -1 && errno == EINTR)
        continue;
}

static void spin(double s)
{
    for (double end = now() + s; now() < end;)
        continue;
}

static void on_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    MUST(sigaction(number, &action, NULL));
}

static sigset_t block_signal(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return set;
}

static void on_watchdog(int number)
{
    static const char reason[] = "hung: still not finished long after the deadline\n";
    (void)number;
    leave(write(STDOUT_FILENO, reason, sizeof reason - 1) < 0 ? 2 : 1);
}

static void ready(void)
{
    if (resumed_after_exec)
        return; /* the deadline and the alarm carry over */
    dprintf(STDOUT_FILENO, "ready\n");
    deadline = now() + seconds;
    alarm((unsigned)(seconds + slack) + (held ? 60 : 5));
}

static const char *describe(long result, char text[static 32])
{
    const char *name = result < 0 ? strerrorname_np((int)-result) : NULL;
    snprintf(text, 32, result < 0 ? "errno %ld" : "%ld", labs(result));
    return name ? name : text;
}

static void check_result(long got, long want)
{
    char a[32], b[32];
    if (got == -1)
        got = -errno;
    if (got != want)
        disturbed("returned %s, expected %s", describe(got, a), describe(want, b));
}

static void check_duration(double took)
{
    if (took < wait_time - 0.02 || took > wait_time + slack)
        disturbed("%s: took %.3f s, expected %.3f s", took < wait_time ? "early" : "late", took,
                  wait_time);
}

/* ---- Helper children and threads ---- */

/* Returns 1 in a new child that dies with the target, 0 in the target. */
static int in_helper(void)
{
    if (MUST(fork()) > 0)
        return 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != target_pid)
        _exit(0);
    close(STDOUT_FILENO);
    return 1;
}

/* Helpers never exit early: their SIGCHLD would be a hazard of its own. */
static _Noreturn void helper_done(const char *problem)
{
    if (problem)
        shared->problem = problem;
    shared->finished = 1;
    for (;;)
        pause();
}

static void check_problem(void)
{
    if (shared->problem)
        disturbed("%s", shared->problem);
}

/* Starts a helper that calls `wake` once, `wait_time` after each begin_wait(). */
static void start_waker(void (*wake)(void))
{
    int channel[2];
    char byte;
    MUST(pipe(channel));
    if (in_helper()) {
        while (read(channel[0], &byte, 1) == 1) {
            nap(wait_time);
            wake();
        }
        _exit(0);
    }
    waker_fd = channel[1];
}

static double begin_wait(void)
{
    double began = now();
    if (waker_fd >= 0)
        MUST(write(waker_fd, "", 1));
    return began;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, argument);
    must(errno ? -1 : 0, "pthread_create");
    return thread;
}

static void set_timeout(int fd, int option, double s)
{
    struct timeval t = as_timeval(s);
    MUST(setsockopt(fd, SOL_SOCKET, option, &t, sizeof t));
}

static struct sockaddr_storage address;
static socklen_t address_size = sizeof address;

/* Listens on a fresh unix or loopback address with room for one connection. */
static int listen_on(int family)
{
    struct sockaddr_in any = {.sin_family = family, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = MUST(socket(family, SOCK_STREAM, 0));
    MUST(bind(fd, (void *)&any, family == AF_UNIX ? sizeof(sa_family_t) : sizeof any));
    MUST(listen(fd, 0));
    MUST(getsockname(fd, (void *)&address, &address_size));
    return fd;
}

static int connect_to_listener(void)
{
    int fd = MUST(socket(address.ss_family, SOCK_STREAM, 0));
    set_timeout(fd, SO_SNDTIMEO, wait_time);
    if (connect(fd, (void *)&address, address_size) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static void fill_socket(int fd)
{
    while (send(fd, buffer, 4096, MSG_DONTWAIT) > 0)
        continue;
}

/* ---- Waits that end by timing out ---- */

static struct epoll_event event;

static long epoll_for(int fd, double s)
{
    struct timespec t = as_timespec(s);
    long long wide[] = {t.tv_sec, t.tv_nsec}; /* also in a 32-bit program */
    return syscall(SYS_epoll_pwait2, fd, &event, 1, wide, NULL, 0);
}

static void case_epoll_wait(void)
{
    int fd = MUST(epoll_create1(0));
    ready();
    EXPECT_WAIT(epoll_wait(fd, &event, 1, wait_ms()), 0);
}

static void case_epoll_pwait(void)
{
    int fd = MUST(epoll_create1(0));
    sigset_t none;
    sigemptyset(&none);
    ready();
    EXPECT_WAIT(epoll_pwait(fd, &event, 1, wait_ms(), &none), 0);
}

static void case_epoll_pwait2(void)
{
    int fd = MUST(epoll_create1(0));
    MUST(epoll_for(fd, 0));
    ready();
    EXPECT_WAIT(epoll_for(fd, wait_time), 0);
}

static void case_sigtimedwait(void)
{
    sigset_t set = block_signal(SIGUSR1);
    struct timespec t = as_timespec(wait_time);
    ready();
    EXPECT_WAIT(sigtimedwait(&set, NULL, &t), -EAGAIN);
}

static void case_semtimedop(void)
{
    struct sembuf down = {0, -1, 0};
    struct timespec t = as_timespec(wait_time);
    semaphore = MUST(semget(IPC_PRIVATE, 1, 0600));
    ready();
    EXPECT_WAIT(semtimedop(semaphore, &down, 1, &t), -EAGAIN);
}

static void case_recv_timeout(void)
{
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    set_timeout(fds[0], SO_RCVTIMEO, wait_time);
    ready();
    EXPECT_WAIT(recv(fds[0], buffer, 1, 0), -EAGAIN);
}

static void case_read_tcp_timeout(void)
{
    listen_on(AF_INET);
    int fd = MUST(connect_to_listener());
    set_timeout(fd, SO_RCVTIMEO, wait_time);
    ready();
    EXPECT_WAIT(read(fd, buffer, 1), -EAGAIN);
}

static void case_send_timeout(void)
{
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    set_timeout(fds[0], SO_SNDTIMEO, wait_time);
    fill_socket(fds[0]);
    ready();
    EXPECT_WAIT(send(fds[0], buffer, 1, 0), -EAGAIN);
}

static void case_accept_timeout(void)
{
    int fd = listen_on(AF_INET);
    set_timeout(fd, SO_RCVTIMEO, wait_time);
    ready();
    EXPECT_WAIT(accept(fd, NULL, NULL), -EAGAIN);
}

static void connect_to_full_listener(int family, long want)
{
    listen_on(family);
    MUST(connect_to_listener());
    ready();
    EXPECT_WAIT(connect_to_listener(), want);
}

static void case_connect_unix_timeout(void)
{
    connect_to_full_listener(AF_UNIX, -EAGAIN);
}
static void case_connect_tcp_timeout(void)
{
    connect_to_full_listener(AF_INET, -EINPROGRESS);
}

/* It enters the call once, before any pause: a stop that meets its entry ends it for good, which
 * docs/safety.md lists. */
static void case_close_linger(void)
{
    struct linger linger = {1, 2};
    int listener = listen_on(AF_INET), fd = connect_to_listener();
    MUST(accept(listener, NULL, NULL));
    MUST(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof linger));
    fill_socket(fd);
    wait_time = linger.l_linger;
    ready();
    double began = now();
    check_result(close(fd), 0);
    check_duration(now() - began);
    EACH_ROUND
    {
        usleep(100000);
    }
}

static void case_tty_timeout(void)
{
    struct termios mode;
    int master = MUST(posix_openpt(O_RDWR | O_NOCTTY));
    MUST(unlockpt(master));
    int fd = MUST(open(ptsname(master), O_RDWR | O_NOCTTY));
    MUST(tcgetattr(fd, &mode));
    cfmakeraw(&mode);
    mode.c_cc[VMIN] = 0;
    mode.c_cc[VTIME] = (wait_ms() + 99) / 100;
    wait_time = mode.c_cc[VTIME] / 10.0;
    MUST(tcsetattr(fd, TCSANOW, &mode));
    ready();
    EXPECT_WAIT(read(fd, buffer, 1), 0);
}

static void case_nanosleep(void)
{
    struct timespec t = as_timespec(wait_time);
    ready();
    EXPECT_WAIT(nanosleep(&t, NULL), 0);
}

static void case_poll(void)
{
    ready();
    EXPECT_WAIT(poll(NULL, 0, wait_ms()), 0);
}

static void case_ppoll(void)
{
    struct timespec t = as_timespec(wait_time);
    ready();
    EXPECT_WAIT(ppoll(NULL, 0, &t, NULL), 0);
}

static void case_select(void)
{
    struct timeval t;
    ready();
    EXPECT_WAIT((t = as_timeval(wait_time), select(0, NULL, NULL, NULL, &t)), 0);
}

static void case_futex_wait(void)
{
    int word = 0;
    struct timespec t = as_timespec(wait_time);
    ready();
    EXPECT_WAIT(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &t, NULL, 0), -ETIMEDOUT);
}

static void case_io_getevents(void)
{
    aio_context_t context = 0;
    struct io_event done;
    struct timespec t = as_timespec(wait_time);
    MUST(syscall(SYS_io_setup, 1, &context));
    ready();
    EXPECT_WAIT(syscall(SYS_io_getevents, context, 1, 1, &done, &t), 0);
}

static void case_io_uring_wait(void)
{
    struct io_uring_params params = {0};
    struct timespec t = as_timespec(wait_time);
    struct io_uring_getevents_arg arg = {.ts = (uintptr_t)&t};
    int ring = MUST(syscall(SYS_io_uring_setup, 1, &params));
    ready();
    EXPECT_WAIT(syscall(SYS_io_uring_enter, ring, 0, 1,
                        IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &arg, sizeof arg),
                -ETIME);
}

static void *map_ring(int ring, off_t part)
{
    return (void *)MUST(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part));
}

/* Submits one timer and waits for its completion in the same call. */
static void case_io_uring_submit_wait(void)
{
    struct io_uring_params params = {0};
    struct timespec t = as_timespec(wait_time);
    int ring = MUST(syscall(SYS_io_uring_setup, 1, &params));
    char *submissions = map_ring(ring, IORING_OFF_SQ_RING);
    char *completions = map_ring(ring, IORING_OFF_CQ_RING);
    atomic_uint *tail = (void *)(submissions + params.sq_off.tail);
    atomic_uint *head = (void *)(completions + params.cq_off.head);
    struct io_uring_sqe *entry = map_ring(ring, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&t, .len = 1};
    ready();
    EACH_ROUND
    {
        double began = now();
        *head = *tail; /* discard the previous completion */
        *tail += 1;
        check_result(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
        check_duration(now() - began);
    }
}

/* A sandbox may forbid restart_syscall, which only a stopped program makes. */
static void forbid_restart_syscall(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT(rules), rules};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

static void case_seccomp_sleep(void)
{
    forbid_restart_syscall();
    case_nanosleep();
}

/* With many groups, the Seccomp line lies far down in /proc/PID/status. */
static void case_many_groups(void)
{
    static gid_t groups[4000];
    for (size_t i = 0; i < COUNT(groups); i++)
        groups[i] = 1234500000 + i;
    MUST(setgroups(COUNT(groups), groups));
    case_seccomp_sleep();
}

static const struct timespec constant_second = {1, 0};

static void case_ppoll_const(void)
{
    wait_time = 1;
    ready();
    EXPECT_WAIT(syscall(SYS_ppoll, NULL, 0, &constant_second, NULL, 8), 0);
}

#ifdef __x86_64__
#define SELECT_CALL SYS_select
#else
#define SELECT_CALL SYS_pselect6
#endif

static void case_select_const(void)
{
    wait_time = 1;
    ready();
    EXPECT_WAIT(syscall(SELECT_CALL, 0, NULL, NULL, NULL, &constant_second, NULL), 0);
}

static void case_sticky_timeouts(void)
{
    MUST(personality(STICKY_TIMEOUTS));
    case_select();
}

static void case_nanosleep_reused(void)
{
    struct timespec t = as_timespec(wait_time = 0.3);
    ready();
    EXPECT_WAIT(nanosleep(&t, &t), 0);
}

static void case_nanosleep_const_remainder(void)
{
    wait_time = 1;
    ready();
    EXPECT_WAIT(nanosleep(&constant_second, (struct timespec *)&constant_second), 0);
}

static int futex_word;

/* Waits until the main thread sleeps, and pulls away what it sleeps on. */
static void *meddle(void *unused)
{
    char path[64], text[8] = "r";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", target_pid);
    for (; text[0] == 'r' || text[0] == '-'; nap(0.01)) {
        int fd = MUST(open(path, O_RDONLY));
        MUST(read(fd, text, sizeof text));
        close(fd);
    }
    futex_word = 1;
    close(fds[0]);
    ready();
    return unused;
}

static void start_meddler(void)
{
    MUST(pipe(fds));
    MUST(dup(fds[0]));
    fds[0] = MUST(dup2(fds[0], 100));
    wait_time = seconds;
    start_thread(meddle, NULL);
}

static void case_futex_word_changed(void)
{
    struct timespec t = as_timespec(seconds);
    start_meddler();
    check_result(syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 0, &t, NULL, 0), -ETIMEDOUT);
}

static void case_poll_closed(void)
{
    start_meddler();
    double began = now();
    poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, wait_ms());
    check_duration(now() - began);
}

static void case_select_closed(void)
{
    fd_set set;
    struct timeval t = as_timeval(seconds);
    start_meddler();
    FD_ZERO(&set);
    FD_SET(fds[0], &set);
    double began = now();
    select(fds[0] + 1, &set, NULL, NULL, &t);
    check_duration(now() - began);
}

/* ---- Waits that a helper ends ---- */

static void count_signal(int number, siginfo_t *info, void *context);
static void send_byte(void)
{
    MUST(write(fds[1], "", 1));
}
static void send_usr1(void)
{
    kill(target_pid, SIGUSR1);
}
static void raise_semaphore(void)
{
    semop(semaphore, &(struct sembuf){0, 1, 0}, 1);
}

static void drain_one_mib(void)
{
    for (long left = MIB; left > 0;)
        left -= MUST(read(fds[0], buffer, left));
}

static void case_epoll_forever(void)
{
    int fd = MUST(epoll_create1(0));
    MUST(pipe(fds));
    MUST(epoll_ctl(fd, EPOLL_CTL_ADD, fds[0], &(struct epoll_event){.events = EPOLLIN}));
    start_waker(send_byte);
    ready();
    EXPECT_WAIT(epoll_wait(fd, &event, 1, -1) == 1 ? read(fds[0], buffer, 1) : -1, 1);
}

static void case_sigwaitinfo(void)
{
    sigset_t set = block_signal(SIGUSR1);
    start_waker(send_usr1);
    ready();
    EXPECT_WAIT(sigwaitinfo(&set, NULL), SIGUSR1);
}

static void case_semop(void)
{
    struct sembuf down = {0, -1, 0};
    semaphore = MUST(semget(IPC_PRIVATE, 1, 0600));
    start_waker(raise_semaphore);
    ready();
    EXPECT_WAIT(semop(semaphore, &down, 1), 0);
}

static void case_pipe_read(void)
{
    MUST(pipe(fds));
    start_waker(send_byte);
    ready();
    EXPECT_WAIT(read(fds[0], buffer, 1), 1);
}

static void case_inotify_read(void)
{
    char path[40];
    int fd = MUST(inotify_init());
    fds[1] = MUST(memfd_create("watched", 0));
    snprintf(path, sizeof path, "/proc/self/fd/%d", fds[1]);
    fds[1] = MUST(open(path, O_WRONLY));
    MUST(inotify_add_watch(fd, path, IN_MODIFY));
    start_waker(send_byte);
    ready();
    EXPECT_WAIT(read(fd, buffer, 4096), sizeof(struct inotify_event));
}

static void case_recv_waitall(void)
{
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    start_waker(send_byte);
    ready();
    EXPECT_WAIT((send_byte(), recv(fds[0], buffer, 2, MSG_WAITALL)), 2);
}

static void case_recvmmsg(void)
{
    struct iovec space = {buffer, 1};
    struct mmsghdr one = {.msg_hdr = {.msg_iov = &space, .msg_iovlen = 1}}, two[] = {one, one};
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
    start_waker(send_byte);
    ready();
    EXPECT_WAIT((send_byte(), recvmmsg(fds[0], two, 2, 0, NULL)), 2);
}

static void write_to_slow_reader(void)
{
    start_waker(drain_one_mib);
    ready();
    EXPECT_WAIT(write(fds[1], buffer, MIB), MIB);
}

static void case_pipe_write(void)
{
    MUST(pipe(fds));
    write_to_slow_reader();
}

static void case_socket_write(void)
{
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    MUST(setsockopt(fds[1], SOL_SOCKET, SO_SNDBUF, &(int){65536}, sizeof(int)));
    write_to_slow_reader();
}

static void case_pause(void)
{
    on_signal(SIGUSR1, count_signal);
    start_waker(send_usr1);
    ready();
    EXPECT_WAIT(pause(), -EINTR);
}

static void case_sigsuspend(void)
{
    sigset_t none;
    sigemptyset(&none);
    block_signal(SIGUSR1);
    on_signal(SIGUSR1, count_signal);
    start_waker(send_usr1);
    ready();
    EXPECT_WAIT(sigsuspend(&none), -EINTR);
}

static long wait_for_child(int by_waitid)
{
    siginfo_t info;
    if (in_helper()) {
        nap(wait_time);
        _exit(0);
    }
    return by_waitid ? waitid(P_ALL, 0, &info, WEXITED) : wait(NULL) > 0 ? 0 : -1;
}

static void case_wait4(void)
{
    ready();
    EXPECT_WAIT(wait_for_child(0), 0);
}

static void case_waitid(void)
{
    ready();
    EXPECT_WAIT(wait_for_child(1), 0);
}

/* ---- Calls that are busy inside the kernel, so the thread looks "running" ---- */

static void read_big(int fd)
{
    ready();
    EACH_ROUND check_result(pread(fd, buffer, BIG, 0), BIG);
}

static int big_file(void)
{
    int fd = MUST(memfd_create("big", 0));
    MUST(write(fd, buffer, BIG));
    return fd;
}

static void case_read_zero(void)
{
    read_big(MUST(open("/dev/zero", O_RDONLY)));
}
static void case_read_urandom(void)
{
    read_big(MUST(open("/dev/urandom", O_RDONLY)));
}
static void case_read_file(void)
{
    read_big(big_file());
}

static void case_getrandom(void)
{
    ready();
    EACH_ROUND check_result(syscall(SYS_getrandom, buffer, BIG, 0), BIG);
}

static void case_sendfile(void)
{
    int from = big_file(), to = big_file();
    ready();
    EACH_ROUND
    {
        lseek(to, 0, SEEK_SET);
        check_result(sendfile(to, from, &(off_t){0}, BIG), BIG);
    }
}

static void case_copy_file_range(void)
{
    int from = big_file(), to = big_file();
    ready();
    EACH_ROUND check_result(copy_file_range(from, &(loff_t){0}, to, &(loff_t){0}, BIG, 0), BIG);
}

/* Too short to be seen coming, and still long enough to be cut. */
static void case_brief_random_reads(void)
{
    int fd = MUST(open("/dev/urandom", O_RDONLY));
    ready();
    EACH_ROUND
    {
        spin(50e-6);
        check_result(read(fd, buffer, 16384), 16384);
    }
}

static void case_pipe_stream(void)
{
    MUST(pipe(fds));
    if (in_helper())
        for (;;)
            drain_one_mib();
    ready();
    EACH_ROUND check_result(write(fds[1], buffer, MIB), MIB);
}

/* ---- Races: the thread is seen running and then enters a wait ---- */

static void case_epoll_race(void)
{
    int fd = MUST(epoll_create1(0));
    ready();
    EACH_ROUND
    {
        spin(50e-6);
        check_result(epoll_for(fd, 50e-6), 0);
    }
}

static void case_seccomp_race(void)
{
    struct timespec t = as_timespec(50e-6);
    forbid_restart_syscall();
    ready();
    EACH_ROUND
    {
        spin(50e-6);
        check_result(nanosleep(&t, NULL), 0);
    }
}

/* ---- Signals ---- */

static void count_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    shared->handled++;
}

static void check_queued(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_code != SI_QUEUE)
        shared->problem = "a queued signal lost its siginfo";
    else if (info->si_value.sival_int != (int)shared->handled)
        shared->problem = "a queued signal was lost, repeated or reordered";
    shared->handled++;
}

static void case_queued_signals(void)
{
    on_signal(SIGRTMIN, check_queued);
    ready();
    if (in_helper()) {
        while (time_is_left()) {
            union sigval value = {.sival_int = (int)shared->sent};
            if (shared->sent - shared->handled < 32 && sigqueue(target_pid, SIGRTMIN, value) == 0)
                shared->sent++;
            else
                nap(50e-6);
        }
        helper_done(NULL);
    }
    while (!shared->finished)
        check_problem();
    nap(0.05);
    check_problem();
    rounds = shared->sent;
    if (shared->handled != rounds)
        disturbed("%ld signals sent, %ld handled", rounds, (long)shared->handled);
}

static void check_one_signal_per_round(void)
{
    if (shared->handled != rounds + 1)
        disturbed("a signal was %s", shared->handled <= rounds ? "lost" : "repeated");
}

static void case_self_signals(void)
{
    on_signal(SIGUSR1, count_signal);
    ready();
    EACH_ROUND
    {
        raise(SIGUSR1);
        check_one_signal_per_round();
    }
}

/* The program's own SIGTRAP must not be mistaken for the sampler's stop. */
static void case_own_sigtrap(void)
{
    on_signal(SIGTRAP, count_signal);
    ready();
    EACH_ROUND
    {
#ifdef __aarch64__ /* its own trap would be run again after the handler */
        raise(SIGTRAP);
#else
        __asm__ volatile("int3" ::: "memory");
#endif
        check_one_signal_per_round();
    }
}

/* An EINTR that a real signal caused must still reach the program. */
static void case_real_eintr(void)
{
    int fd = MUST(epoll_create1(0));
    sigset_t none;
    sigemptyset(&none);
    block_signal(SIGUSR1);
    on_signal(SIGUSR1, count_signal);
    wait_time = 100e-6;
    start_waker(send_usr1);
    ready();
    EACH_ROUND
    {
        begin_wait();
        check_result(epoll_pwait(fd, &event, 1, 1000 + (int)(slack * 1000), &none), -EINTR);
        if (shared->handled != rounds + 1)
            disturbed("EINTR without a signal");
    }
}

static void *wait_in_epoll(void *unused)
{
    check_result(epoll_wait(MUST(epoll_create1(0)), &event, 1, -1), 0);
    return unused;
}

/* The kernel drops an ignored signal only if the addressed thread is untraced. */
static void case_ignored_signal(void)
{
    start_thread(wait_in_epoll, NULL);
    if (in_helper())
        for (;; nap(0.001))
            kill(target_pid, SIGWINCH);
    ready();
    EACH_ROUND spin(0.001);
}

static atomic_int sleeper_started;

static void *sleep_forever(void *unused)
{
    sleeper_started = 1;
    for (;;)
        pause();
    return unused;
}

/* A thread that is still starting could take a signal. */
static void start_sleeper(void)
{
    start_thread(sleep_forever, NULL);
    while (!sleeper_started)
        nap(0.001);
}

static void check_on_main_thread(int number, siginfo_t *info, void *context)
{
    if (gettid() != target_pid)
        shared->problem = "a signal went to another thread than the main one";
    count_signal(number, info, context);
}

/* POSIX lets any thread take the signal; Linux prefers the main one unless it is stopped. */
static void case_signal_thread(void)
{
    on_signal(SIGUSR1, check_on_main_thread);
    wait_time = 0.001;
    start_waker(send_usr1);
    start_sleeper();
    ready();
    EACH_ROUND
    {
        begin_wait();
        while (shared->handled == rounds)
            continue;
        check_problem();
    }
}

static void case_timer_thread(void)
{
    on_signal(SIGALRM, check_on_main_thread);
    start_sleeper();
    ready();
    EACH_ROUND
    {
        MUST(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL));
        while (shared->handled == rounds)
            continue;
        check_problem();
    }
}

/* SIGCHLD, ignored by default, is addressed to the thread that forked. */
static void *fork_often(void *unused)
{
    if (in_helper())
        helper_done(NULL);
    nap(0.05);
    ready();
    EACH_ROUND
    {
        /* From glibc 2.41 on, fork blocks signals, so that SIGCHLD would not be discarded. */
        pid_t child = MUST(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
        if (child == 0)
            _exit(0);
        while (waitpid(child, NULL, WNOHANG) == 0)
            continue;
    }
    pass();
    return unused;
}

static void case_child_signal(void)
{
    start_thread(fork_often, NULL);
    wait_in_epoll(NULL);
}

/* ---- Job control ---- */

static int target_is_stopped(void)
{
    char path[40], text[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", target_pid);
    int fd = MUST(open(path, O_RDONLY));
    MUST(read(fd, text, sizeof text - 1));
    close(fd);
    char state = strrchr(text, ')')[2];
    return state == 'T' || state == 't';
}

static const char *stop_then_continue(double hold)
{
    const char *problem = NULL;
    double limit = now() + 1 + slack;
    kill(target_pid, SIGSTOP);
    while (!target_is_stopped() && now() < limit)
        nap(200e-6);
    long progress = shared->progress;
    nap(hold);
    if (shared->progress != progress)
        problem = "ran while it should have been stopped";
    progress = shared->progress;
    limit = now() + 1 + slack;
    kill(target_pid, SIGCONT);
    while (shared->progress == progress && now() < limit)
        nap(200e-6);
    if (shared->progress == progress) {
        problem = "stayed stopped after SIGCONT";
        kill(target_pid, SIGCONT);
    }
    return problem;
}

static void run_under_job_control(double hold)
{
    ready();
    if (in_helper()) {
        const char *problem = NULL;
        while (!problem && time_is_left()) {
            problem = stop_then_continue(hold);
            shared->sent++;
        }
        helper_done(problem);
    }
    while (!shared->finished)
        shared->progress++;
    rounds = shared->sent;
    check_problem();
}

static void case_stopped(void)
{
    run_under_job_control(seconds);
}
static void case_stop_continue(void)
{
    run_under_job_control(0.002);
}

/* ---- Threads, exec and other tracers ---- */

static void *brief_work(void *argument)
{
    spin(20e-6);
    return argument;
}

static void case_thread_churn(void)
{
    ready();
    EACH_ROUND
    {
        pthread_t threads[8];
        for (size_t i = 0; i < COUNT(threads); i++)
            threads[i] = start_thread(brief_work, &threads[i]);
        for (size_t i = 0; i < COUNT(threads); i++) {
            void *result;
            if (pthread_join(threads[i], &result) != 0 || result != &threads[i])
                disturbed("a thread did not finish properly");
        }
    }
}

/* Replaces the process with itself; HAZARD_RESUME carries the state across. */
static void *exec_again(void *unused)
{
    char state[100];
    spin(500e-6);
    if (!time_is_left())
        pass();
    snprintf(state, sizeof state, "%f %f %ld", deadline, now(), rounds + 1);
    setenv("HAZARD_RESUME", state, 1);
    execl("/proc/thread-self/exe", "hazards", case_name, "1", (char *)NULL);
    disturbed("exec failed: %m");
    return unused;
}

static void case_exec(void)
{
    ready();
    exec_again(NULL);
}

static void case_exec_from_thread(void)
{
    ready();
    for (int i = 0; i < 4; i++)
        start_thread(sleep_forever, NULL);
    start_thread(exec_again, NULL);
    sleep_forever(NULL);
}

/* Works half of the time and fails if it is ever held for longer than the slack. */
static void *heartbeat(void *unused)
{
    double last = now();
    EACH_ROUND
    {
        spin(0.001);
        nap(0.001);
        if (now() - last > slack)
            disturbed("a thread was held for %.3f s", now() - last);
        last = now();
    }
    pass();
    return unused;
}

static void case_heartbeat(void)
{
    ready();
    heartbeat(NULL);
}

static void case_zombie_leader(void)
{
    ready();
    start_thread(heartbeat, NULL);
    pthread_exit(NULL);
}

static int vfork_child(void *unused)
{
    (void)unused;
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    syscall(SYS_nanosleep, &(struct timespec){(time_t)seconds + 1, 0}, NULL);
    return 0;
}

static void *wait_uninterruptibly(void *unused)
{
    MUST(clone(vfork_child, buffer + MIB, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
    return unused;
}

/* One thread never reaches a stop; the other must not be held waiting for it. */
static void case_vfork_parent(void)
{
    start_thread(wait_uninterruptibly, NULL);
    nap(0.02);
    case_heartbeat();
}

static void case_already_traced(void)
{
    if (in_helper()) {
        if (ptrace(PTRACE_SEIZE, target_pid, 0, 0) == -1)
            helper_done("no tracer");
        shared->finished = 1;
        waitpid(target_pid, NULL, __WALL); /* any event is the sampler's doing */
        shared->problem = "the first tracer saw an event";
        _exit(0);
    }
    while (!shared->finished)
        nap(0.001);
    errno = EPERM;
    must(shared->problem ? -1 : 0, "PTRACE_SEIZE");
    ready();
    EACH_ROUND
    {
        spin(0.001);
        nap(0.001);
        check_problem();
    }
}

#define CASE(name)                                                                                 \
    {                                                                                              \
#name, case_##name                                                                         \
    }
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(epoll_wait),
    CASE(epoll_pwait),
    CASE(epoll_pwait2),
    CASE(sigtimedwait),
    CASE(semtimedop),
    CASE(recv_timeout),
    CASE(read_tcp_timeout),
    CASE(send_timeout),
    CASE(accept_timeout),
    CASE(connect_unix_timeout),
    CASE(connect_tcp_timeout),
    CASE(close_linger),
    CASE(tty_timeout),
    CASE(nanosleep),
    CASE(poll),
    CASE(ppoll),
    CASE(select),
    CASE(futex_wait),
    CASE(io_getevents),
    CASE(io_uring_wait),
    CASE(io_uring_submit_wait),
    CASE(seccomp_sleep),
    CASE(many_groups),
    CASE(ppoll_const),
    CASE(select_const),
    CASE(sticky_timeouts),
    CASE(nanosleep_reused),
    CASE(nanosleep_const_remainder),
    CASE(futex_word_changed),
    CASE(poll_closed),
    CASE(select_closed),
    CASE(epoll_forever),
    CASE(sigwaitinfo),
    CASE(semop),
    CASE(pipe_read),
    CASE(inotify_read),
    CASE(recv_waitall),
    CASE(recvmmsg),
    CASE(pipe_write),
    CASE(socket_write),
    CASE(pause),
    CASE(sigsuspend),
    CASE(wait4),
    CASE(waitid),
    CASE(read_zero),
    CASE(read_urandom),
    CASE(read_file),
    CASE(getrandom),
    CASE(sendfile),
    CASE(copy_file_range),
    CASE(brief_random_reads),
    CASE(pipe_stream),
    CASE(epoll_race),
    CASE(seccomp_race),
    CASE(queued_signals),
    CASE(self_signals),
    CASE(own_sigtrap),
    CASE(real_eintr),
    CASE(ignored_signal),
    CASE(signal_thread),
    CASE(timer_thread),
    CASE(child_signal),
    CASE(stopped),
    CASE(stop_continue),
    CASE(heartbeat),
    CASE(thread_churn),
    CASE(exec),
    CASE(exec_from_thread),
    CASE(zombie_leader),
    CASE(vfork_parent),
    CASE(already_traced),
};

static void read_environment(void)
{
    const char *slack_ms = getenv("HAZARD_SLACK_MS"), *state = getenv("HAZARD_RESUME");
    double exec_began;
    void *input = mmap(NULL, 1, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);
    held = input == MAP_FAILED ? NULL : input;
    if (slack_ms)
        slack = atof(slack_ms) / 1000;
    if (state && sscanf(state, "%lf %lf %ld", &deadline, &exec_began, &rounds) == 3) {
        resumed_after_exec = 1;
        if (now() - exec_began > slack)
            disturbed("exec was held for %.3f s", now() - exec_began);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < COUNT(cases); i++)
            puts(cases[i].name);
        return 0;
    }
    char *end = NULL;
    seconds = argc == 3 ? strtod(argv[2], &end) : 0;
    int valid = seconds >= 0.01 && seconds <= 86400 && *end == '\0';
    for (size_t i = 0; valid && i < COUNT(cases); i++) {
        if (strcmp(argv[1], cases[i].name) != 0)
            continue;
        case_name = cases[i].name;
        target_pid = getpid();
        wait_time = seconds < 1 ? seconds : 1;
        shared = (void *)MUST(
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* lets a sibling attach under Yama */
        signal(SIGALRM, on_watchdog);
        read_environment();
        cases[i].run();
        pass();
    }
    fprintf(stderr, "usage: hazards --list | hazards CASE SECONDS\n");
    return 2;
}
