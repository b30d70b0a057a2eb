// The rules on placement, on made-up traces of 100 s.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/analyzer/thread_script.h"

extern "C" {
#include "formats/model/cpu_set.h"
#include "formats/otf2/placement_text.h"
}

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

namespace {

// So many seconds of a thread's life, and in those how long it ran and had no core.
struct Phase {
    double time_s, ran_s, queued_s;
};

struct Thread {
    std::string words; // of its property
    std::vector<Phase> phases;
};

struct Process {
    std::string words;
    std::vector<Thread> threads;
    std::string host = "host";
};

const std::string two_cores = "cpus=0-1 cores=2 given_cores=2";
const std::string eight_cores = "cpus=0-7 cores=8 given_cores=8";
const std::string by_open_mpi = " launcher=openmpi";

std::string microseconds(double seconds) {
    return std::to_string(std::llround(seconds * 1e6));
}

// The first thread of each process is its main one. Without records, that only computes.
class Placed : public ThreadScript {
public:
    explicit Placed(const std::vector<Process> &processes, const std::string &words = "")
        : ThreadScript(words.empty() ? computing(processes.size()) : words) {
        for (size_t i = 0; i < processes.size(); i++) {
            rank &own = definitions.ranks.items[i];
            free(own.host);
            own.host = must_copy(processes[i].host.c_str());
            own.placement = placement_of_text(processes[i].words.c_str());
            int id = 0;
            for (const Thread &thread : processes[i].threads) {
                std::string text = thread.words + (id == 0 ? " thread=0" : "");
                text += " id=" + std::to_string(++id) + " us=0,0,0,0";
                for (const Phase &phase : thread.phases)
                    text += ";" + microseconds(phase.time_s) + "," + microseconds(phase.time_s) + "," +
                            microseconds(phase.ran_s) + "," + microseconds(phase.queued_s);
                placement_add_schedule(own.placement, text.c_str(), own.location_count);
            }
        }
    }

private:
    static std::string computing(size_t count) {
        std::string text = "spurs";
        while (count-- > 0)
            text += " rank 0..100 work";
        return text;
    }
};

Thread on(const std::string &cpus, int cores, double ran_s, double queued_s, const std::string &more = "") {
    return {"cpus=" + cpus + " cores=" + std::to_string(cores) + " " + more, {{100, ran_s, queued_s}}};
}

using Kinds = std::vector<std::string>;

Kinds kinds_of(const result &found) {
    Kinds kinds;
    for (size_t i = 0; i < found.placement.findings.count; i++)
        kinds.emplace_back(placement_kind_key(found.placement.findings.items[i].kind));
    return kinds;
}

Kinds kinds_of(const std::vector<Process> &processes, const std::string &words = "") {
    const Placed script(processes, words);
    return kinds_of(Analysis(script));
}

std::string words_of(const std::vector<Process> &processes) {
    const Placed script(processes);
    const Analysis found(script);
    std::string text;
    for (size_t i = 0; i < found.placement.findings.count; i++)
        text += std::string(found.placement.findings.items[i].text) + " " + found.placement.findings.items[i].advice;
    return text;
}

TEST(Placement, NamesThreadsThatOutnumberCores) {
    const Process half{two_cores + by_open_mpi, {on("0-1", 2, 50, 50), on("0-1", 2, 50, 50)}};
    EXPECT_EQ(
        words_of({half, half}),
        "Threads outnumber cores: on host, 4 busy threads of 2 ranks shared the 2 cores that the job may use, and "
        "waited for a core 50% of the time in which they could have run. Run 1 thread a rank "
        "(`OMP_NUM_THREADS=1`, or the program's own option), or get more cores and give each rank 2 with `mpirun "
        "--map-by slot:PE=2 --bind-to core`.");
    const Process single{two_cores + by_open_mpi, {on("0-1", 2, 66, 34)}};
    EXPECT_THAT(words_of({single, single, single}), HasSubstr("Start at most 2 ranks on a host, or get more cores"));
}

TEST(Placement, FindsThemInAPartOfTheRun) {
    const Thread main{"cpus=0-1 cores=2", {{80, 80, 0}, {20, 10, 10}}};
    const Thread late{"cpus=0-1 cores=2", {{80, 0, 0}, {20, 10, 10}}};
    const Placed script({{two_cores, {main, late, late, late}}});
    EXPECT_THAT(kinds_of(Analysis(script)), ElementsAre("oversubscribed"));
    analysis_options before{};
    before.selection.to_s = 40;
    const Analysis early(script, before);
    EXPECT_THAT(kinds_of(early), IsEmpty());
    EXPECT_DOUBLE_EQ(early.placement.total.ran_s, 40);
    EXPECT_TRUE(early.placement.is_interpolated);
}

// Four threads spin until 97.7 s. By its mean, the second up to 98 s is crowded all along.
TEST(Placement, BlamesNoPartForTheCrowdBeforeIt) {
    const Thread thread{"cpus=0-1 cores=2", {{97, 48.5, 48.5}, {1, 0.35, 0.35}, {2, 0, 0}}};
    const Placed script({{two_cores, {thread, thread, thread, thread}}}, "spurs rank 0..100 work");
    analysis_options part{};
    part.selection.from_s = 97;
    EXPECT_THAT(kinds_of(Analysis(script, part)), Contains("oversubscribed"));
    part.selection.from_s = 97.7;
    EXPECT_THAT(kinds_of(Analysis(script, part)), ElementsAre("blocked_compute"));
}

TEST(Placement, CountsATeamByItsSize) {
    const std::string team = "spurs rank 0 fork team_begin,tag=1 0..100 omp_parallel team_end,tag=1 join "
                             "thread 0 team_begin,tag=1 0..100 omp_parallel team_end,tag=1";
    const Process process{eight_cores, {on("0", 1, 80, 15), on("0", 1, 12, 12, "thread=1")}};
    EXPECT_THAT(kinds_of({process}, team), ElementsAre("narrow_binding"));
}

TEST(Placement, NamesAOneCoreBindingWithEachLaunchersOption) {
    const std::vector<std::pair<std::string, std::string>> options = {
        {"openmpi", "`mpirun --map-by slot:PE=4 --bind-to core`, or lift the binding with `--bind-to none`."},
        {"hydra", "`mpiexec -bind-to core:4`."},
        {"intel", "I_MPI_PIN_DOMAIN=4`."},
        {"slurm", "`srun --cpus-per-task=4 --cpu-bind=cores`."},
        {"", "`taskset`"}};
    for (const auto &[launcher, option] : options) {
        const std::string words =
            words_of({{(eight_cores + " launcher=").append(launcher), std::vector<Thread>(4, on("3", 1, 25, 75))}});
        EXPECT_THAT(words, testing::StartsWith("All 4 busy threads of rank 0 are bound to one core (CPU 3 on host), "
                                               "and waited for a core 75% of the time"));
        EXPECT_THAT(words, HasSubstr(option));
    }
}

TEST(Placement, BlamesOpenMpsVariablesWhereNoLauncherHasBound) {
    EXPECT_THAT(words_of({{eight_cores + " binding=OMP_PROC_BIND=master", std::vector<Thread>(2, on("0", 1, 50, 50))}}),
                HasSubstr("could have run. `OMP_PROC_BIND=master` binds threads: `OMP_PLACES=cores"));
}

TEST(Placement, MendsOpenMpsVariablesBeforeTheLaunchersOptions) {
    EXPECT_THAT(
        words_of({{eight_cores + by_open_mpi + " binding=OMP_PROC_BIND=master",
                   std::vector<Thread>(2, on("0", 1, 50, 50))}}),
        testing::ContainsRegex("could have run. `OMP_PROC_BIND=master` binds threads: .* fewer than 2, .*slot:PE=2"));
}

TEST(Placement, TellsHardwareThreadsFromCores) {
    const std::string four_cores = "cpus=0-7 cores=4 given_cores=4" + by_open_mpi;
    EXPECT_THAT(words_of({{four_cores, std::vector<Thread>(2, on("0,4", 1, 100, 0))}}),
                HasSubstr("All 2 busy threads of rank 0 are bound to one core (CPUs 0,4 on host)."));
    EXPECT_THAT(
        words_of({{"cpus=0-7 cores=4 given_cores=4 launcher=slurm", std::vector<Thread>(2, on("0,4", 1, 100, 0))}}),
        HasSubstr("Give each rank 2 cores with `srun --cpus-per-task=4 "));
    std::vector<Process> full;
    for (const char *core : {"0,4", "1,5", "2,6", "3,7"})
        full.push_back({four_cores, std::vector<Thread>(2, on(core, 1, 100, 0))});
    EXPECT_THAT(kinds_of(full), IsEmpty());
    EXPECT_THAT(kinds_of({{four_cores, std::vector<Thread>(4, on("0-7", 4, 100, 0))}}), IsEmpty());
}

TEST(Placement, DoesNotAdviseAWiderBindingWithoutCoresForIt) {
    const std::vector<Process> job = {{two_cores + by_open_mpi, std::vector<Thread>(2, on("0", 1, 50, 50))},
                                      {two_cores + by_open_mpi, std::vector<Thread>(2, on("1", 1, 50, 50))}};
    EXPECT_THAT(kinds_of(job), ElementsAre("oversubscribed", "narrow_binding"));
    EXPECT_THAT(words_of(job), HasSubstr("in ranks 0 and 1. A wider binding helps only once there are cores"));
}

TEST(Placement, AdvisesWhatTheRunDidNotHaveAlready) {
    EXPECT_THAT(words_of({{two_cores + by_open_mpi, std::vector<Thread>(4, on("0", 1, 25, 75))}}),
                HasSubstr("give each rank its 2 cores with `mpirun --map-by slot:PE=2 "));
    const std::string spread = words_of(
        {{two_cores + " binding=OMP_PROC_BIND=spread OMP_PLACES=cores", std::vector<Thread>(2, on("0", 1, 50, 50))}});
    EXPECT_THAT(spread, testing::AllOf(HasSubstr("`taskset`"), Not(HasSubstr("OMP_PLACES"))));
    const Process confined = {"cpus=0-1 cores=2 given_cores=1" + by_open_mpi, {on("1", 1, 50, 50)}};
    EXPECT_THAT(words_of({confined, confined}), HasSubstr("The host has 2 cores, but a `taskset` or the allocation"));
}

// It sleeps through MPI_Init for 40 s. Then it has a core for half of its compute, and for all of its barrier.
TEST(Placement, KeepsTheSleepOfMpisStartOutOfCompute) {
    const Placed script({{two_cores, {{"cpus=0 cores=1", {{40, 0, 0}, {60, 40, 20}}}}}},
                        "spurs rank 0..40 MPI_Init 40..80 work 80..100 MPI_Barrier barrier");
    const Analysis found(script);
    EXPECT_EQ(found.placement.total.compute_s, 40);
    EXPECT_EQ(found.placement.total.compute_blocked_s, 0);
}

// Of its 31 s without a core, 30 lie in MPI_Init.
TEST(Placement, KeepsACrowdedStartOutOfCompute) {
    const Placed script({{two_cores, {{"cpus=0-1 cores=2", {{40, 10, 30}, {60, 5, 1}}}}}},
                        "spurs rank 0..40 MPI_Init 40..100 work");
    EXPECT_NEAR(Analysis(script).placement.total.compute_queued_s, 1, 1e-9);
}

TEST(Placement, SaysWhereTheReadingsEndBeforeTheRecords) {
    const Placed killed({{two_cores, {{"cpus=0 cores=1", {{30, 30, 0}}}}}});
    const Analysis found(killed);
    EXPECT_EQ(found.placement.unread_s, 70);
    EXPECT_TRUE(placement_ends_early(&found.placement));
    const Placed whole({{two_cores, {on("0", 1, 100, 0)}}});
    EXPECT_FALSE(placement_ends_early(&static_cast<const result &>(Analysis(whole)).placement));
}

TEST(Placement, NamesRanksOnOneCoreAndWhatBoundThem) {
    const Process process{eight_cores + " launcher=hydra binding=OMP_PROC_BIND=true", {on("0", 1, 50, 50)}};
    EXPECT_THAT(kinds_of({process, process}), ElementsAre("shared_cores"));
    EXPECT_THAT(words_of({process, process}), HasSubstr("`mpiexec -bind-to core:1`. `OMP_PROC_BIND=true` binds"));
}

TEST(Placement, CountsOnlyTheCoresThatTheJobMayUse) {
    const auto pair_with = [](const std::string &words) {
        return std::vector<Process>{{words + by_open_mpi, {on("0", 1, 100, 0)}},
                                    {words + by_open_mpi, {on("1", 1, 100, 0)}}};
    };
    EXPECT_EQ(words_of(pair_with(eight_cores)),
              "Cores lie unused: on host, the job ran at most 2 threads on the 8 cores that it may use. Unless memory "
              "or devices limit it, start 8 ranks on a host, or run 4 threads a rank with `OMP_NUM_THREADS=4` and "
              "`mpirun --map-by slot:PE=4 --bind-to core`.");
    EXPECT_THAT(kinds_of(pair_with("cpus=0-63 cores=64 given_cores=2")), IsEmpty());
    EXPECT_THAT(kinds_of(pair_with("cpus=0-63 cores=64 given_cores=1")), IsEmpty());
    EXPECT_THAT(kinds_of(pair_with("cpus=0-63 cores=64 given_cores=64 quota_millicpus=2000")), IsEmpty());
    // Threads that spur has not met have used the rest.
    EXPECT_THAT(kinds_of(pair_with(eight_cores + " ran_us=400000000")), IsEmpty());
}

TEST(Placement, NamesAQuota) {
    for (const double queued_s : {50, 0}) {
        const Process process{eight_cores + " quota_millicpus=1000", {on("0-7", 8, 50, queued_s)}};
        EXPECT_THAT(kinds_of({process, process}), ElementsAre("oversubscribed"));
        EXPECT_THAT(words_of({process, process}),
                    HasSubstr("2 busy threads of 2 ranks shared the job's quota of 1 CPU"));
    }
}

TEST(Placement, RaisesNoFalseAlarm) {
    EXPECT_THAT(kinds_of({{eight_cores, {on("0-7", 8, 100, 0)}}}), IsEmpty()) << "a serial program";
    std::vector<Thread> helped(40, on("0", 1, 1, 3));
    helped[0] = on("0", 1, 60, 10);
    EXPECT_THAT(kinds_of({{"cpus=0 cores=1 given_cores=1", helped}}), Not(testing::Contains("oversubscribed")));
    const Thread first{"cpus=0-1 cores=2", {{50, 50, 0}, {50, 0, 0}}};
    const Thread second{"cpus=0-1 cores=2", {{50, 0, 0}, {50, 50, 0}}};
    EXPECT_THAT(kinds_of({{two_cores, {first, first, second, second}}}), IsEmpty()) << "threads take turns";
    EXPECT_THAT(kinds_of({{two_cores, {on("0-1", 2, 0, 0), on("0-1", 2, 100, 0), on("0-1", 2, 100, 0)}}}), IsEmpty())
        << "the main thread sleeps while others work";
}

TEST(Placement, BlamesOtherProgramsOnlyWhereTheJobHasCoresEnough) {
    const Process loaded{two_cores, {on("0-1", 2, 40, 60), on("0-1", 2, 40, 60)}};
    EXPECT_THAT(kinds_of({loaded}), ElementsAre("contention"));
    EXPECT_THAT(words_of({loaded}),
                HasSubstr("60% of the time in which they could have run, though the job has cores"));
    Process started = loaded;
    started.threads.push_back({"cpus=0-1 cores=2", {{1, 0.2, 0}}});
    EXPECT_THAT(words_of({started}), HasSubstr("though the job has cores")) << "a third thread lives for a moment";
    EXPECT_THAT(words_of({{two_cores, std::vector<Thread>(4, on("0-1", 2, 20, 20))}}),
                HasSubstr("or the job's own threads ran in bursts"));
}

TEST(Placement, JoinsHostsAndHeedsTheSelection) {
    Process crowded{two_cores, std::vector<Thread>(4, on("0-1", 2, 50, 50)), "a"};
    Process other = crowded;
    other.host = "b";
    const Process sound{two_cores, std::vector<Thread>(2, on("0-1", 2, 100, 0)), "c"};
    EXPECT_THAT(words_of({crowded, other, sound}), HasSubstr("The same holds on 1 other host."));
    const Placed script({crowded, other, sound});
    const bool last[] = {false, false, true};
    analysis_options options{};
    options.selection.ranks = last;
    const Analysis selected(script, options);
    EXPECT_THAT(kinds_of(selected), IsEmpty());
    EXPECT_DOUBLE_EQ(selected.placement.total.ran_s, 200);
}

TEST(Placement, LeavesARuntimesThreadsOutOfTotalsButNotOffTheCores) {
    const Placed script({{eight_cores, {on("0", 1, 50, 50), on("0", 1, 50, 50, "runtime=1")}}});
    const Analysis found(script);
    EXPECT_DOUBLE_EQ(found.placement.total.ran_s, 50);
    EXPECT_EQ(found.placement.ranks.items[0].thread_count, 1U);
    EXPECT_THAT(kinds_of(found), ElementsAre("narrow_binding"));
}

TEST(Placement, GivesNoCoreToARuntimesThreadThatWakesForAMoment) {
    const Thread helper{"cpus=0-1 cores=2 runtime=1", {{1, 0.1, 0.4}, {99, 0, 0}}};
    const Placed script({{two_cores + by_open_mpi, {on("0-1", 2, 100, 0), helper}}});
    const Analysis found(script);
    EXPECT_THAT(kinds_of(found), ElementsAre("unused_cores"));
    EXPECT_EQ(found.placement.hosts.items[0].busy_thread_count, 1U);
}

TEST(Placement, WithoutTheQueueItsTimeIsUnknown) {
    const Process half{two_cores, {on("0-1", 2, 50, 0, "no_queue=1")}};
    const Placed script({half});
    const Analysis found(script);
    EXPECT_DOUBLE_EQ(found.placement.total.compute_ran_s, 50);
    EXPECT_TRUE(std::isnan(found.placement.total.queued_s));
    EXPECT_TRUE(std::isnan(found.placement.total.blocked_s));
    EXPECT_TRUE(std::isnan(found.placement.total.compute_blocked_s));
    EXPECT_THAT(kinds_of(found), IsEmpty());
    EXPECT_THAT(kinds_of({half, half, half, half}), ElementsAre("oversubscribed")) << "they fill both cores";
    const Process light{two_cores, {on("0-1", 2, 20, 0, "no_queue=1")}};
    EXPECT_THAT(kinds_of({light, light, light, light}), IsEmpty());
}

TEST(Placement, DividesCompute) {
    const Placed script({{two_cores, {on("0-1", 2, 20, 4)}}});
    const Analysis found(script);
    const cpu_times &times = found.placement.total;
    EXPECT_THAT((std::vector<double>{times.compute_ran_s, times.compute_queued_s, times.compute_blocked_s,
                                     times.margin_s, times.spinning_s}),
                ElementsAre(20, 4, 76, 0, 0));
    EXPECT_THAT(kinds_of(found), ElementsAre("blocked_compute"));
}

TEST(Placement, TimeInFileIoOrForAChildIsNoBlockedCompute) {
    const Placed script({{two_cores, {on("0-1", 2, 20, 0)}}},
                        "spurs rank 0..20 work 20..100 io:write io,code=1,on=/a io_done,bytes=8,on=/a");
    const Analysis found(script);
    EXPECT_DOUBLE_EQ(found.placement.total.blocked_s, 80);
    EXPECT_DOUBLE_EQ(found.placement.total.compute_blocked_s, 0);
    EXPECT_THAT(kinds_of(found), IsEmpty());

    Placed family({{two_cores, {on("0-1", 2, 1, 0)}}, {two_cores, {on("0-1", 2, 100, 0)}}});
    EXPECT_THAT(kinds_of(Analysis(family)), ElementsAre("blocked_compute"));
    family.definitions.ranks.items[1].is_forked = true;
    EXPECT_THAT(kinds_of(Analysis(family)), IsEmpty());
}

// Half is compute and half is MPI, and the thread ran for half.
TEST(Placement, SamplesDecideWhatTheTotalsLeaveOpen) {
    const Placed script({{two_cores, {on("0-1", 2, 50, 0)}}}, "spurs rank 0..50 work 50..100 MPI_Barrier barrier");
    const Analysis found(script);
    EXPECT_DOUBLE_EQ(found.placement.total.margin_s, 50);
    EXPECT_TRUE(std::isnan(cpu_times_percent(&found.placement.total, found.placement.total.compute_ran_s)));
    EXPECT_THAT(kinds_of(found), IsEmpty());
    for (const double sampled_compute_s : {0, 50}) {
        cpu_times times{100, 50, 0};
        const recorded_times recorded{50, 50, 50, 50, sampled_compute_s, 50 - sampled_compute_s, 5000};
        cpu_times_divide(&times, &recorded);
        EXPECT_DOUBLE_EQ(times.compute_ran_s, sampled_compute_s);
        EXPECT_DOUBLE_EQ(times.spinning_s, 50 - sampled_compute_s);
        EXPECT_NEAR(times.least_compute_blocked_s, 50 - sampled_compute_s, 0.03);
        EXPECT_NEAR(times.margin_s, 0.02, 1e-9);
    }
}

TEST(Placement, QualifiesTheAdviceToBalance) {
    const std::string uneven = "spurs rank 0..90 work 90..100 MPI_Barrier barrier rank 0..10 work "
                               "10..100 MPI_Barrier barrier";
    const Process sharing{two_cores, {on("0", 1, 50, 50)}};
    const Placed crowded({sharing, sharing}, uneven);
    EXPECT_THAT(Explained(crowded).opening(), HasSubstr("if it is uneven at all: a rank that has no core is late"));
    const Placed sound({{two_cores, {on("0", 1, 100, 0)}}, {two_cores, {on("1", 1, 100, 0)}}}, uneven);
    EXPECT_THAT(Explained(sound).opening(), HasSubstr("Balancing it would save at most 40 s."));
}

// Rank 0 has 30 s more compute than rank 1, and sleeps through all of that.
TEST(Placement, DoubtsThatASleepIsWork) {
    const Placed script(
        {{two_cores, {on("0", 1, 70, 0)}}, {two_cores, {on("1", 1, 100, 0)}}},
        "spurs rank 0..99 work 99..100 MPI_Barrier barrier rank 0..69 work 69..100 MPI_Barrier barrier");
    EXPECT_THAT(kinds_of(Analysis(script)), ElementsAre("blocked_compute"));
    EXPECT_THAT(
        Explained(script).opening(),
        HasSubstr(
            "15 s, if it is work at all: somewhere in its compute, rank 0 was blocked 14.5 s longer than the mean"));
}

TEST(Placement, TakesAnyNumbersOfADamagedTrace) {
    for (const char *words : {"", "cores=-1 given_cores=-1 quota_millicpus=1"}) {
        Placed script(std::vector<Process>(1, Process{words, {}}));
        for (const char *text :
             {"thread=9 count=0 us=1;2", "us=5,4,3,2;", "thread=0 cpus=9-1 us=0,7,7,7;0,0,0,0;50000000,1,900000000,5",
              "count=-1 cpus=0--1 us=0,0,0,0;1,1,18446744073709551615"})
            placement_add_schedule(script.definitions.ranks.items[0].placement, text, 1);
        const Analysis found(script);
        const cpu_times &total = found.placement.total;
        EXPECT_EQ(found.placement.threads.count, 2U);
        EXPECT_NEAR(total.ran_s + total.queued_s + total.blocked_s, total.time_s, 1e-9);
    }
}

TEST(Schedule, KeepsOnlyTheReadingsAtWhichRatesChange) {
    schedule own{};
    for (uint64_t at = 0; at <= 1000; at++)
        schedule_add(&own, {at * 1000, at * 1000, std::min<uint64_t>(at, 300) * 1000, 0});
    schedule_thin_out(&own);
    EXPECT_EQ(own.readings.count, 3U);
    EXPECT_EQ(schedule_at(&own, 150000).ran_us, 150000U);
    EXPECT_EQ(schedule_at(&own, 2000000).ran_us, 300000U);
    free(own.readings.items);
}

TEST(CpuSet, ReadsAndWritesTheKernelsLists) {
    char list[CPU_LIST_BYTES];
    for (const std::string text : {"", "0", "0-3,8,62-65,200", "0-4095"}) {
        const cpu_set set = cpus_of_list((text + "\n").c_str());
        cpus_write_list(&set, list);
        EXPECT_EQ(list, text);
    }
    const cpu_set beyond = cpus_of_list("4094-99999999999999999999,7-2,x,5");
    EXPECT_EQ(cpus_count(&beyond), 2U);
}

} // namespace
