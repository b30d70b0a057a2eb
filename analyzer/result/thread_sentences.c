/* The sentences on what is lost among a rank's threads: to serial code, to imbalance, to locks and to the runtime. */
#include <inttypes.h>

#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

static double pattern_ticks(const struct writer *self, enum pattern pattern) {
    return (double)self->result->patterns[pattern].sum.whole;
}

static double loss_of(const struct writer *self, enum factor factor) {
    return 1 - efficiency_factor(&self->explanation->efficiency, factor);
}

static const struct path *path_at(const struct writer *self, const struct entry_of_time *entry) {
    return &self->explanation->paths.list.items[entry->path];
}

void say_hybrid_efficiency(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    const char *threads = phrase(self, explanation->least_threads == explanation->most_threads
                                           ? must_format("%" PRIu32 " threads", explanation->most_threads)
                                           : must_format("%" PRIu32 " to %" PRIu32 " threads",
                                                         explanation->least_threads, explanation->most_threads));
    const char *parallel = share_of(self, 1 - loss_of(self, FACTOR_PARALLEL));
    if (self->result->rank_count == 1 && loss_of(self, FACTOR_PROCESS) < 0.005)
        SAY(self, "Parallel efficiency is %s on %s", parallel, threads);
    else
        SAY(self, "Parallel efficiency is %s: %s among the ranks, times %s among a rank's %s", parallel,
            share_of(self, 1 - loss_of(self, FACTOR_PROCESS)), share_of(self, 1 - loss_of(self, FACTOR_THREAD)),
            threads);
}

/* The name of a construct has its function and line. Samples may name a function inside it. */
static const char *place_of(struct writer *self, const struct entry_of_time *entry) {
    const struct path *path = path_at(self, entry);
    if (!entry->code.is_known || (path->kind == REGION_OPENMP && (path->is_call || !entry->code.is_sampled)))
        return entry->path == ROOT_PATH ? path_of(self, ROOT_PATH)
                                        : with_file(self, phrase(self, must_format("`%s`", path->name)), entry->files);
    if (entry->code.is_sampled || path->is_call)
        return code_of(self, entry, true);
    const char *function = phrase(self, code_text(&self->result->code, entry->code.frame, false));
    return entry->path == ROOT_PATH ? phrase(self, must_format("code under %s", function))
                                    : phrase(self, must_format("`%s`", path->name));
}

/* The largest of a pattern, or NULL. */
static const struct entry_of_time *find_wait(const struct writer *self, enum pattern pattern) {
    const struct entries *waits = &self->explanation->waits;
    for (size_t i = 0; i < waits->list.count; i++)
        if (waits->list.items[i].pattern == pattern)
            return &waits->list.items[i];
    return NULL;
}

/* " in X", or ", most of all (1 s) in X". */
static void add_site(struct writer *self, char **text, enum pattern pattern) {
    const struct entry_of_time *wait = find_wait(self, pattern);
    if (!wait)
        return;
    if (wait->ticks < 0.9 * pattern_ticks(self, pattern))
        must_append(text, ", most of all (%s)", seconds_of(self, wait->ticks));
    must_append(text, " in `%s`", path_at(self, wait)->name);
    if (wait->code.is_known && path_at(self, wait)->kind != REGION_OPENMP)
        must_append(
            text, ", called from %s",
            phrase(self, code_text(&self->result->code, code_user(&self->result->code, wait->code.frame), true)));
}

/* The function if it has most of what its path causes, and else the path. */
static struct culprit find_cause(const struct writer *self, enum level level) {
    struct culprit path = find_culprit(self->result, &self->explanation->path_causes, level);
    struct culprit function = find_culprit(self->result, &self->explanation->causes, level);
    bool is_better = function.largest && function.largest->code.is_known &&
                     (path.path == ROOT_PATH || function.ticks >= path.ticks / 3);
    return is_better ? function : path;
}

static const char *thread_of(struct writer *self, const struct culprit *cause) {
    const struct entry_of_time *largest = cause->largest;
    if (largest->thread_share < DOMINANT_SHARE)
        return ", where threads take turns at being last";
    bool is_spread = largest->ticks < DOMINANT_SHARE * cause->ticks;
    double share = largest->thread_share * (is_spread ? 1 : largest->ticks / cause->ticks);
    char *text = must_format(", %son thread %" PRIu32, share < 0.9 ? "mostly " : "", largest->thread);
    if (self->result->job_rank_count > 1)
        must_append(&text, " of rank %" PRIu32 "%s", largest->rank, is_spread ? ", and on other ranks" : "");
    return phrase(self, text);
}

static bool is_notable(const struct writer *self, const struct culprit *cause) {
    double costly_ticks = (double)(self->explanation->sync_ticks - self->explanation->workless_ticks);
    return cause->largest && cause->ticks >= LITTLE_SHARE * LITTLE_SHARE * costly_ticks;
}

static void say_thread_cause(struct writer *self, double waited_ticks) {
    struct culprit cause = find_cause(self, LEVEL_THREADS);
    if (!is_notable(self, &cause) || cause.ticks < LITTLE_SHARE * waited_ticks)
        return;
    if (path_at(self, cause.largest)->is_call && region_is_of_threads(path_at(self, cause.largest)->kind))
        SAY(self, "%s of waiting is caused by threads that are slow to wake or have no core, in %s",
            seconds_of(self, cause.ticks), place_of(self, cause.largest));
    else
        SAY(self, "%s of waiting is caused by %s%s", seconds_of(self, cause.ticks), place_of(self, cause.largest),
            thread_of(self, &cause));
}

