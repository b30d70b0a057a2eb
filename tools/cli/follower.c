/* The orders, and the trace that they are about. */
#include "tools/cli/follower.h"

#include <stdlib.h>

#include "analyzer/analyze.h"
#include "analyzer/exchange/team.h"
#include "analyzer/passes/steps.h"
#include "analyzer/sampling.h"
#include "analyzer/windows.h"
#include "formats/base/hash.h"
#include "formats/journal/reader.h"
#include "formats/trace/open.h"
#include "tools/cli/shared_sealing.h"

struct opening {
    char *path;
    uint64_t fingerprint; /* the leader's, or 0 if it reads alone */
};

static void carry_path(void *shared, struct wire *wire) {
    struct opening *self = shared;
    self->path = wire_text(wire, self->path);
}

static void carry_fingerprint(void *shared, struct wire *wire) {
    WIRE(wire, ((struct opening *)shared)->fingerprint);
}

/* Workers name things to each other by their places in the definitions. */
static uint64_t fingerprint_of(const struct definitions *all) {
    const uint64_t numbers[] = {all->ticks_per_second,
                                all->start_unix_ns,
                                all->ranks.count,
                                all->locations.count,
                                all->groups.count,
                                all->communicators.count,
                                all->resources[RESOURCE_WINDOW].count,
                                all->counters.count,
                                all->contexts.count,
                                all->sources.count,
                                all->flaws.count};
    uint64_t hash = hash_bytes(0, numbers, sizeof numbers);
    for (size_t i = 0; i < all->regions.count; i++)
        hash = hash_text(hash_number(hash, all->regions.items[i].kind), all->regions.items[i].name);
    for (size_t i = 0; i < all->ranks.count; i++)
        hash = hash_number(hash, all->ranks.items[i].location_count);
    return hash | 1;
}

static bool may_grow(const struct trace *trace) {
    struct error ignored;
    return trace->format == TRACE_JOURNAL &&
           (trace->definitions.is_still_recorded ||
            !journal_has_ended(&((const struct journal *)trace)->processes, &ignored));
}

static struct trace *open_together(struct opening *self, struct error *error) {
    team_broadcast(carry_path, self);
    struct trace *trace = trace_open(self->path, error);
    bool leads = team_place() == LEADER;
    uint64_t own = trace && !(leads && may_grow(trace)) ? fingerprint_of(&trace->definitions) : 0;
    self->fingerprint = own;
    team_broadcast(carry_fingerprint, self);
    if (self->fingerprint == 0) {
        if (leads)
            team_work_alone();
        return trace;
    }
    if (trace && own != self->fingerprint)
        error_set(error, "%s is another trace there. If it is a journal, seal it first", self->path);
    if (own != self->fingerprint) {
        error_prefix(error, "on worker %u", team_place());
        error_advise(error, "All workers must see the same files");
    }
    if (team_agree(own == self->fingerprint, error) || !trace)
        return trace;
    trace->close(trace);
    return NULL;
}

struct trace *open_in_team(const char *path, struct error *error) {
    team_order(ORDER_OPEN);
    return team_size() > 1 ? open_together(&(struct opening){.path = (char *)path}, error) : trace_open(path, error);
}

void follow_orders(void) {
    static void (*const parts[])(const struct trace *trace) = {[ORDER_FIND_START] = help_find_start,
                                                               [ORDER_FIND_MARKS] = help_find_marks,
                                                               [ORDER_ANALYZE] = help_analyze,
                                                               [ORDER_TALLY] = help_tally,
                                                               [ORDER_SPLIT_STEPS] = help_split_steps};
    struct opening opening = {0};
    struct trace *trace = NULL;
    struct error error;
    for (enum order order; (order = team_await_order()) != ORDER_END;) {
        if (order == ORDER_OPEN)
            trace = open_together(&opening, &error);
        else if (order == ORDER_SEAL)
            help_seal();
        else
            parts[order](trace);
    }
    if (trace)
        trace->close(trace);
    free(opening.path);
}
