/* The plain sentences that open `spur waits`. Each says only what the numbers show. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

/* From the first share on, waiting is traced to its cause. From the second, communication or polling is worth a word.
 */
#define LITTLE_SHARE 0.05
#define NOTABLE_SHARE 0.2
/* A load balance or serialisation below this is worth a word. */
#define LOW_FACTOR 0.9
/* A saving below this share of the critical path is not mentioned. */
#define WORTHWHILE_SHARE 0.01
/* A rank with this share of what a path causes is named as the culprit. */
#define DOMINANT_SHARE 0.6

/* What one call path causes, over all ranks. */
struct culprit {
    uint32_t path, rank_count;
    double ticks;
    const struct entry_of_time *largest;
};

static struct culprit find_culprit(const struct explanation *explanation) {
    struct culprit *all = must_allocate(explanation->paths.list.count, sizeof *all);
    struct culprit worst = {0};
    const struct entries *causes = &explanation->causes;
    for (const struct entry_of_time *cause = causes->list.items; cause < causes->list.items + causes->list.count;
         cause++) {
        struct culprit *own = &all[cause->path];
        *own = (struct culprit){cause->path, own->rank_count + 1, own->ticks + cause->ticks,
                                own->largest ? own->largest : cause};
        worst = own->ticks > worst.ticks ? *own : worst;
    }
    free(all);
    return worst;
}

static const struct entry_of_time *find_on_critical_path(const struct explanation *explanation, uint32_t path) {
    for (size_t i = 0; i < explanation->critical_path.list.count; i++)
        if (explanation->critical_path.list.items[i].path == path)
            return &explanation->critical_path.list.items[i];
    return NULL;
}

/* Whether the rank's excess over the mean accounts for less than half of what the critical path has more. */
static bool is_matter_of_timing(double ratio_to_mean, const struct entry_of_time *critical) {
    return ratio_to_mean <= 1 || (critical && (ratio_to_mean - 1) * (critical->ticks - critical->imbalance_ticks) <
                                                  critical->imbalance_ticks / 2);
}

static void write_where(FILE *out, const struct culprit *culprit, uint32_t rank_count, bool is_timing) {
    const struct entry_of_time *largest = culprit->largest;
    bool is_one = largest->ticks >= DOMINANT_SHARE * culprit->ticks;
    if (is_one) {
        fprintf(out, "%s on rank %" PRIu32, largest->ticks < 0.9 * culprit->ticks ? ", mostly" : "", largest->rank);
    } else {
        fprintf(out, " on %" PRIu32 " ranks, most of all (", culprit->rank_count);
        write_share(out, largest->ticks / culprit->ticks);
        fprintf(out, ") on rank %" PRIu32, largest->rank);
    }
    if (rank_count > 1 && largest->ratio_to_mean >= rank_count * (1 - 1e-9))
        fputs(", which alone runs it", out);
    else if (largest->ratio_to_mean > 0)
        fprintf(out, ", which takes %.*f times the mean", largest->ratio_to_mean < 1.5 ? 2 : 1, largest->ratio_to_mean);
    if (is_timing)
        fputs(". That alone does not explain it: ranks take turns at being slow there, or run it one after another",
              out);
}

static void say_cause(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    struct culprit culprit = find_culprit(explanation);
    if (!culprit.largest || culprit.ticks < LITTLE_SHARE * (double)explanation->sync_ticks)
        return;
    const struct entry_of_time *critical = find_on_critical_path(explanation, culprit.path);
    bool is_mpi = explanation->paths.list.items[culprit.path].is_mpi;
    FILE *out = sentence_begin(self);
    write_share(out, culprit.ticks / (double)explanation->sync_ticks);
    fputs(" of the waiting is caused by ", out);
    write_path(self, culprit.path);
    write_where(out, &culprit, self->result->job_rank_count,
                !is_mpi && is_matter_of_timing(culprit.largest->ratio_to_mean, critical));
    sentence_end(self);
    if (is_mpi) {
        fputs("That is time inside MPI which is no wait itself: moving data, MPI's own work, or a rank that had no "
              "core to run on",
              sentence_begin(self));
        sentence_end(self);
    } else if (critical && critical->imbalance_ticks >= WORTHWHILE_SHARE * explanation->critical_path.total_ticks) {
        fputs("Balancing it would save at most ", sentence_begin(self));
        write_seconds(self, critical->imbalance_ticks);
        sentence_end(self);
    }
    if (culprit.path == ROOT_PATH) {
        fputs("To see which code that is, mark its parts with SPUR_SECTION", sentence_begin(self));
        sentence_end(self);
    }
}

static void say_share(struct writer *self, const char *before, double share, const char *after) {
    fputs(before, sentence_begin(self));
    write_share(self->out, share);
    fputs(after, self->out);
    sentence_end(self);
}

static void say_unexplained(struct writer *self) {
    double sync_ticks = (double)self->explanation->sync_ticks;
    double polling = (double)self->result->patterns[PATTERN_POLLING].sum.whole / sync_ticks;
    double unexplained = self->explanation->unexplained_ticks / sync_ticks;
    if (polling >= NOTABLE_SHARE)
        say_share(self, "", polling, " of the waiting is polling, where the trace does not say for whom");
    else if (unexplained >= NOTABLE_SHARE && self->explanation->endings.blocked.ranks.count == 0)
        say_share(self, "", unexplained, " of the waiting has no cause in the trace");
}

