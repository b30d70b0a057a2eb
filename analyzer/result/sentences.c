/* The plain sentences that open `spur waits`. Each says only what the numbers show. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/result/result.h"
#include "formats/base/files.h"
#include "formats/base/must.h"

enum { NAMES_IN_A_PATH = 3, NAMED_IN_A_CYCLE = 4 };

struct writer {
    const struct result *result;
    struct explanation *explanation;
    VECTOR(char *) phrases; /* which sentences are made of, freed after the last */
};

/* Takes the text, and adds the capital and the full stop. */
static void say(struct writer *self, char *sentence) {
    sentence[0] = (char)toupper((unsigned char)sentence[0]);
    if (ends_with(sentence, ","))
        sentence[strlen(sentence) - 1] = '\0';
    must_append(&sentence, ".");
    *MUST_ADD(&self->explanation->sentences) = sentence;
}

#define SAY(self, ...) say(self, must_format(__VA_ARGS__))

static const char *phrase(struct writer *self, char *text) {
    return *MUST_ADD(&self->phrases) = text;
}

static const char *share_of(struct writer *self, double share) {
    bool has_tenths = share < 0.0995 || (share > 0.995 && share < 0.9995);
    return share < 0.001 ? "under 0.1%" : phrase(self, must_format("%.*f%%", has_tenths, 100 * share));
}

static const char *seconds_of(struct writer *self, double ticks) {
    double seconds = result_real_seconds(self->result, ticks);
    return phrase(self, must_format(seconds >= 999.5 ? "%.0f s" : "%.3g s", seconds));
}

static const char *path_of(struct writer *self, uint32_t path) {
    const char *names = phrase(self, path_text(&self->explanation->paths, path, NAMES_IN_A_PATH));
    return path == ROOT_PATH ? "code outside all events" : phrase(self, must_format("`%s`", names));
}

/* Of a call with its callers, or of code outside calls with its function. */
static const char *place_of(struct writer *self, const struct last_state *last) {
    const struct code *code = &self->result->code;
    const char *path = path_of(self, last->path);
    if (last->frame == NONE)
        return path;
    const char *name = phrase(self, code_text(code, code_user(code, last->frame), true));
    if (last->state == THREAD_IN_MPI)
        return phrase(self, must_format("%s, called from %s,", path, name));
    return last->path == ROOT_PATH ? name : phrase(self, must_format("%s, at %s,", path, name));
}

static const char *ranks_of(struct writer *self, const struct rank_list *list) {
    return phrase(self, rank_list_text(list));
}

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
    size_t count = cycle->ranks.count;
    char *text = must_format("%s: rank %" PRIu32, working ? "Possible deadlock" : "Deadlock", cycle->ranks.items[0]);
    for (size_t i = 0; i < count && i < NAMED_IN_A_CYCLE; i++)
        must_append(&text, "%s waits in %s for rank %" PRIu32, i == 0 ? "" : ", which",
                    place_of(self, last_state_of(self, cycle->ranks.items[i])), cycle->ranks.items[(i + 1) % count]);
    if (count > NAMED_IN_A_CYCLE)
        must_append(&text, ", and so on around a cycle of %zu ranks", count);
    say(self, text);
    if (working)
        SAY(self,
            "Another thread of rank %" PRIu32 " was still in %s. It has made no MPI call, but one could release them",
            working_rank, path_of(self, working->path));
}

static void say_expectation(struct writer *self, uint32_t rank) {
    const struct last_state *last = last_state_of(self, rank);
    for (size_t i = 0; i < last->expectations.count; i++) {
        const struct expectation *expectation = &last->expectations.items[i];
        if (!expectation->is_lacking || !has_rank(&expectation->waiting, rank))
            continue;
        SAY(self, "%s %s in %s for %s", ranks_of(self, &expectation->waiting),
            expectation->waiting.ranks.count == 1 ? "waits" : "wait", place_of(self, last),
            phrase(self, expectation_text(expectation)));
        return;
    }
}

