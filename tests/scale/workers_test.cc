// However the work is divided, the output is the same, byte for byte.
#include "tests/analyzer/random_program.h"
#include "tests/analyzer/script.h"
#include "tests/analyzer/simulation.h"
#include "tests/end_to_end/harness.h"

extern "C" {
#include "formats/trace/rewrite.h"
}

namespace {

using Words = std::vector<std::string>;

const std::string halo_trace = "$SOURCE/tools/bench/halo_trace ";
const std::string as_json = " --format json --per-rank";

class Workers : public EndToEnd {
protected:
    // `spur`, as each launcher starts it. A budget of 1K makes everything spill.
    void expect_same(const std::string &command, const Words &launchers, const Words &options = {""}) {
        const Outcome alone = run("spur " + command + " --jobs 1");
        ASSERT_EQ(alone.status, 0) << command << "\n" << alone.err;
        ASSERT_GT(alone.out.size(), 100U);
        for (const std::string &launcher : launchers) {
            for (const std::string &option : options) {
                std::string line = launcher;
                line.append(" spur ").append(command).append(" ").append(option);
                const Outcome shared = must_record(line);
                EXPECT_TRUE(shared.out == alone.out) << line;
                EXPECT_EQ(shared.err, alone.err) << line;
            }
        }
    }

    void expect_same_every_way(const std::string &command) {
        for (const std::string count : {"1", "2", "3", "7"}) {
            expect_same(command, {""}, {"--jobs " + count, "--memory 1K --jobs " + count});
            expect_same(command, {"mpirun.openmpi -np " + count, "mpirun.mpich -np " + count}, {"", "--memory 1K"});
        }
    }

    void write_archive(const std::string &text, const std::string &name) const {
        Script script(text);
        if (!script.definitions.creator)
            script.definitions.creator = strdup("a test");
        seal_options options{};
        options.jobs = 1;
        error failure{};
        ASSERT_TRUE(rewrite_trace(&script, (folder + "/" + name).c_str(), &options, &failure)) << failure.message;
    }

    static size_t count_of(const std::string &text, const std::string &part) {
        size_t count = 0;
        for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at++)
            count++;
        return count;
    }
};

TEST_F(Workers, SummaryOfARealRun) {
    must_record("spur record --no-seal -o t -- mpirun -np 5 random_traffic 3 40");
    expect_same_every_way("summary t" + as_json);
}

TEST_F(Workers, WaitsOfARealRun) {
    must_record("spur record -o t -- mpirun -np 3 conformance");
    expect_same_every_way("waits t" + as_json);
}

TEST_F(Workers, ReportWithManyCollectivesAndArrows) {
    output_of(halo_trace + "t 8 450");
    expect_same_every_way("report t -o -");
}

TEST_F(Workers, SelectionsAndViews) {
    output_of(halo_trace + "t 9 400 3");
    for (const std::string command :
         {"tree t", "tree t --steps 3-40 --per-rank", "tree t --callers MPI_Waitall --format csv",
          "summary t --top 2 --ranks 1,4-8", "summary t --style petsc", "waits t --from 10ms --to 300ms --stage Solve"})
        expect_same(command, {"mpirun -np 3"}, {"--jobs 2 --memory 1K"});
}

TEST_F(Workers, Samples) {
    must_record("spur record --sample=2000 -o t -- mpirun -np 3 lmp -in /usr/share/lammps/examples/melt/in.melt");
    expect_same("samples t" + as_json, {"mpirun -np 2", "mpirun.mpich -np 3", "mpirun -np 7"}, {"", "--memory 1K"});
    expect_same("report t -o -", {"mpirun -np 2"});
    expect_same("explain t --all --format json", {"mpirun -np 2"}, {"", "--memory 1K --jobs 2"});
    expect_same("predict t --balance Verlet::run --faster PairLJCut::compute=3 --format json", {"mpirun.mpich -np 3"});
}

// Threads, several communicators, cancelled sends and clocks that disagree. WORKERS_SEEDS asks for more.
TEST_F(Workers, RandomRuns) {
    const char *asked = getenv("WORKERS_SEEDS");
    for (int seed = 0; seed < (asked ? std::stoi(asked) : 4); seed++) {
        const std::string launcher = "mpirun.mpich -np " + std::to_string(2 + seed % 3);
        write_archive(RandomProgram(seed, 3000).text, "t");
        expect_same("waits t" + as_json, {launcher}, {seed % 2 ? "" : "--memory 1K"});
        expect_same("predict t --instant-network --format json", {launcher}, {seed % 2 ? "--memory 1K" : ""});
        expect_same("io t" + as_json, {launcher}, {seed % 2 ? "--memory 1K" : ""});
        write_archive(Simulation(seed, 300).text, "t");
        expect_same("waits t" + as_json, {launcher}, {seed % 2 ? "--memory 1K" : ""});
    }
}

// As with a coarse --resolution, several ranks are last at most of the collectives at which the run is cut.
TEST_F(Workers, RanksThatArriveTogether) {
    std::mt19937 random(3);
    Words ranks(4, " rank");
    for (int now = 0; now < 1200; now += 4) {
        for (std::string &rank : ranks) {
            const std::string arrival = std::to_string(now + 1 + (&rank == &ranks.back() || random() % 2));
            rank += " " + std::to_string(now) + ".." + arrival + " work" + std::to_string(random() % 3);
            rank += " " + arrival + ".." + std::to_string(now + 4) + " MPI_Barrier barrier";
        }
    }
    write_archive(ranks[0] + ranks[1] + ranks[2] + ranks[3], "t");
    expect_same("waits t" + as_json, {"mpirun.mpich -np 2", "mpirun.mpich -np 3"});
}

