/* The hosts of a trace, figures that derive from their corrections, and the words for those. */
#include "analyzer/result/clocks.h"

#include <stdlib.h>

#include "formats/base/must.h"

struct host_clocks clocks_of_hosts(const struct definitions *definitions) {
    struct host_clocks clocks = {.host_of_rank = must_allocate(definitions->ranks.count, sizeof(uint32_t))};
    struct names names = {0};
    uint32_t job_rank_count = definitions_job_rank_count(definitions);
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        const char *name = definitions->ranks.items[rank].host;
        uint32_t host = clocks.host_of_rank[rank] = *name ? names_add(&names, 0, name) : NONE;
        must_succeed(host != NONE || !*name);
        if (host == clocks.hosts.count)
            *MUST_ADD(&clocks.hosts) = (struct host_clock){must_copy(name), .has_job_ranks = rank < job_rank_count};
    }
    names_free(&names);
    clocks.corrections = must_allocate(clocks.hosts.count, sizeof *clocks.corrections);
    if (clocks.hosts.count < 2 || !clocks.hosts.items[1].has_job_ranks)
        clocks_free(&clocks);
    return clocks;
}

void corrections_free(struct clock_map *corrections, size_t host_count) {
    for (size_t host = 0; corrections && host < host_count; host++)
        free(corrections[host].offsets.items);
    free(corrections);
}

void clocks_free(struct host_clocks *clocks) {
    for (size_t host = 0; host < clocks->hosts.count; host++)
        free(clocks->hosts.items[host].name);
    corrections_free(clocks->corrections, clocks->hosts.count);
    free(clocks->hosts.items);
    free(clocks->host_of_rank);
    *clocks = (struct host_clocks){0};
}

bool clocks_are_corrected(const struct host_clocks *clocks) {
    for (size_t host = 0; host < clocks->hosts.count; host++)
        if (clock_map_changes_times(&clocks->corrections[host]))
            return true;
    return false;
}

uint64_t corrected_ticks(const struct clock_map *correction, uint64_t ticks) {
    uint64_t corrected = clock_map_apply(correction, ticks);
    return (int64_t)(corrected - ticks) < 0 && corrected > ticks ? 0 : corrected;
}

static double offset_ticks(const struct clock_map *correction, uint64_t ticks) {
    return (double)(int64_t)(clock_map_apply(correction, ticks) - ticks);
}

double shift_ticks(const struct host_clocks *clocks, size_t host, uint64_t ticks) {
    return offset_ticks(&clocks->corrections[host], ticks) - offset_ticks(&clocks->corrections[clocks->reference], 0);
}

static double largest_shift_ticks(const struct host_clocks *clocks, size_t host) {
    const struct clock_map *correction = &clocks->corrections[host];
    double largest = 0;
    for (size_t i = 0; i < correction->offsets.count; i++)
        largest = fmax(largest, fabs(shift_ticks(clocks, host, correction->offsets.items[i].time_ticks)));
    return largest;
}

static bool is_listed(const struct host_clock *host, enum bounding bounding) {
    return host->has_job_ranks && host->bounding == bounding;
}

/* "a", "a and b", "a, b, c and 7 more"; or NULL. The caller frees it. */
static char *hosts_text(const struct host_clocks *clocks, enum bounding bounding) {
    enum { MOST_NAMED = 3 };
    size_t count = 0;
    for (size_t host = 0; host < clocks->hosts.count; host++)
        count += is_listed(&clocks->hosts.items[host], bounding);
    char *text = NULL;
    for (size_t host = 0, named = 0; named < earlier(count, MOST_NAMED); host++) {
        if (!is_listed(&clocks->hosts.items[host], bounding))
            continue;
        named++;
        must_append(&text, "%s%.100s",
                    named == 1       ? ""
                    : named == count ? " and "
                                     : ", ",
                    clocks->hosts.items[host].name);
    }
    if (count > MOST_NAMED)
        must_append(&text, " and %zu more", count - MOST_NAMED);
    return text;
}

char *clocks_text(const struct host_clocks *clocks, uint64_t ticks_per_second) {
    size_t shifted_count = 0;
    double largest_ticks = 0;
    const struct host_clock *loosest = NULL;
    const struct host_clock *reference = &clocks->hosts.items[clocks->reference];
    for (size_t host = 0; host < clocks->hosts.count; host++) {
        const struct host_clock *own = &clocks->hosts.items[host];
        shifted_count += largest_shift_ticks(clocks, host) > 0;
        largest_ticks = fmax(largest_ticks, largest_shift_ticks(clocks, host));
        if (own != reference && is_listed(own, BOUNDED_ON_BOTH_SIDES) &&
            (!loosest || own->uncertainty_ticks > loosest->uncertainty_ticks))
            loosest = own;
    }
    char *text = shifted_count == 0
                     ? must_copy("Messages and collectives gave no better times.")
                     : must_format("spur has shifted the times of %zu of %zu hosts by up to %.3g s, to fit their "
                                   "messages and collectives.",
                                   shifted_count, clocks->hosts.count, largest_ticks / (double)ticks_per_second);
    if (loosest)
        must_append(&text,
                    " Those leave the clock of %.100s room of up to %.3g s against that of %.100s%s, and a wait "
                    "between hosts can be off by about as much.",
                    loosest->name, (double)loosest->uncertainty_ticks / (double)ticks_per_second, reference->name,
                    clocks->hosts.count > 2 ? " (the most of any host with traffic both ways)" : "");
    char *names = hosts_text(clocks, BOUNDED_ON_ONE_SIDE);
    if (names)
        must_append(&text,
                    " Traffic between %.100s and %s goes one way only, which bounds the clocks from one side: "
                    "late senders may seem later than they were, and late receivers earlier.",
                    reference->name, names);
    free(names);
    if ((names = hosts_text(clocks, BOUNDED_NOT_AT_ALL)))
        must_append(&text,
                    " No traffic ties %s to %.100s, so times between them are off by as much as their clocks "
                    "disagree.",
                    names, reference->name);
    free(names);
    return text;
}
