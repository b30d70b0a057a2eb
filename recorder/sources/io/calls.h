/* Records a call on a file, if it is the program's own. All of it keeps errno. */
#pragma once

#include <sys/types.h>

#include "recorder/loading/originals.h"
#include "recorder/sources/io/descriptors.h"
#include "recorder/sources/threads/tracks.h"

/* A call under way. */
struct io_call {
    struct track *track; /* NULL if it is not recorded */
    uint32_t depth;
    uint32_t file; /* after a call of io_begin_at: also NOT_A_FILE or UNKNOWN_FILE */
};

/* Which function it is, by the name that its records get; what it does; and where it returns to. */
struct io_site {
    uint16_t function;  /* an `enum libc_function` */
    uint16_t does;      /* an `enum file_call` */
    bool is_from_stdio; /* so where it returns to says nothing of whose it is */
    uintptr_t return_address;
};

#define IO_SITE(name, does) ((struct io_site){LIBC_##name, FILE_CALL_##does, false, RETURN_ADDRESS})
#define STDIO_SITE(name, does) ((struct io_site){LIBC_##name, FILE_CALL_##does, true, RETURN_ADDRESS})

/* What flood.h needs of the host, one step nearer. */
extern struct io_host {
    uint32_t (*callers)(struct recorder_thread *thread, uintptr_t return_address);
    const uint32_t *pauses;
} io_host __attribute__((visibility("hidden")));

/* By function; 0 until its first call. */
extern uint32_t io_regions[LIBC_FUNCTION_COUNT] __attribute__((visibility("hidden")));

void io_end_recorded(struct io_call *call, uint64_t bytes, uint64_t ticks);

/* Ends it, with the bytes that it has moved or a failure's -1. It does nothing to one that has ended. */
static inline void io_end(struct io_call *call, ssize_t result) {
    if (__builtin_expect(call->track != NULL, 0))
        io_end_recorded(call, result > 0 ? (uint64_t)result : 0, ticks_now());
}

static inline void io_unwind(struct io_call *call) {
    io_end(call, 0);
}

/* Declares a call that ends with its scope at the latest, also when the thread is cancelled in it. */
#define IO_CALL(name) __attribute__((cleanup(io_unwind))) struct io_call name = {NULL, 0, UNKNOWN_FILE}

/* In the place of the bytes that a call asks for. OTF2 has it so too. */
#define UNKNOWN_BYTES UINT64_MAX

void io_begin_recorded(struct io_call *call, struct io_site site, int descriptor, uint64_t bytes);

/* Of a call on a descriptor that asks for so many bytes. */
static inline void io_begin(struct io_call *call, struct io_site site, int descriptor, uint64_t bytes) {
    if (descriptor_file(descriptor) != NOT_A_FILE)
        io_begin_recorded(call, site, descriptor, bytes);
}

/* Of a call on files that cannot be named. */
void io_begin_on_any(struct io_call *call, struct io_site site);

/* Of a call on a path, from that folder or AT_FDCWD. An empty path stands for the descriptor itself. */
void io_begin_at(struct io_call *call, struct io_site site, int folder, const char *path);

/* Ends an open that gave this descriptor, or -1, and tells the table of it. The flags are open's. */
void io_end_open(struct io_call *call, int descriptor, int flags);

/* Ends a readdir as if it had never begun. */
void io_withdraw(struct io_call *call);

/* Begins a close, and forgets the descriptor. */
void io_begin_close(struct io_call *call, struct io_site site, int descriptor);

bool io_is_on_file(struct io_site site, int descriptor);

/* A warning in the result, once for each sentence, unless the call is spur's or MPI's. */
void io_note_unseen(const char *sentence, bool *has_told);

/* A signal's handler may leave a call for good by longjmp. */
void io_before_jump(void);

/* Begins a stand-in for the function of that name. Headers may rename or define that, so it has another name in C. */
#define STAND_IN(type, name, ...)                                                                                      \
    EXPORTED type stand_in_##name(__VA_ARGS__) __asm__(#name);                                                         \
    CANCELLABLE type stand_in_##name(__VA_ARGS__)

/* Exports a stand-in also under the name for large files, which in 64 bits is the same function. */
#define ALSO_AS(name, large) __asm__(".globl " #large "\n.type " #large ", %function\n.set " #large ", " #name)

#define NEXT(name) ((__typeof__(stand_in_##name) *)libc_original(LIBC_##name))
