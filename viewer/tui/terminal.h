/* Owns the terminal while the viewer runs: its modes and its keys. It is put back on every way out, including a fatal
 * signal and Ctrl-Z. */
#pragma once

#include <stdbool.h>

#include "format/base/error.h"

/* A key is a Unicode character, one of these, or FUNCTION_KEY of a curses key. */
enum { NO_KEY = -1, TERMINAL_GONE = -2, ESCAPE = 27 };
#define FUNCTION_KEY(code) (0x200000 + (code))
#define CONTROL(letter) ((letter)&0x1f)

bool terminal_open(struct error *error);
void terminal_close(void);

/* The next key, or NO_KEY after `milliseconds`. Every spelling of Enter is '\n', and of Backspace '\b'. */
int terminal_key(int milliseconds);
/* The key that has `index` others before it in the queue, or NO_KEY. Index 0 takes in what was typed. */
int terminal_peek_at(int index);
/* Forgets the next keys, which must have been peeked at. */
void terminal_drop(int count);

static inline int terminal_peek(void)
{
    return terminal_peek_at(0);
}

/* Lends the terminal to a program until it ends. Returns its wait status, or -1 with errno set. */
int terminal_run(char *const arguments[]);
