/* Builds error messages. */
#include "formats/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *error, const char *separator, const char *text) {
    size_t used = strlen(error->message);
    (void)snprintf(error->message + used, sizeof error->message - used, "%s%s", separator, text);
}

/* Formats the variable arguments that follow `format` into a `struct error`. */
#define FORMAT_INTO(target, format)                                                                                    \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        (void)vsnprintf((target)->message, sizeof(target)->message, format, arguments);                                \
        va_end(arguments);                                                                                             \
    } while (0)

void error_set(struct error *error, const char *format, ...) {
    FORMAT_INTO(error, format);
}

void error_set_system(struct error *error, const char *format, ...) {
    int code = errno;
    char buffer[128];
    FORMAT_INTO(error, format);
    append(error, ": ", strerror_r(code, buffer, sizeof buffer));
    errno = code;
}

void error_prefix(struct error *error, const char *format, ...) {
    struct error cause = *error;
    FORMAT_INTO(error, format);
    append(error, ": ", cause.message);
}

void error_advise(struct error *error, const char *format, ...) {
    struct error advice;
    FORMAT_INTO(&advice, format);
    size_t length = strlen(error->message);
    append(error, length > 0 && error->message[length - 1] == '?' ? " " : ". ", advice.message);
}
