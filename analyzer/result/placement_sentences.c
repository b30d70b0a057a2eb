/* The findings on placement in words, each with what mends it under the launcher that was used. */
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/placement.h"
#include "formats/base/must.h"
#include "formats/base/ticks.h"

/* What binds each rank to so many cores of its own: the text before the number, and after it. */
static const struct {
    const char *launcher, *before, *after;
    bool counts_cpus; /* the number is one of hardware threads */
} bindings[] = {
    {"openmpi", "mpirun --map-by slot:PE=", " --bind-to core", false},
    {"prrte", "prterun --map-by slot:PE=", " --bind-to core", false},
    {"hydra", "mpiexec -bind-to core:", "", false},
    {"intel", "mpiexec -genv I_MPI_PIN_DOMAIN=", "", true},
    {"slurm", "srun --cpus-per-task=", " --cpu-bind=cores", true},
    {"pals", "mpiexec --depth ", " --cpu-bind depth", true},
    {"flux", "flux run --cores-per-task=", " -o cpu-affinity=per-task", false},
};

struct wording {
    const struct placement *placement;
    struct placement_finding *finding;
    const struct placement_example *example;
    const struct placed_host *host;
    const struct process_placement *process;
};

static const char *s_for(double count) {
    return count == 1 ? "" : "s";
}

static void add_option(struct wording *self, uint32_t core_count) {
    char **advice = &self->finding->advice;
    for (size_t i = 0; i < LENGTH(bindings); i++) {
        if (strcmp(bindings[i].launcher, self->process->launcher) == 0) {
            uint64_t cpus_per_core = later(self->host->cpu_count / later(self->host->core_count, 1), 1);
            must_append(advice, "`%s%" PRIu64 "%s`", bindings[i].before,
                        core_count * (bindings[i].counts_cpus ? cpus_per_core : 1), bindings[i].after);
            return;
        }
    }
    must_append(advice, "%s",
                *self->process->launcher ? "the launcher's option for cores per rank"
                                         : "a wider `taskset` or `numactl`, or none");
}

static void add_ranks(struct wording *self) {
    char *ranks = rank_list_text(&self->finding->ranks);
    must_append(&self->finding->text, "%s", ranks);
    free(ranks);
}

static void add_host(struct wording *self) {
    must_append(&self->finding->text, "on %.100s", *self->host->name ? self->host->name : "its host");
}

static void add_other_hosts(struct wording *self) {
    uint32_t count = self->finding->host_count - 1;
    if (count > 0)
        must_append(&self->finding->text, " The same holds on %" PRIu32 " other host%s.", count, s_for(count));
}

static void add_queue_share(struct wording *self) {
    if (self->example->share >= 0.005)
        must_append(&self->finding->text, ", and waited for a core %.0f%% of the time in which they could have run",
                    100 * self->example->share);
    must_append(&self->finding->text, ".");
}

static void add_cores(struct wording *self) {
    const struct placed_host *host = self->host;
    if (self->example->is_quota)
        must_append(&self->finding->text, "the job's quota of %.3g CPU%s", host->quota_cpus, s_for(host->quota_cpus));
    else if (host->cpu_count > host->core_count)
        must_append(&self->finding->text, "the %" PRIu32 " core%s (%" PRIu32 " hardware threads) that the job may use",
                    host->core_count, s_for(host->core_count), host->cpu_count);
    else
        must_append(&self->finding->text, "the %" PRIu32 " core%s that the job may use", host->core_count,
                    s_for(host->core_count));
}

static uint32_t threads_per_rank(const struct placement_example *example) {
    return (uint32_t)later((example->thread_count + example->rank_count / 2) / example->rank_count, 1);
}

