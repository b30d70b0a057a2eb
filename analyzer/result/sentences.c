/* The plain sentences that open `spur waits`. Each says only what the numbers show. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/result.h"
#include "formats/base/must.h"

/* Below the first share of waiting a run is healthy. From the second, communication or polling is worth a word. */
#define HEALTHY_SHARE 0.05
#define NOTABLE_SHARE 0.2
/* A rank with this share of what a path causes is named as the culprit. */
#define DOMINANT_SHARE 0.6

enum { NAMES_IN_A_PATH = 3, NAMED_IN_A_CYCLE = 4 };

struct writer {
    const struct result *result;
    struct explanation *explanation;
    FILE *out;
    char *text;
    size_t size;
};

static FILE *begin(struct writer *self) {
    return self->out = must(open_memstream(&self->text, &self->size));
}

static void end(struct writer *self) {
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

static const struct place *place_of(const struct writer *self, uint32_t rank) {
    return &self->explanation->endings.places.items[self->explanation->endings.place_of_rank[rank]];
}

static void say_deadlock(struct writer *self, const struct rank_list *cycle) {
    FILE *out = begin(self);
    size_t count = cycle->ranks.count;
    fprintf(out, "Deadlock: rank %" PRIu32, cycle->ranks.items[0]);
    for (size_t i = 0; i < count && i < NAMED_IN_A_CYCLE; i++) {
        fputs(i == 0 ? " waits in " : ", which waits in ", out);
        write_path(self, place_of(self, cycle->ranks.items[i])->path);
        fprintf(out, " for rank %" PRIu32, cycle->ranks.items[(i + 1) % count]);
    }
    if (count > NAMED_IN_A_CYCLE)
        fprintf(out, ", and so on around a cycle of %zu ranks", count);
    end(self);
}

static void say_expectation(struct writer *self, const struct place *place) {
    for (size_t i = 0; i < place->expectations.count; i++) {
        const struct expectation *expectation = &place->expectations.items[i];
        if (!expectation->is_lacking)
            continue;
        FILE *out = begin(self);
        rank_list_write(out, &expectation->waiting);
        fputs(expectation->waiting.ranks.count == 1 ? " waits in " : " wait in ", out);
        write_path(self, place->path);
        fputs(" for ", out);
        expectation_write(out, expectation);
        end(self);
        return;
    }
}

static void say_holdup(struct writer *self, const struct rank_list *holding_up) {
    const struct place *place = place_of(self, holding_up->ranks.items[0]);
    FILE *out = begin(self);
    rank_list_write(out, &self->explanation->endings.blocked);
    fputs(self->explanation->endings.blocked.ranks.count == 1 ? " is held up by " : " are held up by ", out);
    rank_list_write(out, holding_up);
    if (holding_up->ranks.count > 1)
        fprintf(out, ". Rank %" PRIu32, holding_up->ranks.items[0]);
    else
        fputs(", which", out);
    if (place->state == THREAD_ENDED) {
        fputs(" had already ended", out);
    } else {
        fputs(place->state == THREAD_POLLING ? " was polling in " : " was last in ", out);
        write_path(self, place->path);
    }
    end(self);
}

static void say_endings(struct writer *self) {
    const struct endings *endings = &self->explanation->endings;
    if (endings->deadlocks.count > 0)
        say_deadlock(self, &endings->deadlocks.items[0]);
    else if (endings->holding_up.ranks.count > 0)
        say_holdup(self, &endings->holding_up);
    if (endings->places.items[0].is_blocked) {
        say_expectation(self, &endings->places.items[0]);
    } else {
        fputs("The trace is incomplete, and does not show any rank waiting for something that never came", begin(self));
        end(self);
    }
}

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
    if (!culprit.largest || culprit.ticks < HEALTHY_SHARE * (double)explanation->sync_ticks)
        return;
    const struct entry_of_time *critical = find_on_critical_path(explanation, culprit.path);
    bool is_mpi = explanation->paths.list.items[culprit.path].is_mpi;
    FILE *out = begin(self);
    write_share(out, culprit.ticks / (double)explanation->sync_ticks);
    fputs(" of the waiting is caused by ", out);
    write_path(self, culprit.path);
    write_where(out, &culprit, self->result->trace_rank_count,
                !is_mpi && is_matter_of_timing(culprit.largest->ratio_to_mean, critical));
    end(self);
    if (is_mpi) {
        fputs("That is time inside MPI which is no wait itself: moving data, MPI's own work, or a rank that had no "
              "core to run on",
              begin(self));
        end(self);
    } else if (critical && critical->imbalance_ticks > 0) {
        fputs("Balancing it would save at most ", begin(self));
        write_seconds(self, critical->imbalance_ticks);
        end(self);
    }
    if (culprit.path == ROOT_PATH) {
        fputs("To see which code that is, mark its parts with SPUR_SECTION", begin(self));
        end(self);
    }
}

