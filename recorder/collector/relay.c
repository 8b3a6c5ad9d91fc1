#include "recorder/collector/relay.h"

#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

sigset_t relay_signals(void)
{
    static const int own[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        sigdelset(&signals, own[i]);
    return signals;
}

static void bear_witness(int socket)
{
    /* Another name, so that a signal to every process called leaktrail is not taken for one to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    for (int signal; read(socket, &signal, sizeof signal) == sizeof signal;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, signal);
        bool got_it = sigtimedwait(&asked, NULL, &(struct timespec){.tv_nsec = 2000000}) > 0;
        send(socket, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
}

void relay_start(struct relay *relay)
{
    sigset_t signals = relay_signals();
    int pair[2] = {-1, -1};
    relay->witness = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) ? -1 : fork();
    if (!relay->witness) {
        close(pair[0]);
        bear_witness(pair[1]);
        _exit(0);
    }
    close(pair[1]);
    relay->witness_socket = pair[0];
    relay->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

void relay_pass_on(struct relay *relay, pid_t command)
{
    for (struct signalfd_siginfo info; read(relay->signals, &info, sizeof info) == sizeof info;) {
        int signal = (int)info.ssi_signo;
        bool group_got_it = false;
        if (signal == SIGCHLD)
            continue;
        if (send(relay->witness_socket, &signal, sizeof signal, MSG_NOSIGNAL) > 0)
            recv(relay->witness_socket, &group_got_it, sizeof group_got_it, 0);
        if ((!group_got_it || getpgid(command) != getpgrp()) && (pid_t)info.ssi_pid != command)
            kill(command, signal);
    }
}

void relay_stop(struct relay *relay)
{
    close(relay->signals);
    close(relay->witness_socket);
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
}
