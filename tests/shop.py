"""A scripted trace with something for every view of the viewer."""
from scripted import Call, Trace


def calls(text, source="shop.c"):
    """Reads a stack such as "cart_add:12 < serve:30". The lines are in a file of the workspace."""
    return [Call(function, int(line), source) for function, _, line in (c.rpartition(":") for c in text.split(" < "))]


def shop_trace(name="run.trail", lost_per_second=1):
    """Each of ten seconds loses a 1 KiB session that holds a 64-byte name, and adds eight cache entries of 512 bytes.
    An upload of 1 MiB lasts from 4.4 s to 5.6 s."""
    trace = Trace(name)

    def make(size, type, stack, state="reachable", **options):
        return trace.make(size, *calls(stack), type=type, state=state, **options)

    trace.process("./shop", ended=10 * 10 ** 6)
    trace.thread(1, "main")
    cache = make(8192, "struct table", "xmalloc:3 < cache_create:8", wrappers=1, via="g_cache")
    trace.handle("file", "open", *calls("log_open:5"), kind="fd", label="fd 3 /var/log/shop.log")
    trace.handle("MPI_Comm", "MPI_Comm_dup", *calls("join:6"))
    for tick in range(80):
        trace.at(tick / 8 + 1 / 16, resident=(8 << 20) + (tick << 14))
        make(512, "struct entry", "xmalloc:3 < cache_put:12 < serve:40", wrappers=1, holder=cache, via=".buckets[]")
        trace.free(make(100, "char[]", "read_request:25 < serve:39"))
        for _ in range(lost_per_second if tick % 8 == 0 else 0):
            session = make(1024, "struct session", "session_new:20 < login:30 < serve:41", "definite")
            make(64, "char[]", "session_new:21 < login:30 < serve:41", "indirect", holder=session, via=".user")
        if tick == 10:
            trace.thread(2, "zipper")
            make(300, "", "compress:45 < worker:47", via="g_scratch")
            trace.thread(1, "main")
        elif tick == 16:
            trace.say("mark", "warm")
        elif tick in (23, 63):
            trace.scan()
        elif tick == 35:
            upload = make(1 << 20, "struct upload", "upload_begin:35 < serve:42")
        elif tick == 44:
            trace.free(upload, "free", *calls("upload_end:36 < serve:42"))
        elif tick == 48:
            loan = make(8192, "send buffer", "publish:37", "live", kind="loan", entry="MPI_Isend", label="to rank 1")
        elif tick == 56:
            trace.check("send-buffer-modified", "MPI_Isend", *calls("publish:37"), about=cache,
                        message="bytes 0 to 7 of the buffer changed before the send completed",
                        related=[("completed at", ["MPI_Wait", *calls("drain:38")])])
            trace.free(loan)
    trace.at(10, resident=10 << 20)
    make(16, "char[]", "read_request:25 < serve:39", via="g_last_request")
    return trace
