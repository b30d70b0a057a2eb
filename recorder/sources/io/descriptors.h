/* Which file each descriptor stands for. All of it keeps errno, and is safe from any thread and in a signal handler.
 *
 * A descriptor that the table does not know is looked up at its next use. So forgetting one is always right, and a
 * forked child starts without any. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "recorder/core/host.h"

/* Linux's own limit, unless it was raised. Higher descriptors are looked up at each use. */
enum { MOST_DESCRIPTORS = 1 << 20 };

/* On every architecture. Older headers lack it. */
enum { CLOSE_RANGE_CALL = 436 };

struct descriptors {
    int owner;        /* the process, once the table has an entry */
    uint32_t end;     /* of those that ever had an entry */
    uint32_t files[]; /* an id, NOT_A_FILE or UNKNOWN_FILE; plus 1 */
};

/* NULL unless calls on files are recorded. */
extern struct descriptors *descriptors __attribute__((visibility("hidden")));

/* False if memory ran out. */
bool descriptors_start(void);

/* Its file's id, NOT_A_FILE or UNKNOWN_FILE. */
static inline uint32_t descriptor_file(int descriptor) {
    const struct descriptors *table = __atomic_load_n(&descriptors, __ATOMIC_RELAXED);
    if (__builtin_expect(!table || descriptor < 0, 0))
        return NOT_A_FILE;
    return __builtin_expect(descriptor < MOST_DESCRIPTORS, 1)
               ? __atomic_load_n(&table->files[descriptor], __ATOMIC_RELAXED) - 1
               : UNKNOWN_FILE;
}

void descriptor_set(int descriptor, uint32_t file);

/* For those that are closed or replaced. The range includes its last. */
void descriptors_forget(unsigned first, unsigned last);

static inline void descriptor_forget(int descriptor) {
    if (descriptor >= 0 && descriptor_file(descriptor) != UNKNOWN_FILE)
        descriptors_forget((unsigned)descriptor, (unsigned)descriptor);
}
