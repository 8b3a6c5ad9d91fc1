#include "recorder/symbols/inference/roles.h"

#include <string.h>

#define ROW(name, role)          \
    {                            \
        name, sizeof(name), role \
    }
#define PREFIX(name, role)           \
    {                                \
        name, sizeof(name) - 1, role \
    }

static const struct {
    const char *name;
    size_t length;
    enum role role;
} known[] = {
    ROW("calloc", ROLE_CALLOC),
    ROW("realloc", ROLE_REALLOC),
    ROW("reallocarray", ROLE_REALLOC),
    ROW("posix_memalign", ROLE_OUT_PARAMETER),
    PREFIX("operator new(", ROLE_NEW),
    PREFIX("operator new[](", ROLE_NEW_ARRAY),
    PREFIX("alloc::alloc::", ROLE_PLUMBING),
    PREFIX("alloc::boxed::", ROLE_PLUMBING),
    PREFIX("alloc::raw_vec::", ROLE_PLUMBING),
    PREFIX("__rustc::", ROLE_PLUMBING),
    PREFIX("__rdl_", ROLE_PLUMBING),
    ROW("strdup", ROLE_TEXT),
    ROW("strndup", ROLE_TEXT),
    ROW("realpath", ROLE_TEXT),
    ROW("getcwd", ROLE_TEXT),
    ROW("get_current_dir_name", ROLE_TEXT),
    ROW("asprintf", ROLE_TEXT_OUT_PARAMETER),
    ROW("vasprintf", ROLE_TEXT_OUT_PARAMETER),
    ROW("__asprintf_chk", ROLE_TEXT_OUT_PARAMETER),
    ROW("__vasprintf_chk", ROLE_TEXT_OUT_PARAMETER),
    ROW("__vasprintf_internal", ROLE_TEXT_OUT_PARAMETER),
    ROW("getline", ROLE_TEXT_OUT_PARAMETER),
    ROW("getdelim", ROLE_TEXT_OUT_PARAMETER),
    ROW("_IO_file_doallocate", ROLE_TEXT_KEPT),
    PREFIX("std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >::", ROLE_TEXT_KEPT),
    PREFIX("std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >::", ROLE_TEXT_KEPT),
    PREFIX("std::basic_filebuf<char, std::char_traits<char> >::", ROLE_TEXT_KEPT),
    PREFIX("std::string::", ROLE_TEXT_KEPT),
};

enum role roles_of_function(const char *function)
{
    function += *function == '<';
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (*function == *known[i].name && strncmp(function, known[i].name, known[i].length) == 0)
            return known[i].role;
    return ROLE_NONE;
}
