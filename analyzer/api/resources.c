/* Notes all that an attempt takes from the process, so that it can be given back if the attempt is given up. The linker
 * sends the library's calls of each function NAME in BUILD's list to __wrap_NAME here. The program's own calls, and
 * those within other libraries, do not pass through.
 *
 * What is taken by a function that is not wrapped is only leaked. What is taken by a wrapped one must be given back by
 * a wrapped one, and never be handed to another library to free or close. */
#include "analyzer/api/resources.h"

#include <dirent.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "formats/base/map.h"
#include "formats/base/must.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr): the linker's names
 */
#define WRAP(type, name, ...)                                                                                          \
    type __real_##name(__VA_ARGS__);                                                                                   \
    type __wrap_##name(__VA_ARGS__);                                                                                   \
    type __wrap_##name(__VA_ARGS__)

int __real_pthread_mutex_lock(pthread_mutex_t *lock);

enum kind { FOLDER, SYMBOLS, DESCRIPTOR, MEMORY, KIND_COUNT };

struct resources {
    struct attempt attempt; /* the first, so that one leads to the other */
    pthread_mutex_t lock;
    struct map held[KIND_COUNT];
};

/* The maps' own memory is no resource. */
static __thread bool is_noting __attribute__((tls_model("initial-exec")));

static struct resources *current(void) {
    return is_noting ? NULL : (struct resources *)current_attempt();
}

static void release(enum kind kind, uint64_t handle) {
    if (kind == FOLDER)
        closedir((DIR *)handle);
    else if (kind == SYMBOLS)
        dwfl_end((Dwfl *)handle);
    else if (kind == DESCRIPTOR)
        close((int)handle);
    else
        free((void *)handle);
}

static void note(enum kind kind, uint64_t handle) {
    struct resources *self = current();
    if (!self)
        return;
    __real_pthread_mutex_lock(&self->lock);
    is_noting = true;
    bool good = map_put(&self->held[kind], handle, 0);
    is_noting = false;
    pthread_mutex_unlock(&self->lock);
    if (good)
        return;
    release(kind, handle);
    out_of_memory();
}

static void forget(enum kind kind, uint64_t handle) {
    struct resources *self = current();
    if (!self)
        return;
    __real_pthread_mutex_lock(&self->lock);
    map_take(&self->held[kind], handle);
    pthread_mutex_unlock(&self->lock);
}

/* Callers that go on without what they asked for would take a shortage for damage to the trace. */
static void check(bool good) {
    if (!good && current() && errno == ENOMEM)
        out_of_memory();
    if (!good && current() && (errno == EMFILE || errno == ENFILE))
        out_of_descriptors();
}

static void *taken(enum kind kind, void *handle) {
    check(handle != NULL);
    if (handle)
        note(kind, (uintptr_t)handle);
    return handle;
}

static int opened(int descriptor) {
    check(descriptor >= 0);
    if (descriptor >= 0)
        note(DESCRIPTOR, (uint64_t)descriptor);
    return descriptor;
}

