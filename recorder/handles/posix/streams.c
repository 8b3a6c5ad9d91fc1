#include "recorder/handles/posix/streams.h"

#include <dirent.h>

#include "recorder/handles/forward.h"
#include "recorder/handles/posix/descriptors.h"

/* Negative for a stream in memory. Unlike fileno, it leaves errno alone. */
static int descriptor_of(const FILE *stream)
{
    return stream ? stream->_fileno : -1;
}

FILE *stream_opened(struct handle_call *call, FILE *stream, const char *label)
{
    descriptor_opened(call, HANDLE_FILE, descriptor_of(stream),
                      &(struct handle_details){.label = label, .memory = stream});
    return stream;
}

static void adopted(struct handle_call *call, enum handle_kind kind, int fd, uintptr_t stream)
{
    struct handle_details details = {.parent_kind = HANDLE_DESCRIPTOR, .parent = fd, .memory = (void *)stream};
    descriptor_opened(call, kind, fd, &details);
}

#define CLOSE_FILE(stream) descriptor_closing(&call, descriptor_of((FILE *)(stream)))
#define FILE_AT(path) stream_opened(&call, (FILE *)result, (const char *)(path))

/* `after` follows a call whose `result` is not 0. */
#define STREAM_CALL(name, before, after)     \
    EXPORT_WRAPPER(name)                     \
    {                                        \
        FORWARD(name);                       \
        before;                              \
        uintptr_t result = real(PASS_WORDS); \
        if (result)                          \
            (after);                         \
        return result;                       \
    }

STREAM_CALL(fopen, NOTHING, FILE_AT(a))
STREAM_CALL(fopen64, NOTHING, FILE_AT(a))
STREAM_CALL(setmntent, NOTHING, FILE_AT(a))
STREAM_CALL(tmpfile, NOTHING, FILE_AT("temporary file"))
STREAM_CALL(tmpfile64, NOTHING, FILE_AT("temporary file"))
STREAM_CALL(freopen, CLOSE_FILE(c), FILE_AT(a))
STREAM_CALL(freopen64, CLOSE_FILE(c), FILE_AT(a))
STREAM_CALL(fdopen, NOTHING, adopted(&call, HANDLE_FILE, a, result))
STREAM_CALL(fclose, CLOSE_FILE(a), NOTHING)
STREAM_CALL(pclose, CLOSE_FILE(a), NOTHING)
STREAM_CALL(endmntent, CLOSE_FILE(a), NOTHING)

STREAM_CALL(opendir, NOTHING,
            descriptor_opened(&call, HANDLE_DIR, dirfd((DIR *)result),
                              &(struct handle_details){.label = (const char *)a, .memory = (void *)result}))
STREAM_CALL(fdopendir, NOTHING, adopted(&call, HANDLE_DIR, a, result))
STREAM_CALL(closedir, descriptor_closing(&call, a ? dirfd((DIR *)a) : -1), NOTHING)
