/* Parses times, percentages and lists of ranks. */
#include "tools/cli/view_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

const struct command_option stage_option = {"stage", 0, "NAME", "only this stage"};
const struct command_option ranks_option = {"ranks", 0, "LIST", "only these ranks, such as 0,4-7"};
const struct command_option from_option = {"from", 0, "TIME",
                                           "only from this time after the first record: 2.5, 40ms, 3min"};
const struct command_option to_option = {"to", 0, "TIME", "only up to this time"};
const struct command_option callers_option = {"callers", 0, "NAME", "only this event, by who called it"};
const struct command_option sort_option = {"sort", 0, SORT_CHOICES, "the order of the lines (default: time)"};
const struct command_option top_option = {"top", 0, "N", "at most N lines in each list, or under each call path"};
const struct command_option depth_option = {"depth", 0, "N", "call paths of at most N names"};
const struct command_option min_percent_option = {"min-percent", 0, "P", "only lines with at least P% of the total"};
const struct command_option all_option = {"all", 'a', NULL,
                                          "do not cut long text, or leave out what the program has hidden"};

static bool option_seconds(const struct invocation *invocation, const struct command_option *option, double *seconds,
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
    return FAIL(error, "--%s takes a time since the first record, such as 2.5, 40ms or 3min, not \"%s\"", option->name,
                text);
}

static bool option_percent(const struct invocation *invocation, const struct command_option *option, double *percent,
                           struct error *error) {
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    char *end = NULL;
    *percent = strtod(text, &end);
    return (end != text && *percent >= 0 && *percent <= 100 && (!*end || strcmp(end, "%") == 0)) ||
           FAIL(error, "--%s takes a number from 0 to 100, not \"%s\"", option->name, text);
}

bool read_view_options(const struct invocation *invocation, bool is_text, struct analysis_options *options,
                       struct error *error) {
    struct selection *selection = &options->selection;
    struct shape *shape = &options->shape;
    int sort = SORT_TIME;
    if (!option_seconds(invocation, &from_option, &selection->from_s, error) ||
        !option_seconds(invocation, &to_option, &selection->to_s, error) ||
        !option_choice(invocation, &sort_option, &sort, error) ||
        !option_number(invocation, &top_option, 1, INT32_MAX, &shape->top, error) ||
        !option_number(invocation, &depth_option, 1, INT32_MAX, &shape->depth, error) ||
        !option_percent(invocation, &min_percent_option, &shape->min_percent, error))
        return false;
    selection->stage = option_value(invocation, &stage_option);
    selection->callers = option_value(invocation, &callers_option);
    shape->sort = sort;
    shape->is_for_reading = is_text && command_has_option(invocation->command, &all_option) &&
                            !option_value(invocation, &all_option) && !option_value(invocation, &min_percent_option);
    return !option_value(invocation, &to_option) || selection->to_s > selection->from_s ||
           FAIL(error, "--to %s leaves no time: it must lie after %s", option_value(invocation, &to_option),
                option_value(invocation, &from_option) ? "--from" : "0");
}

/* Blanks around the number are skipped. */
static bool take_rank(const char **at, unsigned long long *rank) {
    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return false;
    char *end = NULL;
    *rank = strtoull(*at, &end, 10);
    *at = end + strspn(end, " ");
    return true;
}

bool read_ranks_option(const struct invocation *invocation, uint32_t rank_count, bool **ranks, struct error *error) {
    const char *text = option_value(invocation, &ranks_option);
    *ranks = text ? must_allocate(rank_count, sizeof **ranks) : NULL;
    for (const char *at = text; at; at = *at ? at + 1 : NULL) {
        unsigned long long first = 0;
        bool good = take_rank(&at, &first);
        unsigned long long last = first;
        if (good && *at == '-') {
            at++;
            good = take_rank(&at, &last);
        }
        if (!good || last < first || (*at && *at != ','))
            return FAIL(error, "--ranks takes ranks and ranges such as 0,4-7, not \"%s\"", text);
        if (last >= rank_count)
            return FAIL(error, "--ranks names rank %llu, but %s has only ranks 0 to %u", last, invocation->operands[0],
                        rank_count - 1);
        memset(*ranks + first, true, last - first + 1);
    }
    return true;
}
