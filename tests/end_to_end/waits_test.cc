// Real MPI programs with a planted fault, which `spur waits` must name first. programs/planted.c has the faults.
#include "tests/end_to_end/harness.h"

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;
using Path = std::vector<std::string>;

class Planted : public EndToEnd {
protected:
    Json explain(const std::string &part) {
        must_record("spur record -o t -- mpirun -np 4 planted " + part);
        Json waits = json_of("waits t");
        EXPECT_THAT(warning_codes(waits), IsEmpty());
        double explained = waits["unexplained_s"];
        for (const Json &cause : waits["causes"])
            explained += cause["cost_s"].get<double>();
        EXPECT_NEAR(explained, sum_of(json_of("summary t")["total"], "sync_s"), 1e-9);
        return waits;
    }

    // A sleep lasts at least as long as it was asked to, and on a busy machine longer.
    void expect_first_cause(const Json &waits, const std::string &event, int rank, double planted_s) {
        EXPECT_EQ(waits["causes"][0]["path"], Path{event});
        EXPECT_EQ(waits["causes"][0]["rank"], rank);
        EXPECT_GT(waits["causes"][0]["cost_s"], 0.6 * planted_s);
        EXPECT_THAT(waits["sentences"][1].get<std::string>(), HasSubstr("caused by `" + event + "`"));
        EXPECT_THAT(output_of("spur waits t"), HasSubstr("on rank " + std::to_string(rank)));
    }

    // Explains the job while it hangs. Then kills it, and expects the same from its journal, its archive and plain
    // OTF2.
    Json explain_hang(const std::string &launcher, const std::string &part, int ranks) {
        const std::string count = std::to_string(ranks);
        const std::string program = launcher == "mpirun.mpich" ? " planted.mpich " : " planted ";
        must_record("spur record -o t -- " + launcher + " -np " + count + program + part + R"sh( & recorder=$!
            await '[ "$(ls hanging.* | wc -l)" = )sh" +
                    count + R"sh( ]' 2>/dev/null
            sleep 2.5
            spur waits t --format json >live.json
            kill_ranks $recorder
            await '! spur summary t 2>&1 | grep "not ended"')sh");
        Json waits = json_of("waits t");
        Json live = Json::parse(output_of("cat live.json"));
        EXPECT_EQ(live["sentences"][0], waits["sentences"][0]);
        EXPECT_EQ(waits["complete"], false);
        EXPECT_EQ(Json::parse(must_record("mpirun.mpich -np 3 spur waits t --format json --per-rank").out), waits);
        expect_sound_export("t");
        EXPECT_EQ(json_of("waits exported"), waits);
        output_of("spur seal t");
        EXPECT_EQ(json_of("waits t"), waits);
        return waits;
    }
};

TEST_F(Planted, NothingGivesNoCauseAndNoVerdict) {
    const std::string sentences = explain("healthy")["sentences"].dump();
    EXPECT_THAT(sentences, HasSubstr("of the run is waiting for other ranks in MPI"));
    EXPECT_THAT(sentences, HasSubstr("threads that were not recorded"));
    EXPECT_THAT(sentences, Not(HasSubstr("caused by")));
}

// Three ranks wait 60 ms in each of 8 rounds, in the halo exchange and in the reduction.
TEST_F(Planted, OneSlowRank) {
    Json waits = explain("slow_rank");
    expect_first_cause(waits, "assemble", 2, 3 * 8 * 0.06);
    EXPECT_LT(waits["efficiency"]["load_balance"], 0.75) << "55 / 100 was planted";
}

TEST_F(Planted, Pipeline) {
    expect_first_cause(explain("pipeline"), "produce", 0, 3 * 8 * 0.06);
}

TEST_F(Planted, LateRoot) {
    Json waits = explain("late_root");
    expect_first_cause(waits, "read_input", 1, 3 * 8 * 0.049);
    EXPECT_EQ(waits["waits"][0]["pattern"], "late_broadcast");
}

TEST_F(Planted, SerialSection) {
    Json waits = explain("serial_section");
    expect_first_cause(waits, "write_output", 0, 3 * 8 * 0.05);
    EXPECT_THAT(waits["sentences"][1].get<std::string>(), HasSubstr("which alone runs it"));
}

