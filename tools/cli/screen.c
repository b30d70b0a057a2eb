/* It leaves no mode of the terminal changed, so Ctrl-C needs no handler. */
#include "tools/cli/screen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzer/render/text.h"
#include "formats/base/must.h"

#define HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

static bool is_terminal(void) {
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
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
        printf(ERASE_LINE "%s\n", line);
        free(line);
        page += length + (page[length] != '\0');
    }
    fputs(ERASE_BELOW, stdout);
}

bool screen_show(const char *page) {
    if (is_terminal())
        write_in_place(page);
    else
        printf("%s\n", page);
    return fflush(stdout) == 0;
}

void screen_clear(void) {
    if (is_terminal())
        fputs(HOME ERASE_BELOW, stdout);
}