static void say_oversubscribed(struct wording *self) {
    const struct placement_example *example = self->example;
    char **advice = &self->finding->advice;
    must_append(&self->finding->text, "Threads outnumber cores: ");
    add_host(self);
    must_append(&self->finding->text, ", %" PRIu32 " busy thread%s", example->thread_count,
                s_for(example->thread_count));
    if (example->rank_count > 1)
        must_append(&self->finding->text, " of %" PRIu32 " ranks", example->rank_count);
    must_append(&self->finding->text, " shared ");
    add_cores(self);
    add_queue_share(self);
    add_other_hosts(self);
    uint32_t core_count = (uint32_t)fmax(example->is_quota ? self->host->quota_cpus : self->host->core_count, 1);
    uint32_t fitting = (uint32_t)later(core_count / example->rank_count, 1);
    uint32_t threads = threads_per_rank(example);
    bool has_too_many_ranks = example->rank_count > core_count;
    if (has_too_many_ranks)
        must_append(advice, "Start at most %" PRIu32 " rank%s on a host", core_count, s_for(core_count));
    if (threads > fitting)
        must_append(advice, "%s %" PRIu32 " thread%s%s (`OMP_NUM_THREADS=%" PRIu32 "`, or the program's own option)",
                    has_too_many_ranks ? ", with" : "Run", fitting, s_for(fitting),
                    *self->process->launcher ? " a rank" : "", fitting);
    must_append(advice, "%s %s", *advice ? ", or" : "Start fewer threads, or",
                example->is_quota ? "raise the quota" : "get more cores");
    if (threads > 1 && *self->process->launcher && !example->is_quota) {
        must_append(advice, " and give each rank %" PRIu32 " with ", threads);
        add_option(self, threads);
    }
    must_append(advice, ".");
    if (!example->is_quota && self->process->core_count > self->host->core_count)
        must_append(advice,
                    " The host has %" PRIu32 " cores, but a `taskset` or the allocation keeps the job from the others.",
                    self->process->core_count);
}

static void add_bound_cores(struct wording *self) {
    const struct placement_example *example = self->example;
    if (example->core_count == 1)
        must_append(&self->finding->text, "one core");
    else
        must_append(&self->finding->text, "%" PRIu32 " cores", example->core_count);
    must_append(&self->finding->text, " (CPU%s %.100s ", strpbrk(example->cpus, ",-") ? "s" : "", example->cpus);
    add_host(self);
    must_append(&self->finding->text, ")");
}

/* Some settings only spread the threads over the cores that their process has, though ranks may then meet there. */
static bool may_crowd_threads(const struct wording *self) {
    return fnmatch("*(@(OMP_PROC_BIND=@(true|spread|close)|OMP_PLACES=@(cores|threads|sockets))?( ))",
                   self->process->binding, FNM_EXTMATCH | FNM_CASEFOLD) != 0;
}

static void add_binding_variables(struct wording *self) {
    char **advice = &self->finding->advice;
    if (may_crowd_threads(self) || (*self->process->binding && self->finding->kind == PLACEMENT_SHARED_CORES))
        must_append(
            advice,
            "%s`%.300s` binds threads%s: `OMP_PLACES=cores OMP_PROC_BIND=spread` spreads them over a rank's cores.",
            *advice ? " " : "", self->process->binding, *advice ? " too" : "");
}

static void say_narrow_binding(struct wording *self) {
    const struct placement_example *example = self->example;
    struct placement_finding *finding = self->finding;
    must_append(&finding->text, "%s%" PRIu32 " busy threads of rank %" PRIu32 " are bound to ",
                example->is_whole_rank ? "All " : "", example->thread_count,
                self->placement->ranks.items[example->rank].rank);
    add_bound_cores(self);
    add_queue_share(self);
    if (finding->ranks.ranks.count > 1) {
        must_append(&finding->text, " Threads are bound so in ");
        add_ranks(self);
        must_append(&finding->text, ".");
    }
    const struct placement_finding *crowded = placement_find(self->placement, PLACEMENT_OVERSUBSCRIBED);
    uint32_t fitting = crowded ? self->host->core_count / (uint32_t)later(crowded->example.rank_count, 1) : 0;
    bool lacks_cores = crowded && self->host->busy_thread_count > self->host->cpu_count;
    if (lacks_cores && fitting > example->core_count && example->is_whole_rank && !may_crowd_threads(self)) {
        must_append(&finding->advice, "In any case, give %s its %" PRIu32 " cores with ",
                    *self->process->launcher ? "each rank" : "it", fitting);
        add_option(self, fitting);
        must_append(&finding->advice, ".");
    } else if (lacks_cores) {
        must_append(&finding->advice, "A wider binding helps only once there are cores for all threads.");
    } else if (example->is_inherited) {
        must_append(&finding->advice,
                    "The job was started with no more than that: allocate it %" PRIu32
                    " cores, and leave out any `taskset`. Or run one thread (`OMP_NUM_THREADS=1`).",
                    example->thread_count);
    } else if (!example->is_whole_rank) {
        must_append(&finding->advice, "The program or its runtime has bound them: give each thread a core of its own.");
    } else if (may_crowd_threads(self)) {
        add_binding_variables(self);
        if (*self->process->launcher) {
            must_append(&finding->advice, " If a rank has fewer than %" PRIu32 ", it also needs ",
                        example->thread_count);
            add_option(self, example->thread_count);
            must_append(&finding->advice, ".");
        }
        return;
    } else {
        must_append(&finding->advice, "Give %s %" PRIu32 " cores with ", *self->process->launcher ? "each rank" : "it",
                    example->thread_count);
        add_option(self, example->thread_count);
        must_append(&finding->advice, "%s.",
                    strcmp(self->process->launcher, "openmpi") == 0 ? ", or lift the binding with `--bind-to none`"
                                                                    : "");
    }
    add_binding_variables(self);
}

