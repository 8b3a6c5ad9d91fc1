#include "viewer/model/globs.h"

#include <string.h>

enum { PIECE = 4 };

static uint64_t piece_at(const char *text)
{
    uint32_t piece;
    memcpy(&piece, text, PIECE);
    return piece;
}

static bool glob_matches(const struct glob *glob, const char *text)
{
    const char *at = glob->text, *star = NULL, *resume = NULL;
    while (*text) {
        if (*at == '*') {
            star = ++at;
            resume = text;
        } else if (*at == *text || (*at == '?' && glob->any_character)) {
            at++;
            text++;
        } else if (star) {
            at = star;
            text = ++resume;
        } else {
            return false;
        }
    }
    return !at[strspn(at, "*")];
}

/* Of the glob's pieces without a wildcard, the one that the fewest others are filed under; NULL if it has none. */
static const char *rarest_piece(const struct glob_set *set, const char *text)
{
    const char *rarest = NULL;
    uint64_t fewest = UINT64_MAX;
    size_t plain = 0;
    for (; *text; text++) {
        plain = *text == '*' || *text == '?' ? 0 : plain + 1;
        const char *piece = plain >= PIECE ? text + 1 - PIECE : NULL;
        uint64_t users = piece ? map_get(&set->by_piece, piece_at(piece)) >> 32 : 0;
        if (piece && users <= fewest) {
            fewest = users;
            rarest = piece;
        }
    }
    return rarest;
}

uint32_t globs_add(struct glob_set *set, const char *text, bool any_character, uint32_t new_id)
{
    uint64_t *id = map_put(&set->ids, map_hash_text(text));
    if (*id)
        return *id;
    *id = new_id;
    if (!strpbrk(text, "*?"))
        return new_id;
    struct glob glob = {.text = text, .id = new_id, .any_character = any_character};
    const char *piece = rarest_piece(set, text);
    if (piece) {
        uint64_t *list = map_put(&set->by_piece, piece_at(piece));
        glob.next = (uint32_t)*list;
        *list = ((*list >> 32) + 1) << 32 | (set->globs.count + 1);
    } else {
        glob.next = set->without_piece;
        set->without_piece = set->globs.count + 1;
    }
    array_push(&set->globs, glob);
    return new_id;
}

static void try_list(struct glob_set *set, uint32_t first, const char *text, glob_ids *matches)
{
    for (uint32_t at = first; at && set->globs.at[at - 1].tried != set->searches; at = set->globs.at[at - 1].next) {
        set->globs.at[at - 1].tried = set->searches;
        if (glob_matches(&set->globs.at[at - 1], text))
            array_push(matches, set->globs.at[at - 1].id);
    }
}

void globs_match(struct glob_set *set, const char *text, glob_ids *matches)
{
    if (!set->ids.count)
        return;
    size_t length = strlen(text);
    uint32_t equal = map_get(&set->ids, map_hash_bytes(text, length));
    if (equal)
        array_push(matches, equal);
    set->searches++;
    try_list(set, set->without_piece, text, matches);
    for (size_t at = 0; set->by_piece.count && at + PIECE <= length; at++)
        try_list(set, (uint32_t)map_get(&set->by_piece, piece_at(text + at)), text, matches);
}

void globs_free(struct glob_set *set)
{
    array_free(&set->globs);
    map_free(&set->ids);
    map_free(&set->by_piece);
}
