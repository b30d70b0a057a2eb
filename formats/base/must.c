/* Allocation that ends the program when it fails. */
#include "formats/base/must.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void out_of_memory(void) {
    (void)fputs("spur: out of memory. Try a smaller --memory or fewer --jobs, or a machine with more memory.\n",
                stderr);
    _exit(2);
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
