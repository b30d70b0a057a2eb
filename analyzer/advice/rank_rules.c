/* The rules for what is lost among ranks. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/advice/rules.h"
#include "formats/base/must.h"

#define MPI_PATTERNS (PATTERN_BIT(THREAD_BARRIER) - 1)

/* A rank with this share of some code runs it alone. */
#define ALONE_SHARE 0.98

enum { MOST_BALANCED_USES = 3, COMPARED_USES = 12, SMALL_BYTES = 1024, MANY_CALLS = 1000 };

static double excess_ticks(const struct advisor *self, const struct use *use) {
    const struct code_row *row = row_of_use(self, use);
    return row ? (double)row->ticks.max.whole - (double)row->ticks.sum.whole / self->result->rank_count
               : (double)use->most_ticks - (double)use->ticks / self->result->rank_count;
}

/* Where the table of functions has it. */
static const char *ratio_text(struct advisor *self, const struct use *use) {
    const struct code_row *row = row_of_use(self, use);
    return !row || self->result->is_partly_sampled
               ? ""
               : PHRASE(self, ", whose max/mean is %.2f",
                        (double)row->ticks.max.whole * self->result->rank_count / (double)row->ticks.sum.whole);
}

/* If balancing saves much more than the totals differ, they hide it. */
static struct candidate *propose_imbalance(struct advisor *self, const struct use *use, const char *subject,
                                           double uneven_ticks) {
    struct candidate *candidate =
        propose(self, ADVICE_IMBALANCE,
                must_format("The others wait for %s, which spend%s longer in %s%s.", ranks_text(self, &use->slowest),
                            use->slowest.ranks.count == 1 ? "s" : "", subject, ratio_text(self, use)),
                "Give each rank the same share of that work: repartition, or weight the parts by their cost.",
                "if it were balanced", NULL);
    candidate->other_text =
        must_format("Ranks take turns at being slow in %s%s. Their totals hide that.", subject, ratio_text(self, use));
    candidate->other_advice = must_copy("Balance each step and not only the whole run, or synchronise less often.");
    candidate->usual_saving_ticks = 2 * uneven_ticks;
    locate(self, candidate, use);
    copy_ranks(candidate, &use->slowest);
    return candidate;
}

static bool is_alone(const struct advisor *self, const struct use *use) {
    const struct code_row *row = row_of_use(self, use);
    return row ? (double)row->ticks.max.whole >= ALONE_SHARE * (double)row->ticks.sum.whole
               : (double)use->most_ticks >= ALONE_SHARE * (double)use->ticks;
}

/* Long work of other ranks, which this one lacks; or NULL. */
static const struct use *task_of_others(const struct advisor *self, uint32_t rank) {
    for (const struct use *other = self->code.list.items; other < self->code.list.items + self->code.list.count &&
                                                          (double)other->most_ticks >= NOTABLE_SHARE * self->run_ticks;
         other++)
        if (!rank_list_has(&other->ranks, rank))
            return other;
    return NULL;
}

static void propose_use(struct advisor *self, const struct use *use) {
    struct candidate *candidate;
    if (is_alone(self, use)) {
        candidate = propose(
            self, ADVICE_SERIAL,
            must_format("Rank %" PRIu32 " alone runs %s, while the others wait.", use->most_rank, use_text(self, use)),
            "Share that work among the ranks, or let it overlap with theirs.", "if all ranks shared it", NULL);
        locate(self, candidate, use);
        candidate->standing = task_of_others(self, use->most_rank) ? IS_BOUND : STANDS_ALONE;
    } else {
        candidate = propose_imbalance(self, use, use_text(self, use), excess_ticks(self, use));
        candidate->standing = IS_PART;
    }
    balance_by_name(self, candidate, use_name(self, use), true, AMONG_RANKS);
}

/* The innermost function of the user's that both come through, or NONE. */
static uint32_t common_caller(const struct code *code, uint32_t frame, uint32_t other) {
    for (; frame != NONE; frame = code->frames.items[frame].caller)
        for (uint32_t at = other; code->frames.items[frame].user == frame && at != NONE;
             at = code->frames.items[at].caller)
            if (code_function(code, at) == code_function(code, frame))
                return frame;
    return NONE;
}

/* An uneven partition shows in all of a step's functions. */
static void propose_all(struct advisor *self, const struct use *const *uses, size_t count) {
    const struct use *worst = uses[0];
    uint32_t caller = worst->is_event ? NONE : worst->frame;
    double uneven_ticks = 0;
    for (size_t i = 0; i < count; i++) {
        caller =
            caller == NONE || uses[i]->is_event ? NONE : common_caller(&self->result->code, caller, uses[i]->frame);
        uneven_ticks += uses[i]->most_rank == worst->most_rank ? excess_ticks(self, uses[i]) : 0;
    }
    const char *name = caller == NONE ? NULL : use_name(self, &(struct use){caller, .is_sampled = true});
    struct candidate *candidate = propose_imbalance(
        self, worst, PHRASE(self, "%s, above all in %s", name ? name : "their own code", use_text(self, worst)),
        uneven_ticks);
    candidate->standing = IS_WHOLE;
    balance_by_name(self, candidate, name, false, AMONG_RANKS);
}

