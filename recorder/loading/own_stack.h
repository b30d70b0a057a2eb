/* Where the calling thread's stack lies. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* Both are 0 if it is not known. It may allocate. */
static inline void find_own_stack(uintptr_t *begin, uintptr_t *end) {
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack, &size);
        pthread_attr_destroy(&attributes);
    }
    *begin = (uintptr_t)stack;
    *end = (uintptr_t)stack + size;
}
