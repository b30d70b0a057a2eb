/* The plain sentences that open `spur waits`, and those on the waits between ranks. Each says only what the numbers
 * show. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

/* A load balance or serialisation below this is worth a word. */
#define LOW_FACTOR 0.9
/* A smaller one explains nothing. */
#define LEAST_RATIO 1.005
/* A smaller one is not given as the reason for a wait. */
#define TELLING_RATIO 1.1
/* A saving below this share of the critical path is not mentioned. */
#define WORTHWHILE_SHARE 0.01

static const struct entry_of_time *find_on_critical_path(const struct code *code, const struct entries *critical,
                                                         const struct entry_of_time *cause) {
    for (size_t i = 0; i < critical->list.count; i++)
        if (culprit_key(code, &critical->list.items[i]) == culprit_key(code, cause))
            return &critical->list.items[i];
    return NULL;
}

/* Whether the rank's excess over the mean accounts for less than half of what the critical path has more. */
static bool is_matter_of_timing(double ratio_to_mean, const struct entry_of_time *critical) {
    return ratio_to_mean <= 1 || (critical && (ratio_to_mean - 1) * (critical->ticks - critical->imbalance_ticks) <
                                                  critical->imbalance_ticks / 2);
}

/* A path whose cost is divided among functions has no row with its own ratio. */
static bool is_in_table(const struct explanation *explanation, const struct entry_of_time *cause) {
    const struct entries *causes = &explanation->causes;
    for (const struct entry_of_time *row = causes->list.items; row < causes->list.items + causes->list.count; row++)
        if (row->path == cause->path && row->rank == cause->rank && row->ratio_to_mean == cause->ratio_to_mean)
            return true;
    return false;
}

static void add_where(struct writer *self, char **text, const struct culprit *culprit, bool with_ratio) {
    const struct entry_of_time *largest = culprit->largest;
    uint32_t rank_count = self->result->job_rank_count;
    if (largest->ticks >= DOMINANT_SHARE * culprit->ticks)
        must_append(text, "%s on rank %" PRIu32, largest->ticks < 0.9 * culprit->ticks ? ", mostly" : "",
                    largest->rank);
    else
        must_append(text, " on %" PRIu32 " ranks, most of all (%s) on rank %" PRIu32, culprit->rank_count,
                    share_of(self, largest->ticks / culprit->ticks), largest->rank);
    if (!with_ratio)
        return;
    if (rank_count > 1 && largest->ratio_to_mean >= rank_count * (1 - 1e-9))
        must_append(text, ", which alone runs it");
    else if (largest->ratio_to_mean >= LEAST_RATIO && is_in_table(self->explanation, largest))
        must_append(text, ", which takes %.*f times the mean", largest->ratio_to_mean < 1.5 ? 2 : 1,
                    largest->ratio_to_mean);
}

/* From the first share on, a wait is said to be mostly a cause's, and from the second simply that one's. */
#define MOST_SHARE 0.5
#define WHOLE_SHARE 0.8

static const struct entry_of_time *find_wait(const struct explanation *explanation, uint32_t site) {
    for (size_t i = 0; site != NONE && i < explanation->waits.list.count; i++)
        if (entry_frame(&explanation->waits.list.items[i]) == site)
            return &explanation->waits.list.items[i];
    return NULL;
}

/* Joins a cause to the waits that it caused most of. */
static void say_wait_and_cause(struct writer *self, const struct entry_of_time *cause) {
    const struct code *code = &self->result->code;
    const struct entry_of_time *wait = find_wait(self->explanation, cause->code.site);
    char *text = NULL;
    if (wait && cause->code.site_ticks >= 1) {
        double share = cause->code.site_ticks / wait->ticks;
        if ((double)wait->over_ranks.max.whole >= WHOLE_SHARE * wait->ticks)
            must_append(&text, "rank %" PRIu32 " waits %s", wait->rank,
                        seconds_of(self, (double)wait->over_ranks.max.whole));
        else
            must_append(&text, "ranks wait %s in all", seconds_of(self, wait->ticks));
        must_append(&text, " in %s, called from %s, %s%sbecause", self->explanation->paths.list.items[wait->path].name,
                    phrase(self, code_text(code, code_user(code, wait->code.frame), true)),
                    share < MOST_SHARE ? seconds_of(self, cause->code.site_ticks) : "",
                    share < MOST_SHARE    ? " of it "
                    : share < WHOLE_SHARE ? "mostly "
                                          : "");
    } else {
        must_append(&text, "ranks wait %s because", seconds_of(self, cause->ticks));
    }
    must_append(&text, " rank %" PRIu32, cause->rank);
    if (self->result->job_rank_count > 1 && cause->ratio_to_mean >= self->result->job_rank_count * (1 - 1e-9))
        must_append(&text, " alone spends time");
    else if (cause->ratio_to_mean >= TELLING_RATIO)
        must_append(&text, " spends %.*f times the mean", cause->ratio_to_mean < 1.5 ? 2 : 1, cause->ratio_to_mean);
    else
        must_append(&text, " is then still");
    must_append(&text, " in %s", code_of(self, cause, true));
    add_sentence(self, text);
}

