/* The rules for what is lost among a rank's threads. */

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/advice/rules.h"
#include "formats/base/must.h"

enum { MOST_REGIONS = 2, MOST_SERIAL_USES = 2, MOST_BALANCED_USES = 3 };

static uint32_t thread_count(const struct advisor *self) {
    return self->result->explanation->most_threads;
}

/* " of rank 3", where the others have little of it. */
static const char *whose(struct advisor *self, const struct rank_list *ranks) {
    return ranks->ranks.count < self->result->rank_count ? PHRASE(self, " of %s", ranks_text(self, ranks)) : "";
}

/* Where the totals show one. */
static const char *slowest_thread(struct advisor *self, const struct use *use) {
    const double clearly_more = 1.1;
    double mean_ticks = (double)use->ticks / (double)(use->ranks.ranks.count * thread_count(self));
    if ((double)use->most_ticks < clearly_more * mean_ticks)
        return "";
    const char *rank = use->ranks.ranks.count > 1 ? PHRASE(self, " of rank %" PRIu32, use->most_rank) : "";
    return PHRASE(self, ", the largest on thread %" PRIu32 "%s", self->result->thread_names[use->most_track].thread,
                  rank);
}

/* The outermost construct of OpenMP around a call, or NONE. */
static uint32_t region_around(const struct advisor *self, uint32_t path) {
    uint32_t region = NONE;
    while ((path = path_at(self, path)->parent) != ROOT_PATH && path_at(self, path)->kind == REGION_OPENMP)
        region = path;
    return region;
}

/* One wait among threads, and the code that may be balanced to end it. */
struct uneven_code {
    const struct entry_of_time *wait;
    uint32_t family;
    const char *region; /* the parallel region's name, or NULL */
};

static void propose_balancing(struct advisor *self, struct uneven_code code, const struct use *use, const char *name,
                              enum standing standing) {
    struct candidate *candidate = propose(
        self, ADVICE_IMBALANCE,
        must_format("The threads%s have uneven shares of %s%s, and wait %s in %s.", whose(self, &use->ranks),
                    use_text(self, use), slowest_thread(self, use), seconds_of(&self->writer, code.wait->ticks),
                    call_text(self, code.wait->path, entry_frame(code.wait))),
        code.region ? "Try schedule(dynamic) on its loop, or share out what single or master leaves to one thread."
                    : "Divide the work by cost, or let the threads take small pieces from a queue.",
        "if it were balanced", NULL);

    locate(self, candidate, use);
    balance_by_name(self, candidate, name, standing == IS_PART, AMONG_THREADS);
    candidate->needs_cores = true;
    candidate->standing = standing;
    candidate->family = code.family;
}

static double excess_ticks(const struct advisor *self, const struct use *use) {
    return (double)use->most_ticks - (double)use->ticks / (double)(use->ranks.ranks.count * thread_count(self));
}

/* The longest code need not be the uneven one, and where threads take turns no total shows which is. So where there is
 * a choice, each is tried. Without a region, all code is that. */
static void propose_imbalance(struct advisor *self, struct uneven_code code) {
    const char *region = code.region;
    struct target target = region ? target_of_name(self->scripts->replay->vocabulary, region, false)
                                  : (struct target){.kinds = WORK_BIT(ACTIVITY_COMPUTE)};
    struct uses uses = survey(self->scripts, &target);
    const struct use *all = uses.list.items;
    const struct use *worst = all;
    size_t count = 0;
    for (; count < earlier(uses.list.count, MOST_BALANCED_USES) && is_worthwhile(self, (double)all[count].most_ticks);
         count++)
        worst = excess_ticks(self, &all[count]) > excess_ticks(self, worst) ? &all[count] : worst;
    for (size_t i = 0; i < count && (count > 1 || !region); i++) {
        const char *name = use_name(self, &all[i]);
        if (name && !is_blocked(self, &all[i]))
            propose_balancing(self, code, &all[i], name, IS_PART);
    }

    if (region && uses.list.count > 0)
        propose_balancing(self, code, worst, region, IS_WHOLE);
    free(target.functions);
    uses_free(&uses);
}

void find_thread_imbalance(struct advisor *self) {
    const struct entries *waits = &self->result->explanation->waits;
    uint32_t events[MOST_REGIONS];
    size_t count = 0;
    for (const struct entry_of_time *wait = waits->list.items;
         wait < waits->list.items + waits->list.count && count < MOST_REGIONS && thread_count(self) > 1; wait++) {
        if ((wait->pattern != PATTERN_THREAD_BARRIER && wait->pattern != PATTERN_THREAD_WAIT) ||
            !is_worthwhile(self, (double)wait->over_ranks.max.whole))
            continue;
        uint32_t region = region_around(self, wait->path);
        uint32_t event = region == NONE ? NONE : path_at(self, region)->key;
        if (count > 0 && events[0] == event)
            continue;
        events[count++] = event;
        propose_imbalance(self, (struct uneven_code){wait, FAMILY_OF_RANKS + (uint32_t)count,
                                                     region == NONE ? NULL : path_at(self, region)->name});
    }
}

