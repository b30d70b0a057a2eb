/* Uses files in the folder "data" at awkward moments, which its argument names. With LIBRARY it is a library whose
 * constructor does, and with ALLOCATOR it has a malloc of its own. */
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void append(const char *path, int count) {
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
    for (int i = 0; i < count; i++)
        if (write(file, "0123456789", 10) != 10)
            abort();
    close(file);
}

#ifdef LIBRARY
__attribute__((constructor)) static void early(void) {
    append("data/early", 10);
}
#else

static volatile bool logs_allocations;

#ifdef ALLOCATOR
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's names */
void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t count, size_t size) {
    pthread_mutex_lock(&heap_lock);
    void *block = __libc_calloc(count, size);
    if (logs_allocations)
        append("data/allocator", 1);
    pthread_mutex_unlock(&heap_lock);
    return block;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void *malloc(size_t size) {
    return calloc(1, size);
}
#endif

static void allocator(void) {
    logs_allocations = true;
    for (int i = 0; i < 500; i++) {
        void *volatile block = malloc(10);
        free(block);
    }
    logs_allocations = false;
}

static FILE *shared;
static sem_t in_loader;

static int list_library(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    sem_post(&in_loader);
    usleep(50000);
    return fprintf(shared, "%s\n", object->dlpi_name);
}

static void *list_libraries(void *unused) {
    dl_iterate_phdr(list_library, NULL);
    return unused;
}

/* This thread has the stream's lock while another, which will want that, has the loader's. */
static void loader(void) {
    pthread_t thread;
    shared = fopen("data/loader", "w");
    sem_init(&in_loader, 0, 0);
    pthread_create(&thread, NULL, list_libraries, NULL);
    while (sem_trywait(&in_loader) != 0)
        usleep(1000);
    if (fputs("line\n", shared) < 0 || fflush(shared) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

static pthread_key_t own_key;

/* It comes back for three rounds. */
static void destroy(void *round) {
    append("data/key", 100);
    if (*(char *)round != '3')
        pthread_setspecific(own_key, (char *)round + 1);
}

static void *set_key(void *unused) {
    append("data/key", 1);
    pthread_setspecific(own_key, "123");
    return unused;
}

static void key(void) {
    pthread_t thread;
    pthread_key_create(&own_key, destroy);
    pthread_create(&thread, NULL, set_key, NULL);
    pthread_join(thread, NULL);
}

static void late(void) {
    append("data/late", 5000);
}

static void leave_buffered(void) {
    if (fputs("buffered", fopen("data/buffered", "w")) < 0)
        abort();
}

static void main_exits(void) {
    leave_buffered();
    if (atexit(late) == 0)
        pthread_exit(NULL);
}

static void quick(void) {
    late();
    if (at_quick_exit(late) == 0)
        quick_exit(0);
}

static void child(void) {
    if (fork() == 0) {
        leave_buffered();
        exit(0);
    }
    wait(NULL);
}

/* The write returns straight into the runtime, and spur has not seen its descriptor before. */
static void tail(void) {
    int file = dup(open("data/tail", O_WRONLY | O_CREAT | O_APPEND, 0644));
#pragma omp parallel num_threads(2)
    (void)!write(file, "0123456789", 10);
#pragma omp parallel num_threads(2)
    append("data/tail", 1);
}

static void *nap(void *unused) {
    usleep(100);
    return unused;
}

/* It counts on the lowest free descriptor while threads start and end, and prints how often it was let down. */
static void lowest(void) {
    int source = open("/dev/null", O_WRONLY);
    int failures = 0;
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, nap, NULL);
        for (int k = 0; k < 100; k++) {
            int got = k % 2 ? dup2(source, source + 1) : open("/dev/null", O_WRONLY);
            failures += got != source + 1 || write(got, "x", 1) != 1;
            close(got);
        }
        pthread_join(thread, NULL);
    }
    printf("%d\n", failures);
}

int main(int count, char **arguments) {
#define MODE(name)                                                                                                     \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {MODE(allocator), MODE(loader), MODE(key),  MODE(main_exits),
                 MODE(quick),     MODE(child),  MODE(tail), MODE(lowest)};
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
#endif
