/* Reads the environment, and finds the name that a misspelt one is closest to. */
#include "formats/journal/variables.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "formats/base/spelling.h"
#include "formats/base/vector.h"

#define PREFIX "SPUR_"
#define SITE_PREFIX SITE_VARIABLE "_"

static const char *const known[] = {
    OUTPUT_VARIABLE,       RUN_VARIABLE,           FORCE_VARIABLE,        PLAIN_VARIABLE,         NO_SEAL_VARIABLE,
    NO_FOLD_VARIABLE,      MEMORY_VARIABLE,        NO_THROTTLE_VARIABLE,  INCLUDE_VARIABLE,       EXCLUDE_VARIABLE,
    FILTER_VARIABLE,       MAX_SIZE_VARIABLE,      CLOCK_VARIABLE,        CLOCK_SYNC_VARIABLE,    RINGS_VARIABLE,
    SAMPLE_VARIABLE,       SAMPLE_SOURCE_VARIABLE, SAMPLE_EVENT_VARIABLE, SAMPLE_PERIOD_VARIABLE, SAMPLE_STACK_VARIABLE,
    SAMPLE_STAGE_VARIABLE, SAMPLE_PAUSED_VARIABLE, COUNTERS_VARIABLE,     RESOLUTION_VARIABLE,    KEEP_JOURNAL_VARIABLE,
    WORKERS_VARIABLE,      NO_SAMPLE_VARIABLE,     NO_OPENMP_VARIABLE,    NO_PTHREADS_VARIABLE,   NO_IO_VARIABLE,
    PROFILE_VARIABLE,      SAVE_PERIOD_VARIABLE,   SITE_VARIABLE,         NO_SITE_VARIABLE};

/* Sites' module files set these for any package. */
static const char *const of_modules[] = {PREFIX "ROOT", PREFIX "HOME", PREFIX "DIR", PREFIX "PREFIX", PREFIX "VERSION"};

static const char *text_of(const char *name) {
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

const char *variable_text(const char *name) {
    const char *text = text_of(name);
    char of_site[48] = SITE_PREFIX;
    if (text || strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return text;
    strncat(of_site, name + strlen(PREFIX), sizeof of_site - sizeof SITE_PREFIX);
    return text_of(of_site);
}

bool variable_is_users(const char *name) {
    return text_of(name) != NULL;
}

static bool says_one_of(const char *name, const char *const *words) {
    for (const char *text = variable_text(name); text && *words; words++)
        if (strcasecmp(text, *words) == 0)
            return true;
    return false;
}

bool variable_is_on(const char *name) {
    return variable_text(name) && !says_one_of(name, (const char *const[]){"0", "no", "false", "off", NULL});
}

bool variable_is_yes(const char *name) {
    return says_one_of(name, (const char *const[]){"1", "yes", "true", "on", NULL});
}

static bool is_among(const char *name, size_t length, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strlen(names[i]) == length && strncmp(names[i], name, length) == 0)
            return true;
    return false;
}

void variables_find_misspelt(void (*warn)(const char *message)) {
    for (char **variable = environ; variable && *variable; variable++) {
        const char *name = *variable;
        size_t length = 0;
        while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == '-')
            length++;
        if (strncasecmp(name, PREFIX, strlen(PREFIX)) != 0 || is_among(name, length, known, LENGTH(known)) ||
            strncmp(name, SITE_PREFIX, strlen(SITE_PREFIX)) == 0 ||
            is_among(name, length, of_modules, LENGTH(of_modules)))
            continue;
        struct error warning;
        error_set(&warning, "warning: the variable %.*s means nothing to spur, and is ignored", (int)length, name);
        struct guess guess = {.typed = name, .length = length};
        for (size_t i = 0; i < LENGTH(known); i++)
            guess_consider(&guess, known[i], strlen(PREFIX));
        if (guess.best)
            error_advise(&warning, "Did you mean %s?", guess.best);
        else
            error_advise(&warning, "`spur record --help` lists those that it reads");
        warn(warning.message);
    }
}

/* strtod would follow the locale of the recorded program. */
static double take_decimal(const char **rest) {
    const char *text = *rest;
    double number = 0;
    for (text += strspn(text, " "); isdigit((unsigned char)*text) && number < 1e18; text++)
        number = 10 * number + (*text - '0');
    double divisor = 1;
    for (text += *text == '.'; isdigit((unsigned char)*text) && divisor < 1e18; text++) {
        number = 10 * number + (*text - '0');
        divisor *= 10;
    }
    *rest = text;
    return number / divisor;
}

bool resolution_parse(const char *text, double *nanoseconds) {
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"\u00b5s", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    double number = take_decimal(&text);
    *nanoseconds = 0;
    for (size_t i = 0; i < LENGTH(units); i++)
        if (strcmp(text + strspn(text, " "), units[i].name) == 0)
            *nanoseconds = number * units[i].nanoseconds;
    return *nanoseconds >= 1 && *nanoseconds <= 1e6;
}

bool size_parse(const char *text, uint64_t *bytes) {
    static const char prefixes[] = "KMGT";
    double size = take_decimal(&text);
    if (tolower((unsigned char)*text) == 'e' && isdigit((unsigned char)text[1 + (text[1] == '+')])) {
        char *end = NULL;
        for (long exponent = strtol(text + 1, &end, 10); exponent > 0 && size > 0 && size < 1e18; exponent--)
            size *= 10;
        text = end;
    }
    text += strspn(text, " ");
    const char *prefix = *text ? strchr(prefixes, *text & ~0x20) : NULL;
    for (const char *at = prefixes; prefix && at <= prefix; at++)
        size *= 1024;
    text += prefix != NULL;
    bool has_unit = strcasecmp(text, "B") == 0 || (prefix && strcasecmp(text, "iB") == 0);
    if (size < 1 || size >= 1e18 || (*text && !has_unit))
        return false;
    *bytes = (uint64_t)size;
    return true;
}

bool save_period_parse(const char *text, uint32_t *seconds) {
    double number = take_decimal(&text);
    text += strspn(text, " ");
    if (number < 1 || number > 3600 || number != (uint32_t)number || text[*text == 's'])
        return false;
    *seconds = (uint32_t)number;
    return true;
}

uint32_t save_period_s(void) {
    const char *text = variable_text(SAVE_PERIOD_VARIABLE);
    uint32_t seconds = 0;
    return text && save_period_parse(text, &seconds) ? seconds : USUAL_SAVE_PERIOD_S;
}
