#include "viewer/tui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "viewer/tui/style.h"

enum { ESCAPE_MILLISECONDS = 25, MAX_QUEUED = 256, MAX_FAILED_READS = 1000 };

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2,
                                    SIGXCPU, SIGXFSZ, SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,  SIGILL};

static SCREEN *screen;
static struct termios shell_modes;
static char leave_sequence[256];
static volatile sig_atomic_t in_use;
static int queue[MAX_QUEUED], queued;

/* endwin is not safe in a signal handler, so this does its work with what was looked up beforehand. */
static void put_back(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    /* A suspended viewer has put it back already, and would only be stopped again for touching it. */
    if (!in_use || (foreground > 0 && foreground != getpgrp()))
        return;
    in_use = false;
    tcsetattr(STDIN_FILENO, TCSANOW, &shell_modes);
    (void)!write(STDOUT_FILENO, leave_sequence, strlen(leave_sequence));
}

static void on_fatal_signal(int number)
{
    put_back();
    raise(number);
}

static void catch_fatal_signals(void)
{
    const struct sigaction handler = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND | SA_NODEFER};
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++) {
        struct sigaction old;
        if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &handler, NULL);
    }
}

static int add_to_leave_sequence(int byte)
{
    size_t length = strlen(leave_sequence);
    if (byte && length + 1 < sizeof leave_sequence)
        leave_sequence[length] = (char)byte;
    return byte;
}

static void prepare_leave_sequence(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    for (size_t i = 0; i < sizeof capabilities / sizeof *capabilities; i++) {
        const char *sequence = tigetstr(capabilities[i]);
        if (sequence)
            tputs(sequence, 1, add_to_leave_sequence);
    }
}

static bool can_move_cursor(void)
{
    int status;
    bool can = setupterm(NULL, STDOUT_FILENO, &status) == OK && tigetstr("cup");
    del_curterm(cur_term);
    return can;
}

/* Terminals disagree with their descriptions about these more often than about any others. */
static void accept_every_spelling(void)
{
    static const struct {
        int key;
        const char *spellings[3];
    } keys[] = {
        {KEY_UP, {"\33[A", "\33OA"}},
        {KEY_DOWN, {"\33[B", "\33OB"}},
        {KEY_RIGHT, {"\33[C", "\33OC"}},
        {KEY_LEFT, {"\33[D", "\33OD"}},
        {KEY_HOME, {"\33[H", "\33OH", "\33[1~"}},
        {KEY_END, {"\33[F", "\33OF", "\33[4~"}},
        {KEY_PPAGE, {"\33[5~"}},
        {KEY_NPAGE, {"\33[6~"}},
        {KEY_DC, {"\33[3~"}},
        {KEY_BTAB, {"\33[Z"}},
    };
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        for (size_t j = 0; j < 3 && keys[i].spellings[j]; j++)
            define_key(keys[i].spellings[j], keys[i].key);
}

bool terminal_open(struct error *error)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &shell_modes) != 0)
        return error_set(error, "the viewer needs a terminal; `leaktrail report` prints the same answers as text");
    setlocale(LC_CTYPE, "");
    catch_fatal_signals(); /* first, or curses installs handlers of its own that exit with status 1 */
    screen = can_move_cursor() ? newterm(NULL, stdout, stdin) : NULL;
    if (!screen) {
        const char *name = getenv("TERM");
        return error_set(
            error, "cannot draw on a terminal of type '%s'; set TERM, as to xterm-256color, or use `leaktrail report`",
            name ? name : "");
    }
    prepare_leave_sequence();
    in_use = true;
    atexit(put_back);
    cbreak();
    noecho();
    nonl();
    curs_set(0);
    keypad(stdscr, true);
    accept_every_spelling();
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_MILLISECONDS);
    style_setup();
    return true;
}

void terminal_close(void)
{
    endwin();
    in_use = false;
    delscreen(screen);
}

/* A terminal that has hung up, or that refuses every read, is always ready: waiting on it would spin. */
static bool is_gone(void)
{
    static int failed_reads;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    failed_reads = poll(&input, 1, 0) > 0 ? failed_reads + 1 : 0;
    return input.revents & (POLLHUP | POLLERR | POLLNVAL) || failed_reads > MAX_FAILED_READS;
}

static int read_key(int milliseconds)
{
    wint_t key;
    timeout(milliseconds);
    int kind = get_wch(&key);
    if (kind == ERR)
        return is_gone() ? TERMINAL_GONE : NO_KEY;
    if (kind == KEY_CODE_YES)
        return key == KEY_ENTER ? '\n' : key == KEY_BACKSPACE ? '\b' : FUNCTION_KEY((int)key);
    return key == '\r' ? '\n' : key == 127 ? '\b' : (int)key;
}

static void drop_keys(int first, int count)
{
    queued -= count;
    memmove(queue + first, queue + first + count, (queued - first) * sizeof *queue);
}

/* A key that the terminal's description lacks, such as Ctrl-Up, would otherwise arrive as Esc and several commands. */
static void drop_unknown_sequence(void)
{
    int last = queued - 1, at = last - 1;
    while (at >= 0 && ((queue[at] >= '0' && queue[at] <= '9') || queue[at] == ';'))
        at--;
    if (at >= 1 && at < last - 1 && queue[at] == '[' && queue[at - 1] == ESCAPE && queue[last] >= '@' &&
        queue[last] <= '~')
        drop_keys(at - 1, queued - (at - 1));
}

static void fill_queue(int milliseconds)
{
    for (int key; queued < MAX_QUEUED && (key = read_key(queued ? 0 : milliseconds)) != NO_KEY;) {
        queue[queued++] = key;
        drop_unknown_sequence();
    }
}

int terminal_key(int milliseconds)
{
    fill_queue(milliseconds);
    int key = queued ? queue[0] : NO_KEY;
    drop_keys(0, queued > 0);
    return key;
}

int terminal_peek_at(int index)
{
    if (index == 0)
        fill_queue(0);
    return index < queued ? queue[index] : NO_KEY;
}

void terminal_drop(int count)
{
    drop_keys(0, count);
}

/* As system() does, this leaves Ctrl-C and Ctrl-\ to the program. After Ctrl-Z, curses must not redraw. */
static int run_and_wait(char *const arguments[])
{
    pid_t child;
    int status = -1, failure = posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ);
    if (failure) {
        errno = failure;
        return -1;
    }
    const struct sigaction ignore = {.sa_handler = SIG_IGN}, usual = {.sa_handler = SIG_DFL};
    struct sigaction interrupt, quit, stop;
    sigaction(SIGINT, &ignore, &interrupt);
    sigaction(SIGQUIT, &ignore, &quit);
    sigaction(SIGTSTP, &usual, &stop);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGQUIT, &quit, NULL);
    sigaction(SIGTSTP, &stop, NULL);
    return status;
}

int terminal_run(char *const arguments[])
{
    endwin();
    in_use = false;
    int status = run_and_wait(arguments), saved_errno = errno;
    in_use = true;
    clearok(curscr, true);
    errno = saved_errno;
    return status;
}
