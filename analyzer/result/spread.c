/* A histogram holds only the bins from its first to its last that is in use. */
#include "analyzer/result/spread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

void spread_widen(struct spread *spread, unsigned bin) {
    unsigned first = spread->bin_count > 0 && spread->first_bin < bin ? spread->first_bin : bin;
    unsigned end = spread->first_bin + spread->bin_count;
    end = end > bin ? end : bin + 1;
    if (first == spread->first_bin && end - first == spread->bin_count)
        return;
    uint64_t *bins = must_allocate(end - first, sizeof *bins);
    if (spread->bin_count > 0)
        memcpy(bins + spread->first_bin - first, spread->bins, spread->bin_count * sizeof *bins);
    free(spread->bins);
    spread->bins = bins;
    spread->first_bin = (uint16_t)first;
    spread->bin_count = (uint16_t)(end - first);
}

/* Of equally long instances, the earliest is the slowest. */
void spread_note_extremes(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks,
                          struct instant began) {
    const struct instant *known = &spread->longest_began;
    bool is_earlier = began.ticks != known->ticks ? began.ticks < known->ticks : began.location < known->location;
    if (!spread->has_instances || shortest_ticks < spread->shortest_ticks)
        spread->shortest_ticks = shortest_ticks;
    if (!spread->has_instances || longest_ticks > spread->longest_ticks ||
        (longest_ticks == spread->longest_ticks && is_earlier)) {
        spread->longest_ticks = longest_ticks;
        spread->longest_began = began;
    }
    spread->has_instances = true;
}

void spread_add_fold(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks, struct instant began) {
    spread_note_extremes(spread, shortest_ticks, longest_ticks, began);
    spread->has_folds = true;
}

void spread_merge(struct spread *sum, const struct spread *more) {
    if (!more->has_instances)
        return;
    spread_note_extremes(sum, more->shortest_ticks, more->longest_ticks, more->longest_began);
    sum->has_folds |= more->has_folds;
    if (more->bin_count == 0)
        return;
    spread_widen(sum, more->first_bin);
    spread_widen(sum, more->first_bin + more->bin_count - 1U);
    for (unsigned i = 0; i < more->bin_count; i++)
        sum->bins[more->first_bin - sum->first_bin + i] += more->bins[i];
}

double spread_bin_start_ticks(unsigned bin) {
    int shift = bin < 32 ? 0 : (int)(bin / 16 - 1);
    return ldexp(bin - 16.0 * shift, shift);
}

static double middle_ticks(unsigned bin) {
    return (spread_bin_start_ticks(bin) + spread_bin_start_ticks(bin + 1) - 1) / 2;
}

double spread_percentile_ticks(const struct spread *spread, unsigned percent) {
    unsigned __int128 count = 0;
    for (unsigned i = 0; i < spread->bin_count; i++)
        count += spread->bins[i];
    if (count == 0 || spread->has_folds)
        return NAN;
    unsigned __int128 place = (count * percent + 99) / 100;
    if (place <= 1 || place == count)
        return (double)(place == count ? spread->longest_ticks : spread->shortest_ticks);
    unsigned bin = 0;
    for (; place > spread->bins[bin]; bin++)
        place -= spread->bins[bin];
    return fmin(fmax(middle_ticks(spread->first_bin + bin), (double)spread->shortest_ticks),
                (double)spread->longest_ticks);
}