static double thread_wait_ticks(const struct result *result) {
    return (double)(result->patterns[PATTERN_THREAD_BARRIER].sum.whole +
                    result->patterns[PATTERN_THREAD_WAIT].sum.whole + result->patterns[PATTERN_LOCK].sum.whole);
}

static double mpi_wait_ticks(const struct result *result) {
    return (double)result->explanation->sync_ticks - thread_wait_ticks(result);
}

/* True if the rank may have been blocked rather than busy. The kernel's figures do not say in which stage or event. */
static bool say_saving(struct writer *self, const struct entry_of_time *cause, double saving_ticks) {
    const struct result *result = self->result;
    double excess_ticks =
        placement_excess_blocked_s(&result->placement, cause->rank) * (double)result->ticks_per_second;
    bool is_blocked = !cause->code.is_sampled && !result->selection.stage && excess_ticks >= saving_ticks / 2;
    char *text = must_format("Balancing it would save at most %s", seconds_of(self, saving_ticks));
    if (is_blocked)
        must_append(
            &text,
            ", if it is work at all: somewhere in its compute, rank %" PRIu32 " was blocked %s longer than the mean. "
            "Look for a sleep, a pipe or socket, a child process or a device first%s",
            cause->rank, seconds_of(self, excess_ticks),
            result->helpers.threads.table.list.count > 0 ? "; `spur summary` has the helpers that the job started"
                                                         : "");
    else if (placement_lacks_cores(&result->placement))
        must_append(&text,
                    ", if it is uneven at all: a rank that has no core is late whatever its work, so mend that first");
    add_sentence(self, text);
    return is_blocked;
}

/* An event says more than one function in it. Outside all events, only the functions say anything. */
static void say_culprit(struct writer *self, struct culprit culprit) {
    const struct explanation *explanation = self->explanation;
    const struct code *code = &self->result->code;
    struct culprit function = find_culprit(self->result, &explanation->causes, LEVEL_RANKS);
    double least_ticks = LITTLE_SHARE * mpi_wait_ticks(self->result);
    if (!culprit.largest || culprit.ticks < least_ticks)
        return;
    bool has_code = function.largest && function.largest->code.is_known && function.ticks >= least_ticks;
    bool goes_by_code = has_code && culprit.path == ROOT_PATH;
    if (goes_by_code)
        say_wait_and_cause(self, function.largest);
    culprit = goes_by_code ? function : culprit;
    const struct entry_of_time *critical = find_on_critical_path(
        code, goes_by_code ? &explanation->critical_path : &explanation->path_critical, culprit.largest);
    bool is_call = explanation->paths.list.items[culprit.path].is_call;
    char *text = must_format("%s of the waiting%s is caused by %s",
                             share_of(self, fmin(culprit.ticks / mpi_wait_ticks(self->result), 1)),
                             thread_wait_ticks(self->result) > 0 ? " in MPI" : "",
                             goes_by_code ? code_of(self, culprit.largest, false) : path_of(self, culprit.path));
    add_where(self, &text, &culprit, !goes_by_code);
    if (!is_call && is_matter_of_timing(culprit.largest->ratio_to_mean, critical))
        must_append(
            &text,
            ". That alone does not explain it: ranks take turns at being slow there, or run it one after another");
    add_sentence(self, text);
    bool is_blocked = false;
    if (is_call && explanation->paths.list.items[culprit.path].kind != REGION_MPI)
        SAY(self, "That is the thread runtime's own time: starting and waking threads, or a thread that had no core");
    else if (is_call)
        SAY(self, "That is time inside MPI which is no wait itself: moving data, MPI's own work, or a rank that had no "
                  "core to run on");
    else if (critical && critical->imbalance_ticks >= WORTHWHILE_SHARE * explanation->critical_path.total_ticks)
        is_blocked = say_saving(self, culprit.largest, critical->imbalance_ticks);
    if (is_blocked && self->result->has_samples)
        return;
    if (has_code && !goes_by_code && function.largest->code.is_sampled)
        say_wait_and_cause(self, function.largest);
    else if (goes_by_code && !is_call && !culprit.largest->code.is_sampled)
        SAY(self, "%s",
            self->result->has_samples
                ? "The samples do not say which function that is: the thread slept, was blocked or had no core "
                  "there, or they are too few"
                : "To see which function that is, record with --sample");
    else if (culprit.path == ROOT_PATH && !goes_by_code)
        SAY(self, "%s",
            code->definitions ? "No one function stands out in that"
            : self->result->leaves_out_functions
                ? "Without --no-functions, spur says which code that is"
                : "The trace has no call paths or samples that say which code that is");
    const struct code_tables *tables = &self->result->code_tables;
    if (!is_call && tables->recordless_ticks > LITTLE_SHARE * tables->all_ticks)
        SAY(self, "Some threads have samples but no records, so this may be a wait for those. `spur summary --by "
                  "function` has the functions of all threads, each with its slowest rank");
}

