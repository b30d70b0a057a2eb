/* Puts all processes on one time line: the ticks of the first rank's clock. Processes that read that same clock keep
 * their ticks exactly. Each other clock gets one linear map, shared by all its processes. */
#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/journal/unify.h"

/* A map's two instants lie this far apart, so that rounding them to whole ticks does not show in its slope. */
static const double map_span_s = 1e5;

static uint64_t measured_ns(const struct journal_process *process) {
    return process->last_beat.monotonic_ns - process->numbers.start_monotonic_ns;
}

static double ticks_per_second(const struct journal_process *process) {
    double rate =
        (double)(process->last_beat.ticks - process->numbers.start_ticks) / (double)measured_ns(process) * 1e9;
    return rate >= 1e3 && rate <= 1e12 ? round(rate) : 1e9;
}

static void add_offset(struct clock_map *map, const struct journal_process *own,
                       const struct journal_process *reference, double after_start_s) {
    double lead_s = (double)(int64_t)(own->numbers.start_unix_ns - reference->numbers.start_unix_ns) * 1e-9;
    uint64_t own_ticks = own->numbers.start_ticks + (uint64_t)llrint(after_start_s * ticks_per_second(own));
    uint64_t reference_ticks =
        reference->numbers.start_ticks + (uint64_t)llrint((lead_s + after_start_s) * ticks_per_second(reference));
    *MUST_ADD(&map->offsets) = (struct clock_offset){own_ticks, (int64_t)(reference_ticks - own_ticks)};
}

void unify_clocks(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    const struct journal_process *processes = journal->processes.list.items;
    /* Per clock, the process that watched it longest knows its rate best. */
    struct map witnesses = {0};
    for (uint32_t i = 0; i < journal->processes.list.count; i++) {
        uint32_t best = map_get(&witnesses, processes[i].numbers.clock_domain);
        if (best == NONE || measured_ns(&processes[i]) > measured_ns(&processes[best]))
            must_succeed(map_put(&witnesses, processes[i].numbers.clock_domain, i));
    }

    const struct journal_process *reference = NULL;
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        struct journal_rank *owner = &journal->ranks[rank];
        if (!owner->process)
            continue;
        const struct journal_process *witness = &processes[map_get(&witnesses, owner->process->numbers.clock_domain)];
        if (!reference) {
            reference = witness;
            definitions->ticks_per_second = (uint64_t)ticks_per_second(reference);
        }
        if (witness != reference) {
            add_offset(&owner->translation.clock, witness, reference, 0);
            add_offset(&owner->translation.clock, witness, reference, map_span_s);
            definitions->wall_clock_only = true;
        }
    }
    map_free(&witnesses);
}
