/* Gives names to what the collector records: functions and lines to frames, types to sites, variables and members
 * to retaining pointers. It works on a thread of its own, which alone touches libdw and writes what it finds to the
 * trace, so that the recorded program never waits for debug information. One thread calls the functions below. */
#pragma once

#include "format/writer.h"
#include "recorder/symbols/site_sizes.h"

struct namer;

struct namer *namer_start(struct writer *writer);
/* Waits until everything given so far has been named and handed to the writer. */
void namer_wait(struct namer *namer);
/* Waits, then frees the namer. */
void namer_finish(struct namer *namer);

/* Defines a module in the trace and takes over `fd`, its open file, or -1 if there is none. Reads next to nothing. */
module_id namer_module(struct namer *namer, int fd, const char *path);

/* These define rows in the trace like their writer_ namesakes, and are as cheap: every frame, stack and site of a
 * trace is defined through them. Frames of kinds FRAME_ENTRY and FRAME_CUT take their `name`, a linkage name such
 * as `malloc` or `_Znwm`; the others pass NULL. */
frame_id namer_frame(struct namer *namer, const struct frame *frame, const char *name);
stack_id namer_stacks(struct namer *namer, stack_id caller, const frame_id *frames, size_t count);
/* `type` names what the site makes, where that is known without inference, as for handles. Otherwise NULL. */
site_id namer_site(struct namer *namer, const struct site *site, const char *type);
/* The program's own name for what a heap site makes, which no inference replaces. */
void namer_declare_type(struct namer *namer, site_id site, const char *type);

/* Given once for each new heap site, and again now and then when they have changed. */
void namer_site_sizes(struct namer *namer, site_id site, struct site_sizes sizes);

/* Runs `job` on the namer's thread, after everything given before it. */
typedef void namer_job(struct namer *namer, void *context);
void namer_run(struct namer *namer, namer_job *job, void *context);

/* Only jobs may call the functions below. Addresses are as the module's ELF file numbers them. All of them remember
 * their answers, since a scan asks once per block. */

/* Evidence: a block of `site` begins with this pointer into a module's read-only data, which may be a vtable. */
void namer_saw_first_word(struct namer *namer, site_id site, module_id module, uint64_t address);
/* The variable at an address, down to the member (`g_cache.buckets[]`); failing that, `data of libfoo.so`. `site`,
 * if not none, made the block that it points at, and takes that as evidence of its type. */
string_id namer_global(struct namer *namer, module_id module, uint64_t address, site_id site);
/* The same for an offset within a module's thread-local storage. */
string_id namer_thread_local(struct namer *namer, module_id module, uint64_t offset, site_id site);
/* The member at `offset` within a block of `holder` (`.next`, `.buckets[]`, `[]`), or none. `site` as above. */
string_id namer_member(struct namer *namer, site_id holder, uint64_t offset, site_id site);
/* Whether the module's symbol table, local symbols included, defines a function of this linkage name. */
bool namer_module_defines(struct namer *namer, module_id module, const char *name);
/* For questions that are asked too seldom to be remembered, such as those of extents.h. */
struct binary *namer_binary(struct namer *namer, module_id module);