/* I/O has a sentence of its own, since the calls on one file belong together. The larger cause comes first. */
static void say_cause(struct writer *self) {
    struct culprit culprit = find_culprit(self->result, &self->explanation->path_causes, LEVEL_RANKS);
    struct culprit io = find_io_culprit(self->result);
    double waited_ticks = mpi_wait_ticks(self->result);
    bool is_io_first = io.largest && io.ticks >= culprit.ticks && io.ticks >= LITTLE_SHARE * waited_ticks;
    if (is_io_first)
        say_io_cause(self, &io, waited_ticks);
    if (!is_io_first || culprit.ticks >= NOTABLE_SHARE * waited_ticks)
        say_culprit(self, culprit);
    if (!is_io_first && io.largest && io.ticks >= NOTABLE_SHARE * waited_ticks)
        say_io_cause(self, &io, waited_ticks);
}

static void say_share(struct writer *self, const char *before, double share, const char *after) {
    SAY(self, "%s%s%s", before, share_of(self, share), after);
}

static void say_unexplained(struct writer *self) {
    double sync_ticks = (double)self->explanation->sync_ticks;
    double polling = (double)self->result->patterns[PATTERN_POLLING].sum.whole / sync_ticks;
    double unexplained = self->explanation->unexplained_ticks / sync_ticks;
    polling = fmin(polling, unexplained);
    if (polling >= NOTABLE_SHARE)
        say_share(self, "", polling, " of the waiting is polling, where the trace does not say for whom");
    else if (unexplained >= NOTABLE_SHARE && self->explanation->endings.blocked.ranks.count == 0)
        say_share(self, "", unexplained, " of the waiting has no cause in the trace");
}

/* Waits that cannot be found count as comm, so little waiting says little in such a trace. */
static bool hides_waits(const struct result *result) {
    const struct finding *found = result->findings.of;
    return !findings_leave_complete(&result->findings) || found[FINDING_UNMATCHED_MESSAGES].count > 0 ||
           found[FINDING_AMBIGUOUS_MESSAGES].count > 0 || found[FINDING_UNMATCHED_COLLECTIVES].count > 0 ||
           found[FINDING_NO_MPI].count > 0 || found[FINDING_NO_EVENTS].count > 0 || found[FINDING_PAUSED].count > 0 ||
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
    if (!result_is_selection(self->result) && (explanation->most_threads == 0 || self->result->job_rank_count > 1) &&
        matching->matched + matching->unmatched_sends + matching->unmatched_recvs == 0 &&
        row_sum(&self->result->threads.table.list.items[0], QUANTITY_COLLECTIVES) == 0)
        SAY(self, "No message or collective operation was recorded");
    uint128 known_ticks = explanation->sync_ticks + explanation->comm_ticks + explanation->mpi_other_ticks +
                          explanation->runtime_ticks + explanation->idle_ticks + explanation->io_ticks;
    if (known_ticks < explanation->time_ticks)
        SAY(self, "%s of the time %sshows as compute. That includes any %s and %s",
            share_of(self, 1 - (double)known_ticks / (double)explanation->time_ticks),
            explanation->most_threads > 0 || explanation->io_ticks > 0 ? "" : "is outside MPI and ",
            self->result->has_file_calls ? "sleep," : "sleep, file I/O that was not recorded,",
            explanation->most_threads > 0 ? "threads that spin in the program's own code, which spur does not measure"
                                          : "waiting between threads that were not recorded");
}

static double main_wait_share(const struct explanation *explanation) {
    return (double)explanation->main_sync_ticks / (double)(explanation->main_sync_ticks + explanation->main_work_ticks);
}

