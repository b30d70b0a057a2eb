/* The list of extras, and arithmetic on one value of each. */
#include "analyzer/result/extras.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

static uint32_t add(struct extras *extras, const char *name, const char *unit, enum extra_rule rule,
                    enum known_counter known) {
    *MUST_ADD(&extras->list) = (struct extra){must_copy(name), must_copy(unit), rule, known};
    return (uint32_t)extras->list.count - 1;
}

void extras_init(struct extras *extras) {
    *extras = (struct extras){.first_own = 1, .cycles = NONE, .counted_flops = {NONE, NONE}};
    for (int known = 0; known < KNOWN_COUNTER_COUNT; known++)
        extras->of_known[known] = NONE;
    add(extras, "recursion_depth", "", EXTRA_MAX, KNOWN_COUNTER_COUNT);
}

/* Two counters are only the raw material of what is shown. */
uint32_t extras_add_known(struct extras *extras, enum known_counter known) {
    const struct known_counter_facts *facts = &known_counters[known];
    uint32_t *index = &extras->of_known[known];
    if (known == KNOWN_MALLOC_PEAK)
        *index = add(extras, "malloc_increase_event_bytes", facts->unit, EXTRA_MAX, known);
    else if (known == KNOWN_PETSC_LOG)
        *index = add(extras, "petsc_time_s", "s", EXTRA_SUM, known);
    else
        *index = add(extras, facts->name, facts->unit, facts->mode == COUNTER_LEVEL ? EXTRA_SETTING : EXTRA_SUM, known);
    extras->first_own = *index + 1;
    return *index;
}

uint32_t extras_add_own(struct extras *extras, const char *name, const char *unit) {
    return add(extras, name, unit, EXTRA_SUM, KNOWN_COUNTER_COUNT);
}

double *extras_new_values(const struct extras *extras) {
    double *values = must_allocate(extras->list.count, sizeof *values);
    for (size_t i = 0; i < extras->list.count; i++)
        values[i] = extras->list.items[i].rule == EXTRA_SETTING ? NAN : 0;
    return values;
}

void extras_fold(const struct extras *extras, enum extra_rule rule, double *values, const double *more) {
    for (size_t i = 0; more && i < extras->list.count; i++)
        if (extras->list.items[i].rule == rule)
            values[i] = rule == EXTRA_SUM ? values[i] + more[i] : fmax(values[i], more[i]);
}

void extras_free(struct extras *extras) {
    for (size_t i = 0; i < extras->list.count; i++) {
        free(extras->list.items[i].name);
        free(extras->list.items[i].unit);
    }
    free(extras->list.items);
}
