/* What is wrong with a placement. Threads lack cores by their own fault only while more of them are runnable than there
 * are CPUs that they may use. Other programs lengthen the waits for a core, but leave that count as it is. Readings are
 * means over a second or more, so a team of OpenMP, whose threads work at the same moments, counts by its size. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/result/placement.h"
#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/model/cpu_set.h"

/* A thread is active while it is runnable for the first share of the time, and busy from the second. */
#define ACTIVE_SHARE 0.05
#define BUSY_SHARE (1.0 / 3)
/* Nothing is told that lasts less than both of these. */
#define LEAST_S 0.1
#define LEAST_SHARE_OF_RUN 0.1
/* Of the time in which threads are runnable, they must lack a core for the first share to be called too many, and for
 * the second without being that. */
#define CROWDED_QUEUE_SHARE 0.05
#define CONTENDED_QUEUE_SHARE 0.2
/* CPUs that run for this share of the time are taken to be full. */
#define FULL_SHARE 0.8
/* Of compute. */
#define BLOCKED_SHARE 0.25
/* Cores are unused from that share on, in a run that is long enough to be more than a trial. */
#define UNUSED_SHARE 0.25
#define LEAST_UNUSED_S 1.0

enum { MOST_AFFINITIES = 1024 };

struct member {
    const struct placed_thread *thread;
    uint32_t rank, affinity; /* places; the second may be NONE */
    bool is_in_team;
};

struct affinity {
    struct cpu_set cpus;
    const struct schedule *schedule; /* one that has it */
    bool is_told;
};

struct judging {
    struct placement *placement;
    struct placement_finding found[PLACEMENT_KIND_COUNT];
    /* The host at hand. */
    uint32_t place;
    struct placed_host *host;
    double duration_s;
    VECTOR(struct member) members; /* its threads, by rank */
    VECTOR(struct affinity) affinities;
    bool may_crowd; /* some CPUs have more active threads than that */
};

/* In threads: the mean over a stretch of time, or its change. */
struct load {
    double runnable, ran;
    double hidden; /* what may be runnable besides, where the kernel does not say */
    double busy, active;
    double together; /* those that are busy, or active in a team */
};

struct load_change {
    double at_s;
    struct load by;
};

struct load_changes {
    VECTOR(struct load_change) list;
};

/* Of the time in which a thread was runnable between two readings, the selection has on average `runnable` of its
 * `inside_us`. It may have less, by as much as fits into the period beyond its edge. Gives the share that is sure. */
static double sure_share(const struct placed_thread *thread, double runnable, double count, double length_us,
                         double inside_us) {
    double room_us = fmin(length_us - inside_us, (double)thread->period_us) * (count - runnable);
    return room_us > 0 ? fmax(1 - room_us / (runnable * inside_us), 0) : 1;
}

static struct load load_between(const struct judging *self, const struct member *member, struct schedule_reading from,
                                struct schedule_reading to, uint64_t inside_us, double *unsure_s) {
    const struct placed_thread *thread = member->thread;
    const struct schedule *schedule = thread->schedule;
    double length_us = (double)(to.at_us - from.at_us);
    double ran = (double)(to.ran_us - from.ran_us) / length_us;
    double runnable = ran + (schedule->knows_queue ? (double)(to.queued_us - from.queued_us) / length_us : 0);
    double count = schedule->thread_count > 1 ? ceil(runnable) : 1;
    runnable = fmin(runnable, count);
    bool is_active = runnable >= ACTIVE_SHARE || thread->is_worker;
    double sure = sure_share(thread, runnable, count, length_us, (double)inside_us);
    *unsure_s += (1 - sure) * runnable * (double)inside_us / 1e6;
    runnable *= sure;
    ran *= sure;
    /* These are meant to run side by side. Some kernels do not count the time for which a quota holds them back. */
    bool may_hide = (thread->is_worker || schedule->thread == 0) && ran >= ACTIVE_SHARE &&
                    (!schedule->knows_queue || self->host->quota_cpus < self->host->cpu_count);
    bool is_busy = runnable >= BUSY_SHARE || may_hide;
    return (struct load){
        is_busy ? runnable : 0,      ran,
        may_hide ? 1 - runnable : 0, is_busy ? count : 0,
        is_active ? count : 0,       is_busy || (member->is_in_team && runnable >= ACTIVE_SHARE) ? count : 0};
}