/* Says how much of the waits among threads was passed on to other ranks, if that is worth a word. */
static bool say_waits_behind_mpi(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    double ticks = -mpi_wait_ticks(self->result);
    for (size_t i = 0; i < explanation->path_causes.list.count; i++)
        ticks += explanation->path_causes.list.items[i].level == LEVEL_RANKS
                     ? explanation->path_causes.list.items[i].ticks
                     : 0;
    if (ticks <= LITTLE_SHARE * (double)(explanation->time_ticks - explanation->mpi_other_ticks))
        return false;
    SAY(self, "Threads wait %s for one that is in MPI, or is held up by it, so the cause of that is among the ranks",
        seconds_of(self, ticks));
    return true;
}

/* Of ranks whose threads work side by side. */
static void say_rank_losses(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    double comm =
        (double)explanation->comm_ticks / (double)(explanation->main_sync_ticks + explanation->main_work_ticks);
    bool main_waits = main_wait_share(explanation) >= LITTLE_SHARE;
    if (main_waits)
        say_share(self, "Among the ranks, the main threads wait in MPI for ", main_wait_share(explanation),
                  " of their time");
    if (say_waits_behind_mpi(self) || main_waits)
        say_cause(self);
    if (comm >= NOTABLE_SHARE && !find_long_call(self->result))
        SAY(self, "%s go to MPI without a known wait: moving data, or the calls' own overhead",
            seconds_of(self, (double)explanation->comm_ticks));
}

/* The level that loses more comes first. */
static void say_hybrid(struct writer *self) {
    const struct efficiency *efficiency = &self->explanation->efficiency;
    bool ranks_lose_more = efficiency_factor(efficiency, FACTOR_PROCESS) < efficiency_factor(efficiency, FACTOR_THREAD);
    say_hybrid_efficiency(self);
    if (hides_waits(self->result))
        SAY(self, "That is as far as the trace shows; see the warnings");
    if (ranks_lose_more)
        say_rank_losses(self);
    say_thread_losses(self);
    if (!ranks_lose_more)
        say_rank_losses(self);
    say_io_share(self);
    if (!is_low(self->explanation, FACTOR_PARALLEL))
        say_what_is_not_measured(self);
    else if (main_wait_share(self->explanation) >= LITTLE_SHARE)
        say_unexplained(self);
}

static void say_waiting(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    const struct result *result = self->result;
    const char *subject = result_is_selection(result) ? "the selection" : "the run";
    double all_ticks = (double)(explanation->time_ticks - explanation->idle_ticks) - thread_wait_ticks(result);
    double working_ticks = all_ticks - (double)explanation->mpi_other_ticks;
    double sync_ticks = mpi_wait_ticks(result);
    double comm = (double)explanation->comm_ticks / working_ticks;
    if (all_ticks == 0) {
        SAY(self, "There is no time in %s", subject);
        return;
    }
    /* In a short run, MPI's start-up would hide any amount of waiting. */
    bool is_little = sync_ticks == 0 || sync_ticks < LITTLE_SHARE * working_ticks;
    /* Threads that only compute dilute the share, and one that only listens inflates it. */
    double main_share = main_wait_share(explanation);
    bool main_waits = main_share >= LITTLE_SHARE;
    char *text = must_format("%s of %s is waiting%s", sync_ticks == 0 ? "none" : share_of(self, sync_ticks / all_ticks),
                             subject, is_little || explanation->most_threads > 0 ? " for other ranks in MPI" : "");
    if (!is_little && working_ticks < (1 - NOTABLE_SHARE) * all_ticks)
        must_append(&text, " (%s without MPI's start-up)", share_of(self, sync_ticks / working_ticks));
    if (is_little && hides_waits(result))
        must_append(&text, ", as far as the trace shows; see the warnings");
    add_sentence(self, text);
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
    say_io_share(self);
    if (is_little && working_ticks < all_ticks / 2)
        say_share(self, "", 1 - working_ticks / all_ticks, " of the time is MPI's start-up and shutdown");
    if (is_little && !main_waits)
        say_what_is_not_measured(self);
}

void result_explain_in_words(struct result *result) {
    struct writer self = {.result = result, .explanation = result->explanation};
    bool sees_end = result->selection.to_s == 0 || result->selection.to_s >= result_duration_s(result);
    if (self.explanation->endings.list.count > 0 && sees_end)
        say_endings(&self);
    if (self.explanation->most_threads > 1 && self.explanation->efficiency.mean_useful_ticks > 0) {
        say_hybrid(&self);
    } else {
        say_waiting(&self);
        say_thread_losses(&self);
    }
    writer_free(&self);
}
