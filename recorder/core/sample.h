/* A sample as every source gives it: the registers, and a copy of the top of the stack. Nothing is unwound where the
 * thread was interrupted, so it does not matter what locks it held. */
#pragma once

#include "formats/journal/sample_options.h"
#include <pthread.h>

/* As DWARF numbers them. */
#if defined(__x86_64__)
enum { STACK_REGISTER = 7, PC_REGISTER = 16, REGISTER_COUNT };
#else
enum { STACK_REGISTER = 31, PC_REGISTER = 32, REGISTER_COUNT };
#endif

struct sample {
    uint64_t monotonic_ns;
    uint64_t registers[REGISTER_COUNT];
    const uint8_t *stack; /* from the stack pointer up */
    size_t stack_bytes;
    size_t missed_bytes; /* of the room for the copy, which ends at the first page that was never touched */
    pthread_t thread;    /* whose Python frames are still nearly as they were then; else 0 */

    /* Since the thread's sample before. Only a signal can read these. */
    uint64_t cpu_us;
    uint64_t counts[MOST_PAPI_COUNTERS];
};

/* Whether a sample needed what its copy lacks; and if so, whether later ones should be unwound right after they are
 * taken. */
enum urgency { NEEDS_ONLY_COPY, NEEDS_MORE, NEEDS_HASTE };

/* How many more nodes of call paths the size limit allows for samples: with their callers, and at all. */
struct path_room {
    uint32_t with_callers, at_all;
};

#define ANY_PATHS ((struct path_room){UINT32_MAX, UINT32_MAX})
