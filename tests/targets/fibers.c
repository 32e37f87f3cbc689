// Spins or sleeps on a stack of its own making. Usage: fibers START MEMORY ACTION [thread]
#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))
enum { SIZE = 64 << 10 };

static char **words;
static volatile long sink;

KEEP static void work(void)
{
    void *volatile *frame = __builtin_frame_address(0);
    if (!strcmp(words[3], "zero") || !strcmp(words[3], "junk"))
        frame[1] = *words[3] == 'z' ? NULL : (void *)0x4141414141414141;
    bool sleeps = !strcmp(words[3], "sleep");
    if (!strcmp(words[3], "wipe")) // all the way through the thread's first frames
        for (int i = 0; i < 64; i++)
            frame[i] = NULL;
    write(1, "ready\n", 6);
    while (sleeps)
        sleep(100);
    for (;;)
        sink++;
}

KEEP static void task(void)
{
    work();
    sink++;
}

KEEP static void finish(void)
{
    abort();
}

// Neither has an unwind table.
void jump_on(char *top, void (*first)(void), void (*return_address)(void));
void call_on(char *top, void (*first)(void));
#ifdef __aarch64__
__asm__(".text; jump_on: mov sp, x0; mov x29, #0; mov x30, x2; br x1\n"
        ".type call_on, @function; call_on: mov sp, x0; mov x29, #0; blr x1; brk #0\n"
        ".size call_on, . - call_on");
#else
__asm__(".text; jump_on: mov %rdi, %rsp; xor %ebp, %ebp; push %rdx; jmp *%rsi\n"
        ".type call_on, @function; call_on: mov %rdi, %rsp; xor %ebp, %ebp; call *%rsi; ud2\n"
        ".size call_on, . - call_on");
#endif

static void *launch(void *unused)
{
    char *stack = !strcmp(words[2], "heap")
                      ? calloc(1, SIZE)
                      : (char *)mmap(NULL, SIZE + 4096, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strcmp(words[2], "heap"))
        mprotect(stack + SIZE, 4096, PROT_NONE);
    if (!strcmp(words[1], "makecontext")) {
        static ucontext_t context;
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
        makecontext(&context, task, 0);
        setcontext(&context);
    }
    if (!strcmp(words[1], "none"))
        task();
    if (!strcmp(words[1], "call"))
        call_on(stack + SIZE, task);
    jump_on(stack + SIZE, task, !strcmp(words[1], "null") ? NULL : finish);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    words = argv;
    if (argc < 5)
        launch(NULL);
    pthread_create(&thread, NULL, launch, NULL);
    pthread_join(thread, NULL);
}
