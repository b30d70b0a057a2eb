/* It leaves no mode of the terminal changed, so Ctrl-C needs no handler. */
#include "tools/cli/screen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzer/output/text.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/journal/clock.h"

#define HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

bool screen_is_terminal(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

/* The usual width, for what is no terminal or does not say. */
static size_t screen_columns(int descriptor) {
    struct winsize size = {0};
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

/* By its name, since a locale need not be installed on the machine that a terminal is logged in to. */
static bool speaks_utf8(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < LENGTH(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name && *name)
            return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
    }
    return false;
}

void screen_choose_look(void) {
    const char *refusal = getenv("NO_COLOR");
    look_set((struct look){.columns = screen_columns(STDOUT_FILENO),
                           .is_rich = screen_is_terminal(STDOUT_FILENO) && !(refusal && *refusal),
                           .has_blocks = speaks_utf8()});
}

void screen_choose_plain_look(void) {
    look_set((struct look){.columns = USUAL_COLUMNS, .has_blocks = speaks_utf8()});
}

static void write_in_place(const char *page) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    fputs(HOME, stdout);
    for (unsigned row = 1; *page && (size.ws_row == 0 || row < size.ws_row); row++) {
        size_t length = strcspn(page, "\n");
        char *line = must(strndup(page, length));
        if (size.ws_col > strlen("..."))
            text_shorten(line, size.ws_col);
        printf(ERASE_LINE "%s%s\n", line, tone(TONE_NONE));
        free(line);
        page += length + (page[length] != '\0');
    }
    fputs(ERASE_BELOW, stdout);
}

bool screen_show(const char *page) {
    if (screen_is_terminal(STDOUT_FILENO))
        write_in_place(page);
    else
        printf("%s\n", page);
    return fflush(stdout) == 0;
}

void screen_clear(void) {
    if (screen_is_terminal(STDOUT_FILENO))
        fputs(HOME ERASE_BELOW, stdout);
}

enum { CELLS = 24 };

#define QUIET_S 1.0
#define REFRESH_S 0.1

static double started_s, due_s;
static bool is_drawn;

static double now_s(void) {
    return 1e-9 * (double)clock_ns(CLOCK_MONOTONIC);
}

static bool is_in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(const char *doing, double share) {
    if (!doing) {
        if (is_drawn)
            (void)fputs("\r" ERASE_LINE, stderr);
        is_drawn = false;
        return;
    }
    if (now_s() < due_s)
        return;
    due_s = now_s() + REFRESH_S;
    if (is_in_background())
        return;
    char bar[CELLS + 1] = "";
    memset(memset(bar, '.', CELLS), '#', (size_t)(share * CELLS));
    char line[128];
    (void)snprintf(line, sizeof line, "[%s] %3d%% %s, %.0f s", bar, (int)(100 * share), doing, now_s() - started_s);
    /* A line that wraps could not be erased. */
    (void)fprintf(stderr, "\r%.*s" ERASE_LINE, (int)screen_columns(STDERR_FILENO) - 1, line);
    is_drawn = true;
}

static void start_bar(uint64_t bytes) {
    if (!progress_has_listener()) {
        started_s = now_s();
        due_s = started_s + QUIET_S;
    }
    progress_expect_bytes(bytes);
    progress_listen(draw);
}

void progress_bar_start(const char *folder) {
    if (screen_is_terminal(STDERR_FILENO))
        start_bar(tree_bytes(folder));
}

void progress_bar_start_for(const struct trace *trace) {
    if (screen_is_terminal(STDERR_FILENO))
        start_bar(trace->size_bytes(trace));
}
