#include "recorder/collector/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "format/writer.h"
#include "recorder/probe/rank.h"

#define SUFFIX ".trail"

struct naming {
    const char *program;
    int32_t rank;
    struct utsname system;
};

/* Returns whether the pattern named the rank. */
static bool expand(FILE *name, const char *pattern, size_t length, const struct naming *naming)
{
    bool has_rank = false;
    for (const char *c = pattern; c < pattern + length; c++) {
        char code = c[0] == '%' && c[1] && strchr("prh%", c[1]) ? *++c : '\0';
        has_rank |= code == 'r';
        if (code == 'p')
            fprintf(name, "%d", getpid());
        else if (code == 'r')
            fprintf(name, "%d", naming->rank < 0 ? 0 : naming->rank);
        else if (code == 'h')
            fputs(naming->system.nodename, name);
        else
            fputc(*c, name);
    }
    return has_rank;
}

/* Without a pattern, or with one that names a folder, the name is made up, and `attempt` makes it differ. */
static char *make_name(const char *pattern, bool is_folder, const struct naming *naming, unsigned attempt)
{
    char *text;
    size_t length;
    FILE *name = open_memstream(&text, &length);
    size_t stem = strlen(pattern);
    bool has_suffix = is_folder || (stem >= strlen(SUFFIX) && !strcmp(pattern + stem - strlen(SUFFIX), SUFFIX));
    bool has_rank = expand(name, pattern, has_suffix && !is_folder ? stem - strlen(SUFFIX) : stem, naming);
    if (is_folder)
        fprintf(name, "%s%.200s.%d", stem && pattern[stem - 1] != '/' ? "/" : "", basename(naming->program), getpid());
    if (attempt)
        fprintf(name, "-%u", attempt);
    if (naming->rank >= 0 && !has_rank)
        fprintf(name, ".%d", naming->rank);
    fputs(has_suffix ? SUFFIX : "", name);
    fclose(name);
    return text;
}

static bool is_same_file(int fd, const char *path)
{
    struct stat a, b;
    return !fstat(fd, &a) && !stat(path, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool destination_open(struct destination *output, const char *pattern, const char *program, struct error *error)
{
    struct naming naming = {.program = program};
    rank_from_environment(environ, &naming.rank, &(int32_t){0});
    uname(&naming.system);
    struct stat existing = {0};
    bool is_folder =
        !pattern || (*pattern && !*basename(pattern)) || (!stat(pattern, &existing) && S_ISDIR(existing.st_mode));
    if (S_ISCHR(existing.st_mode))
        naming.rank = -1;

    *output = (struct destination){0};
    unsigned attempt = 0;
    do {
        free(output->path);
        output->path = make_name(pattern ?: "", is_folder, &naming, attempt++);
        output->fd = open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (output->fd < 0 && errno == EEXIST && is_folder);
    output->created = output->fd >= 0;
    if (!output->created && errno == EEXIST)
        output->fd = open(output->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

    if (output->fd < 0)
        return error_set(error, "cannot write %s: %s", output->path, strerror(errno));
    if (is_same_file(output->fd, program))
        return error_set(error, "cannot write %s: it is the program to record", output->path);
    if (!writer_claim(output->fd))
        return error_set(error, "cannot write %s: another recording is writing it", output->path);
    return true;
}

void destination_withdraw(struct destination *output)
{
    if (output->created)
        unlink(output->path);
}
