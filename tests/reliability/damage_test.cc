// Damage costs only its own part, and every command says so and goes on.
#include <fstream>

#include "tests/reliability/every_command.h"

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;

class Damage : public EndToEnd {
protected:
    void expect_every_command_to_say(const std::string &trace, const std::string &words) const {
        for (const std::string &command : every_command) {
            const Outcome outcome = run(std::string("t=").append(trace).append("; spur ").append(command));
            EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
            EXPECT_THAT(outcome.out + outcome.err, HasSubstr(words)) << command;
        }
        EXPECT_EQ(run("spur check " + trace).status, 1);
        output_of("otf2-print -Werror --silent exported/traces.otf2");
    }
};

// An event takes 3 of a frame's 16,368 slots, and at least 30 bytes of a chunk's 262,144. Each does 2 flops.
TEST_F(Damage, AFlippedBitCostsOneFrameOrChunk) {
    must_record("spur record --no-seal -o journal serial events 200000 && cp -r journal packed && spur seal packed");
    const double time_s = sum_of(json_of("summary packed")["total"], "time_s");
    output_of(flipping + R"sh(f=packed/traces/0.evt.zst; flip $f $(halfway $f); f=journal/journal/0-0.process
        flip $f $(journal_log frame $f | awk '{ middle[NR] = $1 + int($2 / 2) } END { print middle[int(NR / 2)] }'))sh");
    for (const auto &[trace, most_lost] : {std::pair{"journal", 5457}, {"packed", 8739}}) {
        const Json summary = json_of(std::string("summary ") + trace);
        EXPECT_EQ(summary["complete"], false);
        EXPECT_THAT(summary["warnings"][0]["message"].get<std::string>(), HasSubstr(trace + std::string("/")));
        const double count = sum_of(event_of(summary, "work"), "count");
        EXPECT_THAT(count, AllOf(Ge(200000 - most_lost), Le(199000)));
        EXPECT_NEAR(sum_of(event_of(summary, "work"), "flops"), 2 * count, 4);
        EXPECT_EQ(sum_of(event_of(summary, "(lost to damage)"), "count"), 1);
        EXPECT_EQ(sum_of(summary["total"], "time_s"), time_s);
    }
    EXPECT_EQ(sum_of(json_of("summary packed")["total"], "flops"), 400000);
    const Json before = json_of("summary journal");
    output_of("spur seal journal && test -d journal/journal.damaged");
    EXPECT_EQ(json_of("summary journal")["stages"], before["stages"]);
    EXPECT_EQ(warning_codes(json_of("summary journal")).at(0), "damaged");
}

// The program waits after its first round, whose 3,000 slots are all in its ring. Their values follow the tags.
TEST_F(Damage, AFlippedBitInARingIsNoticed) {
    must_record(R"sh(LD_LIBRARY_PATH=$PREFIX/lib SPUR_OUTPUT=whole rounds 2 1000 0 wait & program=$!
        await test -e did-1; f=whole/journal/0-0.process; ring=$(journal_log ring $f | awk '{ print $1; exit }')
        await '[ $(od -An -tu2 -j$((ring + 24)) -N2 $f) -ge 3000 ]'; kill -9 $program; wait; echo $ring >ring)sh");
    EXPECT_THAT(warning_codes(json_of("summary whole")), Not(Contains("damaged")));
    for (const std::string at : {"64 + 4 * 1000 + 1", "64 + 4 * 16368 + 8 * 2999"}) {
        output_of((flipping + "rm -rf t; cp -r whole t; flip t/journal/0-0.process $(($(cat ring) + ")
                      .append(at)
                      .append("))"));
        EXPECT_THAT(run("spur check t").out, HasSubstr("damaged")) << at;
    }
}

