// Every --format json, on traces that between them have all optional keys, against the installed schemas.
#include "tests/end_to_end/harness.h"

namespace {

const std::string validate = "/usr/bin/python3 $SOURCE/tests/installed/validate.py $PREFIX/share/spur/schemas ";

class Schemas : public EndToEnd {
protected:
    // `check` and `diff` may find something.
    void expect_valid(const std::vector<std::string> &commands) const {
        for (size_t i = 0; i < commands.size(); i++)
            EXPECT_LE(run("spur " + commands[i] + " --format json >" + std::to_string(i) + ".json").status, 1)
                << commands[i];
        output_of(validate + "[0-9]*.json");
    }
};

TEST_F(Schemas, AllKindsOfRecordAndMisuse) {
    output_of("tar -xzf $SOURCE/tests/end_to_end/released/version-1.tar.gz");
    expect_valid({"summary journal --per-rank", "summary archive --top 1 --ranks 0-2 --to 1h", "tree archive --depth 1",
                  "tree archive --callers MPI_Wait", "waits archive --per-rank", "waits archive --top 1",
                  "info journal --per-rank", "check archive", "dump archive", "diff journal archive",
                  "diff journal archive --tree", "explain archive",
                  "predict archive --faster MPI_Wait=2 --instant-network"});
}

TEST_F(Schemas, CountersStepsAndSamples) {
    must_record("spur record --sample=2000 --memory -o b busy 1");
    output_of(
        "$SOURCE/tools/bench/halo_trace h 3 20 && spur export --to otf2 -o cut h && truncate -s 999 cut/traces/1.evt");
    expect_valid({"summary b", "tree b --snapshot last", "steps h", "summary h --steps 2:5", "samples b --per-rank",
                  "samples b --lines", "samples b --tree --per-thread", "placement b", "check cut", "waits cut",
                  "diff h cut", "explain b", "explain h --steps 2:9", "scaling b h cut"});
}

TEST_F(Schemas, AHungJob) {
    record(R"sh(spur record -o t -- mpirun -np 4 planted deadlock & recorder=$!
        await '[ "$(ls hanging.* | wc -l)" = 4 ]' 2>/dev/null
        sleep 2.5; kill $recorder; wait)sh");
    EXPECT_EQ(json_of("waits t")["deadlocks"].size(), 1U);
    expect_valid({"waits t", "explain t", "info t", "dump t"});
}

TEST_F(Schemas, OtherToolsDevices) {
    const char *archives = getenv("TEST_ARCHIVES");
    if (!archives)
        GTEST_SKIP() << "TEST_ARCHIVES names no folder of other tools' traces";
    std::vector<std::string> commands;
    for (const std::string &anchor : lines_of(output_of(std::string("find ") + archives + " -name '*.otf2'")))
        for (const std::string command : {"summary '", "tree --depth 2 '", "info --per-rank '"})
            commands.push_back(command + anchor + "'");
    ASSERT_FALSE(commands.empty());
    expect_valid(commands);
}

TEST_F(Schemas, GiveUnits) {
    EXPECT_EQ(output_of(R"sh(/usr/bin/python3 -c 'import json, sys
row = json.load(open(sys.argv[1]))["$defs"]["row"]["properties"]
print(*(row[key].get("x-unit", "-") for key in sys.argv[2:]))' $PREFIX/share/spur/schemas/summary.json \
        time_s time2_s2 bytes_sent mflops_per_s sync_percent count)sh"),
              "s s^2 bytes Mflop/s % -\n");
}

TEST_F(Schemas, RefuseWhatIsWrong) {
    output_of("$SOURCE/tools/bench/halo_trace h 2 2");
    for (const std::string change :
         {"s/\"time_s\"/\"time\"/", "s/\"ranks\": 2/\"ranks\": \"2\"/", "1s/{/{\"new\": 1,/"}) {
        output_of("spur summary h --format json | sed '" + change + "' >wrong.json");
        EXPECT_THAT(run(validate + "wrong.json").err, HasSubstr("wrong.json, at")) << change;
    }
}

} // namespace
