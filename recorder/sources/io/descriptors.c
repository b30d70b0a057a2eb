/* The table's pages take memory only where they are used. */
#include "recorder/sources/io/descriptors.h"

#include "recorder/heap/heap.h"

struct descriptors *descriptors;

bool descriptors_start(void) {
    struct descriptors *table = heap_pages_wiped_by_fork(sizeof *table + MOST_DESCRIPTORS * sizeof table->files[0]);
    __atomic_store_n(&descriptors, table, __ATOMIC_RELAXED);
    return table != NULL;
}

/* A child of vfork has descriptors of its own, but its parent's table. */
static bool is_own_table(void) {
    int own = getpid();
    int owner = 0;
    return __atomic_compare_exchange_n(&descriptors->owner, &owner, own, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
           owner == own;
}

void descriptor_set(int descriptor, uint32_t file) {
    if (!descriptors || descriptor < 0 || descriptor >= MOST_DESCRIPTORS || descriptor_file(descriptor) == file ||
        !is_own_table())
        return;
    uint32_t end = __atomic_load_n(&descriptors->end, __ATOMIC_RELAXED);
    while (end <= (uint32_t)descriptor && !__atomic_compare_exchange_n(&descriptors->end, &end, descriptor + 1U, true,
                                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    __atomic_store_n(&descriptors->files[descriptor], file + 1, __ATOMIC_RELAXED);
}

void descriptors_forget(unsigned first, unsigned last) {
    uint32_t end = descriptors ? __atomic_load_n(&descriptors->end, __ATOMIC_RELAXED) : 0;
    if (first >= end || !is_own_table())
        return;
    for (unsigned descriptor = first; descriptor <= last && descriptor < end; descriptor++)
        __atomic_store_n(&descriptors->files[descriptor], 0, __ATOMIC_RELAXED);
}
