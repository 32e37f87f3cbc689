// The few instructions that test programs need, for each CPU.
#pragma once

#if defined __aarch64__
#define IN_FIRST_ARGUMENT(code, value)                                                             \
    do {                                                                                           \
        register long held __asm__("x0") = (long)(value);                                          \
        __asm__ volatile(code : : "r"(held));                                                      \
    } while (0)
#define CLEAR_FIRST_ARGUMENT() __asm__ volatile("mov x0, #0" ::: "x0")
#define FLOAT_REGISTER "w"
#define SCRIBBLE_ON_ARGUMENTS()                                                                    \
    __asm__ volatile("mov x0, #-77; mov x1, x0; mov x2, x0; mov x3, x0; mov x4, x0; mov x5, x0;"   \
                     "fmov d0, x0; fmov d1, x0" ::                                                 \
                         : "x0", "x1", "x2", "x3", "x4", "x5", "v0", "v1")
#else
#define IN_FIRST_ARGUMENT(code, value) __asm__ volatile(code : : "D"(value))
#define CLEAR_FIRST_ARGUMENT() __asm__ volatile("xor %%edi, %%edi" ::: "edi")
#endif

#if defined __x86_64__
#define FLOAT_REGISTER "x"
#define SCRIBBLE_ON_ARGUMENTS()                                                                    \
    __asm__ volatile("mov $-77, %%rdi; mov %%rdi, %%rsi; mov %%rdi, %%rdx; mov %%rdi, %%rcx;"      \
                     "mov %%rdi, %%r8; mov %%rdi, %%r9; movq %%rdi, %%xmm0; movq %%rdi, %%xmm1" :: \
                         : "rdi", "rsi", "rdx", "rcx", "r8", "r9", "xmm0", "xmm1")
#elif defined __i386__
#define FLOAT_REGISTER "m"
#define SCRIBBLE_ON_ARGUMENTS()                                                                    \
    __asm__ volatile("mov $-77, %%eax; mov %%eax, %%ecx; mov %%eax, %%edx" ::: "eax", "ecx", "edx")
#endif
