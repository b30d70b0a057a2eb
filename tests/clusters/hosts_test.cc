// Jobs that span hosts whose clocks are seconds apart. The hosts' wall clocks are wrong by other amounts, so only a
// measurement can give the right offsets.
#include <fstream>
#include <map>
#include <regex>
#include <sstream>

#include "tests/end_to_end/harness.h"

#undef FAIL // spur has a macro of this name too
extern "C" {
#include "formats/journal/reader.h"
}

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// How far each host's clock is ahead, as enter_host sets it.
constexpr double alpha_ns = 10e9, beta_ns = 3e9, gamma_ns = 25e9;

class Hosts : public EndToEnd {
protected:
    // Each is a time on the rank's own clock, and what to add to it.
    using Offsets = std::vector<std::pair<int64_t, int64_t>>;

    struct Measurements {
        size_t count = 0;
        double round_trip_ns = 0; // the longest
    };

    const std::string four_ranks = "mpirun --host alpha:1,beta:2,gamma:1 -np 4 ";

    void SetUp() override {
        EndToEnd::SetUp();
        Outcome probe = run("$SOURCE/tests/clusters/with_hosts '$OMPI_MCA_plm_rsh_agent alpha true'");
        if (probe.status != 0)
            GTEST_SKIP() << "cannot make network and time namespaces here: " << probe.err;
    }

    Outcome on_cluster(const std::string &script) {
        std::ofstream(folder + "/job") << script << "\n";
        Outcome outcome =
            must_record("export -f await kill_ranks; PATH=$PATH:$SOURCE/tests/clusters; with_hosts '. ./job'");
        // Open MPI warns if the agent that it has forked is quicker than it.
        outcome.err = std::regex_replace(outcome.err, std::regex(".*plm:rsh: Warning: setpgid.*\n"), "");
        return outcome;
    }

    std::map<int, Offsets> offsets_by_rank(const std::string &trace) {
        std::istringstream lines(output_of("spur export --force --no-clock-repair --to otf2 -o plain " + trace + R"( &&
            otf2-print -C plain/traces.otf2 | awk '$1 == "CLOCK_OFFSET" && $2 < 2^32 { gsub(",", ""); print $2, $4, $6 }')"));
        std::map<int, Offsets> offsets;
        for (int64_t rank = 0, time = 0, offset = 0; lines >> rank >> time >> offset;)
            offsets[static_cast<int>(rank)].emplace_back(time, offset);
        return offsets;
    }

    Measurements measurements_in(const std::string &name) {
        Measurements found;
        error failure{};
        journal *opened = journal_open((folder + "/" + name).c_str(), &failure);
        if (!opened)
            throw std::runtime_error(failure.message);
        for (size_t i = 0; i < opened->processes.list.count; i++) {
            const auto &offsets = opened->processes.list.items[i].clock_offsets;
            found.count += offsets.count;
            for (size_t j = 0; j < offsets.count; j++)
                found.round_trip_ns =
                    std::max(found.round_trip_ns, static_cast<double>(offsets.items[j].round_trip_ticks));
        }
        opened->trace.close(&opened->trace);
        // A bound as wide as the differences between the clocks would prove nothing.
        EXPECT_LT(found.round_trip_ns, 1e9);
        return found;
    }

    static void expect_offsets(const Offsets &offsets, double wanted_ns, const Measurements &measured) {
        EXPECT_GE(offsets.size(), 2U);
        for (const auto &[time, offset] : offsets)
            EXPECT_NEAR(static_cast<double>(offset), wanted_ns, measured.round_trip_ns) << "at " << time;
    }

    void expect_four_ranks_aligned(const std::string &trace, const Measurements &measured) {
        std::map<int, Offsets> offsets = offsets_by_rank(trace);
        EXPECT_THAT(offsets[0], IsEmpty());
        expect_offsets(offsets[1], alpha_ns - beta_ns, measured);
        EXPECT_EQ(offsets[2], offsets[1]);
        expect_offsets(offsets[3], alpha_ns - gamma_ns, measured);
    }

    void expect_whole_job(const std::string &trace, int ranks) {
        Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["complete"], true);
        EXPECT_EQ(summary["messages"]["matched"], ranks);
        EXPECT_THAT(warning_codes(summary), Not(Contains("clocks_not_measured")));
    }

    // Two ranks take turns, and the second one's clock gains 5%.
    static std::string turns(const std::string &argument) {
        return "mpirun --host alpha -np 1 env STEP_COUNT=40 skewed " + argument +
               " : --host beta -np 1 env STEP_COUNT=40 CLOCK_GAINS_ONE_IN=20 skewed " + argument;
    }

