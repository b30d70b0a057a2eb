/* Reads memory of this process that another thread may free at any time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>
#include <unistd.h>

/* False unless all of it is there, and the system lets a process read itself. */
static inline bool peek(uintptr_t address, void *to, size_t size) {
    struct iovec from = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    return process_vm_readv(getpid(), &(struct iovec){to, size}, 1, &from, 1, 0) == (ssize_t)size;
}
