/* An allocator that calls another function while it holds its lock. */
#include <pthread.h>
#include <stddef.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(64) char heap[1 << 26];
static size_t used;

static void *carve(size_t size) {
    char *block = heap + used + 64;
    memcpy(block - sizeof size, &size, sizeof size);
    used += (size + 127) / 64 * 64;
    return block;
}

void *malloc(size_t size) {
    pthread_mutex_lock(&lock);
    void *block = carve(size);
    pthread_mutex_unlock(&lock);
    return block;
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *old, size_t size) {
    size_t old_size = 0;
    if (old)
        memcpy(&old_size, (char *)old - sizeof size, sizeof size);
    return memcpy(malloc(size), old ? old : heap, old_size < size ? old_size : size);
}

void free(void *block) {
    (void)block;
}