static int compare_excess(const void *left, const void *right, void *advisor) {
    const struct use *const *a = left;
    const struct use *const *b = right;
    int order = COMPARE(excess_ticks(advisor, *b), excess_ticks(advisor, *a));
    return order ? order : COMPARE(*a, *b);
}

/* The longest code of the rank that has the most by itself. */
static const struct use *longest_task(const struct advisor *self) {
    const struct use *all = self->code.list.items;
    const struct use *end = all + earlier(self->code.list.count, COMPARED_USES);
    const struct use *found = all;
    uint64_t most_ticks = 0;
    for (const struct use *use = all; use < end; use++) {
        uint64_t ticks = 0;
        for (const struct use *other = use; is_alone(self, use) && other < end; other++)
            ticks += is_alone(self, other) && other->most_rank == use->most_rank ? other->most_ticks : 0;
        found = ticks > most_ticks ? use : found;
        most_ticks = later(most_ticks, ticks);
    }
    return found;
}

/* As in a coupled model. To balance them takes more than a new partition. */
static void propose_tasks(struct advisor *self, const struct use *longest) {
    struct candidate *candidate = propose(self, ADVICE_IMBALANCE,
                                          must_format("Ranks run different code, and the others wait for %s in %s.",
                                                      ranks_text(self, &longest->slowest), use_text(self, longest)),
                                          "Give the slower task more of the ranks, or move work to the others.",
                                          "if all had the same work", NULL);
    locate(self, candidate, longest);
    copy_ranks(candidate, &longest->slowest);
    candidate->standing = IS_BOUND;
    balance_by_name(self, candidate, NULL, false, AMONG_RANKS);
}

/* The longest is tried in any case, since the ranks may take turns there. */
void find_rank_imbalance(struct advisor *self) {
    const struct use *all = self->code.list.items;
    if (self->result->rank_count < 2 || self->code.list.count == 0 ||
        !is_worthwhile(self, most_waited_ticks(self, MPI_PATTERNS)))
        return;
    const struct use *uses[COMPARED_USES];
    size_t count = 0;
    for (; count < earlier(self->code.list.count, COMPARED_USES) &&
           (double)all[count].most_ticks >= LEAST_SHARE * (double)all->most_ticks;
         count++)
        uses[count] = &all[count];
    qsort_r(uses, count, sizeof(const struct use *), compare_excess, self);
    size_t shared_count = 0;
    bool has_tasks = false;
    for (size_t i = 0; i < count; i++) {
        const struct use *other = is_alone(self, uses[i]) ? task_of_others(self, uses[i]->most_rank) : NULL;
        if (other && is_alone(self, other) && use_name(self, uses[i])) {
            has_tasks = true;
            continue;
        }
        bool is_uneven = i < MOST_BALANCED_USES && is_worthwhile(self, excess_ticks(self, uses[i]));
        if ((is_uneven || (uses[i] == all && is_worthwhile(self, (double)all->most_ticks))) && use_name(self, uses[i]))
            propose_use(self, uses[i]);
        if (!is_alone(self, uses[i]) || !use_name(self, uses[i]))
            uses[shared_count++] = uses[i];
    }
    if (has_tasks)
        propose_tasks(self, longest_task(self));
    else if (shared_count > 1 || (shared_count == 1 && !use_name(self, uses[0])))
        propose_all(self, uses, shared_count);
}

static struct candidate *propose_wait(struct advisor *self, enum advice_kind kind, const struct entry_of_time *wait,
                                      const char *what, const char *advice, const char *change) {
    const char *call = call_text(self, wait->path, entry_frame(wait));
    struct candidate *candidate =
        propose(self, kind,
                must_format("%s The most is %s of waiting in %s.", what, seconds_of(&self->writer, wait->ticks), call),
                advice, change, "waits");
    candidate->finding.frame = code_user(&self->result->code, entry_frame(wait));
    candidate->finding.has_line = candidate->needs_cores = true;
    *MUST_ADD(&candidate->finding.ranks.ranks) = wait->rank;
    return candidate;
}

