#include "recorder/handles/mpi/table.h"

#include "recorder/handles/mpi/invocation.h"
#include "recorder/probe/arch/stubs.h"
#include "recorder/probe/hooks.h"

#define MAX_CALLS 1400

__asm__(".pushsection .rodata\nmpi_table_text:\n.incbin \"recorder/handles/mpi/calls.txt\"\n.byte 0\n.popsection");
ARCH_STUBS(mpi_stubs, MAX_CALLS, mpi_invoke);

extern const char mpi_table_text[] __attribute__((visibility("hidden")));
extern char mpi_stubs[] __attribute__((visibility("hidden")));

struct mpi_call mpi_calls[MAX_CALLS];

static struct hook hooks[2 * MAX_CALLS];
static size_t call_count, hook_count;

enum { WORD_SIZE = 12 };

struct row_word {
    const char *at;
    size_t length;
};

/* Empty at the end of the line. */
static struct row_word next_word(const char **text)
{
    *text += strspn(*text, " ");
    struct row_word word = {*text, strcspn(*text, " \n")};
    *text += word.length;
    return word;
}

static int index_of(struct row_word word, const char (*list)[WORD_SIZE], size_t count)
{
    for (size_t i = 0; i < count && word.length < WORD_SIZE; i++)
        if (list[i][0] == word.at[0] && !list[i][word.length] && !memcmp(list[i], word.at, word.length))
            return (int)i;
    return ABSENT;
}

static enum handle_kind kind_of(struct row_word word, int role)
{
    static const char kinds[][WORD_SIZE] = {"comm", "group",      "type",   "request", "op",      "info",  "win",
                                            "file", "errhandler", "keyval", "message", "session", "memory"};
    _Static_assert(COUNT_OF(kinds) == HANDLE_MPI_MEMORY - HANDLE_MPI_COMM + 1, "a word for each kind");
    int index = index_of(word, kinds, COUNT_OF(kinds));
    if (role == ROLE_stype || role == ROLE_rtype || role == ROLE_target)
        return HANDLE_MPI_TYPE;
    return index == ABSENT ? HANDLE_NONE : HANDLE_MPI_COMM + index;
}

static void add_argument(struct mpi_call *call, struct row_word word)
{
#define X(name) #name,
    static const char roles[][WORD_SIZE] = {MPI_ROLES(X)}, requests[][WORD_SIZE] = {"+request", "+persistent"};
#undef X
    int8_t position = call->argument_count++;
    int request = index_of(word, requests, COUNT_OF(requests)), role = index_of(word, roles, ROLE_COUNT);
    if (request != ABSENT) {
        call->new_request = position;
        call->persistent = request;
        return;
    }
    call->callbacks |= (role == ROLE_callback) << position;
    if (role != ABSENT && call->at[role] == ABSENT)
        call->at[role] = position;
    enum mpi_flow flow = *word.at == '+'   ? FLOW_MADE
                         : *word.at == '-' ? FLOW_FREED
                         : *word.at == '=' ? FLOW_PERMANENT
                                           : FLOW_USED;
    enum handle_kind kind = kind_of(flow != FLOW_USED ? (struct row_word){word.at + 1, word.length - 1} : word, role);
    if (kind)
        call->handles[call->handle_count++] = (struct mpi_handle_argument){position, kind, flow};
}

static void add_arguments(struct mpi_call *call, const char *text)
{
    for (struct row_word word; (word = next_word(&text)).length;)
        add_argument(call, word);
}

static void fill_sides(struct mpi_call *call)
{
    int8_t *at = call->at;
    call->has_buffers = at[ROLE_sbuf] != ABSENT || at[ROLE_rbuf] != ABSENT || at[ROLE_buf] != ABSENT;
    for (int side = SIDE_SEND; side <= SIDE_RECEIVE && call->has_buffers; side += SIDE_RECEIVE) {
        static const uint8_t shared[][2] = {{ROLE_sbuf, ROLE_buf}, {ROLE_scount, ROLE_count}, {ROLE_stype, ROLE_type}};
        for (size_t i = 0; i < COUNT_OF(shared); i++)
            if (at[shared[i][0] + side] == ABSENT)
                at[shared[i][0] + side] = at[shared[i][1]];
    }
}