/* Waits that cannot be found count as comm, so little waiting says little in such a trace. */
static bool hides_waits(const struct result *result) {
    const struct finding *found = result->findings.of;
    return !findings_leave_complete(&result->findings) || found[FINDING_UNMATCHED_MESSAGES].count > 0 ||
           found[FINDING_UNMATCHED_COLLECTIVES].count > 0 || found[FINDING_NO_MPI].count > 0 ||
           found[FINDING_NO_EVENTS].count > 0 || found[FINDING_PAUSED].count > 0 ||
           found[FINDING_UNSEEN_CALLS].count > 0;
}

static bool is_low(const struct explanation *explanation, enum factor factor) {
    return efficiency_factor(&explanation->efficiency, factor) < LOW_FACTOR;
}

/* Where little waiting is seen, and yet the ranks do not work side by side. */
static void say_low_factors(struct writer *self) {
    const struct efficiency *efficiency = &self->explanation->efficiency;
    if (is_low(self->explanation, FACTOR_LOAD_BALANCE))
        say_share(
            self, "But the work is uneven: the mean rank has ", efficiency_factor(efficiency, FACTOR_LOAD_BALANCE),
            result_is_selection(self->result) ? " of the busiest one's, so the waiting may lie outside the selection"
                                              : " of the busiest one's");
    else if (is_low(self->explanation, FACTOR_SERIALISATION))
        say_share(self, "But ranks work one after another: serialisation efficiency is ",
                  efficiency_factor(efficiency, FACTOR_SERIALISATION), "");
}

/* Little waiting must not read as if all were well. */
static void say_what_is_not_measured(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    const struct matching *matching = &self->result->matching;
    if (!result_is_selection(self->result) &&
        matching->matched + matching->unmatched_sends + matching->unmatched_recvs == 0 &&
        row_sum(&self->result->threads.table.list.items[0], QUANTITY_COLLECTIVES) == 0) {
        fputs("No message or collective operation was recorded", sentence_begin(self));
        sentence_end(self);
    }
    uint128 mpi_ticks = explanation->sync_ticks + explanation->comm_ticks + explanation->mpi_other_ticks;
    if (mpi_ticks < explanation->time_ticks)
        say_share(self, "", 1 - (double)mpi_ticks / (double)explanation->time_ticks,
                  " of the time is outside MPI and shows as compute. That includes any file I/O, sleep, locks and "
                  "waiting between threads, which spur does not measure");
}

static void say_waiting(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    const struct result *result = self->result;
    const char *subject = result_is_selection(result) ? "the selection" : "the run";
    double all_ticks = (double)explanation->time_ticks;
    double working_ticks = all_ticks - (double)explanation->mpi_other_ticks;
    double sync_ticks = (double)explanation->sync_ticks;
    double comm = (double)explanation->comm_ticks / working_ticks;
    FILE *out = sentence_begin(self);
    if (all_ticks == 0) {
        fprintf(out, "There is no time in %s", subject);
        sentence_end(self);
        return;
    }
    /* In a short run, MPI's start-up would hide any amount of waiting. */
    bool is_little = sync_ticks == 0 || sync_ticks < LITTLE_SHARE * working_ticks;
    /* Threads that only compute dilute the share, and one that only listens inflates it. */
    double main_share =
        (double)explanation->main_sync_ticks / (double)(explanation->main_sync_ticks + explanation->main_work_ticks);
    bool main_waits = main_share >= LITTLE_SHARE;
    if (sync_ticks == 0)
        fputs("none", out);
    else
        write_share(out, sync_ticks / all_ticks);
    fprintf(out, " of %s is waiting%s", subject, is_little ? " for other ranks in MPI" : "");
    if (!is_little && working_ticks < (1 - NOTABLE_SHARE) * all_ticks) {
        fputs(" (", out);
        write_share(out, sync_ticks / working_ticks);
        fputs(" without MPI's start-up and I/O)", out);
    }
    if (is_little && hides_waits(result))
        fputs(", as far as the trace shows; see the warnings", out);
    sentence_end(self);
    if (is_little && main_waits)
        say_share(self, "But the main threads wait for ", main_share, " of their time");
    else if (!is_little && main_share < LITTLE_SHARE)
        say_share(self, "The main threads wait for ", main_share,
                  " of their time; a thread that only listens for messages need not slow the run");
    if (!is_little || main_waits) {
        say_cause(self);
        say_unexplained(self);
    } else {
        say_low_factors(self);
    }
    if (comm >= NOTABLE_SHARE && !find_long_call(result))
        say_share(self, "", (double)explanation->comm_ticks / all_ticks,
                  " of the time is in MPI without a known wait: moving data, or the calls' own overhead");
    if (is_little && working_ticks < all_ticks / 2)
        say_share(self, "", 1 - working_ticks / all_ticks, " of the time is MPI's start-up, shutdown and file I/O");
    if (is_little && !main_waits)
        say_what_is_not_measured(self);
}

void result_explain_in_words(struct result *result) {
    struct writer self = {.result = result, .explanation = result->explanation};
    bool sees_end = result->selection.to_s == 0 || result->selection.to_s >= result_duration_s(result);
    if (self.explanation->endings.places.count > 0 && sees_end)
        say_endings(&self);
    say_waiting(&self);
}