    // By the wall clock, which all mock hosts share. Ranks that have no core leave the clocks more room, and spur
    // must say how much.
    void expect_true_waits(const std::string &trace) {
        std::ifstream first(folder + "/arrivals0");
        std::ifstream second(folder + "/arrivals1");
        double waits_s[2] = {0, 0};
        int count = 0;
        for (int64_t first_ns = 0, second_ns = 0; first >> first_ns && second >> second_ns; count++)
            waits_s[second_ns < first_ns] += 1e-9 * static_cast<double>(std::abs(first_ns - second_ns));
        ASSERT_EQ(count, 40);
        Json summary = json_of("summary " + trace);
        Json clocks = summary["clocks"];
        ASSERT_EQ(clocks["repaired"], true) << clocks;
        EXPECT_GT(clocks["violations_before"]["collectives"], 0);
        EXPECT_EQ(clocks["violations_after"], Json({{"messages", 0}, {"collectives", 0}, {"largest_gap_s", 0}}));
        double room_s = clocks["hosts"][1]["uncertainty_s"];
        EXPECT_LT(room_s, 0.5);
        for (int rank = 0; rank < 2; rank++)
            EXPECT_NEAR(summary["patterns"]["barrier_s"]["per_rank"][rank].get<double>(), waits_s[rank],
                        0.1 * waits_s[rank] + count * room_s)
                << clocks;
    }

    void expect_measured_job(const std::string &command) {
        on_cluster(command);
        Measurements measured = measurements_in("t");
        EXPECT_EQ(measured.count, 4U); // two hosts ask the third, at each end of the run
        output_of("spur seal t");
        EXPECT_EQ(output_of("ls -A t"), "traces\ntraces.def\ntraces.manifest\ntraces.otf2\n");
        expect_whole_job("t", 4);
        expect_four_ranks_aligned("t", measured);
        std::string tree = output_of("otf2-print -G plain/traces.otf2 | grep '^SYSTEM_TREE_NODE '");
        for (const char *host : {"\"alpha\"", "\"beta\"", "\"gamma\""})
            EXPECT_THAT(tree, HasSubstr(host));
    }
};

TEST_F(Hosts, OffsetsAroundTheLauncher) {
    expect_measured_job("spur record --no-seal -o t -- " + four_ranks + "skewed");
}

TEST_F(Hosts, OffsetsUnderTheLauncher) {
    expect_measured_job(four_ranks + "spur record --no-seal -o t -- skewed");
}

TEST_F(Hosts, OffsetsWithMpich) {
    on_cluster("SPUR_CLOCK=monotonic spur record --no-seal -o t -- mpirun.mpich -hosts alpha,beta -np 2 skewed.mpich");
    expect_whole_job("t", 2);
    expect_offsets(offsets_by_rank("t")[1], alpha_ns - beta_ns, measurements_in("t"));
}

TEST_F(Hosts, DriftIsFollowed) {
    on_cluster("spur record --no-seal -o t -- mpirun --host alpha -np 1 skewed : "
               "--host beta -np 1 env CLOCK_GAINS_ONE_IN=20 skewed");
    Offsets offsets = offsets_by_rank("t")[1];
    ASSERT_THAT(offsets, SizeIs(4)); // the two that were measured, and one to either side
    for (const auto &[time, offset] : {offsets[1], offsets[2]})
        EXPECT_NEAR(static_cast<double>(time + offset), static_cast<double>(time) / 1.05 - beta_ns + alpha_ns,
                    measurements_in("t").round_trip_ns);
}

TEST_F(Hosts, KilledRunUsesTheOffsetsFromInit) {
    Outcome outcome = on_cluster("SPUR_RINGS=memory spur record -o t -- " + four_ranks + R"sh(skewed hang & recorder=$!
        await test -e hanging
        cp -r t running
        kill_ranks
        ! wait $recorder)sh");
    EXPECT_THAT(outcome.err, HasSubstr("spur: wrote t"));
    EXPECT_THAT(warning_codes(json_of("summary t")), Contains("killed"));
    Measurements measured = measurements_in("running");
    EXPECT_EQ(measured.count, 2U);
    expect_four_ranks_aligned("t", measured);
}

TEST_F(Hosts, RanksThatAreNotRecordedHoldNobodyUp) {
    on_cluster("spur record --no-seal -o t -- mpirun --host alpha -np 1 env -u SPUR_OUTPUT skewed : "
               "--host beta -np 1 skewed : --host gamma:2 -np 1 env -u SPUR_OUTPUT skewed : "
               "--host gamma:2 -np 1 skewed");
    EXPECT_THAT(warning_codes(json_of("summary t")), Not(Contains("clocks_not_measured")));
    expect_offsets(offsets_by_rank("t")[3], beta_ns - gamma_ns, measurements_in("t"));
}

// Either rank may be the one that answers, so each takes a turn at stopping.
TEST_F(Hosts, RankThatStoppedRecordingHoldsNobodyUp) {
    for (const char *ranks : {"--host alpha -np 1 env STOP_RECORDING=1 skewed : --host beta -np 1 skewed",
                              "--host alpha -np 1 skewed : --host beta -np 1 env STOP_RECORDING=1 skewed"}) {
        Outcome outcome = on_cluster(std::string("spur record --force --no-seal -o t -- mpirun ") + ranks);
        EXPECT_THAT(outcome.err, HasSubstr("stops here"));
        Measurements measured = measurements_in("t");
        EXPECT_EQ(measured.count, 1U);
        expect_offsets(offsets_by_rank("t")[1], alpha_ns - beta_ns, measured);
    }
}

