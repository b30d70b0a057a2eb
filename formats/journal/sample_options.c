/* Defaults, limits, and which options exclude each other. */
#include "formats/journal/sample_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/journal/variables.h"

/* The rate is below the kernel's usual tick, which bounds timers, and is a prime, so that it keeps step with no loop.
 */
/* Both rates are primes. The first keeps all of recording under 1% of a run, and is far from round periods. */
enum { UNASKED_HZ = 113, USUAL_HZ = 199, HIGHEST_HZ = 10000, USUAL_PERIOD = 500000, SHORTEST_PERIOD = 1 };
enum { USUAL_STACK_BYTES = 32 << 10, LEAST_STACK_BYTES = 1 << 10, MOST_STACK_BYTES = 4 << 20 };

static bool read_whole(const char *text, const char *unit, uint64_t least, uint64_t most, uint64_t *number) {
    char *end = NULL;
    *number = isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
    return end && (!*end || strcasecmp(end + strspn(end, " "), unit) == 0) && *number >= least && *number <= most;
}

static int add_name(struct sample_options *options, const char *name, size_t length) {
    int place = 0;
    while (place < options->papi_count &&
           (strlen(options->papi_names[place]) != length || strncmp(options->papi_names[place], name, length) != 0))
        place++;
    if (place == options->papi_count)
        memcpy(options->papi_names[options->papi_count++], name, length);
    return place;
}

static bool read_counters(struct sample_options *options, struct error *error) {
    const char *list = variable_text(COUNTERS_VARIABLE);
    for (size_t length = 0; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (length >= PAPI_NAME_BYTES || options->papi_count == MOST_PAPI_COUNTERS)
            return FAIL(error, "--counters takes at most %d of PAPI's names, such as PAPI_FP_OPS,PAPI_TOT_CYC",
                        MOST_PAPI_COUNTERS);
        add_name(options, list, length);
    }
    options->counter_count = options->papi_count;
    return true;
}

static bool is_auto(void) {
    return variable_text(SAMPLE_VARIABLE) && strcmp(variable_text(SAMPLE_VARIABLE), AUTO_SAMPLING) == 0;
}

static bool has_rate(void) {
    return variable_is_on(SAMPLE_VARIABLE) && !variable_is_yes(SAMPLE_VARIABLE) && !is_auto();
}

static bool read_event(struct sample_options *options, struct error *error) {
    const char *event = variable_text(SAMPLE_EVENT_VARIABLE);
    const char *period = variable_text(SAMPLE_PERIOD_VARIABLE);
    event = event ? event : "PAPI_TOT_CYC";
    options->source = SOURCE_PAPI;
    options->period = USUAL_PERIOD;
    if (variable_text(SAMPLE_SOURCE_VARIABLE) || has_rate())
        return FAIL(
            error, "--sample-event and --sample-period sample by PAPI's count. Leave out --sample-source and the rate");
    if (strlen(event) >= PAPI_NAME_BYTES)
        return FAIL(error, "--sample-event takes one of PAPI's names, such as PAPI_TOT_CYC");
    options->sampled_event = add_name(options, event, strlen(event));
    return !period || read_whole(period, "", SHORTEST_PERIOD, INT32_MAX, &options->period) ||
           FAIL(error, "--sample-period takes a whole number from 1 to %d, not \"%s\"", INT32_MAX, period);
}

/* The kernel can neither read PAPI's counters nor copy more of the stack. */
static bool read_clock(struct sample_options *options, struct error *error) {
    const char *rate = variable_text(SAMPLE_VARIABLE);
    const char *source = variable_text(SAMPLE_SOURCE_VARIABLE);
    uint64_t hz = USUAL_HZ;
    if (has_rate() && !read_whole(rate, "Hz", 1, HIGHEST_HZ, &hz))
        return FAIL(error, "--sample takes from 1 to %d samples a second, not \"%s\"", HIGHEST_HZ, rate);
    options->period = 1000000000 / hz;
    bool needs_signal = options->counter_count > 0 || options->stack_bytes > PERF_STACK_BYTES;
    options->source = needs_signal || (source && strcasecmp(source, "timer") == 0) ? SOURCE_TIMER : SOURCE_ANY;
    if (!source || strcasecmp(source, "timer") == 0)
        return true;
    options->source = SOURCE_PERF;
    return (strcasecmp(source, "perf") == 0 ||
            FAIL(error, "--sample-source takes perf or timer, not \"%s\"", source)) &&
           (!needs_signal ||
            FAIL(error, "--sample-source perf takes no --counters, and no --sample-stack above 63K. Leave it out"));
}

bool sample_options_read(struct sample_options *options, struct error *error) {
    *options = (struct sample_options){.sampled_event = -1};
    const char *stack = variable_text(SAMPLE_STACK_VARIABLE);
    uint64_t stack_bytes = USUAL_STACK_BYTES;
    if (stack &&
        (!size_parse(stack, &stack_bytes) || stack_bytes < LEAST_STACK_BYTES || stack_bytes > MOST_STACK_BYTES))
        return FAIL(error, "--sample-stack takes a size from 1K to 4M, not \"%s\"", stack);
    options->stack_bytes = stack_bytes / sizeof(uint64_t) * sizeof(uint64_t);
    if (!read_counters(options, error))
        return false;
    /* A job script may keep its settings, and switch them off with SPUR_SAMPLE=0. */
    if (variable_is_on(NO_SAMPLE_VARIABLE) || (variable_text(SAMPLE_VARIABLE) && !variable_is_on(SAMPLE_VARIABLE)))
        return true;
    if (variable_text(SAMPLE_EVENT_VARIABLE) || variable_text(SAMPLE_PERIOD_VARIABLE))
        return read_event(options, error);
    bool samples = (variable_is_on(SAMPLE_VARIABLE) && !is_auto()) || stack || variable_text(SAMPLE_SOURCE_VARIABLE) ||
                   variable_text(SAMPLE_STAGE_VARIABLE) || variable_is_on(SAMPLE_PAUSED_VARIABLE);
    if (!samples && is_auto()) {
        options->source = SOURCE_AUTO;
        options->period = 1000000000 / UNASKED_HZ;
    }
    return !samples || read_clock(options, error);
}