// Pairing by order across the gap would be off by whole steps: waits of many milliseconds, or messages from the future.
TEST_F(Damage, NoMessageIsPairedAcrossAGap) {
    output_of(halo_trace + "t 4 9000");
    const Json whole = json_of("summary t");
    output_of(flipping + "flip t/traces/2.evt.zst $(halfway t/traces/2.evt.zst)");
    const Json rest = json_of("summary t");
    EXPECT_THAT(warning_codes(rest), ElementsAre("damaged", "unmatched_messages", "unmatched_collectives"));
    for (size_t rank = 0; rank < 4; rank++)
        EXPECT_LE(per_rank(rest["total"], "sync_s")[rank], per_rank(whole["total"], "sync_s")[rank]);
    EXPECT_EQ(per_rank(rest["total"], "compute_s")[0], per_rank(whole["total"], "compute_s")[0]);
    EXPECT_THAT(per_rank(rest["total"], "sends")[2], AllOf(Ge(15000), Le(17900)));
    EXPECT_THAT(run("spur check t").out,
                testing::ContainsRegex("rank 2, thread 0, at [2-5].[0-9]+ s: damaged: t/traces/2"));
    expect_every_command_to_say("t", "is incomplete");
}

// The stage is open from the start to the end, and its one end lies behind the second gap.
TEST_F(Damage, AStageGoesOnBetweenTwoGaps) {
    output_of(halo_trace + "t 2 20000");
    const Json whole = json_of("summary t");
    output_of(flipping + "f=t/traces/0.evt.zst; flip $f $(($(halfway $f) / 3)); flip $f $(($(halfway $f) * 5 / 3))");
    const Json rest = json_of("summary t");
    const Json &lost = event_of(rest, "(lost to damage)");
    EXPECT_EQ(sum_of(lost, "count"), 2);
    EXPECT_NEAR(sum_of(named(rest["stages"], "Solve"), "time_s") + sum_of(lost, "time_s"),
                sum_of(named(whole["stages"], "Solve"), "time_s"), 1e-9);
    expect_every_command_to_say("t", "is incomplete");
}

TEST_F(Damage, EventsOfAnotherRunOrWithoutTheirDefinitionsAreNoticed) {
    output_of(halo_trace + "t 2 200 && " + halo_trace + "other 2 100 && cp other/traces/1.evt.zst t/traces");
    EXPECT_THAT(run("spur check t").out, HasSubstr("so it is of another run"));
    output_of(
        "spur export other --to otf2 -o bare && rm bare/traces/*.def bare/traces.manifest && gzip bare/traces/1.evt");
    EXPECT_THAT(run("spur check bare").out,
                AllOf(HasSubstr("has none of the .def files"), HasSubstr("Unpack bare/traces/1.evt.gz")));
}

// The header's bytes 56 to 111 are the end's time and status, and the heartbeats, which give the clock's rate.
TEST_F(Damage, AFlippedBitInAJournalsHeaderRescalesNoTime) {
    must_record("spur record --no-seal -o whole serial events 50000");
    const double time_s = sum_of(event_of(json_of("summary whole"), "work"), "time_s");
    int noticed = 0;
    for (int at = 56 + 3; at < 112; at += 4) {
        output_of(flipping + "rm -rf t; cp -r whole t; flip t/journal/0-0.process " + std::to_string(at));
        const Json summary = json_of("summary t");
        EXPECT_NEAR(sum_of(event_of(summary, "work"), "time_s"), time_s, time_s / 100) << at;
        EXPECT_LT(summary["duration_s"], 100) << at;
        noticed += summary["complete"] == false;
    }
    EXPECT_EQ(noticed, 8) << "two flips in each of four numbers";
}

TEST_F(Damage, ACutOrMissingFileCostsItsRank) {
    must_record("spur record --no-seal -o j -- mpirun -np 3 known && spur export j --to otf2 -o t");
    const std::vector<double> calls = per_rank(event_of(json_of("summary t"), "multiply", "Solve"), "count");
    output_of(
        "truncate -s 100 t/traces/1.evt && rm t/traces/2.evt && rm j/journal/2-* && "
        "truncate -s $(journal_log entry j/journal/1-0.process | awk 'NR == 1 { print $1 }') j/journal/1-0.process");
    for (const std::string trace : {"t", "j"}) {
        EXPECT_THAT(per_rank(event_of(json_of("summary " + trace), "multiply", "Solve"), "count"),
                    ElementsAre(calls[0], 0, 0));
        expect_every_command_to_say(trace, "is incomplete");
    }
    EXPECT_THAT(run("spur check j").out, HasSubstr("damaged_files: j/journal/1-0.process is damaged at its start"));
    EXPECT_THAT(warning_codes(json_of("summary exported")), Contains("damaged_files"));
}

