/* The demangler is the C++ runtime's. */
#include "formats/symbols/readable.h"

#include <ctype.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/base/text.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C++ ABI's name */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

/* The bracket that opens what `close` closes, or NULL. */
static char *opening_of(char *text, char *close) {
    int depth = 0;
    for (char *at = close + 1; at-- > text;)
        if ((depth += (*at == ')') - (*at == '(')) == 0)
            return at;
    return NULL;
}

static bool is_operator(const char *text, const char *at) {
    size_t length = strlen("operator");
    return strncmp(at, "operator", length) == 0 && (at == text || at[-1] == ' ' || at[-1] == ':') &&
           !isalnum((unsigned char)at[length]) && at[length] != '_';
}

/* Only a template's symbol has a result type. That ends at the last blank outside brackets, but for those in the name
 * of an operator, or before the `const` of a function that a lambda is in. */
static char *after_result_type(char *text, const char *parameters) {
    char *name = text;
    int angles = 0;
    int others = 0;
    for (char *at = text; parameters > text && parameters[-1] == '>' && at < parameters; at++) {
        if (angles + others == 0 && is_operator(text, at))
            break;
        others += (*at == '(' || *at == '[' || *at == '{') - (*at == ')' || *at == ']' || *at == '}');
        angles += others == 0 ? (*at == '<') - (*at == '>') : 0;
        if (*at == ' ' && angles == 0 && others == 0 && !starts_with(at, " const::"))
            name = at + 1;
    }
    return name;
}

/* gfortran writes __module_MOD_name. */
static char *of_fortran(const char *symbol) {
    const char *gnu = strncmp(symbol, "__", 2) == 0 ? strstr(symbol + 2, "_MOD_") : NULL;
    char *text = NULL;
    if (gnu && asprintf(&text, "%.*s::%s", (int)(gnu - symbol - 2), symbol + 2, gnu + strlen("_MOD_")) < 0)
        return NULL;
    return gnu ? text : strdup(symbol);
}

bool readable_of(const char *symbol, struct readable *readable) {
    *readable = (struct readable){0};
    /* What follows is a version, or says that the compiler made a copy of the function or split it. */
    char *own = strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, ".@") : 0);
    int status = 0;
    char *demangled = own && strncmp(own, "_Z", 2) == 0 ? __cxa_demangle(own, NULL, NULL, &status) : NULL;
    char *text = demangled || !own ? demangled : of_fortran(own);
    free(own);
    if (!text)
        return false;
    char *close = demangled ? strrchr(text, ')') : NULL;
    char *parameters = close ? opening_of(text, close) : NULL;
    readable->typed_name = text;
    readable->name = parameters ? after_result_type(text, parameters) : text;
    size_t length = parameters ? (size_t)(parameters - readable->name) : strlen(text);
    readable->bare_name = strndup(readable->name, length - (!demangled && length > 1 && text[length - 1] == '_'));
    return readable->bare_name != NULL;
}

void readable_free(struct readable *readable) {
    free(readable->typed_name);
    free(readable->bare_name);
}

/* What sets a static function off from its namesakes follows after a blank, and stays. */
char *readable_without_decoration(const char *name) {
    char *text = strdup(name);
    char *close = text ? strrchr(text, ')') : NULL;
    char *open = close ? opening_of(text, close) : NULL;
    char *origin = open && open > text && open[-1] == ' ' ? open - 1 : text ? strchr(text, '\0') : NULL;
    if (!text || (*text == '(' && !strstr(text, "::")))
        return text;
    close = memrchr(text, ')', (size_t)(origin - text));
    open = close && !memchr(close, ':', (size_t)(origin - close)) ? opening_of(text, close) : NULL;
    /* Debug information may name a lambda so, without parameters. */
    if (open && open - text >= (ptrdiff_t)strlen("operator") && is_operator(text, open - strlen("operator")))
        return text;
    char *end = open ? open : origin;
    /* Fortran adds one underscore, and Python's special names have two at both ends. */
    if (!open && end - text > 1 && end[-1] == '_' && *text != '_' && !memchr(text, '.', (size_t)(end - text)) &&
        strcmp(text, "MAIN__") != 0)
        end--;
    memmove(end, origin, strlen(origin) + 1);
    return text;
}

const char *readable_without_namespaces(const char *name) {
    int count = 2;
    int depth = 0;
    for (const char *at = strchr(name, '\0'); at > name + 1; at--) {
        depth += (at[-1] == '>' || at[-1] == ')') - (at[-1] == '<' || at[-1] == '(');
        if (depth == 0 && at[-1] == ':' && at[-2] == ':' && *at != '{' && --count == 0)
            return at;
    }
    return name;
}

#define ANY_ARGUMENTS "<...>"

/* Past the arguments of a template that begin there, or NULL if none do. */
static const char *after_arguments(const char *name, const char *at) {
    size_t length = strlen("operator");
    if (*at != '<' || at == name || at[-1] == '<' || ((size_t)(at - name) >= length && is_operator(name, at - length)))
        return NULL;
    for (int depth = 0; *at; at++)
        if ((depth += (*at == '<') - (*at == '>')) == 0)
            return at + 1;
    return NULL;
}

char *readable_without_template_arguments(const char *name) {
    char *text = strdup(name);
    char *out = text;
    for (const char *at = name; text && *at;) {
        const char *end = after_arguments(name, at);
        bool is_long = end && (size_t)(end - at) > strlen(ANY_ARGUMENTS);
        out = mempcpy(out, is_long ? ANY_ARGUMENTS : at, is_long ? strlen(ANY_ARGUMENTS) : 1);
        at = is_long ? end : at + 1;
    }
    if (text)
        *out = '\0';
    return text;
}

/* What follows, if the name goes on there as typed. A template's arguments may be left out. */
static const char *after_typed(const char *name, const char *at, const char *typed, bool ignores_case) {
    while (*typed) {
        bool has_dots = starts_with(typed, ANY_ARGUMENTS);
        const char *end = has_dots || starts_with(typed, "::") ? after_arguments(name, at) : NULL;
        if (!end && (ignores_case ? strncasecmp : strncmp)(at, typed, 1) != 0)
            return NULL;
        typed += !end ? 1 : has_dots ? strlen(ANY_ARGUMENTS) : 0;
        at = end ? end : at + 1;
    }
    return at;
}

/* Fortran's names have no letter case, and neither compiler's nor MPI's decoration is typed. */
bool readable_is_meant_by(const char *name, const char *typed) {
    bool is_fortran = !strchr(name, '(') && (strstr(name, "::") || (*name && strchr(name, '\0')[-1] == '_'));
    for (const char *part = name; *typed && *part; part++) {
        bool starts =
            part == name || (part == name + 1 && strncmp(name, "PMPI", 4) == 0) ||
            (part > name + 1 && (strncmp(part - 2, "::", 2) == 0 || (part[-1] == '.' && !strstr(name, "+0x"))));
        if (*part == '(' && part > name)
            return false;
        const char *rest = starts ? after_typed(name, part, typed, is_fortran) : NULL;
        if (!rest)
            continue;
        rest += *rest == '_';
        if (!*rest || *rest == '(' || *rest == '<' || strncmp(rest, " (", 2) == 0)
            return true;
    }
    return false;
}
