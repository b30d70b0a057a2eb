/* The plain sentences that open `spur waits`. Each says only what the numbers show. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/result/result.h"
#include "formats/base/must.h"

struct writer {
    const struct result *result;
    struct explanation *explanation;
    FILE *out;
    char *text;
    size_t size;
};

enum { NAMES_IN_A_PATH = 3 };

static FILE *sentence_begin(struct writer *self) {
    return self->out = must(open_memstream(&self->text, &self->size));
}

static void sentence_end(struct writer *self) {
    fputc('.', self->out);
    must_succeed(fclose(self->out) == 0);
    self->text[0] = (char)toupper((unsigned char)self->text[0]);
    *MUST_ADD(&self->explanation->sentences) = self->text;
}

static void write_share(FILE *out, double share) {
    if (share < 0.001)
        fputs("under 0.1%", out);
    else
        fprintf(out, "%.*f%%", share < 0.0995 || (share > 0.995 && share < 0.9995), 100 * share);
}

static void write_seconds(const struct writer *self, double ticks) {
    double seconds = result_real_seconds(self->result, ticks);
    fprintf(self->out, seconds >= 999.5 ? "%.0f s" : "%.3g s", seconds);
}

static void write_path(const struct writer *self, uint32_t path) {
    char *text = path_text(&self->explanation->paths, path, NAMES_IN_A_PATH);
    if (path == ROOT_PATH)
        fputs("code outside all events", self->out);
    else
        fprintf(self->out, "`%s`", text);
    free(text);
}

enum { NAMED_IN_A_CYCLE = 4 };

static const struct last_state *last_state_of(const struct writer *self, uint32_t rank) {
    return &self->explanation->endings.list.items[self->explanation->endings.of_rank[rank]];
}

static bool has_rank(const struct rank_list *list, uint32_t rank) {
    for (size_t i = 0; i < list->ranks.count; i++)
        if (list->ranks.items[i] == rank)
            return true;
    return false;
}

/* A thread that has made no MPI call may still make one. Gives the state of such a one in the cycle, or NULL. */
static const struct last_state *find_working_thread(const struct writer *self, const struct rank_list *cycle,
                                                    uint32_t *rank) {
    const struct endings *endings = &self->explanation->endings;
    bool *in_cycle = must_allocate(self->result->trace_rank_count, sizeof *in_cycle);
    for (size_t i = 0; i < cycle->ranks.count; i++)
        in_cycle[cycle->ranks.items[i]] = true;
    const struct last_state *found = NULL;
    for (const struct last_state *last = endings->list.items; last < endings->list.items + endings->list.count;
         last++) {
        for (size_t i = 0;
             !found && last->state == THREAD_COMPUTING && last->path != ROOT_PATH && i < last->list.ranks.count; i++) {
            *rank = last->list.ranks.items[i];
            found = in_cycle[*rank] ? last : NULL;
        }
    }
    free(in_cycle);
    return found;
}

static void say_deadlock(struct writer *self, const struct rank_list *cycle) {
    uint32_t working_rank = 0;
    const struct last_state *working = find_working_thread(self, cycle, &working_rank);
    FILE *out = sentence_begin(self);
    size_t count = cycle->ranks.count;
    fprintf(out, "%s: rank %" PRIu32, working ? "Possible deadlock" : "Deadlock", cycle->ranks.items[0]);
    for (size_t i = 0; i < count && i < NAMED_IN_A_CYCLE; i++) {
        fputs(i == 0 ? " waits in " : ", which waits in ", out);
        write_path(self, last_state_of(self, cycle->ranks.items[i])->path);
        fprintf(out, " for rank %" PRIu32, cycle->ranks.items[(i + 1) % count]);
    }
    if (count > NAMED_IN_A_CYCLE)
        fprintf(out, ", and so on around a cycle of %zu ranks", count);
    sentence_end(self);
    if (!working)
        return;
    fprintf(sentence_begin(self), "Another thread of rank %" PRIu32 " was still in ", working_rank);
    write_path(self, working->path);
    fputs(". It has made no MPI call, but one could release them", self->out);
    sentence_end(self);
}

static void say_expectation(struct writer *self, uint32_t rank) {
    const struct last_state *last = last_state_of(self, rank);
    for (size_t i = 0; i < last->expectations.count; i++) {
        const struct expectation *expectation = &last->expectations.items[i];
        if (!expectation->is_lacking || !has_rank(&expectation->waiting, rank))
            continue;
        FILE *out = sentence_begin(self);
        rank_list_write(out, &expectation->waiting);
        fputs(expectation->waiting.ranks.count == 1 ? " waits in " : " wait in ", out);
        write_path(self, last->path);
        fputs(" for ", out);
        expectation_write(out, expectation);
        sentence_end(self);
        return;
    }
}

static void say_holdup(struct writer *self, const struct rank_list *holding_up) {
    const struct last_state *last = last_state_of(self, holding_up->ranks.items[0]);
    FILE *out = sentence_begin(self);
    rank_list_write(out, &self->explanation->endings.blocked);
    fputs(self->explanation->endings.blocked.ranks.count == 1 ? " is held up by " : " are held up by ", out);
    rank_list_write(out, holding_up);
    if (holding_up->ranks.count > 1)
        fprintf(out, ", among them rank %" PRIu32, holding_up->ranks.items[0]);
    if (last->state == THREAD_ENDED) {
        fputs(", which had already ended", out);
    } else {
        fputs(last->state == THREAD_POLLING ? ", which was polling in " : ", whose records end in ", out);
        write_path(self, last->path);
    }
    sentence_end(self);
}

static const struct last_state *find_long_call(const struct result *result) {
    const struct endings *endings = &result->explanation->endings;
    for (const struct last_state *last = endings->list.items; last < endings->list.items + endings->list.count; last++)
        if (last->state == THREAD_IN_MPI && !last->is_blocked && last->shortest_ticks >= result->ticks_per_second)
            return last;
    return NULL;
}

static void say_no_hang(struct writer *self) {
    fputs("The trace is incomplete, and does not show any rank waiting for something that never came",
          sentence_begin(self));
    sentence_end(self);
    const struct last_state *last = find_long_call(self->result);
    if (!last)
        return;
    fputs("But ", sentence_begin(self));
    rank_list_write(self->out, &last->list);
    fputs(" had been in ", self->out);
    write_path(self, last->path);
    fputs(" for ", self->out);
    write_seconds(self, (double)last->shortest_ticks);
    fputs(" when the records end, and may be stuck there", self->out);
    sentence_end(self);
}

static void say_endings(struct writer *self) {
    const struct endings *endings = &self->explanation->endings;
    if (endings->deadlocks.count > 0) {
        say_deadlock(self, &endings->deadlocks.items[0]);
        say_expectation(self, endings->deadlocks.items[0].ranks.items[0]);
        return;
    }
    if (endings->holding_up.ranks.count > 0)
        say_holdup(self, &endings->holding_up);
    if (endings->list.items[0].is_blocked)
        say_expectation(self, endings->list.items[0].list.ranks.items[0]);
    else
        say_no_hang(self);
}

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
    if (self.explanation->endings.list.count > 0 && sees_end)
        say_endings(&self);
    say_waiting(&self);
}