void find_serial_code(struct advisor *self) {
    if (thread_count(self) < 2)
        return;
    struct uses uses = survey(self->scripts, &(struct target){WORK_BIT(ACTIVITY_COMPUTE), .flags = WORK_IS_SERIAL});
    for (const struct use *use = uses.list.items; use < uses.list.items + earlier(uses.list.count, MOST_SERIAL_USES);
         use++) {
        const char *name = use_name(self, use);
        if (!is_worthwhile(self, (double)use->most_ticks) || is_blocked(self, use))
            continue;
        struct candidate *candidate =
            propose(self, ADVICE_SERIAL,
                    must_format("The main thread%s runs %s alone, while the others have no work.",
                                whose(self, &use->ranks), use_text(self, use)),
                    "Parallelise it, or run more ranks with fewer threads each.", "if all threads shared it", "waits");
        struct target target = name ? target_of_name(self->scripts->replay->vocabulary, name, true)
                                    : (struct target){.kinds = WORK_BIT(ACTIVITY_COMPUTE)};
        target.flags = WORK_IS_SERIAL;
        locate(self, candidate, use);
        add_change(candidate, target, thread_count(self));
    }
    uses_free(&uses);
}

void find_locks(struct advisor *self) {
    const struct entry_of_time *wait = largest_wait(self, PATTERN_BIT(LOCK));
    if (!wait || !is_worthwhile(self, most_waited_ticks(self, PATTERN_BIT(LOCK))))
        return;
    struct uses holders = survey(self->scripts, &(struct target){WORK_BIT(ACTIVITY_COMPUTE), .flags = WORK_HOLDS_LOCK});
    const struct use *holder =
        holders.list.count > 0 && holders.list.items->is_sampled &&
                (double)holders.list.items->ticks * thread_count(self) >= NOTABLE_SHARE * wait->ticks
            ? holders.list.items
            : NULL;
    const char *name = path_at(self, wait->path)->name;
    struct candidate *candidate =
        propose(self, ADVICE_LOCK,
                must_format("Threads wait %s for a lock in %s%s%s.", seconds_of(&self->writer, wait->ticks),
                            call_text(self, wait->path, entry_frame(wait)),
                            holder ? ", while another holds it in " : "", holder ? use_text(self, holder) : ""),
                strstr(name, "GIL")
                    ? "Use processes, or do that work in code that releases the GIL, as NumPy's does."
                    : "Move work out of the lock, or let each thread collect its own part and combine those once.",
                "if none waited for a lock", "waits");
    candidate->finding.frame = holder ? holder->frame : code_user(&self->result->code, entry_frame(wait));
    candidate->finding.has_line = true;
    *MUST_ADD(&candidate->finding.ranks.ranks) = wait->rank;
    if (holder)
        copy_ranks(candidate, &holder->ranks);
    add_change(candidate, (struct target){.kinds = WORK_BIT(WORK_LOCK)}, INFINITY);
    candidate->scenario.dropped_needs = 1U << NEED_LOCK;
    uses_free(&holders);
}

void find_runtime_cost(struct advisor *self) {
    if ((double)self->result->explanation->runtime_ticks < LEAST_BOUND_SHARE * self->run_ticks)
        return;
    struct uses uses = survey(self->scripts, &(struct target){.kinds = WORK_BIT(ACTIVITY_THREADS)});
    if (uses.list.count > 0) {
        const struct use *use = uses.list.items;
        struct candidate *candidate =
            propose(self, ADVICE_THREAD_RUNTIME,
                    must_format("Starting, waking and joining threads takes time that is no wait, most of all in %s.",
                                call_text(self, use->path, use->frame)),
                    "Give the threads more work at a time: join regions, or parallelise an outer loop.",
                    "if that took no time", "summary");
        locate(self, candidate, use);
        candidate->finding.options = must_copy("--by site");
        candidate->finding.has_line = candidate->needs_cores = true;
        candidate->standing = IS_BOUND;
        add_change(candidate, (struct target){.kinds = WORK_BIT(ACTIVITY_THREADS) | WORK_BIT(ACTIVITY_IDLE)}, INFINITY);
    }
    uses_free(&uses);
}
