#include "access.h"

#include "procfs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* By the file alone: other sources would load libraries, which the portable build cannot. */
static char *user_name(uid_t uid)
{
    FILE *users = fopen("/etc/passwd", "re");
    const struct passwd *user = NULL;
    while (users && (user = fgetpwent(users)) && user->pw_uid != uid)
        continue;
    char *name = user ? g_strdup(user->pw_name) : NULL;
    if (users)
        fclose(users);
    return name;
}

bool access_explain(const Refusal *refusal, GError **error)
{
    pid_t pid = refusal->pid;
    if (refusal->yama_scope >= 3)
        return fail(error,
                    "cannot attach to process %d: Yama's kernel.yama.ptrace_scope is 3, which "
                    "forbids it even to root. Lower that setting and reboot.",
                    pid);
    if (refusal->calls_filtered || (refusal->our_uid == 0 && !refusal->have_capability))
        return fail(error,
                    "cannot attach to process %d: this looks like a container without SYS_PTRACE. "
                    "Start it with `--cap-add SYS_PTRACE`, or run pausesample on the host.",
                    pid);
    if (!refusal->have_capability && refusal->our_uid != refusal->their_uid) {
        g_autofree char *user = user_name(refusal->their_uid);
        return fail(error,
                    "process %d belongs to another user (%s, uid %u). Run pausesample as that "
                    "user, or with sudo.",
                    pid, user ?: "unnamed", refusal->their_uid);
    }
    if (!refusal->have_capability && refusal->undumpable)
        return fail(error,
                    "process %d is protected: it has changed its user or marked itself as not "
                    "dumpable. Run pausesample with sudo.",
                    pid);
    if (!refusal->have_capability && refusal->yama_scope > 0)
        return fail(error,
                    "cannot attach to process %d: Yama's kernel.yama.ptrace_scope is %d. Run "
                    "pausesample with sudo, or allow it with `sudo sysctl "
                    "kernel.yama.ptrace_scope=0`.",
                    pid, refusal->yama_scope);
    return fail(error,
                "the kernel refuses access to process %d: it has privileges that we lack, or a "
                "security module (AppArmor, SELinux) forbids it. Run pausesample with sudo, "
                "outside any container.",
                pid);
}

/* Neither probe can touch a process: one names no tracee, the other reads nothing. */
static bool calls_are_filtered(bool no_stop)
{
    if (!no_stop && ptrace(PTRACE_PEEKUSER, getpid(), 0, 0) != 0 && errno != ESRCH)
        return true;
    return process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) != 0;
}