/* A request that is passed by value is not kept by a poll, so such a call takes the usual way. */
static int8_t news_of(const struct mpi_call *call)
{
    if (call->at[ROLE_request] != ABSENT)
        return ABSENT;
    return call->at[call->at[ROLE_flag] != ABSENT ? ROLE_flag : ROLE_done];
}

/* Two names of one function share a wrapper, and the first row that names a symbol has it. */
static void bind_symbol(const struct dynamic *library, struct mpi_call call, const char *name)
{
    const Elf64_Sym *symbol = dynamic_find(library, name);
    if (!symbol || call_count == MAX_CALLS || hook_count == COUNT_OF(hooks))
        return;
    const char *kept_name = library->strings + symbol->st_name;
    call.real = dynamic_address(library, symbol);
    strcpy(call.name, name + (*name == 'P'));
    call.large = !strcmp(name + strlen(name) - 2, "_c");
    if (!call_count || mpi_calls[call_count - 1].real != call.real)
        mpi_calls[call_count++] = call;
    hooks[hook_count++] = (struct hook){kept_name, mpi_stubs + (call_count - 1) * ARCH_STUB_BYTES, NULL};
}

static bool has_own_row(const char *name)
{
    char row[sizeof mpi_calls->name + 2] = "@";
    strcpy(stpcpy(row + 1, name), " ");
    return strstr(mpi_table_text, row);
}

static void bind_family(const struct dynamic *library, const struct mpi_call *call, const char *stem)
{
    static const char prefixes[][8] = {"MPI_", "PMPI_", "MPIX_", "PMPIX_"};
    for (int large = 0; large < 2; large++)
        for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
            char name[sizeof call->name];
            strcpy(stpcpy(stpcpy(name, prefixes[i]), stem), large ? "_c" : "");
            bool may_differ = call->rule == RULE_generalized || call->rule == RULE_contents;
            if (!may_differ || !has_own_row(name))
                bind_symbol(library, *call, name);
        }
}

static void bind_collective(const struct dynamic *library, const struct mpi_call *blocking, const char *stem)
{
    char name[sizeof blocking->name] = "I";
    struct mpi_call nonblocking = *blocking, persistent = *blocking;
    strcpy(name + 1, stem);
    name[1] += 'a' - 'A';
    add_arguments(&nonblocking, "+request");
    bind_family(library, &nonblocking, name);
    strcpy(stpcpy(name, stem), "_init");
    add_arguments(&persistent, "info +persistent");
    bind_family(library, &persistent, name);
}

static void bind_row(const struct dynamic *library, const char *row)
{
#define X(name) #name,
    static const char rules[][WORD_SIZE] = {MPI_RULES(X)};
#undef X
    struct row_word name = next_word(&row);
    struct mpi_call call = {.rule = index_of(next_word(&row), rules, COUNT_OF(rules)), .new_request = ABSENT};
    memset(call.at, ABSENT, sizeof call.at);
    add_arguments(&call, row);
    fill_sides(&call);
    call.news = news_of(&call);
    bool collective = name.at[name.length - 1] == '*';
    char stem[sizeof call.name] = "";
    memcpy(stem, name.at, name.length - collective);
    if (*stem == '@')
        bind_symbol(library, call, stem + 1);
    else
        bind_family(library, &call, stem);
    if (collective)
        bind_collective(library, &call, stem);
}

void mpi_table_bind(const struct loaded_module *library)
{
    call_count = hook_count = 0;
    for (const char *row = mpi_table_text; *row; row = strchr(row, '\n') + 1)
        if (*row != '#' && *row != '\n')
            bind_row(&library->dynamic, row);
    hooks_replace(library, hooks, hook_count);
}
