/* Stands in front of the allocator, and tells the core the size of each block that comes and goes. Blocks get no
 * header, so any of them can be freed by anyone; their sizes are the allocator's own. C++'s `new` and Fortran's
 * `allocate` end up here too. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "recorder/core/host.h"
#include "recorder/loading/library.h"

#define EXPORTED __attribute__((visibility("default")))

#define FUNCTIONS(X)                                                                                                   \
    X(malloc)                                                                                                          \
    X(calloc)                                                                                                          \
    X(realloc) X(free) X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc) X(pvalloc) X(malloc_usable_size)

static struct {
#define X(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    FUNCTIONS(X)
#undef X
    void (*note)(int64_t bytes);
} real;

/* dlsym may allocate. Those few blocks come from here, and are never given back. */
static _Alignas(max_align_t) char early_bytes[4096];
static size_t early_used;

static void *allocate_early(size_t size) {
    size_t rounded = (size / sizeof(max_align_t) + 1) * sizeof(max_align_t);
    if (size > sizeof early_bytes || rounded > sizeof early_bytes - early_used)
        return NULL;
    early_used += rounded;
    return early_bytes + early_used - rounded;
}

static bool is_early(const void *block) {
    return (uintptr_t)block - (uintptr_t)early_bytes < sizeof early_bytes;
}

/* False while dlsym is at work. The first allocation comes before there can be a second thread, which takes one. */
static inline bool is_bound(void) {
    static bool is_binding;
    if (__builtin_expect(real.note != NULL, 1) || is_binding)
        return real.note != NULL;
    is_binding = true;
    int saved_errno = errno;
#define X(name) real.name = dlsym(RTLD_NEXT, #name);
    FUNCTIONS(X)
#undef X
    real.note = spur_internal_host()->memory_note;
    errno = saved_errno;
    return true;
}

/* A sanitizer allocates while it starts, which is before any constructor, and crashes if it is asked for a size then.
 */
extern size_t sanitizer_size(const void *block) __asm__("__sanitizer_get_allocated_size")
    __attribute__((weak, visibility("default")));
static bool has_started;

static inline int64_t size_of(void *block) {
    return sanitizer_size && !has_started ? 0 : (int64_t)real.malloc_usable_size(block);
}

static inline void *noted(void *block) {
    if (block)
        real.note(size_of(block));
    return block;
}

EXPORTED void *malloc(size_t size) {
    return is_bound() ? noted(real.malloc(size)) : allocate_early(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size) {
    return is_bound() ? noted(real.calloc(nmemb, size)) : allocate_early(nmemb * size);
}

EXPORTED void free(void *ptr) {
    if (!ptr || is_early(ptr) || !is_bound())
        return;
    real.note(-size_of(ptr));
    real.free(ptr);
}

EXPORTED void *realloc(void *ptr, size_t size) {
    if (!ptr || is_early(ptr) || !is_bound()) {
        void *block = malloc(size);
        size_t held = ptr && is_early(ptr) ? (size_t)(early_bytes + sizeof early_bytes - (char *)ptr) : 0;
        return block && held > 0 ? memmove(block, ptr, size < held ? size : held) : block;
    }
    int64_t before = size_of(ptr);
    void *block = real.realloc(ptr, size);
    /* With no size, NULL means that it was freed. */
    if (block || size == 0)
        real.note((block ? size_of(block) : 0) - before);
    return block;
}

EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    size_t bytes = 0;
    if (!__builtin_mul_overflow(nmemb, size, &bytes))
        return realloc(ptr, bytes); /* NOLINT(clang-analyzer-optin.portability.UnixAPI): as the caller asked */
    errno = ENOMEM;
    return NULL;
}

EXPORTED void *memalign(size_t alignment, size_t size) {
    return is_bound() ? noted(real.memalign(alignment, size)) : NULL;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    return is_bound() ? noted(real.aligned_alloc(alignment, size)) : NULL;
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size) {
    int result = is_bound() ? real.posix_memalign(memptr, alignment, size) : ENOMEM;
    if (result == 0)
        noted(*memptr);
    return result;
}

EXPORTED void *valloc(size_t size) {
    return is_bound() ? noted(real.valloc(size)) : NULL;
}

EXPORTED void *pvalloc(size_t size) {
    return is_bound() ? noted(real.pvalloc(size)) : NULL;
}

static bool was_called;

static void note_call(int64_t bytes) {
    (void)bytes;
    was_called = true;
}

/* Addresses cannot tell: in a program without PIE that takes malloc's, it is that of a stub in the program. */
static bool gets_the_calls(void) {
    void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
    void (*release)(void *) = dlsym(RTLD_DEFAULT, "free");
    void (*note)(int64_t) = real.note;
    real.note = note_call;
    release(allocate(1));
    real.note = note;
    return was_called;
}

/* An allocator in the program itself, or one that was preloaded first, takes all calls. One with an operator new of its
 * own takes C++'s. Figures from a part of the allocations would be wrong, so there are then none. */
__attribute__((constructor)) static void start(void) {
    has_started = true;
    int saved_errno = errno;
    const struct recorder_host *host = spur_internal_host();
    const void *allocator = is_bound() ? object_of((void *)real.malloc) : NULL;
    bool sees_all = allocator && gets_the_calls() && object_of(dlsym(RTLD_DEFAULT, "_Znwm")) != allocator &&
                    object_of((void *)real.malloc_usable_size) == allocator;
    dlerror(); /* the program's next dlerror must not report our look-ups */
    if (host->is_wanted()) {
        host->memory_watch(sees_all);
        if (!sees_all)
            host->warn_once_per_job(
                "the program has an allocator of its own, so --memory records only resident memory");
    }
    errno = saved_errno;
}