WRAP(void *, malloc, size_t size) {
    return taken(MEMORY, __real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return taken(MEMORY, __real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return taken(MEMORY, __real_aligned_alloc(alignment, size));
}

WRAP(void *, reallocarray, void *block, size_t count, size_t size) {
    forget(MEMORY, (uintptr_t)block);
    void *moved = __real_reallocarray(block, count, size);
    if (!moved && block && count && size)
        note(MEMORY, (uintptr_t)block);
    return taken(MEMORY, moved);
}

WRAP(void *, realloc, void *block, size_t size) {
    return __wrap_reallocarray(block, 1, size);
}

WRAP(char *, strdup, const char *text) {
    return taken(MEMORY, __real_strdup(text));
}

WRAP(char *, strndup, const char *text, size_t size) {
    return taken(MEMORY, __real_strndup(text, size));
}

WRAP(int, vasprintf, char **text, const char *format, va_list arguments) {
    int length = __real_vasprintf(text, format, arguments);
    taken(MEMORY, length < 0 ? NULL : *text);
    return length;
}

WRAP(void, free, void *block) {
    if (block)
        forget(MEMORY, (uintptr_t)block);
    __real_free(block);
}

#define READ_MODE(flags)                                                                                               \
    va_list arguments;                                                                                                 \
    va_start(arguments, flags);                                                                                        \
    int mode = (flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(arguments, int) : 0;                       \
    va_end(arguments)

WRAP(int, open, const char *path, int flags, ...) {
    READ_MODE(flags);
    return opened(__real_open(path, flags, mode));
}

/* What _FORTIFY_SOURCE makes of `open`. */
WRAP(int, __open_2, const char *path, int flags) {
    return opened(__real___open_2(path, flags));
}

/* This is the way to open what another library will close. */
WRAP(int, openat, int folder, const char *path, int flags, ...) {
    READ_MODE(flags);
    int descriptor = __real_openat(folder, path, flags, mode);
    check(descriptor >= 0);
    return descriptor;
}

WRAP(int, mkostemp, char *path, int flags) {
    return opened(__real_mkostemp(path, flags));
}

WRAP(int, close, int descriptor) {
    forget(DESCRIPTOR, (uint64_t)descriptor);
    return __real_close(descriptor);
}

WRAP(DIR *, opendir, const char *path) {
    return taken(FOLDER, __real_opendir(path));
}

WRAP(int, closedir, DIR *folder) {
    forget(FOLDER, (uintptr_t)folder);
    return __real_closedir(folder);
}

static void *allocate_for_zstd(void *unused, size_t size) {
    (void)unused;
    return malloc(size);
}

static void free_for_zstd(void *unused, void *block) {
    (void)unused;
    free(block);
}

WRAP(ZSTD_DCtx *, ZSTD_createDCtx, void) {
    return ZSTD_createDCtx_advanced((ZSTD_customMem){allocate_for_zstd, free_for_zstd, NULL});
}

WRAP(ZSTD_CCtx *, ZSTD_createCCtx, void) {
    return ZSTD_createCCtx_advanced((ZSTD_customMem){allocate_for_zstd, free_for_zstd, NULL});
}

WRAP(Dwfl *, dwfl_begin, const Dwfl_Callbacks *callbacks) {
    return taken(SYMBOLS, __real_dwfl_begin(callbacks));
}

WRAP(void, dwfl_end, Dwfl *session) {
    forget(SYMBOLS, (uintptr_t)session);
    __real_dwfl_end(session);
}

/* By itself, libdw exits when it lacks memory. Some of its smaller allocations pass this handler by. */
WRAP(Dwarf *, dwfl_module_getdwarf, Dwfl_Module *module, Dwarf_Addr *bias) {
    Dwarf *dwarf = __real_dwfl_module_getdwarf(module, bias);
    if (dwarf)
        dwarf_new_oom_handler(dwarf, out_of_memory);
    return dwarf;
}

/* A task that gives up keeps its locks, since what they guard may be half changed. Whoever waits for one gives up too.
 */
int __wrap_pthread_mutex_lock(pthread_mutex_t *lock);
int __wrap_pthread_mutex_lock(pthread_mutex_t *lock) {
    if (!current())
        return __real_pthread_mutex_lock(lock);
    int status = pthread_mutex_trylock(lock);
    while (status == EBUSY || status == ETIMEDOUT) {
        attempt_check(current_attempt());
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += 20000000;
        until = (struct timespec){until.tv_sec + until.tv_nsec / 1000000000, until.tv_nsec % 1000000000};
        status = pthread_mutex_timedlock(lock, &until);
    }
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr) */

const char *run_or_give_back(void (*work)(void *), void *argument) {
    struct resources self = {.lock = PTHREAD_MUTEX_INITIALIZER};
    bool is_done = attempt_run(&self.attempt, work, argument);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        const struct map *held = &self.held[kind];
        for (size_t i = 0; !is_done && held->slots && i <= held->mask; i++)
            if (held->slots[i].value != NONE)
                release(kind, held->slots[i].key);
        map_free(&self.held[kind]);
    }
    return self.attempt.shortage;
}
