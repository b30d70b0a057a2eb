/* From /proc/self/maps, whose lines are in the order of their addresses. */
#include "recorder/loading/mappings.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* True once the search is over. */
static bool take_line(const char *line, uintptr_t address, struct mapping *mapping) {
    char *rest = NULL;
    mapping->begin = strtoull(line, &rest, 16);
    mapping->end = *rest == '-' ? strtoull(rest + 1, NULL, 16) : 0;
    return mapping->end > address;
}

bool mapping_around(uintptr_t address, struct mapping *mapping) {
    char text[2 * PATH_MAX];
    size_t held = 0;
    bool is_over = false;
    int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    for (ssize_t size; !is_over && (size = read(descriptor, text + held, sizeof text - held)) > 0;) {
        char *line = text;
        const char *end = text + held + size;
        for (char *line_end; !is_over && (line_end = memchr(line, '\n', (size_t)(end - line))); line = line_end + 1) {
            *line_end = '\0';
            is_over = take_line(line, address, mapping);
        }
        held = (size_t)(end - line);
        __builtin_memmove(text, line, held); /* Valgrind takes the fortified one for memcpy, and complains */
    }
    close(descriptor);
    return is_over && mapping->begin <= address;
}

/* pthread_getattr_np allocates, which would give a thread an arena. The main thread has one, and only that call knows
 * how far its stack may grow. glibc keeps any other thread's descriptor at the top of its stack. */
void find_own_stack(uintptr_t *begin, uintptr_t *end) {
    *begin = *end = 0;
    pthread_attr_t attributes;
    struct mapping mapping;
    if (syscall(SYS_gettid) == getpid() && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *stack = NULL;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &stack, &size);
        pthread_attr_destroy(&attributes);
        *begin = (uintptr_t)stack;
        *end = (uintptr_t)stack + size;
    } else if (mapping_around((uintptr_t)pthread_self(), &mapping)) {
        *begin = mapping.begin;
        *end = (uintptr_t)pthread_self();
    }
}
