/* The one way to report an error: a function returns false (or NULL) and leaves a sentence in a `struct error`.
 * Callers add what they know on the way up. A full message names the file, the cause and what to do. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024];
};

__attribute__((format(printf, 2, 3), cold)) void error_set(struct error *error, const char *format, ...);

/* Like error_set, followed by ": " and the text of errno. */
__attribute__((format(printf, 2, 3), cold)) void error_set_system(struct error *error, const char *format, ...);

/* Puts the text and ": " before the message. */
__attribute__((format(printf, 2, 3), cold)) void error_prefix(struct error *error, const char *format, ...);

/* Puts the text after the message as a further sentence: the place for advice. */
__attribute__((format(printf, 2, 3), cold)) void error_advise(struct error *error, const char *format, ...);

/* For `return FAIL(error, ...)`. Macros, so that compilers see the value. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_SYSTEM(...) (error_set_system(__VA_ARGS__), false)
