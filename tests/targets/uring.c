// uring sqpoll|worker: keeps one of the kernel's io_uring threads busy inside this process.
#define _GNU_SOURCE
#include <linux/io_uring.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SIZE = 64 << 20 };

static void *map(int ring, off_t part)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
}

int main(int argc, char **argv)
{
    int polls = argc > 1 && strcmp(argv[1], "sqpoll") == 0, file = memfd_create("data", 0);
    struct io_uring_params params = {.flags = polls ? IORING_SETUP_SQPOLL : 0,
                                     .sq_thread_idle = 60000};
    int ring = syscall(SYS_io_uring_setup, 1, &params);
    char *data = calloc(1, SIZE);
    if (ring < 0 || write(file, data, SIZE) != SIZE)
        return puts("unavailable") < 0;
    atomic_uint *tail = (void *)((char *)map(ring, IORING_OFF_SQ_RING) + params.sq_off.tail);
    atomic_uint *head = (void *)((char *)map(ring, IORING_OFF_CQ_RING) + params.cq_off.head);
    *(struct io_uring_sqe *)map(ring, IORING_OFF_SQES) =
        (struct io_uring_sqe){.opcode = IORING_OP_READ,
                              .flags = IOSQE_ASYNC,
                              .fd = file,
                              .addr = (long)data,
                              .len = SIZE};
    for (int round = 0;; round++) {
        *head = (*tail)++;
        syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP, 0,
                0);
        if (round == 0 && write(STDOUT_FILENO, "ready\n", 6) == 6 && polls)
            pause();
    }
}
