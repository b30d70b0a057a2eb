/* describe FILE...: writes spur.1, spur-COMMAND.1, spur.bash and spur.zsh, as each file's name says. */
#include "tools/manual/describe.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

static void write_file(const char *name, char **paths, void (*write)(FILE *out), const struct command *command) {
    while (*paths && strcmp(basename(*paths), name) != 0)
        paths++;
    FILE *out = *paths ? fopen(*paths, "w") : NULL;
    if (out && write)
        write(out);
    else if (out)
        write_manual_page(out, command);
    if (!out || fclose(out) != 0) {
        fprintf(stderr, "cannot write %s. Is it listed in tools/manual/commands.bzl?\n", name);
        exit(STATUS_FAILURE);
    }
}

int main(int count, char **arguments) {
    (void)count;
    write_file("spur.1", arguments, NULL, NULL);
    write_file("spur.bash", arguments, write_bash_completion, NULL);
    write_file("spur.zsh", arguments, write_zsh_completion, NULL);
    for (const struct command *const *at = commands; *at; at++) {
        char *name = must_format("spur-%s.1", (*at)->name);
        write_file(name, arguments, NULL, *at);
        free(name);
    }
    return STATUS_SUCCESS;
}