/* Gives the seconds for which it may have been runnable only outside the selection. */
static double add_changes(const struct judging *self, const struct member *member, struct load_changes *changes) {
    const struct placed_rank *rank = &self->placement->ranks.items[member->rank];
    const struct schedule *schedule = member->thread->schedule;
    double unsure_s = 0;
    for (size_t i = 1; i < schedule->readings.count; i++) {
        struct schedule_reading from = schedule->readings.items[i - 1];
        struct schedule_reading to = schedule->readings.items[i];
        uint64_t from_us = later(from.at_us, rank->from_us);
        uint64_t to_us = earlier(to.at_us, rank->to_us);
        struct load load =
            from_us < to_us ? load_between(self, member, from, to, to_us - from_us, &unsure_s) : (struct load){0};
        if (load.active == 0)
            continue;
        *MUST_ADD(&changes->list) = (struct load_change){rank->start_s + (double)from_us / 1e6, load};
        *MUST_ADD(&changes->list) =
            (struct load_change){rank->start_s + (double)to_us / 1e6,
                                 {-load.runnable, -load.ran, -load.hidden, -load.busy, -load.active, -load.together}};
    }
    return unsure_s;
}

static int compare_changes(const void *left, const void *right) {
    return COMPARE(((const struct load_change *)left)->at_s, ((const struct load_change *)right)->at_s);
}

/* The threads that can run only on some CPUs. */
struct crowd {
    double crowded_s;     /* in which they were too many for those */
    double busy;          /* their mean number in that time */
    double outnumbered_s; /* in which more were active than that, however seldom they ran */
    uint32_t most_busy, most_active;
    double ran_s, queued_s;
    bool has_team;
    struct rank_list ranks; /* places of those with a busy thread */
};

/* A damaged trace may have any number. */
static double clamp_count(double count) {
    return fmin(count, MAX_LOCATIONS);
}

static double queue_share(const struct crowd *crowd) {
    return crowd->queued_s / (crowd->ran_s + crowd->queued_s);
}

static bool lasts(const struct judging *self, double seconds) {
    return seconds >= fmax(LEAST_S, LEAST_SHARE_OF_RUN * self->duration_s);
}

static void sweep(const struct judging *self, struct load_changes *changes, double capacity, struct crowd *crowd) {
    bool has_queued = crowd->has_team && queue_share(crowd) >= CONTENDED_QUEUE_SHARE && lasts(self, crowd->queued_s);
    double too_many = capacity + fmin(capacity / 4, 0.5);
    struct load now = {0};
    sort_items(changes->list.items, changes->list.count, sizeof *changes->list.items, compare_changes);
    for (size_t i = 0; i + 1 < changes->list.count; i++) {
        struct load by = changes->list.items[i].by;
        now = (struct load){now.runnable + by.runnable, now.ran + by.ran,       now.hidden + by.hidden,
                            now.busy + by.busy,         now.active + by.active, now.together + by.together};
        double length_s = changes->list.items[i + 1].at_s - changes->list.items[i].at_s;
        bool is_crowded = now.runnable >= too_many ||
                          (now.runnable + now.hidden >= too_many && now.ran >= FULL_SHARE * capacity) ||
                          (has_queued && now.together > capacity);
        crowd->crowded_s += is_crowded ? length_s : 0;
        crowd->outnumbered_s += now.active > capacity ? length_s : 0;
        crowd->busy += is_crowded ? now.together * length_s : 0;
        crowd->most_busy = length_s > 0 ? (uint32_t)clamp_count(fmax(crowd->most_busy, now.busy)) : crowd->most_busy;
        crowd->most_active =
            length_s > 0 ? (uint32_t)clamp_count(fmax(crowd->most_active, now.active)) : crowd->most_active;
    }
    crowd->busy = crowd->crowded_s > 0 ? clamp_count(round(crowd->busy / crowd->crowded_s)) : 0;
}

static bool is_within(const struct judging *self, const struct member *member, const struct affinity *affinity) {
    return !affinity ||
           (member->affinity != NONE && cpus_include(&affinity->cpus, &self->affinities.items[member->affinity].cpus));
}

/* Without an affinity, that of all the host's threads. The caller frees its ranks. */
/* MPI's threads wake now and then, and may wait for a core when they do. They need none of their own. */
static bool only_wakes(const struct judging *self, const struct placed_thread *thread) {
    return thread->schedule->is_of_runtime &&
           !lasts(self, (thread->times.ran_s + fmax(thread->times.queued_s, 0)) / BUSY_SHARE);
}

