/* A schedule as a line through its readings. */
#include "formats/model/placement.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

/* A reading is kept if the line through the others misses it by more than that share of the thread's life. */
enum { MOST_READINGS = 32, TOLERANCE_DIVISOR = 200 };

static uint64_t between(uint64_t from, uint64_t to, uint64_t part, uint64_t whole) {
    return from + (uint64_t)((unsigned __int128)(to - from) * part / whole);
}

static struct schedule_reading interpolate(const struct schedule_reading *from, const struct schedule_reading *to,
                                           uint64_t at_us) {
    if (at_us >= to->at_us || at_us <= from->at_us)
        return at_us >= to->at_us ? *to : *from;
    uint64_t part = at_us - from->at_us;
    uint64_t whole = to->at_us - from->at_us;
    return (struct schedule_reading){at_us, between(from->time_us, to->time_us, part, whole),
                                     between(from->ran_us, to->ran_us, part, whole),
                                     between(from->queued_us, to->queued_us, part, whole)};
}

struct schedule_reading schedule_at(const struct schedule *schedule, uint64_t at_us) {
    const struct schedule_reading *next = schedule->readings.items + 1;
    while (next + 1 < schedule->readings.items + schedule->readings.count && next->at_us <= at_us)
        next++;
    return interpolate(next - 1, next, at_us);
}

void schedule_add(struct schedule *schedule, struct schedule_reading reading) {
    /* Sums of many must not overflow, whatever a damaged trace says. */
    const uint64_t most_us = (uint64_t)1 << 50;
    struct schedule_reading last = schedule->readings.count ? schedule_end(schedule) : (struct schedule_reading){0};
    *MUST_ADD(&schedule->readings) = (struct schedule_reading){
        earlier(later(reading.at_us, last.at_us), most_us), earlier(later(reading.time_us, last.time_us), most_us),
        earlier(later(reading.ran_us, last.ran_us), most_us),
        earlier(later(reading.queued_us, last.queued_us), most_us)};
}

static double distance_us(struct schedule_reading a, struct schedule_reading b) {
    return fmax(fabs((double)a.ran_us - (double)b.ran_us), fabs((double)a.queued_us - (double)b.queued_us));
}

/* The one that those which are kept miss most, or 0 if none is beyond the tolerance. */
static size_t find_farthest(const struct schedule *schedule, const bool *is_kept) {
    const struct schedule_reading *all = schedule->readings.items;
    double most_us = (double)schedule_end(schedule).time_us / TOLERANCE_DIVISOR;
    size_t farthest = 0;
    for (size_t from = 0, to = 1; to < schedule->readings.count; from = to++) {
        while (!is_kept[to])
            to++;
        for (size_t i = from + 1; i < to; i++) {
            double own_us = distance_us(all[i], interpolate(&all[from], &all[to], all[i].at_us));
            farthest = own_us > most_us ? i : farthest;
            most_us = fmax(own_us, most_us);
        }
    }
    return farthest;
}

void schedule_thin_out(struct schedule *schedule) {
    size_t count = schedule->readings.count;
    bool *is_kept = must_allocate(count, sizeof *is_kept);
    is_kept[0] = is_kept[count - 1] = true;
    for (size_t kept = 2, next; kept < MOST_READINGS && (next = find_farthest(schedule, is_kept)) > 0; kept++)
        is_kept[next] = true;
    schedule->readings.count = 0;
    for (size_t i = 0; i < count; i++)
        if (is_kept[i])
            schedule->readings.items[schedule->readings.count++] = schedule->readings.items[i];
    free(is_kept);
}

void process_placement_free(struct process_placement *placement) {
    if (!placement)
        return;
    for (size_t i = 0; i < placement->schedules.count; i++) {
        free(placement->schedules.items[i].cpus);
        free(placement->schedules.items[i].readings.items);
    }
    free(placement->schedules.items);
    free(placement->launcher);
    free(placement->binding);
    free(placement->cpus);
    free(placement);
}
