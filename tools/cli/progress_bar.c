/* It changes no mode of the terminal, so an interrupt needs no handler. */
#include "tools/cli/progress_bar.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/progress.h"
#include "tools/cli/screen.h"

enum { CELLS = 24 };

#define QUIET_S 1.0
#define REFRESH_S 0.1

static double started_s, due_s;
static bool is_drawn;

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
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

static void start(uint64_t bytes) {
    if (!progress_has_listener()) {
        started_s = now_s();
        due_s = started_s + QUIET_S;
    }
    progress_expect_bytes(bytes);
    progress_listen(draw);
}

void progress_bar_start(const char *folder) {
    if (screen_is_terminal(STDERR_FILENO))
        start(tree_bytes(folder));
}

void progress_bar_start_for(const struct trace *trace) {
    if (screen_is_terminal(STDERR_FILENO))
        start(trace->size_bytes(trace));
}
