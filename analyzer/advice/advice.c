/* Runs the rules, predicts what they propose, and chooses the findings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/advice/rules.h"
#include "formats/base/must.h"
#include "formats/base/shell.h"

/* Beside a problem that saves this share of the run, code is not said to be hot. Making it twice as fast is a wish,
 * which would outrank most that can be mended. */
#define MAJOR_SHARE 0.1

/* Balancing all code is told in the place of its functions if it saves so many times as much. */
#define CLEARLY_MORE 1.1

static void (*const rules[])(struct advisor *self) = {
    find_hang,      find_lack_of_cores,    find_rank_imbalance, find_chains, find_failed_overlap,
    find_transfers, find_thread_imbalance, find_serial_code,    find_locks,  find_runtime_cost,
    find_io,        find_start_up,         find_imports,        find_drift,  find_blocked_time,
    find_hot_code,
};

struct candidate *propose(struct advisor *self, enum advice_kind kind, char *text, const char *advice,
                          const char *change, const char *command) {
    struct candidate *candidate = MUST_ADD(&self->candidates);
    *candidate = (struct candidate){.finding = {kind, text, must_copy(advice), change, command, .frame = NONE}};
    return candidate;
}

void add_change(struct candidate *candidate, struct target target, double factor) {
    *MUST_ADD(&candidate->scenario.changes) = (struct scenario_change){target, factor, false};
}

void add_balancing(struct candidate *candidate, struct target target, unsigned among) {
    *MUST_ADD(&candidate->scenario.changes) = (struct scenario_change){target, 1, true};
    candidate->scenario.balances = among;
}

void balance_by_name(struct advisor *self, struct candidate *candidate, const char *name, bool is_self,
                     unsigned among) {
    add_balancing(candidate,
                  name ? target_of_name(self->scripts->replay->vocabulary, name, is_self)
                       : (struct target){.kinds = WORK_BIT(ACTIVITY_COMPUTE)},
                  among);
    candidate->finding.command = name ? "predict" : "waits";
    if (!name)
        return;
    candidate->finding.options =
        must_format("--balance %s%s", phrase(&self->writer, shell_word(name)), is_self ? " --self" : "");
    if (among == AMONG_RANKS ? self->result->explanation->most_threads > 1 : self->result->rank_count > 1)
        must_append(&candidate->finding.options, " --among %s", among == AMONG_RANKS ? "ranks" : "threads");
}

void copy_ranks(struct candidate *candidate, const struct rank_list *ranks) {
    candidate->finding.ranks.ranks.count = 0;
    for (size_t i = 0; i < ranks->ranks.count; i++)
        *MUST_ADD(&candidate->finding.ranks.ranks) = ranks->ranks.items[i];
}

static void predict_candidates(struct advisor *self) {
    struct candidate *all = self->candidates.items;
    VECTOR(struct scenario *) scenarios = {0};
    /* Those that balance share a replay, which then alone pays for that. */
    for (int balances = 0; balances < 2; balances++)
        for (size_t i = 0; i < self->candidates.count; i++)
            if (!all[i].has_saving && (all[i].scenario.balances == 0) == balances)
                *MUST_ADD(&scenarios) = &all[i].scenario;
    predict(self->scripts, scenarios.items, scenarios.count);
    free(scenarios.items);
    for (struct candidate *each = all; each < all + self->candidates.count; each++) {
        each->finding.saving_ticks = each->has_saving ? each->finding.saving_ticks : each->scenario.saving_ticks;
        if (each->other_text && each->finding.saving_ticks > each->usual_saving_ticks) {
            struct advised_change usual = each->finding;
            each->finding.text = each->other_text;
            each->finding.advice = each->other_advice;
            each->other_text = usual.text;
            each->other_advice = usual.advice;
        }
    }
}

static bool is_notable(const struct advisor *self, const struct candidate *candidate) {
    double ticks = candidate->finding.saving_ticks;
    return candidate->standing == ENDS_RUN ||
           (is_worthwhile(self, ticks) && ticks > candidate->finding.margin_ticks &&
            (candidate->standing != IS_BOUND || ticks >= LEAST_BOUND_SHARE * self->run_ticks));
}

/* A family's whole is told in the place of its parts, or the other way round. Among ranks, the whole also balances what
 * other findings have. */
