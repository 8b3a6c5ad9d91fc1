/* Writes a trace. Any thread may call the writer_ functions. A stream holds the events of one process, and belongs
 * to one thread at a time. Nothing reaches the file before the rows that it refers to.
 *
 * After a failed write every call still works and hands out ids, but nothing more is written. */
#pragma once

#include "format/base/error.h"
#include "format/records.h"

struct writer;
struct stream;

/* Keeps other writers from a file that is about to be overwritten. Returns false if one has it already. */
bool writer_claim(int fd);
/* Takes over `fd`, an empty file or a pipe. While the writer lives, readers see the trace as growing; a child
 * that is forked and does not exec must close `fd`. */
struct writer *writer_create(int fd);
/* Reopens a finished trace to add strings, symbols, sources and types; its ids stay valid. */
struct writer *writer_append(const char *path, struct error *error);
/* The errno of the first failed write, or 0. */
int writer_failure(const struct writer *writer);
/* Writes out every row given so far. Events wait for stream_flush. */
void writer_flush(struct writer *writer);
/* Writes the chunk that makes the trace complete, closes it and frees the writer. Returns writer_failure. */
int writer_finish(struct writer *writer);

/* Equal texts get one id. NULL and "" are none. Only the first MiB is kept. */
string_id writer_string(struct writer *writer, const char *text);
void writer_info(struct writer *writer, const struct trace_info *info);
module_id writer_module(struct writer *writer, const struct module *module);
frame_id writer_frame(struct writer *writer, const struct frame *frame);
/* Names a frame, at any time after it was defined; a later call replaces an earlier one. */
void writer_symbols(struct writer *writer, frame_id frame, const struct symbol *symbols, size_t count);
void writer_source(struct writer *writer, const struct source *source);
/* Adds a chain of `count` stacks below `caller`, outermost frame first. They get consecutive ids; returns the last. */
stack_id writer_stacks(struct writer *writer, stack_id caller, const frame_id *frames, size_t count);
site_id writer_site(struct writer *writer, const struct site *site);
void writer_site_type(struct writer *writer, site_id site, const struct site_type *type);
/* Defines a process when `id` is none, and otherwise replaces its record. */
process_id writer_process(struct writer *writer, process_id id, const struct process *process);
void writer_thread(struct writer *writer, const struct thread *thread);
void writer_note(struct writer *writer, const struct note *note);
/* Marks, checks and scans may name a position that their stream has not flushed yet. */
void writer_mark(struct writer *writer, const struct mark *mark);
void writer_check(struct writer *writer, const struct check *check);

/* Fills in `count` nodes, starting at index `first`. Called with ascending ranges; it may call writer_string. */
typedef void scan_node_source(void *context, uint32_t first, uint32_t count, struct scan_node *nodes);
void writer_scan(struct writer *writer, const struct scan *scan, scan_node_source *source, void *context,
                 const struct scan_edge *edges);

/* Cheap enough for thousands of processes with a handful of events each. */
struct stream *stream_open(struct writer *writer, process_id process, uint64_t time);
/* The time and the thread of the events that follow. An earlier time than the current one changes nothing. */
void stream_time(struct stream *stream, uint64_t time);
void stream_thread(struct stream *stream, thread_id thread);
void stream_resident(struct stream *stream, uint64_t bytes);
/* The hot pair, for heap blocks. `stack` is where the block was freed, or none. */
object_id stream_allocate(struct stream *stream, site_id site, uint64_t size);
void stream_free(struct stream *stream, object_id object, uint64_t size, stack_id stack);
/* The same for every other class. */
object_id stream_acquire(struct stream *stream, enum object_class class, site_id site, uint64_t size, string_id label);
void stream_release(struct stream *stream, enum object_class class, object_id object, stack_id stack);
uint64_t stream_position(const struct stream *stream);
uint64_t stream_now(const struct stream *stream);
/* Writes out the events so far, with their totals and samples. Readers see them after the next writer_flush. */
void stream_flush(struct stream *stream);
/* Flushes, and lists the live objects so that a seek can start here. Streams do that by themselves often enough. */
void stream_checkpoint(struct stream *stream);
/* Flushes and frees the stream. */
void stream_close(struct stream *stream);
