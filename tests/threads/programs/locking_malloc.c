/* An allocator under one mutex, as programs link in. Every call of it gives other threads the time to queue up. */
#include <pthread.h>
#include <stddef.h>

#include "stopwatch.h"

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void libc_free(void *block) __asm__("__libc_free");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
void *malloc(size_t size) {
    pthread_mutex_lock(&lock);
    void *block = libc_malloc(size);
    work_ms(size == 1 ? 5 : 0);
    pthread_mutex_unlock(&lock);
    return block;
}

void *calloc(size_t count, size_t size) {
    pthread_mutex_lock(&lock);
    void *block = libc_calloc(count, size);
    pthread_mutex_unlock(&lock);
    return block;
}

void free(void *block) {
    pthread_mutex_lock(&lock);
    libc_free(block);
    pthread_mutex_unlock(&lock);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void *allocate(void *unused) {
    for (int i = 0; i < 10; i++) {
        void *volatile block = malloc(1);
        free(block);
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0);
    allocate(NULL);
    return pthread_join(thread, NULL);
}
