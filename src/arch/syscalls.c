/* What Linux's system calls do, on any CPU. */
#include "pausesample/arch.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/socket.h>

#define ON_FD (CALL_FAILS | CALL_TAKES_FD)
#define TRANSFER (ON_FD | CALL_FALLS_SHORT)

static const struct {
    const char *name;
    CallTraits traits; /* at most; see ruled_out */
    SyscallId id;
    unsigned size_argument; /* never the first */
} CALLS[] = {
    {"futex", CALL_RESUMES, .id = SYSCALL_FUTEX},
    {"nanosleep", CALL_RESUMES, .id = SYSCALL_NANOSLEEP},
    {"clock_nanosleep", CALL_RESUMES, .id = SYSCALL_CLOCK_NANOSLEEP},
    {"poll", CALL_RESUMES, .id = SYSCALL_POLL},
    {"ppoll", CALL_RESUMES | CALL_FAILS, .id = SYSCALL_PPOLL},
    {"select", CALL_RESUMES | CALL_FAILS, .id = SYSCALL_SELECT},
    {"pselect6", CALL_RESUMES | CALL_FAILS, .id = SYSCALL_SELECT},
    {"read", ON_FD | CALL_READS | CALL_RESUMES_ON_PIPE, .size_argument = 2},
    {"readv", .traits = ON_FD | CALL_READS | CALL_RESUMES_ON_PIPE},
    {"preadv", .traits = CALL_TAKES_FD | CALL_READS},
    {"pread64", CALL_TAKES_FD | CALL_READS, .size_argument = 2},
    {"getrandom", .id = SYSCALL_GETRANDOM, .size_argument = 1},
    {"write", TRANSFER, SYSCALL_WRITE, .size_argument = 2},
    {"pwrite64", CALL_TAKES_FD, .size_argument = 2},
    {"sendto", TRANSFER, .size_argument = 2},
    {"recvfrom", TRANSFER, SYSCALL_RECVFROM, .size_argument = 2},
    {"recvmsg", TRANSFER, .id = SYSCALL_RECVMSG},
    {"io_uring_enter", TRANSFER, .id = SYSCALL_IO_URING_ENTER},
    {"sendfile", TRANSFER | CALL_COPIES, .size_argument = 3},
    {"splice", TRANSFER | CALL_COPIES, .size_argument = 4},
    {"copy_file_range", CALL_TAKES_FD | CALL_FALLS_SHORT | CALL_COPIES, .size_argument = 4},
    {"mmap", .id = SYSCALL_MMAP},
    {"openat", .id = SYSCALL_OPENAT},
    {"restart_syscall", .id = SYSCALL_RESTART},
};

/* The calls that only their traits tell apart. */
static const struct {
    CallTraits traits;
    const char *names;
} GROUPS[] = {
    {CALL_RESUMES, " pause rt_sigsuspend wait4 waitid "},
    {CALL_FAILS, " epoll_wait epoll_pwait epoll_pwait2 rt_sigtimedwait semop semtimedop "
                 "io_getevents "},
    {ON_FD, " accept accept4 connect "},
    {TRANSFER, " writev sendmsg sendmmsg recvmmsg "},
    {CALL_TAKES_FD, " pwritev fsync fdatasync sync_file_range fallocate ftruncate flock fcntl "
                    "ioctl getdents64 lseek fstat newfstatat syncfs "},
};

/* The traits that a call lacks with these arguments. */
static CallTraits ruled_out(const Syscall *call, bool sized)
{
    enum { ATOMIC_WRITE = 4096 };
    uint32_t second = call->args[1], operation = second & FUTEX_CMD_MASK;
    switch (call->id) {
    case SYSCALL_FUTEX:
        return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ? 0 : CALL_RESUMES;
    case SYSCALL_RECVFROM:
        return call->args[3] & MSG_WAITALL ? 0 : CALL_FALLS_SHORT;
    case SYSCALL_RECVMSG:
        return call->args[2] & MSG_WAITALL ? 0 : CALL_FALLS_SHORT;
    case SYSCALL_IO_URING_ENTER:
        return second > 0 || (uint32_t)call->args[2] > 1 ? 0 : CALL_FALLS_SHORT;
    default:
        return sized && call->size <= ATOMIC_WRITE ? CALL_FALLS_SHORT : 0;
    }
}

Syscall syscall_named(const char *name, const uint64_t args[static SYSCALL_ARG_COUNT])
{
    Syscall call = {.id = SYSCALL_OTHER};
    g_strlcpy(call.name, name, sizeof call.name);
    memcpy(call.args, args, sizeof call.args);
    for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++) {
        if (strcmp(name, CALLS[i].name) != 0)
            continue;
        call.id = CALLS[i].id ?: SYSCALL_OTHER;
        call.size = CALLS[i].size_argument ? args[CALLS[i].size_argument] : 0;
        call.traits = CALLS[i].traits & ~ruled_out(&call, CALLS[i].size_argument);
        return call;
    }
    char word[SYSCALL_NAME_SIZE + 2];
    snprintf(word, sizeof word, " %s ", call.name);
    for (size_t i = 0; i < G_N_ELEMENTS(GROUPS); i++)
        call.traits |= strstr(GROUPS[i].names, word) ? GROUPS[i].traits : 0;
    return call;
}

Syscall syscall_numbered(const Arch *arch, int64_t number,
                         const uint64_t args[static SYSCALL_ARG_COUNT], const FrameReader *memory)
{
    if (number < 0)
        return (Syscall){0};
    const char *known = (uint64_t)number < arch->syscall_count ? arch->syscall_names[number] : NULL;
    if (known)
        return arch->translate_call ? arch->translate_call(known, args, memory)
                                    : syscall_named(known, args);
    char name[SYSCALL_NAME_SIZE];
    snprintf(name, sizeof name, "syscall_%d", (int)number);
    return syscall_named(name, args);
}

Syscall syscall_in(const Arch *arch, int64_t number, const Registers *registers,
                   const FrameReader *memory)
{
    uint64_t args[SYSCALL_ARG_COUNT];
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        args[i] = registers->value[arch->syscall_arguments[i]];
    return syscall_numbered(arch, number, args, memory);
}

/* A 32-bit program may leave anything in the upper half of its nanoseconds. */
struct timespec syscall_time(const Syscall *call, const void *bytes)
{
    int32_t parts[MAX_TIME_SIZE / sizeof(int32_t)];
    int64_t seconds;
    memcpy(parts, bytes, syscall_time_size(call));
    memcpy(&seconds, bytes, sizeof seconds);
    return call->narrow_time ? (struct timespec){parts[0], parts[1]}
                             : (struct timespec){seconds, parts[2]};
}

bool status_is_interrupted(const ThreadStatus *status)
{
    int64_t result = status->result;
    return status->call.id != SYSCALL_NONE &&
           (result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK));
}
