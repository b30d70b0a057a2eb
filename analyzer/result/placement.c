/* The kernel gives a thread's totals, and its records how long it computed. Those bound how much of the compute ran.
 * Samples narrow the bounds, since each lies inside a call or outside. */
#include "analyzer/result/placement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/model/cpu_set.h"

/* Samples that stand for less of a thread's CPU time, as in a pause, do not say how it divides. */
#define SAMPLED_SHARE 0.7

static double clamp(double value, double least, double most) {
    return fmax(fmin(value, most), least);
}

/* Two standard deviations, and never less than two samples. */
static double sampling_error_s(const struct recorded_times *recorded) {
    double share = recorded->sampled_compute_s / recorded->sampled_s;
    double count = (double)recorded->sample_count;
    return recorded->sampled_s > 0 ? 2 * recorded->sampled_s / count * sqrt(count * share * (1 - share) + 1) : 0;
}

/* MPI polls, and all other calls sleep sooner or later, so those take the blocked time before compute does. */
static double guess_compute_ran_s(const struct cpu_times *times, const struct recorded_times *recorded) {
    double sleepers_s = times->time_s - times->compute_s - recorded->mpi_s;
    double runnable_s = times->ran_s + fmax(times->queued_s, 0);
    double blocked_s = clamp(times->time_s - runnable_s - sleepers_s, 0, times->compute_s);
    return runnable_s > 0 ? (times->compute_s - blocked_s) * times->ran_s / runnable_s : 0;
}

static void divide_compute(struct cpu_times *times, const struct recorded_times *recorded) {
    double ran_s = times->ran_s;
    double compute_s = times->compute_s = fmin(recorded->compute_s, times->time_s);
    double rest_s = times->time_s - compute_s;
    double most_blocked_s = fmax(times->blocked_s - recorded->start_up_blocked_s, 0);
    double most_s = fmin(ran_s, compute_s);
    double least_s = clamp(compute_s - times->queued_s - most_blocked_s, fmax(ran_s - rest_s, 0), most_s);
    least_s = isnan(times->queued_s) ? fmax(ran_s - rest_s, 0) : least_s;
    double scale = recorded->sampled_s > ran_s ? ran_s / recorded->sampled_s : 1;
    double error_s = sampling_error_s(recorded);
    bool is_sampled = recorded->sampled_s > 0 && recorded->sampled_s >= SAMPLED_SHARE * ran_s;
    bool has_enough_samples = is_sampled && error_s <= most_s / 3;
    least_s = clamp(scale * recorded->sampled_compute_s - error_s, least_s, most_s);
    most_s = clamp(ran_s - scale * (recorded->sampled_s - recorded->sampled_compute_s) + error_s, least_s, most_s);
    double own_s = clamp(has_enough_samples ? ran_s * recorded->sampled_compute_s / recorded->sampled_s
                                            : guess_compute_ran_s(times, recorded),
                         least_s, most_s);
    times->compute_ran_s = own_s;
    times->margin_s = fmin(fmax(own_s - least_s, most_s - own_s) + recorded->doubt_s, compute_s);
    times->spinning_s = fmin(is_sampled ? ran_s * recorded->sampled_runtime_s / recorded->sampled_s : ran_s,
                             fmin(ran_s - own_s, recorded->runtime_s));
    if (isnan(times->queued_s))
        return;
    /* A thread is as often without a core in its compute as elsewhere, as far as the totals allow. */
    double off_s = compute_s - own_s;
    double queued_s =
        fmin(ran_s > 0 ? times->queued_s * own_s / ran_s : 0, times->queued_s - recorded->start_up_queued_s);
    queued_s = fmax(queued_s, fmax(off_s - most_blocked_s, times->queued_s - (rest_s - (ran_s - own_s))));
    times->compute_queued_s = clamp(queued_s, 0, fmin(off_s, times->queued_s));
    times->compute_blocked_s = off_s - times->compute_queued_s;
    times->least_compute_blocked_s =
        fmax(fmax(compute_s - most_s - times->queued_s, times->blocked_s - rest_s) - recorded->doubt_s, 0);
}

void cpu_times_divide(struct cpu_times *times, const struct recorded_times *recorded) {
    /* The three are read one after the other, and a wait for a core counts only once it has ended. */
    double ran_s = fmin(times->ran_s, times->time_s);
    double queued_s = isnan(times->queued_s) ? NAN : fmin(times->queued_s, times->time_s - ran_s);
    *times = (struct cpu_times){times->time_s, ran_s, queued_s, times->time_s - ran_s - queued_s, NAN, NAN, NAN, NAN,
                                NAN,           NAN,   NAN};
    if (recorded)
        divide_compute(times, recorded);
        /* Differences leave crumbs far below what was measured. */
#define X(name) times->name = fabs(times->name) < 1e-10 ? 0 : times->name;
    CPU_TIMES(X)
#undef X
}

void cpu_times_add(struct cpu_times *sum, const struct cpu_times *more) {
    struct cpu_times known = *more;
    if (isnan(more->compute_s))
        known = (struct cpu_times){more->time_s, more->ran_s, more->queued_s, .blocked_s = more->blocked_s};
#define X(name) sum->name += known.name;
    CPU_TIMES(X)
#undef X
}

double cpu_times_percent(const struct cpu_times *times, double part_s) {
    return times->margin_s < times->compute_s / 2 ? 100 * part_s / times->compute_s : NAN;
}

