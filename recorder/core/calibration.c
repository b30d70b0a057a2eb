/* Short loops against the clock. */
#include "recorder/core/calibration.h"

#include "formats/journal/clock.h"
#include "formats/journal/variables.h"
#include "recorder/core/guest.h"

enum { TRIAL_RECORDS = 32, TRIALS = 4, RATE_TRIAL_NS = 50000 };

/* The quickest trial counts, since the others met a cold cache or an interrupt. */
static uint64_t record_milliticks(bool use_counter) {
    volatile uint64_t values[TRIAL_RECORDS];
    volatile uint32_t used = 0;
    uint64_t least_ticks = UINT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        for (used = 0; used < TRIAL_RECORDS; used++)
            values[used] = clock_ticks(use_counter);
        uint64_t ticks = values[TRIAL_RECORDS - 1] - values[0];
        least_ticks = ticks < least_ticks ? ticks : least_ticks;
    }
    return 1000 * least_ticks / (TRIAL_RECORDS - 1);
}

/* Rounding to a power of two needs no division, and no change in any format. */
static uint64_t bits_within(double nanoseconds, bool use_counter) {
    struct clock_pair start = clock_pair_now(use_counter);
    struct clock_pair end = start;
    while (end.monotonic_ns - start.monotonic_ns < RATE_TRIAL_NS)
        end = clock_pair_now(use_counter);
    /* With a little to spare, so that ranks agree where a round rate gives an exact power. */
    double ticks =
        1.005 * nanoseconds * (double)(end.ticks - start.ticks) / (double)(end.monotonic_ns - start.monotonic_ns);
    uint64_t bits = 0;
    while (bits < MOST_DROPPED_BITS && (double)((uint64_t)2 << bits) <= ticks)
        bits++;
    return bits;
}

void calibrate(struct process_numbers *process, bool use_counter) {
    const char *text = variable_text(RESOLUTION_VARIABLE);
    double nanoseconds = 0;
    /* Reading counters costs a hundred times as much, so the figure would mislead. */
    process->record_milliticks = variable_text(COUNTERS_VARIABLE) ? 0 : record_milliticks(use_counter);
    if (text && resolution_parse(text, &nanoseconds))
        process->dropped_bits = bits_within(nanoseconds, use_counter);
    else if (text && process->launcher_rank == 0)
        guest_say(RESOLUTION_VARIABLE " takes " RESOLUTION_FORM ". Times are recorded in full");
}