// The table shows nothing, since all ranks take equally long. The critical path has the slow one of each round.
TEST_F(Planted, RotatingImbalance) {
    Json waits = explain("rotating");
    for (int i = 0; i < 4; i++)
        EXPECT_EQ(waits["causes"][i]["path"], Path{"refine"});
    EXPECT_THAT(waits["sentences"][1].get<std::string>(), HasSubstr("caused by `refine` on 4 ranks"));
    const Json &paths = waits["critical_path"]["paths"];
    const Json &worst = *std::max_element(
        paths.begin(), paths.end(), [](const Json &a, const Json &b) { return a["imbalance_s"] < b["imbalance_s"]; });
    EXPECT_EQ(worst["path"], Path{"refine"});
    EXPECT_LT(waits["efficiency"]["serialisation"], waits["efficiency"]["load_balance"]);
}

TEST_F(Planted, EveryKindOfCallWaitsOnTheRightRanks) {
    Json waits = explain("kinds");
    auto waiting_ranks = [&](const Path &path, const std::string &pattern) {
        std::string ranks;
        for (const Json &wait : waits["waits"])
            for (size_t rank = 0; rank < 4 && wait["path"] == path && wait["pattern"] == pattern; rank++)
                ranks += per_rank(wait, "time_s")[rank] > 0.15 ? std::to_string(rank) : "";
        return ranks;
    };
    EXPECT_EQ(waiting_ranks({"probe", "MPI_Probe"}, "late_sender"), "1");
    EXPECT_EQ(waiting_ranks({"MPI_Mprobe"}, "late_sender"), "1");
    EXPECT_EQ(waiting_ranks({"MPI_Wait"}, "barrier"), "123");
    EXPECT_EQ(waiting_ranks({"MPI_Neighbor_alltoall"}, "nxn"), "1");
    EXPECT_EQ(waiting_ranks({"MPI_Allreduce"}, "nxn"), "23");
    EXPECT_EQ(waiting_ranks({"MPI_Win_fence"}, "barrier"), "123");
    expect_first_cause(waits, "late", 0, 11 * 0.3);
    expect_sound_export("t");
    EXPECT_EQ(json_of("waits exported"), waits);
}

TEST_F(Planted, ReceiveReceiveDeadlock) {
    Json waits = explain_hang("mpirun", "deadlock", 4);
    EXPECT_THAT(waits["sentences"][0].get<std::string>(),
                testing::MatchesRegex("Deadlock: rank 0 waits in `swap > MPI_Recv`, called from deadlock .*, for rank "
                                      "1, which waits in `swap > MPI_Recv`, called from deadlock .*, for rank 0."));
    EXPECT_EQ(waits["deadlocks"], Json::parse("[[0, 1]]"));
    const Json &first = waits["endings"][0];
    EXPECT_EQ(first["ranks"], Json::parse("[0, 1]"));
    EXPECT_EQ(first["waits_for"][0], Json::parse(R"({"ranks": [0], "kind": "receive", "partner_missing": true,
                                                     "communicator": "MPI_COMM_WORLD", "peer": 1, "tag": 7})"));
    EXPECT_EQ(waits["endings"][1]["waits_for"][0]["never_arrived"], Json::parse("[0, 1]"));
    EXPECT_THAT(output_of("spur waits t"), HasSubstr("\nDeadlock: rank 0 -> 1 -> 0"));
}

TEST_F(Planted, DeadlockUnderMpich) {
    EXPECT_EQ(explain_hang("mpirun.mpich", "deadlock", 2)["deadlocks"], Json::parse("[[0, 1]]"));
}

TEST_F(Planted, DeadlockWithRingsInMemory) {
    EXPECT_EQ(explain_hang("env SPUR_RINGS=memory mpirun", "deadlock", 2)["deadlocks"], Json::parse("[[0, 1]]"));
}

TEST_F(Planted, SendsThatAreNotBuffered) {
    EXPECT_EQ(explain_hang("mpirun", "all_send_first", 3)["deadlocks"], Json::parse("[[0, 1, 2]]"));
}

TEST_F(Planted, MissingCollective) {
    Json waits = explain_hang("mpirun", "missing_collective", 4);
    EXPECT_THAT(waits["sentences"][0].get<std::string>(),
                testing::ContainsRegex(
                    "^Deadlock: rank 0 waits in `norm > MPI_Allreduce`, called from reduce [^,]*, for rank 3"));
    const Json &first = waits["endings"][0];
    EXPECT_EQ(first["ranks"], Json::parse("[0, 1, 2]"));
    EXPECT_EQ(first["waits_for"][0]["number"], 3);
    EXPECT_EQ(first["waits_for"][0]["never_arrived"], Json::parse("[3]"));
}

TEST_F(Planted, SkippedSplit) {
    Json waits = explain_hang("mpirun", "skipped_split", 3);
    EXPECT_THAT(waits["sentences"][0].get<std::string>(),
                testing::ContainsRegex("^Deadlock: rank 1 waits in `MPI_Comm_split`, called from [^,]*, for rank 0"));
}