static void add_up_rank(struct placement *self, struct placed_rank *rank) {
    struct cpu_set cpus = {{0}};
    for (size_t i = rank->first_thread; i < rank->end_thread; i++) {
        const struct placed_thread *thread = &self->threads.items[i];
        if (thread->schedule->is_of_runtime)
            continue;
        struct cpu_set own = cpus_of_list(thread->schedule->cpus);
        cpus_add(&cpus, &own);
        rank->thread_count += thread->schedule->thread_count;
        cpu_times_add(&rank->times, &thread->times);
    }
    char list[CPU_LIST_BYTES];
    cpus_write_list(&cpus, list);
    rank->cpus = must_copy(list);
    if (rank->is_selected)
        cpu_times_add(&self->total, &rank->times);
}

/* Each process has counted the cores that it was given. Where each was given others, they add up. */
static void count_cores(const struct placement *self, struct placed_host *host) {
    struct cpu_set usable = {{0}};
    struct cpu_set narrowly_bound = {{0}};
    double cpus_per_core = 1;
    for (size_t i = 0; i < host->ranks.count; i++) {
        const struct placed_rank *rank = &self->ranks.items[host->ranks.items[i]];
        const struct process_placement *process = rank->process;
        struct cpu_set cpuset = cpus_of_list(process->cpus);
        struct cpu_set bound = cpus_of_list(rank->cpus);
        cpus_add(&usable, &cpuset);
        cpus_per_core = fmax(process->core_count ? (double)cpus_count(&cpuset) / process->core_count : 1, 1);
        if (cpus_count(&bound) <= process->given_core_count * cpus_per_core || !cpus_include(&bound, &cpuset))
            cpus_add(&narrowly_bound, &bound);
        host->core_count = (uint32_t)later(host->core_count, earlier(process->given_core_count, MAX_CPUS));
        host->quota_cpus = process->quota_millicpus ? fmax(host->quota_cpus, (double)process->quota_millicpus / 1000)
                                                    : host->quota_cpus;
    }
    host->core_count = (uint32_t)fmax(host->core_count, ceil(cpus_count(&narrowly_bound) / cpus_per_core));
    host->cpu_count = (uint32_t)fmin(round(host->core_count * cpus_per_core), cpus_count(&usable));
}

void placement_finish(struct placement *self, const struct definitions *definitions) {
    struct names hosts = {0};
    for (uint32_t place = 0; place < self->ranks.count; place++) {
        struct placed_rank *rank = &self->ranks.items[place];
        const char *name = definitions->ranks.items[rank->rank].host;
        add_up_rank(self, rank);
        must_succeed((rank->host = names_add(&hosts, 0, name)) != NONE);
        if (rank->host == self->hosts.count)
            *MUST_ADD(&self->hosts) = (struct placed_host){name, .quota_cpus = NAN};
        struct placed_host *host = &self->hosts.items[rank->host];
        *MUST_ADD(&host->ranks) = place;
        host->is_selected |= rank->is_selected;
        host->peak_bytes += rank->process->peak_bytes;
        cpu_times_add(&host->times, &rank->times);
    }
    names_free(&hosts);
    for (size_t i = 0; i < self->hosts.count; i++)
        count_cores(self, &self->hosts.items[i]);
    placement_judge(self);
    placement_put_in_words(self);
}

const char *placement_kind_key(enum placement_kind kind) {
    static const char *const keys[] = {
#define X(name, key) key,
        PLACEMENT_KINDS(X)
#undef X
    };
    return keys[kind];
}

const struct placement_finding *placement_find(const struct placement *self, enum placement_kind kind) {
    for (size_t i = 0; i < self->findings.count; i++)
        if (self->findings.items[i].kind == kind)
            return &self->findings.items[i];
    return NULL;
}

double placement_excess_blocked_s(const struct placement *self, uint32_t rank) {
    double own_s = 0;
    double sum_s = 0;
    double count = 0;
    for (const struct placed_rank *each = self->ranks.items; each < self->ranks.items + self->ranks.count; each++) {
        const struct placed_thread *main = &self->threads.items[each->first_thread];
        if (!each->is_selected || main->schedule->thread != 0)
            continue;
        own_s = each->rank == rank ? main->times.least_compute_blocked_s : own_s;
        sum_s += main->times.least_compute_blocked_s;
        count++;
    }
    return own_s - sum_s / count;
}

bool placement_ends_early(const struct placement *self) {
    return self->unread_s > self->read_s / 10 && self->unread_s > 0.05;
}

bool placement_lacks_cores(const struct placement *self) {
    return self->findings.count > 0 && self->findings.items[0].kind <= PLACEMENT_CONTENTION;
}

bool placement_key_means_lack(const char *key) {
    for (int kind = 0; key && kind < PLACEMENT_CONTENTION; kind++)
        if (strcmp(key, placement_kind_key(kind)) == 0)
            return true;
    return false;
}

void placement_free(struct placement *self) {
    for (size_t i = 0; i < self->ranks.count; i++)
        free(self->ranks.items[i].cpus);
    for (size_t i = 0; i < self->hosts.count; i++)
        free(self->hosts.items[i].ranks.items);
    for (size_t i = 0; i < self->findings.count; i++) {
        free(self->findings.items[i].ranks.ranks.items);
        free(self->findings.items[i].text);
        free(self->findings.items[i].advice);
    }
    free(self->threads.items);
    free(self->ranks.items);
    free(self->hosts.items);
    free(self->findings.items);
    *self = (struct placement){0};
}
