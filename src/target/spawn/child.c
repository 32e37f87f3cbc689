/* Programs that the course runs, and that must not outlive it. */
#include "pausesample/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

G_GNUC_NORETURN static void become_child(char *const *argv, const char *folder, ChildOutput output,
                                         pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Under Yama this lets in the parent's descendants, our helpers, which are no ancestors. */
    prctl(PR_SET_PTRACER, (unsigned long)parent);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    if (output == CHILD_SILENT)
        dup2(nothing, STDOUT_FILENO);
    if (getppid() == parent && chdir(folder) == 0)
        execv(argv[0], argv);
    _exit(STATUS_NOT_FOUND);
}

pid_t child_start(char *const *argv, const char *folder, ChildOutput output, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(argv[0], folder);
    if (access(path, X_OK) != 0)
        return fail(error, "cannot run %s: %s. Install pausesample again.", path,
                    g_strerror(errno));
    signal(SIGCHLD, SIG_DFL);
    int until_exec[2]; /* before that it may not be traced, and is not yet the program */
    if (pipe2(until_exec, O_CLOEXEC) != 0)
        return fail(error, "cannot start %s: %s. Raise `ulimit -n`.", path, g_strerror(errno));
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become_child(argv, folder, output, parent);
    if (pid < 0)
        pid = fail(error, "cannot start %s: %s. Free some memory, or raise `ulimit -u`.", path,
                   g_strerror(errno));
    close(until_exec[1]);
    TEMP_FAILURE_RETRY(read(until_exec[0], &(char){0}, 1));
    close(until_exec[0]);
    return pid;
}

bool child_wait(pid_t pid)
{
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status == 0;
}

void child_end(pid_t pid)
{
    kill(pid, SIGKILL);
    child_wait(pid);
}