TEST_F(Damage, AJournalOfVersion1LosesOnlyWhatItsMissingFileHeld) {
    output_of("tar -xzf $SOURCE/tests/end_to_end/released/version-1.tar.gz");
    for (const std::string part : {"ring", "names"}) {
        output_of("rm -rf t; cp -r journal t; files=(t/journal/*/*." + part + "); rm ${files[1]}");
        EXPECT_THAT(run("spur check t").out, testing::ContainsRegex("cannot read t/journal/.*" + part));
        EXPECT_EQ(json_of("summary t")["ranks"], json_of("summary journal")["ranks"]);
        expect_every_command_to_say("t", "is incomplete");
    }
}

// Its tail and its totals are written anew hundreds of times a second.
TEST_F(Damage, NoneIsSeenInAJobThatFoldsWhileItIsRead) {
    const Outcome outcome = must_record(R"sh(SPUR_OUTPUT=t SPUR_MAX_SIZE=1M LD_LIBRARY_PATH=$PREFIX/lib serial count &
        await 'spur summary t --format json | grep -w folded' >/dev/null 2>&1
        for _ in {1..40}; do spur summary t >/dev/null || echo failed; done 2>said; kill -9 $!; wait)sh");
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(output_of("cat said"), AllOf(HasSubstr("had not ended yet"), Not(HasSubstr("damage"))));
}

// With the top byte of a timestamp flipped, the run would seem to last for years.
TEST_F(Damage, ATimeThatGoesBackInAPlainFileIsNoticed) {
    must_record("spur record --plain -o t serial events 20000");
    const double duration_s = json_of("info t")["duration_s"];
    // A timestamp is the byte 5 and eight more, of which the last two are the same throughout a short run.
    std::ifstream in(folder + "/t/traces/0.evt", std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(in), {});
    int flips = 0;
    for (size_t at = 262144 - 2500; at < 262144 + 100; at++) {
        if (bytes[at] != 5 || bytes.compare(at + 6, 3, bytes, 18 + 6, 3) != 0)
            continue;
        const std::string flip = flipping + "flip t/traces/0.evt " + std::to_string(at + 8) + "\n";
        const Json info = Json::parse(output_of(std::string(flip).append("spur info t --format json").append(flip)));
        EXPECT_THAT(warning_codes(info), ElementsAre("damaged"));
        EXPECT_EQ(info["duration_s"], duration_s) << at;
        flips++;
    }
    EXPECT_GT(flips, 100) << "more than a batch of records";
}

TEST_F(Damage, AFlippedBitInWhatAllRanksNeedCostsNothing) {
    output_of("tar -xzf $SOURCE/tests/end_to_end/released/version-1.tar.gz");
    const std::string whole = output_of("spur summary archive --format csv");
    for (const char *place :
         {"traces.def 0", "traces.def 20 7", "traces.def $(halfway traces.def) 3", "traces.otf2 14 2",
          "traces.manifest 3", "traces.manifest 25 2", "traces.manifest 18 6"}) {
        output_of(flipping + "rm -rf t; cp -r archive t; cd t; flip " + place);
        const Outcome outcome = run("spur summary t --format csv");
        EXPECT_EQ(outcome.out, whole) << place;
        EXPECT_THAT(outcome.err, HasSubstr("1 file has damage that loses nothing (t/traces.")) << place;
    }
    output_of(flipping + "rm -r t; cp -r archive t; flip t/traces.def 100");
    expect_every_command_to_say("t", "t/traces.def differs from its checksum");
    output_of(flipping + "flip t/traces.def 200");
    EXPECT_THAT(run("spur summary t").err, AllOf(HasSubstr("t/traces.def is damaged"), HasSubstr("copy it again")));
}

TEST_F(Damage, EndlessNestingIsSealedAndThenRefusedByName) {
    must_record("spur record -o t serial leak");
    const Outcome outcome = run("spur summary t");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("more than 16384 events are open at once, the last of them \"begun\""));
}
