// Placement in real runs, against the programs' own clocks. Other programs may load the machine, so nothing here
// expects that a thread had a core whenever it wanted one.
#include <sched.h>

#include "tests/end_to_end/harness.h"

using testing::Contains;
using testing::IsSubsetOf;

namespace {

// Open MPI's own default for few ranks, which the harness switches off.
const std::string bound_by_open_mpi = "OMPI_MCA_hwloc_base_binding_policy=core ";

class Placement : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        if (run("grep -qE ' [1-9][0-9]*$' /proc/$$/schedstat").status != 0)
            GTEST_SKIP() << "this kernel does not count the time for which threads wait for a core";
        cpu_set_t set;
        sched_getaffinity(0, sizeof set, &set);
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &set))
                cpus.push_back(std::to_string(cpu));
        if (std::stoi(output_of("lscpu -p=core | grep -v '#' | sort -u | wc -l")) < 2 || cpus.size() < 2)
            GTEST_SKIP() << "this needs two cores";
    }

    // What the threads have printed.
    std::vector<Json> reports_of(const std::string &command) const {
        std::vector<Json> reports;
        for (const std::string &line : lines_of(must_record(command).out))
            reports.push_back(Json::parse(line));
        return reports;
    }

    std::vector<std::string> cpus;
};

std::vector<std::string> kinds_of(const Json &placement) {
    std::vector<std::string> kinds;
    for (const Json &finding : placement["findings"])
        kinds.push_back(finding["kind"]);
    return kinds;
}

const Json &with(const Json &list, const std::string &key, const Json &value) {
    for (const Json &item : list)
        if (item[key] == value)
            return item;
    throw std::out_of_range("no " + key + " " + value.dump() + " in " + list.dump());
}

double number(const Json &row, const std::string &key) {
    return row.at(key).get<double>();
}

TEST_F(Placement, NamesOversubscriptionBeforeAnyImbalance) {
    const auto reports = reports_of("OMP_NUM_THREADS=2 OMP_WAIT_POLICY=active taskset -c " + cpus[0] + "," + cpus[1] +
                                    " spur record -o t -- mpiexec.mpich -n 2 placed.mpich team 0.2");
    const Json placement = json_of("placement t");
    ASSERT_EQ(reports.size(), 4U);
    for (const Json &report : reports) {
        const Json &thread = with(placement["by_thread"], "system_id", report["id"]);
        EXPECT_GE(number(thread, "ran_s"), 0.2);
        EXPECT_NEAR(number(thread, "compute_ran_s"), 0.2, 0.03 + number(thread, "compute_margin_s"));
        EXPECT_GE(number(thread, "queued_s"), 0.7 * number(report, "own_s") - 0.02);
        EXPECT_NEAR(number(thread, "ran_s") + number(thread, "queued_s") + number(thread, "blocked_s"),
                    number(thread, "time_s"), 1e-9);
    }
    EXPECT_EQ(placement["hosts"][0]["cpus"], 2);
    const Json &finding = with(placement["findings"], "kind", "oversubscribed");
    EXPECT_EQ(finding["threads"], 4);
    EXPECT_THAT(finding["advice"].get<std::string>(), HasSubstr("`mpiexec -bind-to core:2`"));

    EXPECT_THAT(output_of("spur waits t | sed -n 4p"), testing::StartsWith("Threads outnumber cores"));
    EXPECT_THAT(output_of("spur summary t | sed -n 3p"), testing::StartsWith("Placement Threads outnumber cores"));
    EXPECT_EQ(json_of("summary t")["placement"]["findings"], placement["findings"]);
    EXPECT_THAT(output_of("spur report t -o t.html >/dev/null && cat t.html"), HasSubstr("Threads outnumber cores"));
    EXPECT_THAT(run("spur summary t --format json >t.json && spur diff t.json t").err,
                testing::AllOf(HasSubstr("t.json: Threads outnumber cores"), HasSubstr(" t: Threads outnumber cores")));
    EXPECT_EQ(must_record("mpirun -np 2 spur placement t --format json").out,
              output_of("spur placement t --format json"));
    EXPECT_EQ(output_of("spur placement t --format csv | wc -l"),
              std::to_string(placement["by_thread"].size() + 1) + "\n");
    expect_sound_export("t");
}