static void say_shared_cores(struct wording *self) {
    const struct placement_example *example = self->example;
    must_append(&self->finding->text, "Ranks share cores: %" PRIu32 " busy threads of %" PRIu32 " ranks are bound to ",
                example->thread_count, example->rank_count);
    add_bound_cores(self);
    add_queue_share(self);
    must_append(&self->finding->text, " That concerns ");
    add_ranks(self);
    must_append(&self->finding->text, ".");
    must_append(&self->finding->advice, "Give each rank cores of its own with ");
    add_option(self, threads_per_rank(example));
    must_append(&self->finding->advice, "%s",
                *self->process->binding ? "." : ". If they had that, the program binds itself: switch that off.");
    add_binding_variables(self);
}

static void say_contention(struct wording *self) {
    const struct placement_example *example = self->example;
    must_append(&self->finding->text, "Threads ");
    add_host(self);
    must_append(&self->finding->text, " waited for a core %.0f%% of the time in which they could have run",
                100 * example->share);
    if (example->may_be_own)
        must_append(&self->finding->text,
                    ". Either other programs had the cores, or the job's own threads ran in bursts.");
    else
        must_append(&self->finding->text, ", though the job has cores enough: other programs had them, or the kernel "
                                          "kept two threads on one.");
    add_other_hosts(self);
    must_append(&self->finding->advice, "Measure again on cores that the job has to itself%s.",
                strcmp(self->process->launcher, "slurm") == 0 ? " (`sbatch --exclusive`)" : "");
}

static void say_unused_cores(struct wording *self) {
    const struct placement_example *example = self->example;
    uint32_t threads = example->core_count / example->rank_count;
    must_append(&self->finding->text, "Cores lie unused: ");
    add_host(self);
    must_append(&self->finding->text,
                ", the job ran at most %" PRIu32 " thread%s on the %" PRIu32 " cores that it may use.",
                example->thread_count, s_for(example->thread_count), example->core_count);
    add_other_hosts(self);
    char **advice = &self->finding->advice;
    must_append(advice, "Unless memory or devices limit it, ");
    if (!*self->process->launcher) {
        must_append(advice, "run %" PRIu32 " threads (`OMP_NUM_THREADS=%" PRIu32 "`, or the program's own option).",
                    threads, threads);
        return;
    }
    must_append(advice, "start %" PRIu32 " ranks on a host", example->core_count / threads_per_rank(example));
    if (threads > threads_per_rank(example)) {
        must_append(advice, ", or run %" PRIu32 " threads a rank with `OMP_NUM_THREADS=%" PRIu32 "` and ", threads,
                    threads);
        add_option(self, threads);
    }
    must_append(advice, ".");
}

static void say_blocked_compute(struct wording *self) {
    struct placement_finding *finding = self->finding;
    must_append(&finding->text, "%s of the compute of ", self->example->share > 0.5 ? "Most" : "Much");
    add_ranks(self);
    must_append(&finding->text, " did not run: the main thread was blocked for about %.0f%% of it (%.3g s",
                100 * self->example->share, finding->example_lost_s);
    if (finding->ranks.ranks.count > 1)
        must_append(&finding->text, " on rank %" PRIu32, self->placement->ranks.items[self->example->rank].rank);
    must_append(&finding->text, ").");
    must_append(&finding->advice,
                "Look for a sleep, a pipe or socket, a child process, a device or paging there: faster "
                "code will not shorten that time.");
}

void placement_put_in_words(struct placement *self) {
    static void (*const says[PLACEMENT_KIND_COUNT])(struct wording *) = {
        [PLACEMENT_OVERSUBSCRIBED] = say_oversubscribed, [PLACEMENT_NARROW_BINDING] = say_narrow_binding,
        [PLACEMENT_SHARED_CORES] = say_shared_cores,     [PLACEMENT_CONTENTION] = say_contention,
        [PLACEMENT_UNUSED_CORES] = say_unused_cores,     [PLACEMENT_BLOCKED_COMPUTE] = say_blocked_compute};
    for (size_t i = 0; i < self->findings.count; i++) {
        struct placement_finding *each = &self->findings.items[i];
        says[each->kind](&(struct wording){self, each, &each->example, &self->hosts.items[each->example.host],
                                           self->ranks.items[each->example.rank].process});
    }
}