static bool check_permission(int task_fd, pid_t pid, pid_t tid, const char *status, bool no_stop,
                             GError **error)
{
    TaskSyscall at;
    Refusal refusal = {.pid = pid, .calls_filtered = calls_are_filtered(no_stop)};
    /* Reading this file takes the same right as attaching. */
    if (!refusal.calls_filtered &&
        (task_syscall(arch_native(), task_fd, tid, &at) || errno == ENOENT || errno == ESRCH))
        return true;

    g_autofree char *mem = g_strdup_printf("%d/mem", tid);
    struct stat info;
    refusal.our_uid = geteuid();
    refusal.their_uid = proc_field(status, "Uid", 10);
    refusal.undumpable = fstatat(task_fd, mem, &info, 0) == 0 && info.st_uid != refusal.their_uid;
    g_autofree char *ours = proc_text(AT_FDCWD, "/proc/self/status");
    refusal.have_capability = proc_field(ours, "CapEff", 16) >> CAP_SYS_PTRACE & 1;
    g_autofree char *scope = proc_text(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope");
    refusal.yama_scope = (int)strtol(scope ?: "", NULL, 10);
    return access_explain(&refusal, error);
}

static bool check_tracer(int task_fd, pid_t pid, pid_t tid, GError **error)
{
    enum { LOOKS = 5, LOOK_INTERVAL_US = 2000 }; /* another sampler lets go at once */
    pid_t tracer = 0;
    for (int i = 0; i < LOOKS; i++) {
        g_autofree char *status = task_text(task_fd, tid, "status");
        tracer = (pid_t)proc_field(status, "TracerPid", 10);
        if (tracer == 0)
            return true;
        g_usleep(LOOK_INTERVAL_US);
    }
    g_autofree char *name = proc_text(AT_FDCWD, "/proc/%d/comm", tracer);
    return fail(error,
                "process %d is already traced by %s (pid %d), and can have only one tracer. "
                "Detach that one, or add --no-stop.",
                pid, name ? g_strchomp(name) : "", tracer);
}

/* Leaves *arch alone if the file cannot be read. */
static Miss examine_program(int dir_fd, const char *program, const Arch **arch)
{
    unsigned char header[sizeof(Elf32_Ehdr)];
    int fd = proc_open(dir_fd, program, O_RDONLY);
    if (fd < 0)
        return errno == EACCES || errno == EPERM ? MISS_PRIVILEGED : MISS_NONE;
    bool undescribed = read(fd, header, sizeof header) == sizeof header &&
                       !(*arch = arch_of_elf(header, sizeof header));
    close(fd);
    return undescribed ? MISS_32_BIT : MISS_NONE; /* a 64-bit kernel runs no other foreign code */
}

Miss access_obstacle(int dir_fd, const char *program)
{
    return examine_program(dir_fd, program, &(const Arch *){NULL});
}

const Arch *access_arch(int dir_fd, const char *program)
{
    const Arch *arch = NULL;
    examine_program(dir_fd, program, &arch);
    return arch ?: arch_native();
}

static bool check_architecture(int task_fd, pid_t pid, pid_t tid, GError **error)
{
    g_autofree char *path = g_strdup_printf("%d/exe", tid);
    if (access_obstacle(task_fd, path) != MISS_32_BIT)
        return true;
    return fail(error,
                "process %d is a 32-bit program of a kind that pausesample cannot read. "
                "Build it for %s.",
                pid, arch_native()->name);
}

/* The main thread may have exited while the others go on. */
static pid_t find_live_thread(int task_fd)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    proc_list(task_fd, tids);
    for (unsigned i = 0; i < tids->len; i++) {
        TaskStat stat;
        pid_t tid = g_array_index(tids, pid_t, i);
        if (task_stat(task_fd, tid, &stat) && stat.state != 'Z' && stat.state != 'X')
            return tid;
    }
    return 0;
}

static bool check_process(int task_fd, pid_t pid, bool no_stop, GError **error)
{
    g_autofree char *status = task_text(task_fd, pid, "status");
    TaskStat stat;
    if (!status || !task_stat(task_fd, pid, &stat))
        return fail(error, "no such process: %d. Find its id with `pgrep -a NAME` or `ps`.", pid);
    pid_t owner = (pid_t)proc_field(status, "Tgid", 10);
    if (owner != pid && owner != 0)
        return fail(error,
                    "%d is a thread of process %d, not a process. Use `-p %d`, and add "
                    "`--thread %d` to see that thread alone.",
                    pid, owner, owner, pid);
    if (stat.kernel_thread)
        return fail(error,
                    "%d (%s) is a kernel thread, which has no program stack to read. Use `perf` "
                    "for the kernel.",
                    pid, stat.name);
    if (pid == getpid())
        return fail(error, "%d is this pausesample itself. Give the id of another process.", pid);
    pid_t tid = find_live_thread(task_fd);
    if (tid == 0 && proc_field(status, "Threads", 10) <= 1 && stat.state == 'Z')
        return fail(error,
                    "process %d (%s) is a zombie: it has exited, and its parent (pid %d) has not "
                    "collected it yet. Start the program again and sample it while it runs.",
                    pid, stat.name, stat.parent);
    tid = tid ? tid : pid; /* in the middle of an exec */
    return check_permission(task_fd, pid, tid, status, no_stop, error) &&
           check_architecture(task_fd, pid, tid, error) &&
           (no_stop || check_tracer(task_fd, pid, tid, error));
}

int access_open(pid_t pid, bool no_stop, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int dir_fd = proc_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    int task_fd = proc_open(dir_fd, "task", O_RDONLY | O_DIRECTORY);
    g_autoptr(GError) verdict = NULL;
    bool usable = check_process(task_fd, pid, no_stop, &verdict);
    if (!proc_check_resources(error))
        usable = false;
    else if (!usable)
        g_propagate_error(error, g_steal_pointer(&verdict));
    if (task_fd >= 0)
        close(task_fd);
    if (!usable && dir_fd >= 0)
        close(dir_fd);
    return usable ? dir_fd : -1;
}
