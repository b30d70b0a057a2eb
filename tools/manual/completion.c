/* Completion for bash and zsh: commands, options, the choices of an option, and otherwise files. */
#include <string.h>

#include "tools/manual/describe.h"

static bool has_choices(const struct command_option *option) {
    return option->argument && strchr(option->argument, '|');
}

/* Words in capitals stand for a value, and are no choice. */
static void write_choices(FILE *out, const char *choices) {
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        if (*choices >= 'a' && *choices <= 'z')
            fprintf(out, "%.*s ", (int)length, choices);
    }
}

static void write_bash_cases(FILE *out, const struct command *command) {
    for (const struct command_option *const *at = command->options; *at; at++) {
        if (!has_choices(*at))
            continue;
        fprintf(out, "    '%s --%s '*) words='", command->name, (*at)->name);
        write_choices(out, (*at)->argument);
        fputs("' ;;\n", out);
    }
    fprintf(out, "    '%s '*' -'*) words='--help", command->name);
    for (const struct command_option *const *at = command->options; *at; at++)
        fprintf(out, " --%s", (*at)->name);
    fputs("' ;;\n", out);
}

void write_bash_completion(FILE *out) {
    fputs("# shellcheck shell=bash\n"
          "_spur() {\n"
          "    local command=${COMP_WORDS[1]} word=$2 before=$3 words=\n"
          "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ ${COMP_WORDS[COMP_CWORD]} != = ]] || word=\n"
          "    [[ $COMP_CWORD != 1 ]] || command=help\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || command=\n"
          "    [[ $before != -- ]] || words=$(compgen -c -- \"$word\")\n"
          "    case \"$command $before $word\" in\n"
          "    'help '*) words='--help --version",
          out);
    for (const struct command *const *at = commands; *at; at++)
        fprintf(out, " %s", (*at)->name);
    fputs("' ;;\n", out);
    for (const struct command *const *at = commands; *at; at++)
        write_bash_cases(out, *at);
    fputs("    esac\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "}\n"
          "complete -o default -F _spur spur\n",
          out);
}

/* Within single quotes, and within the brackets of a specification. */
static void write_zsh_text(FILE *out, const char *text) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\'", out);
        else if (strchr("[]:\\", *text))
            fputc('\\', out);
        fputc(*text, out);
    }
}

static void write_zsh_option(FILE *out, const struct command_option *option) {
    const char *value = option_is_optional(option) ? "=-" : option->argument ? "=" : "";
    if (option->letter)
        fprintf(out, "        {-%c%s,--%s%s}'[", option->letter, option->argument ? "+" : "", option->name, value);
    else
        fprintf(out, "        '--%s%s[", option->name, value);
    write_zsh_text(out, option->help);
    fputs(option_is_optional(option) ? "]::value: " : "]", out);
    if (has_choices(option)) {
        fputs(":choice:(", out);
        write_choices(out, option->argument);
        fputc(')', out);
    } else if (option->argument && !option_is_optional(option)) {
        fprintf(out, ":%s:%s", strchr(option->argument, ':') ? "range" : option->argument,
                strstr("FILE DIR PATH", option->argument) ? "_files" : " ");
    }
    fputs("' \\\n", out);
}

void write_zsh_completion(FILE *out) {
    fputs("#compdef spur\nif ((CURRENT == 2)) || [[ $words[2] = help ]]; then\n    local -a names=(\n"
          "        '--help:show the help'\n        '--version:show the version and the features'\n",
          out);
    for (const struct command *const *at = commands; *at; at++) {
        fprintf(out, "        '%s:", (*at)->name);
        write_zsh_text(out, (*at)->purpose);
        fputs("'\n", out);
    }
    fputs("    )\n    _describe command names\n    return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n", out);
    for (const struct command *const *at = commands; *at; at++) {
        fprintf(out, "%s)\n    _arguments -S \\\n", (*at)->name);
        for (const struct command_option *const *option = (*at)->options; *option; option++)
            write_zsh_option(out, *option);
        write_zsh_option(out, &help_option);
        fprintf(out, "        '%s' ;;\n", (*at)->runs_program ? "*::program:_normal" : "*:trace:_files");
    }
    fputs("esac\n", out);
}
