#include "pausesample/spawn.h"

#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Exec would do this too, but a signal that came just before it would run our handler. */
static void drop_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            action.sa_handler != SIG_DFL)
            signal(number, SIG_DFL);
    }
}

G_GNUC_NORETURN static void become_command(char *const *argv, const sigset_t *mask,
                                           const struct sigaction *on_child, int report_fd)
{
    sigaction(SIGCHLD, on_child, NULL);
    drop_handlers();
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    int number = errno;
    _exit(write(report_fd, &number, sizeof number) > 0 ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
}

static void wait_at(int gate)
{
    pid_t pid = getpid();
    if (gate >= 0 && send(gate, &pid, sizeof pid, MSG_NOSIGNAL) > 0)
        recv(gate, &pid, 1, 0);
}

void command_start(Command *command, char *const *argv, const sigset_t *mask, int gate)
{
    int report[2];
    struct sigaction on_child;
    *command = (Command){.started_ns = clock_ns()};
    if (pipe2(report, O_CLOEXEC) != 0) {
        command->start_errno = errno;
        return;
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* Yama lets us trace an orphan only if it stays ours */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    command->pid = fork();
    if (command->pid == 0) {
        wait_at(gate);
        become_command(argv, mask, &on_child, report[1]);
    }
    if (command->pid < 0)
        command->start_errno = errno;
    close(report[1]);
    if (read(report[0], &command->start_errno, sizeof command->start_errno) > 0)
        waitpid(command->pid, NULL, 0);
    close(report[0]);
}

/* Looks first: a tracer's wait also gets ptrace stops, and must not use one up (stop.c). */
static bool reap_one(idtype_t type, pid_t pid, siginfo_t *event)
{
    event->si_pid = 0;
    return waitid(type, pid, event, WEXITED | WNOHANG | WNOWAIT) == 0 && event->si_pid != 0 &&
           event->si_code != CLD_TRAPPED && event->si_code != CLD_STOPPED &&
           waitid(P_PID, event->si_pid, event, WEXITED | WNOHANG) == 0;
}

bool command_has_ended(Command *command)
{
    siginfo_t event;
    while (!command->ended && (reap_one(P_PID, command->pid, &event) || reap_one(P_ALL, 0, &event)))
        if (event.si_pid == command->pid) {
            command->ended = true;
            command->ended_ns = clock_ns();
            command->status =
                event.si_status + (event.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL_BASE);
        }
    return command->ended;
}

int command_explain(const Command *command, const char *name, GError **error)
{
    int number = command->start_errno;
    bool has_path = strchr(name, '/');
    g_autofree char *found = g_find_program_in_path(name);
    if (number == ENOENT && found)
        fail(error,
             "cannot run %s: the interpreter or loader that it names is missing. Check its first "
             "line, or `file %s`.",
             name, found);
    else if (number == ENOENT && !has_path)
        fail(error,
             "%s: command not found. Check the name and PATH, or write ./%s for a file here.", name,
             name);
    else
        fail(error, "cannot run %s: %s. %s", name, g_strerror(number),
             command->pid <= 0  ? "Free some memory, or raise `ulimit -u` and `ulimit -n`."
             : number == EACCES ? "Name a program, and make it executable with `chmod +x`."
                                : "Check the path.");
    return number == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
}

void command_release_descriptors(void)
{
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(pid_t));
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    proc_list(folder, fds);
    close(folder);
    /* Ours are all close-on-exec, and an inherited one cannot be. */
    for (unsigned i = 0; i < fds->len; i++) {
        int fd = g_array_index(fds, pid_t, i);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
        if (fcntl(fd, F_GETFD) == 0)
            dup2(nothing, fd);
    close(nothing);
}
