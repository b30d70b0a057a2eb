/* _exit, exec and their like end a process without running its exit handlers, and the journal would then say that it
 * was killed. These stand in front of them. They may be called from a signal handler or after vfork, so they allocate
 * nothing. */
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/model/record.h"
#include "recorder/core/host.h"
#include "recorder/loading/originals.h"

EXPORTED void _exit(int status) {
    spur_internal_host()->process_ends(status & 0xFF);
    ORIGINAL(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) {
    _exit(status);
}

EXPORTED void quick_exit(int status) {
    spur_internal_host()->process_ends(status & 0xFF);
    ORIGINAL(quick_exit)(status);
    __builtin_unreachable();
}

static void before_exec(void) {
    spur_internal_host()->process_ends(EXIT_STATUS_UNKNOWN);
}

/* exec only returns when it has failed. */
static int after_exec(int result) {
    spur_internal_host()->process_goes_on();
    return result;
}

/* The caller exits, and it is a child that returns. */
EXPORTED int daemon(int nochdir, int noclose) {
    before_exec();
    return after_exec(ORIGINAL(daemon)(nochdir, noclose));
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(ORIGINAL(execve)(path, argv, envp));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(ORIGINAL(execvpe)(file, argv, envp));
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(ORIGINAL(fexecve)(fd, argv, envp));
}

EXPORTED int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[]) {
    return execvpe(file, argv, environ);
}

static int exec_list(__typeof__(execve) *run, const char *file, const char *first, va_list rest, bool has_environment) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **words = alloca(count * sizeof *words);
    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(rest, char *);
    return run(file, words, has_environment ? va_arg(rest, char **) : environ);
}

#define LIST_FORM(name, file, run, has_environment)                                                                    \
    EXPORTED int name(const char *file, const char *arg, ...) { /* NOLINT(bugprone-macro-parentheses): a declarator */ \
        va_list rest;                                                                                                  \
        va_start(rest, arg);                                                                                           \
        int result = exec_list(run, file, arg, rest, has_environment);                                                 \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

LIST_FORM(execl, path, execve, false)
LIST_FORM(execle, path, execve, true)
LIST_FORM(execlp, file, execvpe, false)