TEST_F(Placement, NamesOpenMpisBindingOfARankToOneCore) {
    must_record(bound_by_open_mpi + "OMP_NUM_THREADS=2 spur record -o t --no-sample -- mpirun -np 1 placed team 0.3");
    const Json placement = json_of("placement t");
    EXPECT_EQ(placement["by_rank"][0]["affinity"].get<std::string>() + "\n",
              output_of(bound_by_open_mpi + "mpirun -np 1 sed -n 's/Cpus_allowed_list:\\s*//p' /proc/self/status"));
    EXPECT_EQ(placement["by_rank"][0]["threads"], 2) << "MPI's own are left out";
    const Json &finding = with(placement["findings"], "kind", "narrow_binding");
    EXPECT_THAT(finding["text"].get<std::string>(), HasSubstr("All 2 busy threads of rank 0 are bound to one core"));
    EXPECT_THAT(finding["advice"].get<std::string>(), HasSubstr("--map-by slot:PE=2"));

    must_record("OMP_NUM_THREADS=2 spur record -o mended -- mpirun -np 1 --map-by slot:PE=2 --bind-to core "
                "placed team 0.2");
    EXPECT_THAT(kinds_of(json_of("placement mended")), IsSubsetOf({"contention", "unused_cores"}));
}

TEST_F(Placement, NamesRanksThatAreBoundToTheSameCore) {
    must_record("spur record -o t -- mpirun -np 2 taskset -c " + cpus[0] + " placed team 0.2");
    EXPECT_EQ(with(json_of("placement t")["findings"], "kind", "shared_cores")["ranks"], Json({0, 1}));
}

TEST_F(Placement, SeesThreadsThatBindThemselves) {
    const auto reports = reports_of("OMP_NUM_THREADS=2 spur record -o t -- placed pin 0.2");
    const Json placement = json_of("placement t");
    const Json &worker = with(placement["by_thread"], "kind", "openmp");
    EXPECT_EQ(worker["affinity"], cpus.back());
    EXPECT_NEAR(number(worker, "ran_s"), number(with(reports, "id", worker["system_id"]), "ran_s"), 0.05);
    EXPECT_THAT(kinds_of(placement), Contains("narrow_binding"));
}

TEST_F(Placement, ForgetsABindingFromBeforeMpiWasReady) {
    must_record("spur record -o t -- mpiexec.mpich -n 1 placed.mpich freed 0.6");
    EXPECT_EQ(json_of("placement t")["by_thread"][0]["affinity"].get<std::string>() + "\n",
              output_of("sed -n 's/Cpus_allowed_list:\\s*//p' /proc/self/status"));
}

TEST_F(Placement, TellsBlockedComputeFromSpinning) {
    const auto reports = reports_of("OMPI_MCA_mpi_yield_when_idle=0 spur record -o t -- mpirun -np 2 placed pipe 1");
    const Json placement = json_of("placement t");
    const Json &reader = with(placement["by_thread"], "rank", 0);
    const Json &spinner = with(placement["by_thread"], "rank", 1);
    EXPECT_NEAR(number(reader, "compute_blocked_s"), 1, 0.1 + number(reader, "compute_margin_s"));
    const double spun_s = number(with(reports, "id", spinner["system_id"]), "own_s");
    EXPECT_NEAR(number(spinner, "spinning_s"), spun_s, 0.05 + 0.15 * spun_s);
    EXPECT_LT(number(spinner, "compute_blocked_s"), 0.1);
    EXPECT_EQ(with(placement["findings"], "kind", "blocked_compute")["ranks"], Json::parse("[0]"));
}

