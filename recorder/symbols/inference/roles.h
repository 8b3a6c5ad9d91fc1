/* What the standard libraries' functions do with a block, which is known without reading their code. */
#pragma once

enum role {
    ROLE_NONE,
    ROLE_CALLOC,
    ROLE_REALLOC,
    ROLE_NEW,
    ROLE_NEW_ARRAY,
    ROLE_OUT_PARAMETER,
    ROLE_PLUMBING, /* Rust's allocation layers, through which a block cannot always be followed */
    /* These make arrays of characters. */
    ROLE_TEXT,
    ROLE_TEXT_OUT_PARAMETER,
    ROLE_TEXT_KEPT,
};

/* `function` is demangled. */
enum role roles_of_function(const char *function);