static bool is_displaced(const struct advisor *self, const struct candidate *candidate) {
    double part_ticks = 0;
    double whole_ticks = 0;
    for (const struct candidate *each = self->candidates.items; each < self->candidates.items + self->candidates.count;
         each++) {
        double ticks = is_notable(self, each) ? each->finding.saving_ticks : 0;
        enum advice_kind kind = each->finding.kind;
        if (each->standing == IS_PART && each->family == candidate->family)
            part_ticks = fmax(part_ticks, ticks);
        else if (each->standing == IS_WHOLE && each->family == candidate->family)
            whole_ticks += ticks;
        else if (candidate->family == FAMILY_OF_RANKS && (kind == ADVICE_SERIAL || kind == ADVICE_IO))
            whole_ticks -= ticks;
    }
    return candidate->standing == (whole_ticks > CLEARLY_MORE * part_ticks ? IS_PART : IS_WHOLE);
}

/* Of those that are notable. */
struct savings {
    double problem_ticks, profile_ticks; /* the most */
    bool ends_run, lacks_cores;
};

static struct savings sum_savings(const struct advisor *self) {
    struct savings savings = {.ends_run = false};
    const struct placement *placement = &self->result->placement;
    for (const struct candidate *each = self->candidates.items; each < self->candidates.items + self->candidates.count;
         each++) {
        if (!is_notable(self, each) || is_displaced(self, each) || each->standing == IS_BOUND)
            continue;
        double *most = each->standing == IS_PROFILE ? &savings.profile_ticks : &savings.problem_ticks;
        *most = fmax(*most, each->finding.saving_ticks);
        savings.ends_run |= each->standing == ENDS_RUN;
        savings.lacks_cores |=
            each->finding.kind == ADVICE_PLACEMENT && placement->findings.items[0].kind != PLACEMENT_CONTENTION;
    }
    return savings;
}

static bool is_same_code(const struct advisor *self, const struct advised_change *one,
                         const struct advised_change *other) {
    if (one->event || other->event)
        return one->event && other->event && strcmp(one->event, other->event) == 0;
    return one->frame != NONE &&
           code_function(&self->result->code, one->frame) == code_function(&self->result->code, other->frame);
}

/* By a major problem, which says more about it. */
static bool is_named_already(const struct advisor *self, const struct candidate *profile) {
    for (const struct candidate *each = self->candidates.items; each < self->candidates.items + self->candidates.count;
         each++)
        if (each->standing != IS_PROFILE && is_notable(self, each) &&
            each->finding.saving_ticks >= MAJOR_SHARE * self->run_ticks &&
            is_same_code(self, &each->finding, &profile->finding))
            return true;
    return false;
}

static bool is_kept(const struct advisor *self, const struct savings *savings, const struct candidate *candidate) {
    if (savings->ends_run || !is_notable(self, candidate) || (candidate->needs_cores && savings->lacks_cores))
        return candidate->standing == ENDS_RUN;
    if (candidate->standing == IS_PROFILE)
        return savings->problem_ticks < MAJOR_SHARE * self->run_ticks ||
               (savings->profile_ticks < savings->problem_ticks && !is_named_already(self, candidate));
    return !is_displaced(self, candidate);
}

/* Of equal savings, the earlier rule's comes first. */
static void insert_finding(struct advice *advice, struct advised_change finding) {
    size_t place = (size_t)(MUST_ADD(&advice->findings) - advice->findings.items);
    for (; place > 0 && advice->findings.items[place - 1].saving_ticks < finding.saving_ticks; place--)
        advice->findings.items[place] = advice->findings.items[place - 1];
    advice->findings.items[place] = finding;
}

static void choose_findings(struct advisor *self, struct advice *advice) {
    struct savings savings = sum_savings(self);
    bool *kept = must_allocate(self->candidates.count, sizeof *kept);
    for (size_t i = 0; i < self->candidates.count; i++)
        kept[i] = is_kept(self, &savings, &self->candidates.items[i]);
    for (size_t i = 0; i < self->candidates.count; i++) {
        struct candidate *each = &self->candidates.items[i];
        if (kept[i])
            insert_finding(advice, each->finding);
        else
            advised_change_free(&each->finding);
        scenario_free(&each->scenario);
        free(each->other_text);
        free(each->other_advice);
    }
    free(kept);
}

void advise(struct scripts *scripts, const struct steps *steps, struct result *result) {
    const struct explanation *explanation = result->explanation;
    struct advisor self = {{result, .explanation = result->explanation},
                           result,
                           scripts,
                           steps,
                           result->selection.stage
                               ? (double)explanation->time_ticks / (double)later(result->threads.location_count, 1)
                               : (double)result->selected_ticks,
                           .code = survey(scripts, &(struct target){.kinds = WORK_BIT(ACTIVITY_COMPUTE)})};
    for (size_t i = 0; i < LENGTH(rules); i++)
        rules[i](&self);
    predict_candidates(&self);
    choose_findings(&self, &result->advice);
    find_blind_spots(scripts, result);
    uses_free(&self.code);
    free(self.candidates.items);
    writer_free(&self.writer);
}
