/* A temporary file is written beside the result and renamed. A link is followed, so it stays a link. */
#include "tools/cli/result_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/output/text.h"
#include "analyzer/result/explanation.h"
#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/text.h"
#include "tools/cli/command.h"

static bool is_stdout(const char *path) {
    return strcmp(path, "-") == 0;
}

static bool is_written_in_place(const char *path) {
    struct stat facts;
    return is_stdout(path) || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode));
}

/* The caller frees it. */
static char *real_path(const char *path) {
    char *real = realpath(path, NULL);
    return real ? real : must_copy(path);
}

static bool is_of_a_trace(const char *target) {
    return path_exists(target) && fnmatch("*@(.otf2|.def|.evt|.evt.zst|/traces.manifest|/journal/run|/journal/+([0-9])/"
                                          "*|/journal/+([0-9])-+([0-9]).@(process|symbols))",
                                          target, FNM_EXTMATCH) == 0;
}

/* Folded stacks carry no name of their maker. Each line ends in a space and a number, but so it does in many tables. */
static bool are_folded_stacks(const char *path, char *text, bool is_whole) {
    char *last = strrchr(text, '\n');
    if (!last || (is_whole && last[1]))
        return false;
    *last = '\0';
    bool is_typical = ends_with(path, ".folded") || strchr(text, ';') || strstr(text, OUTSIDE_NAME " ") ||
                      strstr(text, "MPI_") == text;
    for (char *line; is_typical && (line = strsep(&text, "\n"));)
        is_typical = fnmatch("?* +([0-9])", line, FNM_EXTMATCH) == 0;
    return is_typical;
}

static bool is_empty_or_spurs(const char *target, bool is_export) {
    static const char *const signatures[] = {"<title>spur report</title>", "<title>spur scaling</title>",
                                             "\ncreator: spur ", "\"exporter\": \"spur "};
    char start[8192];
    ssize_t size = read_start(target, start, sizeof start);
    for (size_t i = 0; i < LENGTH(signatures); i++)
        if (strstr(start, signatures[i]))
            return true;
    return size == 0 || (is_export && are_folded_stacks(target, start, size + 1 < (ssize_t)sizeof start));
}

bool result_file_check(const char *path, bool force, bool is_export, struct error *error) {
    struct stat facts;
    if (!is_stdout(path) && (ends_with(path, "/") || (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))))
        return FAIL(error, "%s is a folder. Give -o the name of a file", path);
    if (is_written_in_place(path))
        return true;
    char *target = real_path(path);
    bool good = !is_of_a_trace(target) || FAIL(error, "%s is part of a trace. Give -o another name", path);
    if (good && !force && path_exists(target) && !is_empty_or_spurs(target, is_export))
        good = FAIL(error, "%s exists, and spur did not write it. Give -o another name, or add --force to replace it",
                    path);
    if (good && ((path_exists(target) && access(target, W_OK) != 0) || access(dirname(target), W_OK | X_OK) != 0)) {
        good = FAIL_SYSTEM(error, "cannot write %s", path);
        error_advise(error, "Give -o a file that you may write, in a folder that exists");
    }
    free(target);
    return good;
}

static const char *volatile open_temporary_path;

static void remove_temporary_and_die(int number) {
    if (open_temporary_path)
        unlink(open_temporary_path);
    (void)raise(number);
}

/* A temporary file may be gigabytes, and its name is hidden. */
static void guard_temporary(const char *temporary) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
    open_temporary_path = temporary;
    for (size_t i = 0; i < LENGTH(endings); i++) {
        struct sigaction before;
        if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(endings[i], &(struct sigaction){.sa_handler = remove_temporary_and_die, .sa_flags = SA_RESETHAND},
                      NULL);
    }
}

static FILE *open_temporary(struct result_file *file) {
    char *folder = must_copy(file->target);
    file->temporary = must_format("%s/.spur-draft-XXXXXX", dirname(folder));
    free(folder);
    int descriptor = mkostemp(file->temporary, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    guard_temporary(file->temporary);
    struct stat old;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, stat(file->target, &old) == 0 ? old.st_mode & ACCESSPERMS : DEFFILEMODE & ~mask);
    return must(fdopen(descriptor, "w"));
}

bool result_file_open(struct result_file *file, const char *path, struct error *error) {
    *file = (struct result_file){.path = path, .target = is_written_in_place(path) ? NULL : real_path(path)};
    file->out = file->target ? open_temporary(file) : is_stdout(path) ? stdout : fopen(path, "we");
    if (file->out)
        return true;
    error_set_system(error, "cannot write %s", path);
    free(file->target);
    free(file->temporary);
    return false;
}

bool result_file_close(struct result_file *file, struct error *error) {
    if (file->out == stdout)
        return true;
    bool good = fflush(file->out) == 0 && !ferror(file->out) && (!file->temporary || fsync(fileno(file->out)) == 0);
    int cause = errno;
    good = (fclose(file->out) == 0 || (cause = errno, false)) && good;
    good = good && (!file->temporary || rename(file->temporary, file->target) == 0 || (cause = errno, false));
    if (!good && file->temporary)
        unlink(file->temporary);
    open_temporary_path = NULL;
    free(file->target);
    free(file->temporary);
    errno = cause;
    return good || FAIL_SYSTEM(error, "cannot write %s", file->path);
}

void result_file_discard(struct result_file *file) {
    (void)fclose(file->out);
    unlink(file->temporary);
    open_temporary_path = NULL;
    free(file->target);
    free(file->temporary);
}

void result_file_announce(const char *path, const char *advice) {
    struct stat facts;
    if (is_written_in_place(path) || stat(path, &facts) != 0)
        say("wrote to %s. %s", is_stdout(path) ? "stdout" : path, advice);
    else
        say("wrote %s (%s). %s", path, format_number((double)facts.st_size, STYLE_BYTES).text, advice);
}