static void say_imbalance(struct writer *self) {
    enum pattern pattern =
        pattern_ticks(self, PATTERN_THREAD_BARRIER) >= self->explanation->efficiency.barrier_ticks / 2
            ? PATTERN_THREAD_BARRIER
            : PATTERN_THREAD_WAIT;
    char *text = must_format(
        "Imbalance among threads loses %s: they wait %s for %s", share_of(self, loss_of(self, FACTOR_THREAD_BALANCE)),
        seconds_of(self, pattern_ticks(self, pattern)), pattern == PATTERN_THREAD_BARRIER ? "each other" : "tasks");
    add_site(self, &text, pattern);
    if (placement_lacks_cores(&self->result->placement))
        must_append(&text, ". Their work may be even: a thread that has no core is late all the same");
    add_sentence(self, text);
    say_thread_cause(self, pattern_ticks(self, pattern));
}

static void say_locks(struct writer *self) {
    char *text = must_format("Threads wait %s for locks", seconds_of(self, pattern_ticks(self, PATTERN_LOCK)));
    add_site(self, &text, PATTERN_LOCK);
    add_sentence(self, text);
    struct culprit cause = find_cause(self, LEVEL_LOCK);
    if (is_notable(self, &cause) && cause.ticks >= LITTLE_SHARE * pattern_ticks(self, PATTERN_LOCK))
        SAY(self, "%s of waiting is caused by holding a lock in %s", seconds_of(self, cause.ticks),
            place_of(self, cause.largest));
}

static void say_scheduling(struct writer *self) {
    double runtime_ticks = (double)self->explanation->runtime_ticks;
    if (pattern_ticks(self, PATTERN_LOCK) >= runtime_ticks / 2)
        say_locks(self);
    if (runtime_ticks >= pattern_ticks(self, PATTERN_LOCK) / 2)
        SAY(self,
            "%s go to the thread runtime itself: to starting and waking threads, which counts where regions are short "
            "or threads have no core",
            seconds_of(self, runtime_ticks));
}

/* The waits for threads that are not for work. */
static double joining_ticks(const struct writer *self) {
    return pattern_ticks(self, PATTERN_THREAD_WAIT) - (double)self->explanation->workless_ticks;
}

/* While the main thread is in MPI, the loss is among the ranks. */
static void say_serial_code(struct writer *self) {
    const struct entries *idle = &self->explanation->idle;
    const struct entry_of_time *serial = NULL;
    double serial_ticks = 0;
    for (const struct entry_of_time *entry = idle->list.items; entry < idle->list.items + idle->list.count; entry++) {
        bool is_work = !path_at(self, entry)->is_call || path_at(self, entry)->is_io;
        serial = serial || !is_work ? serial : entry;
        serial_ticks += is_work ? entry->ticks : 0;
    }
    const struct efficiency *efficiency = &self->explanation->efficiency;
    double loss = loss_of(self, FACTOR_SERIAL_REGION);
    double lost_ticks = loss * efficiency->thread_count * efficiency->mean_useful_ticks;
    if (serial && serial_ticks >= lost_ticks / 2) {
        SAY(self, "Serial code loses %s: other threads have no work for %s while one is in %s", share_of(self, loss),
            seconds_of(self, serial->ticks), place_of(self, serial));
        return;
    }
    SAY(self,
        "%s is lost while fewer threads are at work than at other times: some start late, end early or wait for a "
        "signal",
        share_of(self, loss));
    if (loss_of(self, FACTOR_THREAD_BALANCE) < LITTLE_SHARE)
        say_thread_cause(self, joining_ticks(self));
}

/* Where one thread works at a time, the others' waits for it are as the program is meant. */
static void say_turns(struct writer *self) {
    double least_ticks = LITTLE_SHARE * (double)self->explanation->time_ticks;
    if (joining_ticks(self) > least_ticks) {
        SAY(self, "Threads work one at a time, and wait %s for each other", seconds_of(self, joining_ticks(self)));
        say_thread_cause(self, joining_ticks(self));
    }
    if (pattern_ticks(self, PATTERN_LOCK) > least_ticks)
        say_locks(self);
}

void say_thread_losses(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    struct {
        enum factor factor;
        void (*say)(struct writer *self);
    } losses[] = {{FACTOR_SERIAL_REGION, say_serial_code},
                  {FACTOR_THREAD_BALANCE, say_imbalance},
                  {FACTOR_SCHEDULING, say_scheduling}};
    for (size_t left = explanation->most_threads > 1 ? LENGTH(losses) : 0; left > 0; left--) {
        size_t worst = 0;
        for (size_t i = 1; i < left; i++)
            worst = loss_of(self, losses[i].factor) > loss_of(self, losses[worst].factor) ? i : worst;
        if (loss_of(self, losses[worst].factor) >= LITTLE_SHARE)
            losses[worst].say(self);
        losses[worst] = losses[left - 1];
    }
    if (explanation->most_threads == 1)
        say_turns(self);
    if ((double)explanation->workless_ticks > LITTLE_SHARE * (double)explanation->time_ticks)
        SAY(self,
            "Threads other than the main ones wait %s to be given work. The tables count that as waiting, and list "
            "what ran meanwhile apart from the causes",
            seconds_of(self, (double)explanation->workless_ticks));
}
