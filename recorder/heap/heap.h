/* The recorder's own memory. The program's malloc would give each recorded thread an arena of 64 MiB, and may belong to
 * a sanitizer that does not know the thread yet, or be locked for good in a child.
 *
 * All of it keeps errno, and is safe from any thread, in a signal handler, and in a child however that was made. Each
 * of spur's libraries has a copy, and any of them may free a block. */
#pragma once

#include <stddef.h>

/* As malloc, realloc and free. */
void *heap_allocate(size_t size);
void *heap_resize(void *block, size_t size);
void heap_free(void *block);

/* Zeroed pages that are zero again in every child of this process, also one made without fork's handlers. Linux does
 * that since 4.14. They are never given back. NULL on failure. */
void *heap_pages_wiped_by_fork(size_t size);
