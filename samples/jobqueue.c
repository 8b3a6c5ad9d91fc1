/* Three workers take jobs from a queue. Jobs are reference-counted, and a job that is retried points at its retry
 * record, which points back: neither count reaches zero, so the pair is lost with the job's payload. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

enum { WORKERS = 3, JOBS = 1500 };

struct retry {
    struct job *job;
    int attempts;
};

struct job {
    int references, number;
    double *samples;
    struct retry *retry;
};

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static int jobs_taken;

static NOINLINE struct job *job_take(void)
{
    pthread_mutex_lock(&queue_lock);
    int number = ++jobs_taken;
    pthread_mutex_unlock(&queue_lock);
    if (number > JOBS)
        return NULL;
    struct job *job = malloc(sizeof *job);
    if (!job)
        abort();
    *job = (struct job){.references = 1, .number = number};
    job->samples = calloc(256 + number % 256, sizeof *job->samples);
    return job;
}

static NOINLINE void job_release(struct job *job)
{
    if (--job->references == 0) {
        free(job->retry);
        free(job->samples);
        free(job);
    }
}

static NOINLINE void job_retry(struct job *job)
{
    job->retry = malloc(sizeof *job->retry);
    if (!job->retry)
        abort();
    *job->retry = (struct retry){job, 1};
    job->references++;
}

static void *worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (struct job *job; (job = job_take());) {
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
        if (job->number % 10 == 0)
            job_retry(job);
        job_release(job);
    }
    return NULL;
}

int main(void)
{
    static char names[WORKERS][16];
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        snprintf(names[i], sizeof names[i], "worker-%d", i + 1);
        if (pthread_create(&threads[i], NULL, worker, names[i]) != 0)
            return 1;
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    printf("jobqueue: ran %d jobs\n", JOBS);
    return 0;
}