static void say_holdup(struct writer *self, const struct rank_list *holding_up) {
    const struct last_state *last = last_state_of(self, holding_up->ranks.items[0]);
    const struct rank_list *blocked = &self->explanation->endings.blocked;
    char *text = must_format("%s %s held up by %s", ranks_of(self, blocked), blocked->ranks.count == 1 ? "is" : "are",
                             ranks_of(self, holding_up));
    if (holding_up->ranks.count > 1)
        must_append(&text, ", among them rank %" PRIu32, holding_up->ranks.items[0]);
    if (last->state == THREAD_ENDED)
        must_append(&text, ", which had already ended");
    else
        must_append(&text, ", %s in %s", last->state == THREAD_POLLING ? "which was polling" : "whose records end",
                    place_of(self, last));
    say(self, text);
}

/* Ranks that had long been in an MPI call that is not known to be blocked, or NULL. */
static const struct last_state *find_long_call(const struct result *result) {
    const struct endings *endings = &result->explanation->endings;
    for (const struct last_state *last = endings->list.items; last < endings->list.items + endings->list.count; last++)
        if (last->state == THREAD_IN_MPI && !last->is_blocked && last->shortest_ticks >= result->ticks_per_second)
            return last;
    return NULL;
}

static void say_no_hang(struct writer *self) {
    SAY(self, "The trace is incomplete, and does not show any rank waiting for something that never came");
    const struct last_state *last = find_long_call(self->result);
    if (last)
        SAY(self, "But %s had been in %s for %s when the records end, and may be stuck there",
            ranks_of(self, &last->list), place_of(self, last), seconds_of(self, (double)last->shortest_ticks));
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

/* What one call path, or one function in it, causes over all ranks. */
struct culprit {
    uint32_t path, rank_count;
    double ticks;
    const struct entry_of_time *largest;
};

static uint64_t key_of(const struct code *code, const struct entry_of_time *entry) {
    return pair_key(2 * entry->path + entry->code.is_sampled, code_function(code, entry_frame(entry)));
}

static struct culprit find_culprit(const struct code *code, const struct entries *causes) {
    struct culprit *all = must_allocate(causes->list.count, sizeof *all);
    struct map by_key = {0};
    struct culprit worst = {0};
    for (const struct entry_of_time *cause = causes->list.items; cause < causes->list.items + causes->list.count;
         cause++) {
        if (map_get(&by_key, key_of(code, cause)) == NONE)
            must_succeed(map_put(&by_key, key_of(code, cause), (uint32_t)by_key.count));
        struct culprit *own = &all[map_get(&by_key, key_of(code, cause))];
        *own = (struct culprit){cause->path, own->rank_count + 1, own->ticks + cause->ticks,
                                own->largest ? own->largest : cause};
        worst = own->ticks > worst.ticks ? *own : worst;
    }
    map_free(&by_key);
    free(all);
    return worst;
}

static const struct entry_of_time *find_on_critical_path(const struct code *code, const struct entries *critical,
                                                         const struct entry_of_time *cause) {
    for (size_t i = 0; i < critical->list.count; i++)
        if (key_of(code, &critical->list.items[i]) == key_of(code, cause))
            return &critical->list.items[i];
    return NULL;
}

/* Whether the rank's excess over the mean accounts for less than half of what the critical path has more. */
static bool is_matter_of_timing(double ratio_to_mean, const struct entry_of_time *critical) {
    return ratio_to_mean <= 1 || (critical && (ratio_to_mean - 1) * (critical->ticks - critical->imbalance_ticks) <
                                                  critical->imbalance_ticks / 2);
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
    else if (largest->ratio_to_mean > 0)
        must_append(text, ", which takes %.*f times the mean", largest->ratio_to_mean < 1.5 ? 2 : 1,
                    largest->ratio_to_mean);
}

static const char *code_of(struct writer *self, const struct entry_of_time *cause, bool with_line) {
    bool is_call = self->explanation->paths.list.items[cause->path].is_call;
    const char *name = phrase(
        self, code_text(&self->result->code, cause->code.frame, with_line && (cause->code.is_sampled || is_call)));
    if (is_call)
        return phrase(self,
                      must_format("%s, called from %s", self->explanation->paths.list.items[cause->path].name, name));
    return cause->code.is_sampled ? name
                                  : phrase(self, must_format("the code between the MPI calls made under %s", name));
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
    if (wait && cause->code.site_ticks > 0) {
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
    else if (cause->ratio_to_mean >= 1.005)
        must_append(&text, " spends %.*f times the mean", cause->ratio_to_mean < 1.5 ? 2 : 1, cause->ratio_to_mean);
    else
        must_append(&text, " is then still");
    must_append(&text, " in %s", code_of(self, cause, true));
    say(self, text);
}

/* An event says more than one function in it. Outside all events, only the functions say anything. */
static void say_cause(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    const struct code *code = &self->result->code;
    struct culprit culprit = find_culprit(code, &explanation->path_causes);
    struct culprit function = find_culprit(code, &explanation->causes);
    double least_ticks = LITTLE_SHARE * (double)explanation->sync_ticks;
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
    char *text = must_format("%s of the waiting is caused by %s",
                             share_of(self, culprit.ticks / (double)explanation->sync_ticks),
                             goes_by_code ? code_of(self, culprit.largest, false) : path_of(self, culprit.path));
    add_where(self, &text, &culprit, !goes_by_code);
    if (!is_call && is_matter_of_timing(culprit.largest->ratio_to_mean, critical))
        must_append(
            &text,
            ". That alone does not explain it: ranks take turns at being slow there, or run it one after another");
    say(self, text);
    if (is_call)
        SAY(self, "That is time inside MPI which is no wait itself: moving data, MPI's own work, or a rank that had no "
                  "core to run on");
    else if (critical && critical->imbalance_ticks >= WORTHWHILE_SHARE * explanation->critical_path.total_ticks)
        SAY(self, "Balancing it would save at most %s", seconds_of(self, critical->imbalance_ticks));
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
        SAY(self,
            "Only the threads that call MPI are compared, so this may be their wait for a rank's other threads, such "
            "as OpenMP's. `spur summary --by function` has the functions of all threads, each with its slowest rank");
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
        row_sum(&self->result->threads.table.list.items[0], QUANTITY_COLLECTIVES) == 0)
        SAY(self, "No message or collective operation was recorded");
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
    if (all_ticks == 0) {
        SAY(self, "There is no time in %s", subject);
        return;
    }
    /* In a short run, MPI's start-up would hide any amount of waiting. */
    bool is_little = sync_ticks == 0 || sync_ticks < LITTLE_SHARE * working_ticks;
    /* Threads that only compute dilute the share, and one that only listens inflates it. */
    double main_share =
        (double)explanation->main_sync_ticks / (double)(explanation->main_sync_ticks + explanation->main_work_ticks);
    bool main_waits = main_share >= LITTLE_SHARE;
    char *text = must_format("%s of %s is waiting%s", sync_ticks == 0 ? "none" : share_of(self, sync_ticks / all_ticks),
                             subject, is_little ? " for other ranks in MPI" : "");
    if (!is_little && working_ticks < (1 - NOTABLE_SHARE) * all_ticks)
        must_append(&text, " (%s without MPI's start-up and I/O)", share_of(self, sync_ticks / working_ticks));
    if (is_little && hides_waits(result))
        must_append(&text, ", as far as the trace shows; see the warnings");
    say(self, text);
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
    for (size_t i = 0; i < self.phrases.count; i++)
        free(self.phrases.items[i]);
    free(self.phrases.items);
}