static void say_share(struct writer *self, const char *before, double share, const char *after) {
    fputs(before, begin(self));
    write_share(self->out, share);
    fputs(after, self->out);
    end(self);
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

/* Waits that cannot be found count as comm, so a trace that lacks partners is never called healthy. */
static bool hides_waits(const struct result *result) {
    const struct finding *found = result->findings.of;
    return !findings_leave_complete(&result->findings) || found[FINDING_UNMATCHED_MESSAGES].count > 0 ||
           found[FINDING_UNMATCHED_COLLECTIVES].count > 0 || found[FINDING_NO_MPI].count > 0 ||
           found[FINDING_NO_EVENTS].count > 0;
}

static void say_waiting(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    const struct result *result = self->result;
    const char *subject = result_is_selection(result) ? "the selection" : "the run";
    double all_ticks = (double)explanation->time_ticks;
    double working_ticks = all_ticks - (double)explanation->mpi_other_ticks;
    double sync_ticks = (double)explanation->sync_ticks;
    double comm = (double)explanation->comm_ticks / working_ticks;
    FILE *out = begin(self);
    if (all_ticks == 0) {
        fprintf(out, "There is no time in %s", subject);
        end(self);
        return;
    }
    /* In a short run, MPI's start-up would hide any amount of waiting. */
    bool is_little = sync_ticks == 0 || sync_ticks < HEALTHY_SHARE * working_ticks;
    bool is_healthy = is_little && !(comm >= NOTABLE_SHARE) && working_ticks >= all_ticks / 2 && !hides_waits(result);
    if (is_healthy)
        fprintf(out, "%s is healthy: ", subject);
    if (sync_ticks == 0)
        fputs("none", out);
    else
        write_share(out, sync_ticks / all_ticks);
    fprintf(out, " of %s is waiting", is_healthy ? "it" : subject);
    if (!is_little && working_ticks < (1 - NOTABLE_SHARE) * all_ticks) {
        fputs(" (", out);
        write_share(out, sync_ticks / working_ticks);
        fputs(" without MPI's start-up and I/O)", out);
    }
    if (is_little && hides_waits(result))
        fputs(", as far as the trace shows; see the warnings", out);
    end(self);
    if (!is_little) {
        say_cause(self);
        say_unexplained(self);
    }
    if (comm >= NOTABLE_SHARE)
        say_share(self, "", (double)explanation->comm_ticks / all_ticks,
                  " of the time is in MPI without a known wait: moving data, or the calls' own overhead");
    if (is_little && working_ticks < all_ticks / 2)
        say_share(self, "", 1 - working_ticks / all_ticks, " of the time is MPI's start-up, shutdown and file I/O");
}

void result_explain_in_words(struct result *result) {
    struct writer self = {.result = result, .explanation = result->explanation};
    if (self.explanation->endings.places.count > 0)
        say_endings(&self);
    say_waiting(&self);
}