// Protocol 17 is UDP. A minimal system has no /etc/protocols to look the name up in.
TEST_F(Hosts, HostThatCannotBeReachedFallsBackToTheWallClock) {
    on_cluster("nsenter --net=/run/netns/alpha ip rule add ipproto 17 blackhole &&"
               "spur record -o t -- mpirun --host alpha,beta -np 2 skewed");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["complete"], true);
    EXPECT_THAT(warning_codes(summary), Contains("clocks_not_measured"));
}

TEST_F(Hosts, FirewallCostsNoAccuracy) {
    on_cluster("nsenter --net=/run/netns/alpha ip rule add ipproto 17 blackhole && spur record -o t -- " + turns(""));
    EXPECT_THAT(warning_codes(json_of("summary t")), Contains("clocks_not_measured"));
    EXPECT_GT(json_of("summary t")["clocks"]["violations_before"]["largest_gap_s"], 10);
    expect_true_waits("t");
}

TEST_F(Hosts, TheLatestStretchOfAFoldedRunIsRepairedToo) {
    on_cluster("SPUR_CLOCK_SYNC=off spur record --max-size 4M -o t -- " +
               std::regex_replace(turns(""), std::regex(" env "), " env FILLING=500000 "));
    const Json summary = json_of("summary t");
    EXPECT_THAT(per_rank(event_of(summary, "MPI_Bcast"), "count"), ElementsAre(500000, 500000));
    EXPECT_GT(summary["clocks"]["violations_before"]["largest_gap_s"], 10);
    expect_true_waits("t --from " + std::to_string(summary["folded"]["to_s"].get<double>() + 1e-5));
}

TEST_F(Hosts, KilledRunCostsNoAccuracy) {
    on_cluster("spur record --no-seal -o t -- " + turns("hang") + R"sh( & recorder=$!
        await test -e hanging
        kill_ranks
        ! wait $recorder)sh");
    EXPECT_THAT(warning_codes(json_of("summary t")), testing::IsSupersetOf({"killed", "clocks_repaired"}));
    expect_true_waits("t");
    output_of("spur seal t");
    expect_true_waits("t");
}

TEST_F(Hosts, NothingIsMeasuredOnOneHostOrWhenTurnedOff) {
    on_cluster("spur record --no-seal -o one -- mpirun --host beta:2 -np 2 skewed &&"
               "SPUR_CLOCK_SYNC=off spur record --no-seal -o off -- mpirun --host alpha,beta -np 2 skewed");
    EXPECT_EQ(output_of("find one off -name clocks"), "");
    expect_whole_job("one", 2);
    EXPECT_THAT(warning_codes(json_of("summary off")), Contains("clocks_not_measured"));
    // The test's wall clocks do mislead.
    EXPECT_GT(std::abs(static_cast<double>(offsets_by_rank("off")[1].at(0).second) - (alpha_ns - beta_ns)), 1e9);
}

TEST_F(Hosts, UsersOwnForwardingStillWorks) {
    Outcome outcome = on_cluster(R"sh(set -e; job='--host alpha,beta -np 2 skewed'
        spur record -o x -- mpirun -x GREETING=x $job | sort
        spur record -o list -- mpirun --mca mca_base_env_list GREETING=list $job | sort
        echo '-x GREETING=file' >options
        spur record -o 'a file' -- mpirun --tune $PWD/options $job | sort
        OMPI_MCA_orte_launch_agent='env GREETING=agent orted' spur record -o agent -- mpirun $job | sort
        mkdir .openmpi; echo 'orte_launch_agent = env GREETING=kept orted' >.openmpi/mca-params.conf
        spur record -o kept -- mpirun $job | sort
        mv .openmpi/mca-params.conf elsewhere
        spur record -o script -- sh -c "OMPI_MCA_mca_base_param_files=$PWD/elsewhere mpirun $job" | sort
        spur record -o option -- mpirun --launch-agent 'export GREETING=option; exec orted' $job | sort)sh");
    EXPECT_THAT(lines_of(outcome.out),
                ElementsAre("0 x", "1 x", "0 list", "1 list", "0 file", "1 file", "0 agent", "1 agent", "0 kept",
                            "1 kept", "0 kept", "1 kept", "0 option", "1 option"));
    EXPECT_THAT(lines_of(outcome.err), SizeIs(7));
    for (const char *trace : {"x", "list", "'a file'", "agent", "kept", "script", "option"})
        expect_whole_job(trace, 2);
}

TEST_F(Hosts, RecordingReachesDaemonsThatOtherDaemonsStart) {
    on_cluster("spur record -o 'the trace' -- " + four_ranks + "--mca routed radix --mca routed_radix 1 skewed");
    expect_whole_job("'the trace'", 4);
}

TEST_F(Hosts, RanksAgreeOnTheFolderAndSealIt) {
    Outcome outcome = on_cluster(four_ranks + "-x SPUR_RINGS=memory spur record skewed");
    EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr("wrote run.spur")));
    EXPECT_EQ(output_of("ls -A *.spur"), "traces\ntraces.def\ntraces.manifest\ntraces.otf2\n");
    expect_whole_job("run.spur", 4);
}
