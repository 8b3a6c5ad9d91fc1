#include "recorder/collector/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "recorder/probe/arch/arch.h"

enum { MAX_INTERPRETERS = 4, HEAD_BYTES = 256 };

static bool is_runnable(const char *path)
{
    struct stat file;
    if (stat(path, &file) || access(path, X_OK))
        return false;
    errno = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    return S_ISREG(file.st_mode);
}

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return is_runnable(name) ? memory_text(name) : NULL;
    int failure = ENOENT;
    for (const char *folder = getenv("PATH") ?: "/bin:/usr/bin", *end; *name; folder = end + 1) {
        end = strchrnul(folder, ':');
        char *path =
            memory_format("%.*s/%s", end > folder ? (int)(end - folder) : 1, end > folder ? folder : ".", name);
        if (is_runnable(path))
            return path;
        if (errno == EACCES && !access(path, F_OK))
            failure = EACCES;
        free(path);
        if (!*end)
            break;
    }
    errno = failure;
    return NULL;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges. */
static const char *privilege_obstacle(const char *path)
{
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) || (!statvfs(path, &mount) && mount.f_flag & ST_NOSUID) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if (file.st_mode & S_ISUID && file.st_uid != getuid())
        return "is setuid";
    if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid())
        return "is setgid";
    return getuid() && getxattr(path, "security.capability", NULL, 0) > 0 ? "has file capabilities" : NULL;
}

/* The loader itself can be run as a program. It has no interpreter, but unlike a static program it has a soname. */
static bool has_soname(int fd, const Elf64_Phdr *section)
{
    Elf64_Dyn entry;
    for (uint64_t at = 0;
         at < section->p_filesz && pread(fd, &entry, sizeof entry, (off_t)(section->p_offset + at)) == sizeof entry;
         at += sizeof entry)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

static const char *elf_obstacle(int fd, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_ELF_MACHINE)
        return "is built for another CPU or word size";
    Elf64_Phdr segment;
    for (unsigned i = 0; i < header->e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) == sizeof segment &&
            (segment.p_type == PT_INTERP || (segment.p_type == PT_DYNAMIC && has_soname(fd, &segment))))
            return NULL;
    return "is statically linked";
}

static const char *find_obstacle(const char *path, unsigned interpreters)
{
    union {
        Elf64_Ehdr elf;
        char text[HEAD_BYTES + 1];
    } head = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_elf =
        fd >= 0 && read(fd, &head, HEAD_BYTES) >= (ssize_t)sizeof head.elf && !memcmp(head.text, ELFMAG, SELFMAG);
    const char *obstacle = is_elf ? elf_obstacle(fd, &head.elf) : NULL;
    if (fd >= 0)
        close(fd);
    if (strncmp(head.text, "#!", 2) != 0)
        return obstacle ?: privilege_obstacle(path);
    char *rest, *interpreter = strtok_r(head.text + 2, " \t\n", &rest);
    return interpreter && interpreters < MAX_INTERPRETERS && find_obstacle(interpreter, interpreters + 1)
               ? "is run by a static or setuid interpreter"
               : NULL;
}

const char *program_obstacle(const char *path)
{
    return find_obstacle(path, 0);
}
