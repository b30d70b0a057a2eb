/* _exit, exec and their like end a process without running its exit handlers, and the journal would then say that it
 * was killed. These stand in front of them. They may be called from a signal handler or after vfork, so they allocate
 * nothing. */
#include <alloca.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "formats/model/record.h"
#include "recorder/core/host.h"

#define EXPORTED __attribute__((visibility("default")))

static struct {
    __typeof__(_exit) *exit;
    __typeof__(quick_exit) *quick_exit;
    __typeof__(daemon) *daemon;
    __typeof__(execve) *execve;
    __typeof__(execvpe) *execvpe;
    __typeof__(fexecve) *fexecve;
} next;

/* dlsym is not safe where these functions are, so it is done beforehand, unless another constructor comes first. */
__attribute__((constructor)) static void find_next(void) {
    if (next.fexecve)
        return;
    next.exit = dlsym(RTLD_NEXT, "_exit");
    next.quick_exit = dlsym(RTLD_NEXT, "quick_exit");
    next.daemon = dlsym(RTLD_NEXT, "daemon");
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.fexecve = dlsym(RTLD_NEXT, "fexecve");
}

EXPORTED void _exit(int status) {
    spur_internal_host()->process_ends(status & 0xFF);
    if (next.exit)
        next.exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status) {
    _exit(status);
}

EXPORTED void quick_exit(int status) {
    find_next();
    spur_internal_host()->process_ends(status & 0xFF);
    next.quick_exit(status);
    __builtin_unreachable();
}

static void before_exec(void) {
    find_next();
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
    return after_exec(next.daemon(nochdir, noclose));
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(next.execve(path, argv, envp));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(next.execvpe(file, argv, envp));
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(next.fexecve(fd, argv, envp));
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
