/* i386 has kept its first calls beside those that replaced them, and bundles others into one. */
#include "i386.h"

#include <string.h>

static const char *const USUAL_NAMES[][2] = {
    {"_llseek", "lseek"},     {"_newselect", "select"},    {"fcntl64", "fcntl"},
    {"fstat64", "fstat"},     {"fstatat64", "newfstatat"}, {"ftruncate64", "ftruncate"},
    {"lstat64", "lstat"},     {"mmap", "old_mmap"},        {"mmap2", "mmap"},
    {"select", "old_select"}, {"sendfile64", "sendfile"},  {"sigsuspend", "rt_sigsuspend"},
    {"stat64", "stat"},       {"statfs64", "statfs"},      {"truncate64", "truncate"},
    {"waitpid", "wait4"},
};

/* By socketcall's first argument, from 1. */
static const struct {
    const char *name;
    unsigned argument_count;
} SOCKET_CALLS[] = {
    {"socket", 3},      {"bind", 3},        {"connect", 3},    {"listen", 2},     {"accept", 3},
    {"getsockname", 3}, {"getpeername", 3}, {"socketpair", 4}, {"sendto", 4},     {"recvfrom", 4},
    {"sendto", 6},      {"recvfrom", 6},    {"shutdown", 2},   {"setsockopt", 5}, {"getsockopt", 5},
    {"sendmsg", 3},     {"recvmsg", 3},     {"accept4", 4},    {"recvmmsg", 5},   {"sendmmsg", 4},
};

static const char *const IPC_CALLS[] = {
    [1] = "semop", "semget", "semctl",       "semtimedop", [11] = "msgsnd", "msgrcv",
    "msgget",      "msgctl", [21] = "shmat", "shmdt",      "shmget",        "shmctl"};

/* Arguments that cannot be read stand for the largest transfer, with every flag. */
static Syscall socket_call(unsigned index, uint64_t address, const FrameReader *memory)
{
    uint32_t words[SYSCALL_ARG_COUNT] = {0};
    uint64_t args[SYSCALL_ARG_COUNT];
    size_t size = SOCKET_CALLS[index].argument_count * sizeof *words;
    bool known = memory && memory->stack(memory->context, address, words, size) == size;
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        args[i] = known ? words[i] : ARGUMENT_UNKNOWN;
    Syscall call = syscall_named(SOCKET_CALLS[index].name, args);
    call.size = known ? call.size : 0;
    return call;
}

Syscall i386_translate_call(const char *name, const uint64_t *args, const FrameReader *memory)
{
    uint16_t which = args[0];
    if (g_str_equal(name, "socketcall") && args[0] - 1 < G_N_ELEMENTS(SOCKET_CALLS))
        return socket_call(which - 1, args[1], memory);
    if (g_str_equal(name, "ipc") && which < G_N_ELEMENTS(IPC_CALLS) && IPC_CALLS[which])
        return syscall_named(IPC_CALLS[which], (uint64_t[SYSCALL_ARG_COUNT]){args[1]});
    const char *suffix = strstr(name, "_time64");
    char usual[SYSCALL_NAME_SIZE];
    g_strlcpy(usual, name, suffix ? (size_t)(suffix - name) + 1 : sizeof usual);
    for (size_t i = 0; i < G_N_ELEMENTS(USUAL_NAMES); i++)
        if (g_str_equal(name, USUAL_NAMES[i][0]))
            g_strlcpy(usual, USUAL_NAMES[i][1], sizeof usual);
    Syscall call = syscall_named(usual, args);
    call.narrow_time = !suffix;
    return call;
}