/* Where a rank only waits for a slower one, it saves nothing not to. */
void find_chains(struct advisor *self) {
    unsigned wanted = PATTERN_BIT(LATE_SENDER) | PATTERN_BIT(LATE_RECEIVER);
    if (most_waited_ticks(self, wanted) < LEAST_BOUND_SHARE * self->run_ticks || !largest_wait(self, wanted))
        return;
    struct candidate *candidate =
        propose_wait(self, ADVICE_SERIALISATION, largest_wait(self, wanted),
                     "Ranks work one after another or take turns at being slow, each held by another's message.",
                     "Send and post receives earlier, work while messages are under way, or balance each step.",
                     "if none waited for a message");
    candidate->scenario.dropped_needs = 1U << NEED_MESSAGE | 1U << NEED_RECEIVER;
}

void find_failed_overlap(struct advisor *self) {
    const struct entry_of_time *wait = largest_wait(self, PATTERN_BIT(NO_PROGRESS));
    if (!wait || !is_worthwhile(self, most_waited_ticks(self, PATTERN_BIT(NO_PROGRESS))))
        return;
    struct candidate *candidate =
        propose_wait(self, ADVICE_TRANSFER, wait,
                     "Overlap fails: messages stall until the rank that started them comes back to MPI.",
                     "Call MPI_Test during the computation, complete the requests before it, or turn on your MPI's "
                     "asynchronous progress.",
                     "if they moved on");
    add_change(candidate, (struct target){.kinds = WORK_BIT(WORK_STALLED_TRANSFER)}, INFINITY);
    candidate->scenario.dropped_needs = 1U << NEED_PROGRESS;
}

/* The row of its call in the table of call sites, on its line if there is one; or NULL. */
static const struct code_row *find_transfer_site(const struct advisor *self, const struct use *use) {
    const struct code_table *sites = &self->result->code_tables.of[BY_SITE];
    const struct code *code = &self->result->code;
    const struct code_row *longest = NULL;
    for (const struct code_row *row = sites->rows.items;
         use->frame != NONE && row < sites->rows.items + sites->rows.count; row++) {
        if (row->frame == NONE || code_function(code, row->frame) != code_function(code, use->frame) ||
            strcmp(row->name, path_at(self, use->path)->name) != 0)
            continue;
        if (code->frames.items[row->frame].line == code->frames.items[use->frame].line)
            return row;
        longest = longest ? longest : row;
    }
    return longest;
}

static uint64_t small_message_count(const struct sent_messages *messages) {
    uint64_t count = 0;
    for (unsigned i = 0; size_class_max_bytes(i) < SMALL_BYTES; i++)
        count += messages->sizes[i].messages;
    return count;
}

/* Calls are many and small if the largest part of their time is such a site's. One that only receives has no bytes. */
void find_transfers(struct advisor *self) {
    const struct explanation *explanation = self->result->explanation;
    if ((double)explanation->comm_ticks < LEAST_BOUND_SHARE * self->run_ticks)
        return;
    struct uses uses = survey(self->scripts, &(struct target){.kinds = WORK_BIT(ACTIVITY_COMM)});
    const struct use *use = uses.list.items;
    const struct code_row *site = use ? find_transfer_site(self, use) : NULL;
    const struct sent_messages *messages = &explanation->messages;
    bool are_small =
        site && site->bytes.sum.whole > 0
            ? site->calls.sum.whole >= MANY_CALLS && site->bytes.sum.whole < SMALL_BYTES * site->calls.sum.whole
            : small_message_count(messages) >= MANY_CALLS &&
                  small_message_count(messages) >= messages->total.messages / 10 * 9;
    if (use) {
        uint32_t frame = site ? site->frame : use->frame;
        const char *call = call_text(self, use->path, frame);
        const char *calls = site ? PHRASE(self, ", which has %" PRIu64 " calls", (uint64_t)site->calls.sum.whole) : "";
        struct candidate *candidate = propose(
            self, ADVICE_TRANSFER,
            must_format("%s, most of all in %s%s.",
                        are_small ? "Many small messages take time"
                                  : "Moving data takes time that is no wait for another rank",
                        call, calls),
            are_small ? "Pack them into fewer and larger ones."
                      : "Send less, overlap it with computation, or keep the ranks that talk most on one host.",
            are_small ? "if MPI's calls took no time" : "on a network that took no time", site ? "summary" : "waits");
        locate(self, candidate, use);
        candidate->finding.frame = frame;
        candidate->finding.options = site ? must_copy("--by site") : NULL;
        candidate->finding.has_line = candidate->needs_cores = true;
        candidate->standing = are_small ? STANDS_ALONE : IS_BOUND;
        scenario_add_instant_network(&candidate->scenario);
        if (are_small)
            add_change(candidate, (struct target){WORK_BIT(ACTIVITY_COMPUTE), .flags = WORK_IS_GAP}, INFINITY);
    }
    uses_free(&uses);
}
