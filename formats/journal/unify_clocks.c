/* Puts all processes on one time line: the ticks of the first rank's clock. Processes that read that same clock keep
 * their ticks exactly. Each other clock gets one map, shared by all its processes. The map goes through the instants
 * at which the clock was measured against one that has its map already, or else through one that the wall clock gives.
 * Before and after those, it follows the clocks' own rates: two instants close together would give a wild slope. */
#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/journal/unify.h"

/* A map's last two instants lie this far apart, so that rounding them to whole ticks does not show in its slope. */
static const double map_span_s = 1e5;

struct instant {
    uint64_t own_ticks, line_ticks;
};

struct domain {
    const struct journal_process *witness; /* it watched the clock longest, and so knows its rate best */
    uint64_t first_ticks;
    VECTOR(struct instant) instants;
    struct clock_map map;
    bool is_placed;
};

struct clocks {
    VECTOR(struct domain) domains;
    struct map index_by_domain;
    const struct journal_process *reference;
};

static uint64_t measured_ns(const struct journal_process *process) {
    return process->last_beat.monotonic_ns - process->numbers.start_monotonic_ns;
}

static double ticks_per_second(const struct journal_process *process) {
    double rate =
        (double)(process->last_beat.ticks - process->numbers.start_ticks) / (double)measured_ns(process) * 1e9;
    return rate >= 1e3 && rate <= 1e12 ? round(rate) : 1e9;
}

uint64_t journal_clock_rate(const struct journal_process *process) {
    return (uint64_t)ticks_per_second(process);
}

static struct domain *find_domain(const struct clocks *clocks, uint64_t clock_domain) {
    uint32_t index = map_get(&clocks->index_by_domain, clock_domain);
    return index == NONE ? NULL : &clocks->domains.items[index];
}

static void add_process(struct clocks *clocks, const struct journal_process *process) {
    struct domain *domain = find_domain(clocks, process->numbers.clock_domain);
    if (!domain) {
        must_succeed(map_put(&clocks->index_by_domain, process->numbers.clock_domain, (uint32_t)clocks->domains.count));
        domain = MUST_ADD(&clocks->domains);
        *domain = (struct domain){.witness = process, .first_ticks = UINT64_MAX};
    }
    if (measured_ns(process) > measured_ns(domain->witness))
        domain->witness = process;
    if (process->numbers.start_ticks < domain->first_ticks)
        domain->first_ticks = process->numbers.start_ticks;
}

static int compare_instants(const void *left, const void *right) {
    const struct instant *a = left;
    const struct instant *b = right;
    return a->own_ticks != b->own_ticks ? COMPARE(a->own_ticks, b->own_ticks) : COMPARE(a->line_ticks, b->line_ticks);
}

static void add_offset(struct clock_map *map, struct instant instant) {
    *MUST_ADD(&map->offsets) =
        (struct clock_offset){instant.own_ticks, (int64_t)(instant.line_ticks - instant.own_ticks)};
}

static void place(struct domain *domain, const struct journal_process *reference) {
    double own_rate = ticks_per_second(domain->witness);
    double line_rate = ticks_per_second(reference);
    sort_items(domain->instants.items, domain->instants.count, sizeof(struct instant), compare_instants);
    struct instant last = domain->instants.items[0];
    if (domain->first_ticks < last.own_ticks) {
        double before_s = (double)(last.own_ticks - domain->first_ticks) / own_rate;
        add_offset(&domain->map,
                   (struct instant){domain->first_ticks, last.line_ticks - (uint64_t)llrint(before_s * line_rate)});
    }
    add_offset(&domain->map, last);
    for (size_t i = 1; i < domain->instants.count; i++) {
        /* Two jobs may measure at nearly one moment, and time must not run backwards between them. */
        struct instant next = domain->instants.items[i];
        if (next.own_ticks > last.own_ticks && (int64_t)(next.line_ticks - last.line_ticks) > 0) {
            add_offset(&domain->map, next);
            last = next;
        }
    }
    add_offset(&domain->map, (struct instant){last.own_ticks + (uint64_t)llrint(map_span_s * own_rate),
                                              last.line_ticks + (uint64_t)llrint(map_span_s * line_rate)});
    domain->is_placed = true;
}

