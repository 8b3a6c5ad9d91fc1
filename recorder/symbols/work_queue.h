/* A thread and the unbounded queue that feeds it. One other thread posts messages, which costs it no lock and no
 * system call unless the thread had fallen asleep. */
#pragma once

#include <stddef.h>

struct work_queue;
typedef void message_handler(void *owner, const void *message);

/* The thread starts with every signal blocked, and calls `on_idle` whenever it has caught up. */
struct work_queue *work_queue_start(void *owner, void (*on_idle)(void *owner));
/* Room for the next message, which work_queue_post hands over. */
void *work_queue_draft(struct work_queue *queue, message_handler *handler, size_t size);
void work_queue_post(struct work_queue *queue);
/* Has the thread look at its messages now rather than within a few milliseconds. */
void work_queue_hurry(struct work_queue *queue);
/* Waits until every posted message has been handled, and `on_idle` has run after it. */
void work_queue_wait(struct work_queue *queue);
/* Waits, ends the thread and frees the queue. */
void work_queue_stop(struct work_queue *queue);