TEST_F(Placement, NamesUnusedCoresOnlyOfAJobThatWasGivenThem) {
    must_record("spur record -o t -- mpiexec.mpich -n 1 placed.mpich team 1.05");
    const auto kinds = kinds_of(json_of("placement t"));
    EXPECT_THAT(kinds, testing::ElementsAre(testing::AnyOf("unused_cores", "contention")));
    must_record("SLURM_CPUS_ON_NODE=1 spur record -o allocated -- placed helpers 0.01");
    EXPECT_EQ(json_of("placement allocated")["hosts"][0]["cores"], 1);
}

TEST_F(Placement, SleepingHelpersAndOtherProgramsAreNoFaultOfTheJob) {
    const std::string one = "taskset -c " + cpus[0];
    must_record(one + " sh -c 'while :; do :; done' & " + one + " spur record -o t -- placed helpers 0.2; kill $!");
    const Json placement = json_of("placement t");
    EXPECT_THAT(kinds_of(placement), testing::ElementsAre("contention"));
    EXPECT_EQ(placement["by_rank"][0]["threads"], 9);
}

TEST_F(Placement, SumsThousandsOfShortThreadsInLittleRoom) {
    const Json report = reports_of("spur record -o t --no-pthreads -- placed short 2000")[0];
    const Json placement = json_of("placement t");
    const Json &rank = placement["by_rank"][0];
    const double others_s = number(rank, "ran_s") - number(placement["by_thread"][0], "ran_s");
    EXPECT_EQ(rank["threads"], 2001);
    EXPECT_GE(others_s, 0.99 * number(report, "own_s"));
    EXPECT_LE(others_s, 2 * number(report, "own_s"));
    EXPECT_TRUE(rank["queued_s"].is_number());
    EXPECT_LT(placement["by_thread"].size(), 1100U);
}

TEST_F(Placement, ThreadsBeyondTheSpareDescriptorsAreReadAtTheEnd) {
    must_record("ulimit -n 40; spur record -o t --no-sample -- placed helpers 0.1");
    const Json rank = json_of("placement t")["by_rank"][0];
    EXPECT_EQ(rank["threads"], 9);
    EXPECT_TRUE(rank["queued_s"].is_number());
}

TEST_F(Placement, HasThePeakOfMemoryAndNotThatOfTheProgramBeforeExec) {
    const double bytes = 1024 * number(reports_of("spur record -o t -- placed memory 64")[0], "peak_kib");
    EXPECT_NEAR(number(json_of("placement t")["by_rank"][0], "peak_memory_bytes"), bytes, 4 << 20);
    must_record("spur record -o after --no-sample -- perl -e '$a = 1 x 2e8; exec qw(placed memory 16)'");
    const Json after = json_of("placement after")["by_rank"].back();
    EXPECT_GT(number(after, "peak_memory_bytes"), 16 << 20);
    EXPECT_LT(number(after, "peak_memory_bytes"), 190e6);
}

TEST_F(Placement, SurvivesAKillUpToTheLastBeat) {
    record("spur record -o t --no-sample -- sh -c 'echo $$ >pid; exec placed forever 0.2' >out &\n"
           "await 'test $(wc -l <out) = 2'; sleep 2.2; spur placement t --format json >live\n"
           "kill -9 $(cat pid); wait");
    for (const Json &placement : {json_of("placement t"), Json::parse(output_of("cat live"))}) {
        EXPECT_EQ(placement["complete"], false);
        for (const std::string &line : lines_of(output_of("cat out"))) {
            const Json report = Json::parse(line);
            const Json &thread = with(placement["by_thread"], "system_id", report["id"]);
            EXPECT_NEAR(number(thread, "ran_s"), number(report, "ran_s"), 0.03);
            EXPECT_GT(number(thread, "blocked_s"), 1);
        }
        EXPECT_GT(number(placement["by_rank"][0], "peak_memory_bytes"), 1 << 20);
    }
    // In the last half second that was read, the threads only slept.
    const double from_s = number(json_of("placement t")["by_thread"][0], "time_s") - 0.5;
    output_of("spur export t --to otf2 -o part --from " + std::to_string(from_s));
    const Json part = json_of("placement part");
    EXPECT_EQ(part["interpolated"], true);
    EXPECT_THAT(
        number(part["by_thread"][0], "time_s"),
        testing::AllOf(testing::Gt(0.499), testing::Lt(number(json_of("info t"), "duration_s") - from_s + 0.001)))
        << "its first reading comes a moment after the first record";
    EXPECT_LT(number(part["total"], "ran_s"), 0.02);
}