static struct crowd find_crowd(struct judging *self, const struct affinity *affinity, double capacity) {
    struct crowd crowd = {0};
    struct load_changes changes = {0};
    for (const struct member *each = self->members.items; each < self->members.items + self->members.count; each++) {
        if (!is_within(self, each, affinity) || only_wakes(self, each->thread))
            continue;
        size_t first = changes.list.count;
        double unsure_s = add_changes(self, each, &changes);
        bool is_busy = false;
        for (size_t i = first; i < changes.list.count; i++)
            is_busy |= changes.list.items[i].by.together > 0;
        size_t count = crowd.ranks.ranks.count;
        if (is_busy && (count == 0 || crowd.ranks.ranks.items[count - 1] != each->rank))
            *MUST_ADD(&crowd.ranks.ranks) = each->rank;
        crowd.has_team |= each->is_in_team;
        const struct cpu_times *times = &each->thread->times;
        double sure = unsure_s > 0 ? fmax(1 - unsure_s / (times->ran_s + fmax(times->queued_s, 0)), 0) : 1;
        crowd.ran_s += sure * times->ran_s;
        crowd.queued_s += sure * times->queued_s;
    }
    sweep(self, &changes, capacity, &crowd);
    self->may_crowd |= lasts(self, crowd.outnumbered_s);
    free(changes.list.items);
    return crowd;
}

/* Nothing is noted unless one of the ranks, which are places, is selected. */
static void note(struct judging *self, enum placement_kind kind, const struct rank_list *ranks, double lost_s,
                 struct placement_example example) {
    struct placement_finding *finding = &self->found[kind];
    size_t before = finding->ranks.ranks.count;
    for (size_t i = 0; i < ranks->ranks.count; i++)
        if (self->placement->ranks.items[ranks->ranks.items[i]].is_selected)
            *MUST_ADD(&finding->ranks.ranks) = self->placement->ranks.items[ranks->ranks.items[i]].rank;
    if (finding->ranks.ranks.count == before)
        return;
    finding->host_count += before == 0 || finding->last_host != self->place;
    finding->last_host = self->place;
    finding->lost_s += lost_s;
    if (before > 0 && !(lost_s > finding->example_lost_s))
        return;
    example.host = self->place;
    example.rank = ranks->ranks.items[0];
    example.rank_count = (uint32_t)ranks->ranks.count;
    finding->example = example;
    finding->example_lost_s = lost_s;
}

static void list_members(struct judging *self) {
    struct names lists = {0};
    double first_s = INFINITY;
    double last_s = -INFINITY;
    self->members.count = self->affinities.count = 0;
    for (size_t i = 0; i < self->host->ranks.count; i++) {
        const struct placed_rank *rank = &self->placement->ranks.items[self->host->ranks.items[i]];
        first_s = fmin(first_s, rank->start_s + (double)rank->from_us / 1e6);
        last_s = fmax(last_s, rank->start_s + (double)rank->to_us / 1e6);
        bool has_workers = false;
        for (size_t k = rank->first_thread; k < rank->end_thread; k++)
            has_workers |= self->placement->threads.items[k].is_worker;
        for (size_t k = rank->first_thread; k < rank->end_thread; k++) {
            const struct placed_thread *thread = &self->placement->threads.items[k];
            const char *list = thread->schedule->cpus;
            uint32_t affinity = names_find(&lists, 0, list);
            if (affinity == NONE && *list && lists.list.count < MOST_AFFINITIES) {
                must_succeed((affinity = names_add(&lists, 0, list)) != NONE);
                *MUST_ADD(&self->affinities) = (struct affinity){cpus_of_list(list), thread->schedule, false};
            }
            *MUST_ADD(&self->members) =
                (struct member){thread, self->host->ranks.items[i], affinity,
                                thread->is_worker || (has_workers && thread->schedule->thread == 0)};
        }
    }
    self->duration_s = last_s - first_s;
    names_free(&lists);
}

static bool includes_told(const struct judging *self, const struct affinity *affinity) {
    for (size_t i = 0; i < self->affinities.count; i++)
        if (self->affinities.items[i].is_told && cpus_include(&affinity->cpus, &self->affinities.items[i].cpus))
            return true;
    return false;
}

