/* Units, the list of throttled functions, and the release of a result. */
#include "analyzer/result/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/names.h"

void matching_add(struct matching *sum, const struct matching *more) {
    sum->matched += more->matched;
    sum->unmatched_sends += more->unmatched_sends;
    sum->unmatched_recvs += more->unmatched_recvs;
    sum->clock_violations += more->clock_violations;
    sum->unmatched_collectives += more->unmatched_collectives;
    sum->folded_sends += more->folded_sends;
    sum->folded_recvs += more->folded_recvs;
    sum->ambiguous += more->ambiguous;
    if (more->largest_violation_ticks > sum->largest_violation_ticks)
        sum->largest_violation_ticks = more->largest_violation_ticks;
}

struct result result_of_helpers(const struct result *result) {
    struct result apart = *result;
    apart.rank_count = result->helpers.count;
    apart.rank_numbers = result->helpers.rank_numbers;
    apart.selected_ticks = result->helpers.longest_ticks;
    apart.threads = result->helpers.threads;
    apart.devices = (struct profile){0};
    apart.helpers = (struct helpers){0};
    apart.is_of_helpers = true;
    return apart;
}

double result_value(const struct result *result, union amount amount, enum unit unit) {
    if (unit == UNIT_REAL)
        return amount.real;
    long double rate = (long double)result->ticks_per_second;
    return (double)((long double)amount.whole / (unit == UNIT_TICKS ? rate : unit == UNIT_NUMBER ? 1 : rate * rate));
}

double result_seconds(const struct result *result, uint128 ticks) {
    return result_value(result, (union amount){.whole = ticks}, UNIT_TICKS);
}

double result_real_seconds(const struct result *result, double ticks) {
    return ticks / (double)result->ticks_per_second;
}

double result_duration_s(const struct result *result) {
    return result_seconds(result,
                          result->last_ticks > result->first_ticks ? result->last_ticks - result->first_ticks : 0);
}

double result_analysed_s(const struct result *result) {
    double end_s = result_duration_s(result);
    if (result->folded.effect != FOLD_LEFT_OUT)
        return end_s;
    return (result->selection.to_s > 0 ? fmin(result->selection.to_s, end_s) : end_s) - result->selection.from_s;
}

double result_since_start_s(const struct result *result, uint64_t ticks) {
    return result_seconds(result, earlier(ticks, result->last_ticks) -
                                      earlier(earlier(ticks, result->last_ticks), result->first_ticks));
}

void result_free(struct result *result) {
    struct profile *profiles[] = {&result->threads, &result->devices, &result->helpers.threads};
    for (size_t i = 0; i < LENGTH(profiles); i++) {
        rows_free(&profiles[i]->table);
        rows_free(&profiles[i]->tree);
    }
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
        free(result->patterns[pattern].per_rank);
    free(result->flush_ticks.per_rank);
    extras_free(&result->extras);
    clocks_free(&result->clocks);
    free(result->folded.slices.list.items);
    findings_free(&result->findings);
    outcomes_free(&result->outcomes);
    code_tables_free(&result->code_tables);
    code_free(&result->code);
    io_tables_free(&result->io);
    files_free(&result->files);
    explanation_free(result->explanation);
    advice_free(&result->advice);
    for (size_t i = 0; i < result->throttled.count; i++)
        free(result->throttled.items[i].name);
    free(result->throttled.items);
    placement_free(&result->placement);
    free(result->rank_numbers);
    free(result->ran_petsc);
    free(result->thread_names);
    free(result->helpers.rank_numbers);
    free(result->command);
    free(result->failure);
    *result = (struct result){0};
}

static int compare_throttled(const void *left, const void *right) {
    const struct throttled *a = left;
    const struct throttled *b = right;
    return a->calls != b->calls ? COMPARE(b->calls, a->calls) : strcmp(a->name, b->name);
}

void result_list_throttled(struct result *result) {
    const struct rows *tree = &result->threads.tree;
    struct names names = {0};
    for (size_t i = 0; i < tree->list.count; i++) {
        const struct row *row = &tree->list.items[i];
        uint64_t calls = (uint64_t)row_sum(row, QUANTITY_THROTTLED);
        if (calls == 0 || (result->selection.callers && row->depth > 1))
            continue;
        uint32_t number = names_add(&names, 0, row->name);
        must_succeed(number != NONE);
        if (number == result->throttled.count)
            *MUST_ADD(&result->throttled) = (struct throttled){must_copy(row->name), 0};
        result->throttled.items[number].calls += calls;
    }
    sort_items(result->throttled.items, result->throttled.count, sizeof(struct throttled), compare_throttled);
    names_free(&names);
}
