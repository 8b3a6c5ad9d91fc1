#include "recorder/symbols/demangle.h"

#include <stdlib.h>
#include <string.h>

/* From libiberty, whose header distributions put in different places or leave out. */
enum { DMGL_PARAMS = 1 << 0, DMGL_ANSI = 1 << 1, DMGL_RET_DROP = 1 << 6, DMGL_AUTO = 1 << 8 };
char *cplus_demangle(const char *mangled, int options);
char *cplus_demangle_v3(const char *mangled, int options);
int is_gnu_v3_mangled_ctor(const char *name);

bool demangle_is_mangled(const char *linkage)
{
    return linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R');
}

static void cut_clone_suffix(char *name)
{
    static const char *const suffixes[] = {"constprop",  "isra", "part",   "cold",       "lto_priv",
                                           "localalias", "llvm", "__uniq", "specialized"};
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, ".");
        /* Rust writes `::` as two dots. A number alone tells static variables apart. */
        bool clone = length && length == strspn(dot + 1, "0123456789");
        for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
            clone |= strlen(suffixes[i]) == length && strncmp(dot + 1, suffixes[i], length) == 0;
        if (clone && dot > name && dot[-1] != '.') {
            *dot = '\0';
            return;
        }
    }
}

const char *demangle(const char *linkage, struct arena *arena)
{
    char *name = arena_copy(arena, linkage, strcspn(linkage, "@"));
    cut_clone_suffix(name);
    const char *procedure = strncmp(name, "__", 2) == 0 ? strstr(name + 2, "_MOD_") : NULL;
    if (procedure)
        return arena_format(arena, "%.*s::%s", (int)(procedure - name - 2), name + 2, procedure + strlen("_MOD_"));
    char *plain =
        demangle_is_mangled(name) ? cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP) : NULL;
    if (plain)
        name = arena_text(arena, plain);
    free(plain);
    return name;
}

const char *demangle_constructed_class(const char *linkage, struct arena *arena)
{
    char *bare = arena_copy(arena, linkage, strcspn(linkage, "@."));
    char *name = is_gnu_v3_mangled_ctor(bare) ? cplus_demangle_v3(bare, DMGL_ANSI) : NULL;
    const char *class = name ? arena_copy(arena, name, demangle_scope_length(name)) : NULL;
    free(name);
    return class;
}

size_t demangle_scope_length(const char *name)
{
    size_t length = 0;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && at[0] == ':' && at[1] == ':')
            length = at - name;
    }
    return length;
}
