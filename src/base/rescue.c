#include "glib_locks.h"
#include "pausesample/base.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

enum { HANDLER_STACK_BYTES = 64 << 10 };
/* A full table doubles, to 20 bytes a slot. */
enum { GROWTH_BYTES_PER_ENTRY = 64, SMALLEST_GROWTH_BYTES = 2048 };

/* GLib raises the last when memory runs out. */
static const int CRASHES[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
static struct sigaction earlier_actions[NSIG];
static _Thread_local sigjmp_buf *way_out;
static _Thread_local void *handler_stack;

static void on_crash(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    bool is_fault = info->si_code > 0;
    if (way_out && (is_fault || info->si_pid == getpid()))
        siglongjmp(*way_out, number);
    sigaction(number, &earlier_actions[number], NULL);
    if (!is_fault || number == SIGTRAP) /* any other comes again by itself */
        raise(number);
}

/* The default handler allocates under locks, even to say that an allocation failed. */
static void on_glib_error(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
    if (!way_out)
        g_log_default_handler(domain, level, text, data);
}

static void install_handlers(void)
{
    static gsize installed;
    if (g_once_init_enter(&installed)) {
        struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
        for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
            sigaction(CRASHES[i], &action, &earlier_actions[CRASHES[i]]);
        g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
        glib_fill_caches();
        g_once_init_leave(&installed, 1);
    }
    stack_t stack; /* for when a recursion has used up the ordinary one */
    if (!handler_stack && sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE) {
        handler_stack = g_malloc(HANDLER_STACK_BYTES);
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = HANDLER_STACK_BYTES}, NULL);
    }
}

void rescue_unblock(void)
{
    sigset_t crashes;
    sigemptyset(&crashes);
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
        sigaddset(&crashes, CRASHES[i]);
    pthread_sigmask(SIG_UNBLOCK, &crashes, NULL);
}

int rescue_run(void (*task)(void *data), void *data)
{
    sigjmp_buf here;
    install_handlers();
    rescue_unblock();
    int number = sigsetjmp(here, true);
    if (number == 0) {
        way_out = &here;
        errno = 0;
        task(data);
    }
    way_out = NULL;
    return number;
}

void rescue_make_room(size_t entries)
{
    if (way_out)
        g_free(g_malloc(SMALLEST_GROWTH_BYTES + entries * GROWTH_BYTES_PER_ENTRY));
}

void rescue_insert(GHashTable *table, void *key, void *value)
{
    rescue_make_room(g_hash_table_size(table));
    g_hash_table_insert(table, key, value);
}