TEST_F(Planted, ForgottenReceiveTakesTheMessage) {
    EXPECT_EQ(explain_hang("mpirun", "forgotten_receive", 2)["deadlocks"], Json::parse("[[0, 1]]"));
}

TEST_F(Planted, SendWhoseReceiveIsPostedIsNoDeadlock) {
    Json waits = explain_hang("mpirun", "posted_receive", 3);
    EXPECT_THAT(waits["deadlocks"], IsEmpty());
    EXPECT_EQ(waits["holding_up"], Json::parse("[2]"));
    EXPECT_EQ(output_of("spur dump t --ranks 1 | grep -c open_recv"), "1\n");
    EXPECT_THAT(output_of("otf2-print exported/traces.otf2 | grep -A1 ^MPI_ISEND"), HasSubstr("spur:synchronous"));
}

TEST_F(Planted, LockThatIsHeldInACollectiveFileCall) {
    Json waits = explain_hang("mpirun", "lock_and_file", 2);
    EXPECT_EQ(waits["deadlocks"].size(), 1U);
    const std::string text = output_of("spur waits t");
    EXPECT_THAT(text,
                HasSubstr("rank 0 waits for all members of MPI_COMM_WORLD to make this call; rank 1 never arrived"));
    EXPECT_THAT(text, HasSubstr("rank 1 waits for the MPI_Win_unlock of rank 0 on window 0"));
}

TEST_F(Planted, RankThatNeverLeavesALoop) {
    Json waits = explain_hang("mpirun", "stuck_rank", 4);
    EXPECT_EQ(waits["sentences"][0], "Ranks 0-2 are held up by rank 3, whose records end in `converge`.");
    EXPECT_THAT(waits["deadlocks"], IsEmpty());
    ASSERT_EQ(waits["endings"][1]["waits_for"].size(), 1U) << "the other two requests of MPI_Waitall are met";
    EXPECT_EQ(waits["endings"][1]["waits_for"][0]["peer"], 3);
}

TEST_F(Planted, OptionsSelectAndCutAlikeInEveryCommand) {
    must_record("spur record -o t -- mpirun -np 4 planted slow_rank");
    for (const std::string command : {"summary", "tree", "waits"}) {
        Json some = json_of(command + " t --ranks 0,2-3 --from 1ms --to 1h --stage 'Main Stage' --sort name --top 2 "
                                      "--depth 2 --min-percent 0.1%");
        EXPECT_EQ(some["ranks"], 3);
        EXPECT_EQ(some["selection"], Json::parse(R"({"of_ranks": 4, "ranks": [0, 2, 3], "stage": "Main Stage",
                                                     "from_s": 0.001, "to_s": 3600, "callers": null})"));
        EXPECT_THAT(output_of("spur " + command + " t --top 1 --ranks 2 --per-rank"), HasSubstr("other ("));
        EXPECT_THAT(output_of("spur " + command + " t --top 1 --format csv"), HasSubstr(",other,"));
        const std::pair<const char *, const char *> refusals[] = {
            {"--ranks 4", "has only ranks 0 to 3"}, {"--ranks 2-1", "such as 0,4-7"},
            {"--ranks 1,", "such as 0,4-7"},        {"--from soon", "such as 2.5, 40ms"},
            {"--from -1", "such as 2.5, 40ms"},     {"--from 2 --to 1", "leaves no time"},
            {"--from 1h", "lies after the end"},    {"--stage Solve", "Its stages are \"Main Stage\""},
            {"--top 0", "a whole number"},          {"--min-percent nan", "from 0 to 100"},
            {"--sort size", "--sort takes"}};
        for (auto [options, advice] : refusals) {
            Outcome refused = run("spur " + command + " t " + options);
            EXPECT_EQ(refused.status, 2) << options;
            EXPECT_THAT(refused.err, HasSubstr(advice));
        }
    }
    Json callers = json_of("tree t --callers MPI_Waitall");
    EXPECT_THAT(per_rank(node_of(callers, {"MPI_Waitall", "halo"}), "count"), ElementsAre(8, 8, 8, 8));
    const Json assemble = event_of(json_of("summary t"), "assemble");
    EXPECT_GE(assemble["call_min_s"], 0.01);
    EXPECT_GE(assemble["call_p95_s"], 0.07 * (1 - 1.0 / 32));
    EXPECT_LT(assemble["call_median_s"], assemble["call_p95_s"]);
    EXPECT_EQ(output_of("spur dump t --ranks 1,3 | cut -d. -f1 | uniq"), "1\n3\n");
    EXPECT_EQ(output_of("spur dump t --to 0.3 | awk '$2 > 0.3' | wc -l"), "0\n");
}
