/* Manual pages, in roff. */
#include <ctype.h>
#include <stdlib.h>

#include "formats/model/version.h"
#include "tools/manual/describe.h"

/* An empty line begins a paragraph, and backquotes make bold. */
static void write_text(FILE *out, const char *text) {
    bool is_bold = false;
    fputs("\\&", out);
    for (const char *at = text; *at; at++) {
        if (*at == '\n' && at[1] == '\n')
            fputs("\n.PP", out);
        else if (*at == '\n')
            fputs(at[1] == ' ' ? "\n" : "\n\\&", out);
        else if (*at == '`')
            fputs((is_bold = !is_bold) ? "\\fB" : "\\fR", out);
        else if (*at == '-' || *at == '\\' || *at == '\'')
            fputs(*at == '-' ? "\\-" : *at == '\\' ? "\\e" : "\\(aq", out);
        else
            fputc(*at, out);
    }
    fputc('\n', out);
}

static void write_option(FILE *out, const struct command_option *option) {
    char *form = option_form(option);
    fputs(".TP\n.B ", out);
    if (option->letter)
        fprintf(out, "\\-%c, ", option->letter);
    write_text(out, form);
    write_text(out, option->help);
    free(form);
}

static void write_examples(FILE *out, const char *examples) {
    fputs(".SH EXAMPLES\n.nf\n", out);
    write_text(out, examples);
    fputs(".fi\n", out);
}

static void write_overview(FILE *out) {
    fputs(".SH NAME\nspur \\- " SPUR_PURPOSE "\n.SH SYNOPSIS\n.B spur\nCOMMAND [OPTION...] ...\n.SH COMMANDS\n", out);
    for (const struct command *const *at = commands; *at; at++) {
        fprintf(out, ".TP\n.BR spur\\-%s (1)\n", (*at)->name);
        write_text(out, (*at)->purpose);
    }
    fputs(".SH OPTIONS\n", out);
    write_option(out, &help_option);
    write_option(out, &(struct command_option){"version", 0, NULL, "show the version and the features"});
    fputs(".SH EXIT STATUS\n", out);
    write_text(out,
               "`spur record` passes on the program's own. Otherwise 0 is success, also for an incomplete trace. 1 "
               "means that `check`, `doctor` or `diff --fail-above` found something. 2 is bad usage or input.");
    write_examples(out, SPUR_EXAMPLES);
    fputs(".SH SEE ALSO\nThe manual, in share/doc/spur of the installation.\n", out);
}

void write_manual_page(FILE *out, const struct command *command) {
    fputs(command ? ".TH SPUR\\-" : ".TH SPUR", out);
    for (const char *at = command ? command->name : ""; *at; at++)
        fputc(toupper((unsigned char)*at), out);
    fputs(" 1 \"\" \"spur " SPUR_VERSION "\"\n.nh\n.ad l\n", out);
    if (!command) {
        write_overview(out);
        return;
    }
    fprintf(out, ".SH NAME\nspur\\-%s \\- %s\n.SH SYNOPSIS\n.B spur %s\n[OPTION...]\n", command->name, command->purpose,
            command->name);
    write_text(out, command->operand);
    fputs(".SH DESCRIPTION\n", out);
    write_text(out, command->description);
    fputs(".SH OPTIONS\n", out);
    for (const struct command_option *const *at = command->options; *at; at++)
        write_option(out, *at);
    write_option(out, &help_option);
    write_examples(out, command->examples);
    fputs(".SH SEE ALSO\n.BR spur (1)\n", out);
}
