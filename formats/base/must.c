/* Allocation that gives up when it fails. */
#include "formats/base/must.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Under any other model, a library that is loaded late allocates this at its first use, and aborts if it cannot. */
static __thread struct recovery {
    struct attempt *attempt;
    jmp_buf *point;
} recovery __attribute__((tls_model("initial-exec")));

void give_up(const char *shortage, const char *advice) {
    if (!recovery.attempt) {
        (void)fprintf(stderr, "spur: %s. %s.\n", shortage, advice);
        _exit(2);
    }
    __atomic_store_n(&recovery.attempt->shortage, shortage, __ATOMIC_RELAXED);
    longjmp(*recovery.point, 1);
}

void out_of_memory(void) {
    give_up("out of memory", "Try a smaller --memory or fewer --jobs, or a machine with more memory");
}

void out_of_descriptors(void) {
    give_up("too many open files", "Raise `ulimit -n`, or try fewer --jobs");
}

bool attempt_run(struct attempt *attempt, void (*work)(void *), void *argument) {
    const struct recovery outer = recovery;
    jmp_buf point;
    if (setjmp(point)) {
        recovery = outer;
        return false;
    }
    recovery = (struct recovery){attempt, &point};
    work(argument);
    recovery = outer;
    return true;
}

struct attempt *current_attempt(void) {
    return recovery.attempt;
}

void attempt_check(const struct attempt *attempt) {
    if (attempt && __atomic_load_n(&attempt->shortage, __ATOMIC_RELAXED))
        longjmp(*recovery.point, 1);
}

void *must_allocate(size_t count, size_t item_bytes) {
    return must(calloc(count ? count : 1, item_bytes));
}

char *must_copy(const char *text) {
    return must(strdup(text));
}

char *must_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    must_succeed(length >= 0);
    return text;
}

void must_append(char **text, const char *format, ...) {
    char *more = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&more, format, arguments);
    va_end(arguments);
    must_succeed(length >= 0);
    size_t used = *text ? strlen(*text) : 0;
    *text = must(realloc(*text, used + (size_t)length + 1));
    memcpy(*text + used, more, (size_t)length + 1);
    free(more);
}
