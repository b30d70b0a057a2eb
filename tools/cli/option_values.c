/* An option's text as a number, a size, a time or a choice. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/vector.h"
#include "formats/base/workers.h"
#include "formats/journal/variables.h"
#include "tools/cli/command.h"
#include "tools/cli/workers.h"

enum { MAX_JOBS = 4096 };

bool option_number(const struct invocation *invocation, const struct command_option *option, uint32_t smallest,
                   uint32_t largest, uint32_t *value, struct error *error) {
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    char *end = NULL;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < smallest || number > largest)
        return FAIL(error, "--%s takes a whole number from %u to %u, not \"%s\"", option->name, smallest, largest,
                    text);
    *value = (uint32_t)number;
    return true;
}

bool option_size(const struct invocation *invocation, const struct command_option *option, size_t *value,
                 struct error *error) {
    const char *text = option_value(invocation, option);
    uint64_t bytes = *value;
    if (text && !size_parse(text, &bytes))
        return FAIL(error, "--%s takes a size such as 512M or 2G, not \"%s\"", option->name, text);
    *value = (size_t)bytes;
    return true;
}

bool option_seconds(const struct invocation *invocation, const struct command_option *option, double *seconds,
                    struct error *error) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}, {"min", 60}, {"h", 3600}};
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    char *end = NULL;
    double number = strtod(text, &end);
    for (size_t i = 0; end != text && number >= 0 && number < 1e18 && i < LENGTH(units); i++) {
        if (strcmp(end + strspn(end, " "), units[i].name) == 0) {
            *seconds = number * units[i].seconds;
            return true;
        }
    }
    return FAIL(error, "--%s takes a time such as 2.5, 40ms or 3min, not \"%s\"", option->name, text);
}

bool option_percent(const struct invocation *invocation, const struct command_option *option, double largest,
                    double *percent, struct error *error) {
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    char *end = NULL;
    *percent = strtod(text, &end);
    return (end != text && *percent >= 0 && *percent <= largest && (!*end || strcmp(end, "%") == 0)) ||
           FAIL(error, "--%s takes a number from 0 to %g, not \"%s\"", option->name, largest, text);
}

bool option_choice(const struct invocation *invocation, const struct command_option *option, int *value,
                   struct error *error) {
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    const char *choice = option->argument;
    for (int place = 0; *choice; place++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncasecmp(choice, text, length) == 0) {
            *value = place;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return FAIL(error, "--%s takes %s, not \"%s\"", option->name, option->argument, text);
}

bool option_jobs(const struct invocation *invocation, unsigned *jobs, struct error *error) {
    *jobs = workers_count() > 1 ? 1 : available_cores();
    return option_number(invocation, &jobs_option, 1, MAX_JOBS, jobs, error);
}
