/* Means and drifts. */
#include "analyzer/result/steps.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/result/measures.h"

static uint64_t ticks_of(const struct steps *steps, size_t series, size_t place) {
    const struct step *step = &steps->list[place];
    const struct step_event *events = &steps->events[place * steps->names.count];
    if (series >= FIRST_EVENT_SERIES)
        return events[series - FIRST_EVENT_SERIES].self_ticks;
    uint64_t other_ticks = step->busy_ticks;
    for (size_t i = 0; i < steps->names.count; i++)
        other_ticks -= events[i].self_ticks;
    const uint64_t fixed[] = {step->elapsed_ticks, step->longest_ticks, step->mpi_ticks, step->io_ticks, other_ticks};
    return fixed[series];
}

double steps_mean_s(const struct result *result, const struct steps *steps, size_t series, size_t first, size_t count) {
    uint128 ticks = 0;
    for (size_t place = first; place < first + count; place++)
        ticks += ticks_of(steps, series, place);
    return count == 0
               ? NAN
               : result_seconds(result, ticks) / (double)count / (series == SERIES_SLOWEST ? 1 : result->rank_count);
}

double steps_mean_calls(const struct result *result, const struct steps *steps, size_t event, size_t step) {
    return (double)steps->events[step * steps->names.count + event].calls / result->rank_count;
}

size_t steps_closed_count(const struct steps *steps) {
    size_t count = 0;
    while (count < steps->count && !steps->list[count].is_open)
        count++;
    return count;
}

struct drift steps_drift(const struct result *result, const struct steps *steps, size_t series) {
    size_t closed = steps_closed_count(steps);
    struct drift drift = {.step_count = closed < 2 ? 0 : (closed + 4) / 5};
    drift.early_s = steps_mean_s(result, steps, series, 0, drift.step_count);
    drift.late_s = steps_mean_s(result, steps, series, closed - drift.step_count, drift.step_count);
    drift.percent = percent_of(drift.late_s - drift.early_s, drift.early_s);
    return drift;
}

size_t steps_extreme(const struct steps *steps, bool longest) {
    size_t found = 0;
    for (size_t place = 1, closed = steps_closed_count(steps); place < closed; place++)
        if (COMPARE(steps->list[place].elapsed_ticks, steps->list[found].elapsed_ticks) == (longest ? 1 : -1))
            found = place;
    return found;
}

void steps_free(struct steps *steps) {
    for (size_t i = 0; i < steps->names.count; i++)
        free(steps->names.items[i]);
    free(steps->names.items);
    free(steps->list);
    free(steps->events);
    *steps = (struct steps){0};
}
