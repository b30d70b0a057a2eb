/* Plain text from the tables. */
#include "tools/cli/help.h"

#include <otf2/OTF2_GeneralDefinitions.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "formats/base/must.h"
#include "formats/journal/layout.h"
#include "formats/model/version.h"
#include "formats/otf2/manifest.h"
#include "tools/cli/preload.h"

const struct command_option help_option = {"help", 'h', NULL, "show this help"};

char *option_form(const struct command_option *option) {
    return must_format("--%s%s%s", option->name, option->argument && !option_is_optional(option) ? " " : "",
                       option->argument ? option->argument : "");
}

void write_help(FILE *out) {
    fputs("Usage: spur COMMAND [OPTION...] ...\n\nspur " SPUR_PURPOSE ".\n\nCommands:\n", out);
    for (const struct command *const *at = commands; *at; at++)
        fprintf(out, "  %-9s%s\n", (*at)->name, (*at)->purpose);
    fputs("\nExamples:\n" SPUR_EXAMPLES "\n\n"
          "`spur COMMAND --help` explains a command. `spur --version` gives the version and the features.\n",
          out);
}

static void write_option(const struct command_option *option) {
    enum { FORM_COLUMNS = 24 };
    char letter[] = {'-', option->letter, ',', '\0'};
    char *form = option_form(option);
    printf("  %3s %-*s", option->letter ? letter : "", FORM_COLUMNS, form);
    if (strlen(form) >= FORM_COLUMNS)
        printf("\n      %*s", FORM_COLUMNS, "");
    puts(option->help);
    free(form);
}

void write_command_help(const struct command *command) {
    printf("Usage: spur %s [OPTION...] %s\n\n%s\n\nOptions:\n", command->name, command->operand, command->description);
    for (const struct command_option *const *at = command->options; *at; at++)
        write_option(*at);
    write_option(&help_option);
    printf("\nExamples:\n%s\n", command->examples);
}

/* Each feature is a library of the installation, so this tells what can really be used. */
void write_version(void) {
    static const struct {
        const char *name, *library;
    } features[] = {{"recording", "libspur.so.0"},
                    {"recording Open MPI", "libspur-mpi-openmpi.so"},
                    {"recording MPICH", "libspur-mpi-mpich.so"},
                    {"PETSc, OpenFOAM and functions", "libspur-adapters.so"},
                    {"sampling", "libspur-sampler.so"},
                    {"PAPI counters", "libspur-papi.so"},
                    {"analysis over Open MPI", "libspur-workers-openmpi.so"},
                    {"analysis over MPICH", "libspur-workers-mpich.so"}};
    puts("spur " SPUR_VERSION);
    for (size_t i = 0; i < LENGTH(features); i++)
        printf("  %-31s%s\n", features[i].name, library_is_installed(features[i].library) ? "yes" : "no");
    printf("  %-31sjournal %d, archive %d\n", "formats", JOURNAL_VERSION, ARCHIVE_VERSION);
    printf("  %-31sOTF2 " OTF2_VERSION ", zstd %s\n", "libraries", ZSTD_versionString());
}
