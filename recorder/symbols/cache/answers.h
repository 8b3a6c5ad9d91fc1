/* Remembers the answers about one binary, and shares them with other recordings through a file in the cache.
 *
 * Whoever misses an answer claims the file before working it out. Other recorders on the same host then wait for the
 * answer instead of reading the same debug information, for as long as the claimant makes progress. */
#pragma once

#include "recorder/symbols/cache/folder.h"

struct answers;

/* Answers hold no pointers, so they name texts by key. The empty text is 0. */
typedef uint64_t text_key;

enum question_kind { ASK_CALLS, ASK_BLOCK_USE, ASK_GLOBAL, ASK_MEMBER, ASK_CLASS, ASK_DEFINES };

/* `identity` covers every file that the answers depend on; with 0 they are not shared. */
struct answers *answers_open(struct cache *cache, uint64_t identity);
void answers_close(struct answers *answers);

uint64_t answers_key(enum question_kind question, uint64_t first, uint64_t second);
/* An answer is aligned to 8 bytes and lasts until answers_close. NULL if it has to be worked out. */
const void *answers_find(struct answers *answers, uint64_t key);
const void *answers_add(struct answers *answers, uint64_t key, const void *answer, size_t size);
size_t answers_size(const void *answer);
text_key answers_intern(struct answers *answers, const char *text);
const char *answers_text(struct answers *answers, text_key key);

/* Shares nothing more, since later answers depend on something that the identity does not cover. */
void answers_keep_private(struct answers *answers);
/* Writes out the new answers about every binary, and gives up the claims. */
void answers_share_all(struct cache *cache);
