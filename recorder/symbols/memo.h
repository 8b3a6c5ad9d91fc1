/* Remembers the answers about one binary, and shares them with other recordings through a file in the cache.
 *
 * Whoever misses an answer claims the file before working it out. Other recorders on the same host then wait for the
 * answer instead of reading the same debug information, for as long as the claimant makes progress. */
#pragma once

#include "recorder/symbols/cache.h"

struct memo;

/* Answers hold no pointers, so they name texts by key. The empty text is 0. */
typedef uint64_t text_key;

enum question { ASK_CALLS, ASK_FATE, ASK_GLOBAL, ASK_MEMBER, ASK_CLASS, ASK_DEFINES };

/* `identity` covers every file that the answers depend on; with 0 they are not shared. */
struct memo *memo_open(struct cache *cache, uint64_t identity);
void memo_close(struct memo *memo);

uint64_t memo_key(enum question question, uint64_t first, uint64_t second);
/* An answer is aligned to 8 bytes and lasts as long as the memo. NULL if it has to be worked out. */
const void *memo_find(struct memo *memo, uint64_t key);
const void *memo_add(struct memo *memo, uint64_t key, const void *answer, size_t size);
size_t memo_size(const void *answer);
text_key memo_intern(struct memo *memo, const char *text);
const char *memo_text(struct memo *memo, text_key key);

/* Shares nothing more, since later answers depend on something that the identity does not cover. */
void memo_keep_private(struct memo *memo);
/* Writes out the new answers of every memo and gives up the claims. */
void memo_share_all(struct cache *cache);