static bool is_whole_rank(const struct judging *self, const struct affinity *affinity, uint32_t rank) {
    for (const struct member *each = self->members.items; each < self->members.items + self->members.count; each++) {
        const struct cpu_times *times = &each->thread->times;
        if (each->rank == rank && !is_within(self, each, affinity) &&
            times->ran_s + fmax(times->queued_s, 0) >= BUSY_SHARE * self->duration_s)
            return false;
    }
    return true;
}

/* Two hardware threads of a core are too few for two threads only while other cores have none. True if the crowd is
 * all that the host's is. */
static bool judge_binding(struct judging *self, struct affinity *affinity, const struct crowd *all,
                          bool is_oversubscribed) {
    const struct placed_host *host = self->host;
    uint32_t core_count = (uint32_t)later(affinity->schedule->core_count, 1);
    uint32_t cpu_count = cpus_count(&affinity->cpus);
    bool counts_cores = all->most_busy <= host->core_count && core_count < cpu_count;
    bool has_all = cpu_count >= host->cpu_count;
    if ((has_all && core_count > 1) || includes_told(self, affinity))
        return false;
    struct crowd crowd = find_crowd(self, affinity, counts_cores ? core_count : cpu_count);
    bool is_own = crowd.ranks.ranks.count == 1;
    bool could_have_more =
        is_own && self->placement->ranks.items[crowd.ranks.ranks.items[0]].process->core_count > core_count;
    affinity->is_told = lasts(self, crowd.crowded_s) &&
                        (counts_cores || !(queue_share(&crowd) < CROWDED_QUEUE_SHARE)) &&
                        (is_own ? !has_all || could_have_more : !has_all && !is_oversubscribed);
    if (affinity->is_told)
        note(self, is_own ? PLACEMENT_NARROW_BINDING : PLACEMENT_SHARED_CORES, &crowd.ranks, crowd.queued_s,
             (struct placement_example){.thread_count = (uint32_t)crowd.busy,
                                        .core_count = core_count,
                                        .cpus = affinity->schedule->cpus,
                                        .share = queue_share(&crowd),
                                        .is_inherited = has_all,
                                        .is_whole_rank =
                                            is_own && is_whole_rank(self, affinity, crowd.ranks.ranks.items[0])});
    free(crowd.ranks.ranks.items);
    return affinity->is_told && has_all;
}

/* The narrowest come first. True if it has told of any. */
static bool judge_bindings(struct judging *self, const struct crowd *all, bool *is_oversubscribed) {
    bool has_told = false;
    for (uint32_t size = 1, next = NONE; size != NONE; size = next, next = NONE) {
        for (struct affinity *each = self->affinities.items; each < self->affinities.items + self->affinities.count;
             each++) {
            uint32_t own = cpus_count(&each->cpus);
            next = own > size && own < next ? own : next;
            if (own == size && judge_binding(self, each, all, *is_oversubscribed))
                *is_oversubscribed = false;
            has_told |= each->is_told;
        }
    }
    return has_told;
}

/* A program that was started by itself and has one thread is not meant to fill a machine. */
static void judge_unused_cores(struct judging *self, const struct crowd *all) {
    const struct placed_host *host = self->host;
    uint32_t core_count = (uint32_t)fmin(host->core_count, host->quota_cpus);
    bool is_parallel = all->most_busy > 1;
    double process_ran_s = 0;
    double threads_ran_s = 0;
    for (size_t i = 0; i < host->ranks.count; i++) {
        const struct placed_rank *rank = &self->placement->ranks.items[host->ranks.items[i]];
        is_parallel |= *rank->process->launcher != '\0';
        process_ran_s += (double)rank->process->ran_us / 1e6;
        for (size_t k = 0; k < rank->process->schedules.count; k++)
            threads_ran_s += (double)schedule_end(&rank->process->schedules.items[k]).ran_us / 1e6;
    }
    double unused = (double)core_count - all->most_active;
    if (is_parallel && unused >= fmax(UNUSED_SHARE * core_count, 1) && self->duration_s >= LEAST_UNUSED_S &&
        all->ran_s >= all->most_active * self->duration_s / 2 && threads_ran_s >= FULL_SHARE * process_ran_s)
        note(self, PLACEMENT_UNUSED_CORES, &all->ranks, unused * self->duration_s,
             (struct placement_example){.thread_count = all->most_active, .core_count = core_count, .share = NAN});
}