TEST_F(Placement, IsKnownOfAProgramThatOnlyWaits) {
    must_record("spur record -o t sleep 0.5");
    EXPECT_THAT(kinds_of(json_of("placement t")), Contains("blocked_compute"));
    EXPECT_THAT(output_of("spur placement t --from 0.1 --to 0.15"), HasSubstr("too short a time to judge"));
}

TEST_F(Placement, IsReadInTheFirstSecondToo) {
    record("spur record -o t --no-sample -- sh -c 'echo $$ >pid; exec placed forever 0.01' >out &\n"
           "await 'test $(wc -l <out) = 2'; sleep 0.6; kill -9 $(cat pid); wait");
    EXPECT_GT(number(json_of("placement t")["by_thread"][0], "time_s"), 0.24);
}

TEST_F(Placement, IsUnknownWhereTheKernelDoesNotSay) {
    const std::string hiding = "unshare -rm sh -c 'mount --bind /dev/null /proc/$$/schedstat && exec \"$@\"' - ";
    if (run(hiding + "true").status != 0)
        GTEST_SKIP() << "this needs a namespace of mounts";
    must_record("spur record -o t -- " + hiding + "placed helpers 0.1");
    const Json placement = json_of("placement t");
    const Json &rank = with(placement["by_rank"], "threads", 9);
    EXPECT_NEAR(number(rank, "ran_s"), 0.1, 0.05);
    EXPECT_TRUE(rank["queued_s"].is_null());
    EXPECT_TRUE(rank["blocked_s"].is_null());
}

// The kernel's files are made up, in a namespace: a host of 64 cores with two hardware threads each.
TEST_F(Placement, CountsTheCoresOfACgroupOfEitherVersion) {
    if (run("unshare -rm mount --bind . /sys/fs/cgroup").status != 0 || std::stoi(cpus[0]) > 3)
        GTEST_SKIP() << "this needs a namespace of mounts, and one of the first four CPUs";
    output_of(R"sh(
        mkdir -p cpu/smt groups/{,cpu/,cpuset/}job/step; echo 1 >cpu/smt/active; echo 0-127 >cpu/online
        for i in {0..127}; do
            mkdir -p cpu/cpu$i/topology; echo $((i & ~1))-$((i | 1)) >cpu/cpu$i/topology/thread_siblings_list
        done
        echo 0::/job/step >version2; printf '4:cpuset:/job/step\n3:cpuacct,cpu:/job/step\n0::/\n' >version1
        cd groups; echo 0-7 >job/cpuset.cpus.effective; echo 'max 100000' >job/step/cpu.max; echo '250000 100000' >job/cpu.max
        echo 0-5 >cpuset/job/step/cpuset.effective_cpus; echo -1 >cpu/job/step/cpu.cfs_quota_us
        echo 75000 >cpu/job/cpu.cfs_quota_us; echo 50000 >cpu/job/cpu.cfs_period_us)sh");
    const auto placement_under = [&](const std::string &version) {
        must_record("spur record -f -o t --no-io -- taskset -c " + cpus[0] + " unshare -rm sh -c 'mount --bind " +
                    version +
                    " /proc/$$/cgroup; mount --bind groups /sys/fs/cgroup; mount --bind cpu /sys/devices/system/cpu; "
                    "exec placed helpers 0'");
        return output_of(
            "spur export -f --to otf2 -o plain t && otf2-print -G plain/traces.otf2 | grep spur:placement");
    };
    EXPECT_THAT(placement_under("version2"), testing::ContainsRegex("cpus=0-7 cores=4 .* quota_millicpus=2500 "));
    EXPECT_THAT(placement_under("version1"), testing::ContainsRegex("cpus=0-5 cores=3 .* quota_millicpus=1500 "));
}

} // namespace
