/* The process that the user started. The collector is its child and the command its grandchild, so that it can return
 * with the command while the collector stays for the command's descendants, and can outlive a killed collector. */
#include "recorder/collector/record.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "recorder/collector/collector.h"
#include "recorder/collector/destination.h"
#include "recorder/collector/launch.h"
#include "recorder/collector/relay.h"

/* A pipe must see its end when the command closes it. */
static void let_go_of_input_and_output(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    close(null);
}

/* A descriptor that the user closed must not be taken for the trace. */
static void occupy_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        ;
    close(fd);
}

/* The command has become this process's child, unless the collector reaped it before dying. */
static void outlive_collector(pid_t collector, struct relay *relay, struct collector_news *news)
{
    int status;
    waitpid(collector, &status, 0);
    error_set(&news->failure, "the collector %s, so the trace is cut short",
              WIFSIGNALED(status) ? "was killed" : "failed");
    news->wait_status = W_EXITCODE(2, 0);
    while (news->command > 0 && !waitpid(news->command, &news->wait_status, WNOHANG)) {
        poll(&(struct pollfd){.fd = relay->signals, .events = POLLIN}, 1, -1);
        relay_pass_on(relay, news->command);
    }
}

static struct collector_news await_command(pid_t collector, int news_fd)
{
    struct relay relay;
    relay_start(&relay);
    struct collector_news news = {0};
    struct pollfd sources[] = {{.fd = news_fd, .events = POLLIN}, {.fd = relay.signals, .events = POLLIN}};
    while (!news.ended) {
        poll(sources, news.command > 0 ? 2 : 1, -1);
        if (sources[0].revents && read(news_fd, &news, sizeof news) != sizeof news) {
            outlive_collector(collector, &relay, &news);
            break;
        }
        if (news.command > 0 && !news.ended)
            relay_pass_on(&relay, news.command);
    }
    /* Those that are left were meant for the command. */
    for (char pending[128]; read(relay.signals, pending, sizeof pending) > 0;)
        ;
    relay_stop(&relay);
    return news;
}

static bool run(const struct record_options *options, struct launch *launch, struct destination *output,
                struct record_result *result, struct error *error)
{
    int news_pipe[2];
    if (pipe2(news_pipe, O_CLOEXEC))
        return error_set(error, "cannot start the collector: %s", strerror(errno));
    sigset_t relayed = relay_signals();
    sigprocmask(SIG_BLOCK, &relayed, &launch->mask);
    launch->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t collector = fork();
    if (!collector) {
        close(news_pipe[0]);
        collector_run(options, launch, output->fd, output->path, news_pipe[1]);
        _exit(0);
    }
    struct collector_news news = {0};
    if (collector < 0)
        error_set(&news.failure, "cannot start the collector: %s", strerror(errno));
    close(news_pipe[1]);
    close(output->fd);
    let_go_of_input_and_output();
    if (collector > 0)
        news = await_command(collector, news_pipe[0]);
    close(news_pipe[0]);
    sigprocmask(SIG_SETMASK, &launch->mask, NULL);

    if (collector > 0)
        result->status =
            WIFSIGNALED(news.wait_status) ? 128 + WTERMSIG(news.wait_status) : WEXITSTATUS(news.wait_status);
    result->still_running = news.still_running;
    result->ending_collector = news.ended && !news.still_running ? collector : 0;
    *(news.command > 0 ? &result->failure : error) = news.failure;
    return news.command > 0;
}

bool record_run(const struct record_options *options, struct record_result *result, struct error *error)
{
    *result = (struct record_result){0};
    struct launch launch;
    struct destination output = {0};
    occupy_standard_descriptors();
    bool ran = launch_prepare(&launch, options->command, &result->status, error) &&
               destination_open(&output, options->output, launch.program, error) &&
               run(options, &launch, &output, result, error);
    result->path = output.path;
    if (!ran) {
        destination_withdraw(&output);
        record_finish(result);
    }
    if (!result->still_running)
        launch_remove_link(&launch);
    launch_free(&launch);
    return ran;
}

void record_finish(struct record_result *result)
{
    if (result->ending_collector)
        waitpid(result->ending_collector, NULL, 0);
    free(result->path);
}
