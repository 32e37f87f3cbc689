#include "terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_WIDTH = 100, MAX_WIDTH = 10000 };

static volatile sig_atomic_t finish_fd = -1;

unsigned terminal_width(int fd)
{
    struct winsize size;
    const char *columns = getenv("COLUMNS");
    uint64_t width;
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        return size.ws_col;
    if (columns && g_ascii_string_to_unsigned(columns, 10, 1, MAX_WIDTH, &width, NULL))
        return width;
    return DEFAULT_WIDTH;
}

static bool understands_escapes(int fd)
{
    return isatty(fd) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

bool terminal_wants_color(int fd, ColorChoice choice)
{
    const char *no_color = getenv("NO_COLOR");
    if (choice != COLOR_AUTO)
        return choice == COLOR_ALWAYS;
    return understands_escapes(fd) && !(no_color && *no_color);
}

static bool progress_is_visible(void)
{
    /* A background job that writes to its terminal may be stopped for it. */
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && (foreground <= 0 || foreground == getpgrp());
}

/* Spaces, not escape codes: this works on any terminal, and under NO_COLOR. */
static void rewrite_line(const char *text)
{
    enum { PROGRESS_WIDTH = 60 };
    if (!progress_is_visible())
        return;
    int width = (int)MIN(terminal_width(STDERR_FILENO) - 1, PROGRESS_WIDTH);
    fprintf(stderr, "\r%-*.*s\r", width, width, text);
}

void progress_show(unsigned taken, unsigned wanted)
{
    enum { MAX_UPDATES = 200 };
    if (taken % (wanted / MAX_UPDATES + 1) != 0)
        return;
    g_autofree char *text = g_strdup_printf("pause %u of %u (Ctrl-C reports now)", taken, wanted);
    rewrite_line(text);
}

void progress_erase(void)
{
    rewrite_line("");
}

bool download_quietly(const char *module G_GNUC_UNUSED, int64_t done G_GNUC_UNUSED,
                      int64_t total G_GNUC_UNUSED)
{
    return poll(&(struct pollfd){finish_fd, POLLIN, 0}, 1, 0) == 0;
}

bool download_show(const char *module, int64_t done, int64_t total)
{
    g_autofree char *name = g_path_get_basename(module);
    g_autofree char *safe = text_printable(name);
    g_autofree char *brief = text_shortened(safe, 24);
    g_autofree char *text = total > 0 ? g_strdup_printf("downloading debug info for %s: %.0f%%",
                                                        brief, 100.0 * done / total)
                                      : g_strdup_printf("downloading debug info for %s", brief);
    rewrite_line(text);
    return download_quietly(module, done, total);
}

static void on_interrupt(int number G_GNUC_UNUSED)
{
    eventfd_write(finish_fd, 1);
}

/* What nohup ignores stays ignored, also for a command, which inherits that and no handler. */
static void catch_unless_ignored(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

/* A hangup often comes twice, from the shell and from the kernel, so a second one must not kill. */
static void finish_on_hangup(void)
{
    catch_unless_ignored(SIGHUP, on_interrupt, SA_RESTART);
}

int finish_on_interrupt(void)
{
    finish_fd = eventfd(0, EFD_CLOEXEC);
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    finish_on_hangup();
    return finish_fd;
}

static void carry_on(int number G_GNUC_UNUSED)
{
}

int finish_beside_command(void)
{
    finish_fd = eventfd(0, EFD_CLOEXEC);
    catch_unless_ignored(SIGTERM, on_interrupt, SA_RESTART | SA_RESETHAND);
    finish_on_hangup();
    catch_unless_ignored(SIGINT, carry_on, SA_RESTART);
    catch_unless_ignored(SIGQUIT, carry_on, SA_RESTART);
    /* A lost report must not hide the status. */
    catch_unless_ignored(SIGPIPE, carry_on, SA_RESTART);
    return finish_fd;
}
