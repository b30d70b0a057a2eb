/* Gives a library's own calls of malloc and its kin to the recorder's heap, those of the code that it shares with the
 * analyzer too. The library does not export these names. It must not free what libc has allocated for it.
 *
 * A recorder that is itself built with a sanitizer keeps that one's allocator, and so its checks. */
#include <stdlib.h>
#include <string.h>

#include "recorder/heap/heap.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define IS_SANITIZED
#endif
#endif

#if !defined(IS_SANITIZED) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

__asm__(".hidden malloc, calloc, realloc, reallocarray, free, strdup, strndup");

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
void *malloc(size_t size) {
    return heap_allocate(size);
}

void *realloc(void *block, size_t size) {
    return heap_resize(block, size);
}

void *reallocarray(void *block, size_t count, size_t item_bytes) {
    size_t size = 0;
    return __builtin_mul_overflow(count, item_bytes, &size) ? NULL : heap_resize(block, size);
}

void *calloc(size_t count, size_t item_bytes) {
    void *block = reallocarray(NULL, count, item_bytes);
    return block ? memset(block, 0, count * item_bytes) : NULL;
}

void free(void *block) {
    heap_free(block);
}

char *strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    char *copy = heap_allocate(length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

char *strdup(const char *text) {
    return strndup(text, strlen(text));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