static void place_by_wall_clock(struct domain *domain, const struct journal_process *reference) {
    const struct process_numbers *own = &domain->witness->numbers;
    double lead_s = (double)(int64_t)(own->start_unix_ns - reference->numbers.start_unix_ns) * 1e-9;
    *MUST_ADD(&domain->instants) = (struct instant){
        own->start_ticks, reference->numbers.start_ticks + (uint64_t)llrint(lead_s * ticks_per_second(reference))};
    place(domain, reference);
}

static void carry_over(const struct domain *from, uint64_t from_ticks, struct domain *to, uint64_t to_ticks) {
    if (from && to && from->is_placed && !to->is_placed)
        *MUST_ADD(&to->instants) = (struct instant){to_ticks, clock_map_apply(&from->map, from_ticks)};
}

/* A measurement serves in both directions, since the host that answered need not be the first rank's. */
static void place_by_measurements(struct clocks *clocks, const struct journal_processes *processes) {
    for (bool progress = true; progress;) {
        for (size_t i = 0; i < processes->list.count; i++) {
            const struct journal_process *process = &processes->list.items[i];
            for (size_t j = 0; j < process->clock_offsets.count; j++) {
                const struct clock_offset_numbers *offset = &process->clock_offsets.items[j];
                struct domain *asking = find_domain(clocks, process->numbers.clock_domain);
                struct domain *answering = find_domain(clocks, offset->reference_domain);
                carry_over(answering, offset->reference_ticks, asking, offset->own_ticks);
                carry_over(asking, offset->own_ticks, answering, offset->reference_ticks);
            }
        }
        progress = false;
        for (size_t i = 0; i < clocks->domains.count; i++) {
            struct domain *domain = &clocks->domains.items[i];
            if (!domain->is_placed && domain->instants.count > 0) {
                place(domain, clocks->reference);
                progress = true;
            }
        }
    }
}

static uint64_t picoseconds(const struct clocks *clocks, const struct journal_process *process, double ticks) {
    return (uint64_t)fmin(
        round(ticks * 1e12 / ticks_per_second(find_domain(clocks, process->numbers.clock_domain)->witness)), 1e15);
}

/* The coarsest resolution, and the mean cost. */
static void unify_calibrations(const struct clocks *clocks, struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    double cost_ps = 0;
    double calibrated = 0;
    for (size_t i = 0; i < journal->processes.list.count; i++) {
        const struct journal_process *process = &journal->processes.list.items[i];
        uint64_t step_ticks = ~time_mask_of(&process->numbers) + 1;
        if (step_ticks > 1)
            definitions->resolution_ps =
                later(definitions->resolution_ps, picoseconds(clocks, process, (double)step_ticks));
        cost_ps += (double)picoseconds(clocks, process, 1e-3 * (double)process->numbers.record_milliticks);
        calibrated += process->numbers.record_milliticks > 0;
    }
    definitions->record_cost_ps = (uint64_t)(cost_ps / fmax(calibrated, 1));
}

void unify_clocks(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    struct clocks clocks = {0};
    for (size_t i = 0; i < journal->processes.list.count; i++)
        add_process(&clocks, &journal->processes.list.items[i]);
    unify_calibrations(&clocks, journal);

    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        struct journal_rank *owner = &journal->ranks[rank];
        struct domain *domain = owner->process ? find_domain(&clocks, owner->process->numbers.clock_domain) : NULL;
        if (!domain)
            continue;
        if (!domain->is_placed) {
            if (clocks.reference) {
                place_by_wall_clock(domain, clocks.reference);
                definitions->wall_clock_only |= !definitions->ranks.items[rank].is_only_sampled;
            } else {
                clocks.reference = journal->clock_witness = domain->witness;
                definitions->ticks_per_second = journal_clock_rate(clocks.reference);
                domain->is_placed = true;
            }
            place_by_measurements(&clocks, &journal->processes);
        }
        for (size_t i = 0; i < domain->map.offsets.count; i++)
            *MUST_ADD(&owner->translation.clock.offsets) = domain->map.offsets.items[i];
    }
    for (size_t i = 0; i < clocks.domains.count; i++) {
        free(clocks.domains.items[i].instants.items);
        free(clocks.domains.items[i].map.offsets.items);
    }
    free(clocks.domains.items);
    map_free(&clocks.index_by_domain);
}
