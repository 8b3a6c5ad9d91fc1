/* A thread and the unbounded queue that feeds it. One other thread posts messages, which costs it no lock and no
 * system call unless the mailbox had fallen asleep. */
#pragma once

#include <stddef.h>

struct mailbox;
typedef void mail_handler(void *owner, const void *message);

/* The thread starts with every signal blocked, and calls `on_idle` whenever it has caught up. */
struct mailbox *mailbox_start(void *owner, void (*on_idle)(void *owner));
/* Room for the next message, which mailbox_post hands over. */
void *mailbox_draft(struct mailbox *box, mail_handler *handler, size_t size);
void mailbox_post(struct mailbox *box);
/* Has the thread look at its messages now rather than within a few milliseconds. */
void mailbox_hurry(struct mailbox *box);
/* Waits until every posted message has been handled, and `on_idle` has run after it. */
void mailbox_wait(struct mailbox *box);
/* Waits, ends the thread and frees the mailbox. */
void mailbox_stop(struct mailbox *box);