/* A main thread may well sleep while other threads, or the processes that it has started, do the work. */
static void judge_blocking(struct judging *self, uint32_t place, double helpers_s) {
    const struct placed_rank *rank = &self->placement->ranks.items[place];
    const struct cpu_times *main = NULL;
    double others_s = helpers_s;
    for (size_t i = rank->first_thread; i < rank->end_thread; i++) {
        const struct placed_thread *thread = &self->placement->threads.items[i];
        main = thread->schedule->thread == 0 ? &thread->times : main;
        if (thread->schedule->thread != 0 && !thread->is_worker)
            others_s += thread->times.ran_s + fmax(thread->times.queued_s, 0);
    }
    double blocked_s = main ? main->least_compute_blocked_s - others_s : 0;
    if (main && blocked_s >= BLOCKED_SHARE * main->compute_s && lasts(self, blocked_s))
        note(self, PLACEMENT_BLOCKED_COMPUTE, &(struct rank_list){{&place, 1, 1}}, main->compute_blocked_s,
             (struct placement_example){.thread_count = 1, .share = main->compute_blocked_s / main->compute_s});
}

static double helpers_runnable_s(const struct judging *self) {
    double seconds = 0;
    for (size_t i = 0; i < self->host->ranks.count; i++) {
        const struct placed_rank *rank = &self->placement->ranks.items[self->host->ranks.items[i]];
        seconds += rank->is_helper ? rank->times.ran_s + fmax(rank->times.queued_s, 0) : 0;
    }
    return seconds;
}

static void judge_host(struct judging *self) {
    struct placed_host *host = self->host;
    list_members(self);
    self->may_crowd = false;
    bool is_quota = host->quota_cpus < host->cpu_count;
    struct crowd all = find_crowd(self, NULL, is_quota ? host->quota_cpus : host->cpu_count);
    host->busy_thread_count = all.most_busy;
    bool is_oversubscribed =
        host->cpu_count > 0 && lasts(self, all.crowded_s) && (is_quota || !(queue_share(&all) < CROWDED_QUEUE_SHARE));
    bool is_bound = judge_bindings(self, &all, &is_oversubscribed);
    struct placement_example example = {.thread_count = is_oversubscribed ? (uint32_t)all.busy : all.most_active,
                                        .core_count = host->core_count,
                                        .share = queue_share(&all),
                                        .is_quota = is_quota,
                                        .may_be_own = self->may_crowd};
    if (is_oversubscribed)
        note(self, PLACEMENT_OVERSUBSCRIBED, &all.ranks, all.queued_s, example);
    else if (!is_bound && example.share >= CONTENDED_QUEUE_SHARE && lasts(self, all.queued_s / fmax(all.most_busy, 1)))
        note(self, PLACEMENT_CONTENTION, &all.ranks, all.queued_s, example);
    else if (!is_bound)
        judge_unused_cores(self, &all);
    double helpers_s = helpers_runnable_s(self);
    for (size_t i = 0; !(is_oversubscribed && is_quota) && i < host->ranks.count; i++)
        judge_blocking(self, host->ranks.items[i],
                       self->placement->ranks.items[host->ranks.items[i]].is_helper ? 0 : helpers_s);
    free(all.ranks.ranks.items);
}

static int compare_ranks(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool placement_is_long_enough(const struct placement *self) {
    return self->read_s >= 2 * LEAST_S;
}

void placement_judge(struct placement *self) {
    struct judging judging = {.placement = self};
    for (; judging.place < self->hosts.count; judging.place++) {
        judging.host = &self->hosts.items[judging.place];
        if (judging.host->is_selected)
            judge_host(&judging);
    }
    for (int kind = 0; kind < PLACEMENT_KIND_COUNT; kind++) {
        struct placement_finding finding = judging.found[kind];
        uint32_t *ranks = finding.ranks.ranks.items;
        size_t count = finding.ranks.ranks.count;
        sort_items(ranks, count, sizeof *ranks, compare_ranks);
        finding.ranks.ranks.count = 0;
        for (size_t i = 0; i < count; i++)
            if (i == 0 || ranks[i] != ranks[i - 1])
                ranks[finding.ranks.ranks.count++] = ranks[i];
        finding.kind = kind;
        if (count > 0)
            *MUST_ADD(&self->findings) = finding;
    }
    free(judging.members.items);
    free(judging.affinities.items);
}
