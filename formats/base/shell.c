/* Quoting for POSIX shells. */
#include "formats/base/shell.h"

#include <string.h>

#include "formats/base/must.h"

char *shell_word(const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    static const char apostrophe[] = "'\\''";
    if (*word && !word[strspn(word, plain)])
        return must_copy(word);
    char *quoted = must_allocate(strlen(word) + 1, sizeof apostrophe);
    char *out = quoted;
    *out++ = '\'';
    for (; *word; word++) {
        if (*word == '\'')
            out = stpcpy(out, apostrophe);
        else
            *out++ = *word;
    }
    *out = '\'';
    return quoted;
}
