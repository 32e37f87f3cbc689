#include "pausesample/arch.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

const char *arch_syscall_name(int64_t number)
{
    static const char *const names[] = {
#include "syscall_names.inc"
    };
    return (uint64_t)number < G_N_ELEMENTS(names) ? names[number] : NULL;
}

uint64_t arch_syscall_size(const Syscall *call)
{
    switch (call->number) {
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_recvfrom:
    case SYS_sendto:
        return call->args[2];
    case SYS_getrandom:
        return call->args[1];
    case SYS_sendfile:
        return call->args[3];
    case SYS_splice:
    case SYS_copy_file_range:
        return call->args[4];
    default:
        return 0;
    }
}

static CallTraits short_if(bool condition)
{
    return condition ? CALL_FALLS_SHORT : 0;
}

CallTraits arch_syscall_traits(const Syscall *call)
{
    enum { ATOMIC_WRITE = 4096 };
    const CallTraits on_fd = CALL_FAILS | CALL_TAKES_FD;
    bool large = arch_syscall_size(call) > ATOMIC_WRITE;
    uint64_t futex_operation = call->args[1] & FUTEX_CMD_MASK & UINT32_MAX;
    switch (call->number) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_poll:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return CALL_RESUMES;
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
        return CALL_RESUMES | CALL_FAILS;
    case SYS_futex:
        return futex_operation == FUTEX_WAIT || futex_operation == FUTEX_WAIT_BITSET ? CALL_RESUMES
                                                                                     : 0;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
        return CALL_FAILS;
    case SYS_read:
    case SYS_readv:
        return on_fd | CALL_RESUMES_ON_PIPE;
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
        return on_fd;
    case SYS_write:
    case SYS_sendto:
    case SYS_sendfile:
    case SYS_splice:
        return on_fd | short_if(large);
    case SYS_copy_file_range:
        return CALL_TAKES_FD | short_if(large);
    case SYS_writev:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
        return on_fd | CALL_FALLS_SHORT;
    case SYS_recvfrom:
        return on_fd | short_if(call->args[3] & MSG_WAITALL);
    case SYS_recvmsg:
        return on_fd | short_if(call->args[2] & MSG_WAITALL);
    case SYS_io_uring_enter:
        return on_fd | short_if((uint32_t)call->args[1] > 0 || (uint32_t)call->args[2] > 1);
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync_file_range:
    case SYS_fallocate:
    case SYS_ftruncate:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_ioctl:
    case SYS_getdents64:
    case SYS_lseek:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_syncfs:
        return CALL_TAKES_FD;
    default:
        return 0;
    }
}