// Rank 0 has all its messages long before rank 2 is read, which sends it one more, and never returns.
TEST_F(Workers, ASendThatNobodyReceives) {
    write_archive("spurs rank 0..3 MPI_Recv recv:1 9 tick rank 2..3 MPI_Send send:0 9 tick "
                  "rank 1 +MPI_Ssend send:0 9 cut",
                  "t");
    EXPECT_THAT(output_of("spur summary t"), HasSubstr("1 matched, 1 unmatched"));
    expect_same("waits t" + as_json, {"mpirun.mpich -np 2", "mpirun.mpich -np 3"});
}

TEST_F(Workers, DamageAndOtherToolsTraces) {
    output_of(halo_trace + "t 6 3000 && truncate -s 40000 t/traces/2.evt.zst && rm t/traces/5.evt.zst");
    expect_same("waits t" + as_json, {"mpirun -np 3"});
    output_of("$SOURCE/tools/bench/knot_trace k communicators 300");
    expect_same("waits k" + as_json, {"mpirun -np 3"});
    output_of("mpirun -np 4 eztrace -t openmpi lmp -in /usr/share/lammps/examples/melt/in.melt");
    expect_same("waits lmp_trace/eztrace_log.otf2" + as_json, {"mpirun.mpich -np 3"});
}

TEST_F(Workers, Sealing) {
    must_record("spur record --no-seal -o t -- mpirun -np 3 conformance");
    output_of("cp -r t alone && spur seal alone");
    for (const std::string launcher : {"mpirun -np 2", "mpirun.mpich -np 3", "mpirun -np 7"}) {
        must_record("rm -rf shared && cp -r t shared && " + launcher + " spur seal shared");
        // libotf2 gives each anchor a random id, which the manifest's checksum of it follows.
        output_of("diff -r -x traces.otf2 -I ' traces.otf2$' alone shared >&2");
        EXPECT_EQ(json_of("summary shared"), json_of("summary alone"));
    }
}

TEST_F(Workers, EachReadsOnlyItsShare) {
    output_of(halo_trace + "t 6 50");
    must_record(
        "mpirun.mpich -np 3 sh -c 'SPUR_WORKERS=mpich exec strace -f -e openat -o opened$PMI_RANK spur waits t'");
    for (int worker = 0; worker < 3; worker++)
        EXPECT_EQ(
            output_of("grep -o '[0-9]*.evt.zst' opened" + std::to_string(worker) + " | cut -d. -f1 | sort -u | xargs"),
            std::to_string(2 * worker) + " " + std::to_string(2 * worker + 1) + "\n");
}

TEST_F(Workers, AnErrorIsSaidOnce) {
    output_of(halo_trace + "t 6 500");
    const std::pair<const char *, const char *> faults[] = {
        {"mpirun -np 3 spur summary absent", "absent"},
        {"mpirun.mpich -np 3 spur waits t --stage none", "Its stages are"},
        {"mpirun.mpich -np 3 spur tree t --unheard-of", "unheard-of"},
        {"mpirun.mpich -np 2 spur waits t --memory 1K : -np 1 env TMPDIR=/absent spur waits t --memory 1K", "/absent"},
        {"mkdir away && mpirun.mpich -np 2 spur summary t : -np 1 -wdir away spur summary t", "on worker 2"},
    };
    for (auto [command, cause] : faults) {
        const Outcome outcome = record(command);
        EXPECT_EQ(outcome.status, 2) << command;
        EXPECT_EQ(outcome.out, "");
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        EXPECT_EQ(count_of(outcome.err, "spur: "), 1U) << outcome.err;
    }
}

TEST_F(Workers, DifferentCommandsUnderOneLauncherStayApart) {
    output_of(halo_trace + "a 2 10 && " + halo_trace + "b 3 10");
    must_record("mpirun.mpich -np 1 spur report a -o a.html : -np 1 spur report b -o b.html");
    output_of("cmp a.html <(spur report a -o -) && cmp b.html <(spur report b -o -)");
}

TEST_F(Workers, WaitingForWorkersThatNeverComeIsExplained) {
    output_of(halo_trace + "t 2 10");
    EXPECT_THAT(record(R"sh(mpirun.mpich -np 1 spur summary t : -np 1 sleep 60 2>said &
        for _ in $(seq 300); do grep -q waiting said || sleep 0.2; done; kill $!; wait; cat said)sh")
                    .out,
                HasSubstr("set SPUR_WORKERS=off"));
}

TEST_F(Workers, SpurNeedsNoMpi) {
    EXPECT_THAT(output_of("ldd $PREFIX/bin/spur"), Not(HasSubstr("mpi")));
    output_of(halo_trace + "t 3 10 && mkdir -p bare/bin && cp $PREFIX/bin/spur bare/bin");
    const std::string alone = output_of("bare/bin/spur summary t");
    const Outcome launched = must_record("mpirun.mpich -np 2 bare/bin/spur summary t");
    EXPECT_THAT(launched.err, HasSubstr("Each of the 2 processes does all the work by itself"));
    EXPECT_EQ(launched.out.size(), 2 * alone.size());
}

} // namespace
