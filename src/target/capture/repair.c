/* Each write to the thread leaves it in a state that it could have been in by itself, so we may be
 * killed between any two. */
#include "repair.h"

#include "pausesample/target.h"
#include "target/safety/guard.h"
#include "target/safety/restart.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

Cursor register_set_read(pid_t tid, unsigned type, RegisterRoom *room)
{
    struct iovec set = {room, sizeof *room};
    return cursor_over(room,
                       ptrace(PTRACE_GETREGSET, tid, (long)type, &set) == 0 ? set.iov_len : 0);
}

static bool register_set_write(pid_t tid, unsigned type, void *bytes, size_t size)
{
    return ptrace(PTRACE_SETREGSET, tid, (long)type, &(struct iovec){bytes, size}) == 0;
}

/* ---- Where the kernel has forgotten the call ---- */

/* A signal's handler returns to the very same state, but then the call must fail. */
static void recall_first_argument(const StoppedCall *call)
{
    Syscall *own = &call->status->call;
    int fd = restart_follows_handler(call->tid, &call->status->registers)
                 ? -1
                 : restart_find_descriptor(call->task_fd, call->tid, own);
    own->args[0] = fd < 0 ? ARGUMENT_UNKNOWN : (uint64_t)fd;
}

static bool handler_is_due(const StoppedCall *call)
{
    g_autofree char *status = task_text(call->task_fd, call->tid, "status");
    uint64_t due = (proc_field(status, "SigPnd", 16) | proc_field(status, "ShdPnd", 16)) &
                   ~proc_field(status, "SigBlk", 16);
    due |= call->signal ? UINT64_C(1) << (call->signal - 1) : 0;
    return !status || due & proc_field(status, "SigCgt", 16);
}

/* Puts the thread so many instructions before its pc, as it was before it made the call. Setting
 * the signal mask ends one that was only for the call. From here on a signal comes before the call,
 * and does not interrupt it, so one that has already come must be left to do so. */
static bool rewind_by(const StoppedCall *call, unsigned instructions)
{
    const Rewinding *rewinding = call->arch->rewinding;
    const ThreadStatus *status = call->status;
    RegisterRoom room;
    uint64_t mask;
    size_t size = register_set_read(call->tid, NT_PRSTATUS, &room).left;
    if (!size || status->call.args[0] == ARGUMENT_UNKNOWN || handler_is_due(call) ||
        ptrace(PTRACE_GETSIGMASK, call->tid, sizeof mask, &mask) != 0 ||
        ptrace(PTRACE_SETSIGMASK, call->tid, sizeof mask, &mask) != 0)
        return false;
    rewinding->move(room.words,
                    status->registers.pc - (uint64_t)instructions * rewinding->call_size,
                    status->call.args[0]);
    return register_set_write(call->tid, NT_PRSTATUS, &room, size);
}

/* The kernel turns the call into restart_syscall only if pc is where it has put it. */
static void rewind_past_restart(const StoppedCall *call)
{
    const Rewinding *rewinding = call->arch->rewinding;
    const Syscall *own = &call->status->call;
    Registers before = call->status->registers;
    registers_set(&before, call->arch->syscall_arguments[0], own->args[0]);
    uint8_t code[SYSCALL_CODE_SIZE];
    bool has_time = own->id == SYSCALL_NANOSLEEP || own->id == SYSCALL_CLOCK_NANOSLEEP ||
                    (own->id == SYSCALL_FUTEX && own->args[3]);
    if (has_time && restart_may_be_forbidden(call->task_fd, call->tid) &&
        target_read_live(call->tid, before.pc - 2 * (uint64_t)rewinding->call_size, code,
                         rewinding->call_size) == rewinding->call_size &&
        rewinding->is_idle(code, &before))
        rewind_by(call, 2);
}

/* ---- On any CPU ---- */

/* Unless the call is from another table, as a 64-bit program's 32-bit calls are. */
static bool make_again(const StoppedCall *call, long result)
{
    struct {
        uint32_t kind, arch;
    } info; /* how the kernel's struct begins */
    if (call->arch->rewinding) {
        recall_first_argument(call);
        return rewind_by(call, 1);
    }
    return (ptrace(PTRACE_GET_SYSCALL_INFO, call->tid, sizeof info, &info) <= 0 ||
            info.arch == call->arch->audit_arch) &&
           ptrace(PTRACE_POKEUSER, call->tid, call->arch->result_offset, result) == 0;
}

bool stopped_call_repair(const StoppedCall *call)
{
    enum { LEAST_STEP = 64 }; /* the kernel heeds signals only between blocks */
    const Syscall *own = &call->status->call;
    int64_t result = call->status->result;
    /* The thread entered a wait just as we stopped it. Some waits would now fail with EINTR, and a
     * sandbox may forbid restart_syscall. In both cases, have the thread make its own call again.
     */
    if ((result == -EINTR && own->traits & CALL_FAILS) ||
        (result == -ERESTART_RESTARTBLOCK && restart_may_be_forbidden(call->task_fd, call->tid)))
        make_again(call, -ERESTARTNOHAND);
    else if (result == -ERESTARTSYS && call->arch->rewinding)
        rewind_past_restart(call);
    /* Our stop has cut short a read of zeros or random bytes. Starting it again loses only time. */
    return result > 0 && (uint64_t)result < own->size && result % LEAST_STEP == 0 &&
           guard_source_is_endless(call->task_fd, call->tid, own) &&
           make_again(call, -ERESTARTNOINTR);
}
