// What `spur io`, `spur waits` and the summary say of real programs' file I/O.
#include <fstream>

#include "tests/end_to_end/harness.h"

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;

namespace {

class Io : public EndToEnd {
protected:
    void record_python(const std::string &program) const {
        std::ofstream(folder + "/job.py") << program;
        must_record("spur record -o t -- /usr/bin/python3 job.py");
    }

    void expect_valid(const std::string &files) const {
        output_of("/usr/bin/python3 $SOURCE/tests/installed/validate.py $PREFIX/share/spur/schemas " + files);
    }

    // Lines are wrapped anywhere.
    std::string words_of(const std::string &command) const {
        return output_of("spur " + command + " | tr -s ' \\n' ' '");
    }
};

TEST_F(Io, TheManualsCheckpointIsNamedEverywhere) {
    output_of("mpicc -O1 -g $SOURCE/docs/examples/checkpoint.c -o checkpoint");
    must_record("spur record --no-seal -o t -- mpirun -np 2 ./checkpoint");
    EXPECT_THAT(words_of("io t"), AllOf(HasSubstr("One rank writes for all: rank 0 of 2"),
                                        HasSubstr("log_*.txt (2 files)"), HasSubstr("Writes are tiny: 40000 of 4000"),
                                        HasSubstr("write from checkpoint (checkpoint.c:19)")));
    EXPECT_THAT(words_of("waits t"),
                ContainsRegex("The ranks wait [0-9.]+ s for rank 0's [a-z, ]+ of `restart.dat` in `checkpoint`"));
    EXPECT_THAT(words_of("summary t"), HasSubstr("`spur io` shows the files"));

    const Json io = json_of("io t");
    const Json total = json_of("summary t")["total"];
    EXPECT_EQ(per_rank(io["total"], "time_s"), per_rank(total, "io_s"));
    EXPECT_EQ(per_rank(io["total"], "bytes_written"), per_rank(total, "bytes_written"));
    EXPECT_EQ(io["files"].size(), 3U);
    EXPECT_NEAR(io["total"]["bytes_per_s"].get<double>() * sum_of(total, "io_s") /
                    (sum_of(total, "bytes_written") + sum_of(total, "bytes_read")),
                1, 1e-6);
    const Json causes = json_of("waits t")["causes"];
    const auto cause = std::find_if(causes.begin(), causes.end(), [](const Json &each) {
        return each["path"] == Json({"write"}) && each.value("file", "").find("/restart.dat") != std::string::npos;
    });
    ASSERT_NE(cause, causes.end());
    EXPECT_EQ((*cause)["code"]["function"], "checkpoint");
    EXPECT_EQ((*cause)["rank"], 0);

    output_of("spur io t --format json --per-rank >all.json && spur io t --format json --top 1 >cut.json && "
              "spur waits t --format json >waits.json");
    expect_valid("all.json cut.json waits.json");
    EXPECT_EQ(must_record("mpirun -np 2 spur io t --format json --per-rank --memory 1K").out,
              output_of("cat all.json"));
    output_of("spur seal t");
    EXPECT_EQ(json_of("io t --jobs 2")["files"], io["files"]);
}

TEST_F(Io, FileNamesStayText) {
    record_python(R"(import time
for name in [b"a\nb\x1b[31m", b"=cmd|x", b"<script>`\xff", b"q\"uo,te"]:
    with open(name, "wb", buffering=0) as file:
        for _ in range(3000):
            file.write(b"x"))");
    for (const std::string command : {"io t --all", "io t --format csv", "io t --format json", "waits t --all",
                                      "report t -o -", "export t --to perfetto -o -"}) {
        const std::string text = output_of("spur " + command);
        EXPECT_THAT(text, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xff")), Not(HasSubstr("a\nb")),
                                Not(HasSubstr("\n=cmd")), HasSubstr("=cmd|x")))
            << command;
    }
    EXPECT_THAT(output_of("spur report t -o -"), Not(HasSubstr("<script>`")));
    std::vector<std::string> names;
    const Json io = json_of("io t");
    for (const Json &file : io["files"])
        if (sum_of(file, "bytes_written") == 3000)
            names.push_back(file["path"].get<std::string>().substr(file["path"].get<std::string>().rfind('/') + 1));
    EXPECT_THAT(names, AllOf(testing::SizeIs(4), Contains("a\nb\x1b[31m"), Contains("q\"uo,te")));
}

TEST_F(Io, PythonsStartStaysShortAndAnOldSummaryStillPairsUp) {
    record_python("import json, os\ndef save():\n    with open('state', 'w') as file:\n        json.dump([0] * 400000, "
                  "file)\nsave()\n");
    EXPECT_LT(lines_of(output_of("spur io t")).size(), 70U);
    EXPECT_THAT(output_of("spur io t --by site --sort bytes --top 1"), HasSubstr("write from save (job.py:4)"));
    EXPECT_THAT(output_of("spur summary t --style petsc"), Not(HasSubstr("\nwrite")));
    Json saved = Json::parse(output_of("spur summary t --format json")).flatten();
    for (auto item = saved.begin(); item != saved.end();)
        item = testing::Matches(ContainsRegex("/io_|bytes_read|bytes_written"))(item.key()) ? saved.erase(item)
                                                                                            : std::next(item);
    std::ofstream(folder + "/old.json") << saved.unflatten();
    EXPECT_THAT(words_of("diff old.json t"), HasSubstr("saved before spur measured file I/O"));
    const Json changes = Json::parse(output_of("spur diff old.json t --format json"));
    EXPECT_TRUE(changes["total"]["io_s"]["old"].is_null());
    EXPECT_EQ(changes["total"]["time_s"]["change"], 0);
    EXPECT_THAT(words_of("diff old.json t --sort io"), HasSubstr("saved before spur measured file I/O"));
}

TEST_F(Io, AComparisonSaysWhichCallsOneRunLacks) {
    std::ofstream(folder + "/job.c") << R"(#include <mpi.h>
        #include <stdio.h>
        int main(int count, char **arguments) {
            MPI_File file;
            MPI_Init(&count, &arguments);
            fclose(fopen("log", "w"));
            if (count > 1 && !MPI_File_open(MPI_COMM_SELF, "log", MPI_MODE_RDONLY, MPI_INFO_NULL, &file))
                MPI_File_close(&file);
            return MPI_Finalize();
        })";
    must_record(
        "mpicc job.c && spur record -o t mpirun -np 1 ./a.out && "
        "spur record -o none --no-io mpirun -np 1 ./a.out && spur record -o mpi --no-io mpirun -np 1 ./a.out 1");
    EXPECT_THAT(words_of("diff t none"), HasSubstr("The new run has no calls on files. "));
    EXPECT_THAT(words_of("diff mpi t"), HasSubstr("The old run has no calls on files but MPI-IO's. "));
}

TEST_F(Io, ATraceWithoutItSaysWhy) {
    output_of("$SOURCE/tools/bench/halo_trace t 2 2 && spur io t --format json >io.json");
    EXPECT_THAT(words_of("io t"), AllOf(HasSubstr("The trace has no file I/O"), Not(HasSubstr("0 bytes"))));
    expect_valid("io.json");
    must_record("spur record -f -o t busy 0");
    EXPECT_EQ(json_of("io t")["has_libc_calls"], true);
}

} // namespace
