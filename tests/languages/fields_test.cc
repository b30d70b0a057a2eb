// Counters and memory from Fortran, C++, Python and CUDA, and the API that reads them back.
#include "tests/languages/builder.h"

using testing::ContainsRegex;

class FieldsIn : public Builder {
protected:
    void expect_api_as_summary(const std::string &stage, const std::string &event) const {
        const Json summary = json_of("summary t");
        const Json &row = event.empty() ? named(summary["stages"], stage) : event_of(summary, event, stage);
        auto own = [](const Json &in, const std::string &key) { return in.contains(key) ? per_rank(in, key)[0] : 0; };
        const Json info = Json::parse(output_of("./perf_info t '" + stage + "' '" + event + "'"));
        for (const auto &field : info["fields"].items())
            EXPECT_EQ(field.value(), own(row, field.key())) << field.key();
        EXPECT_EQ(info["id"], row["id"]);
        EXPECT_EQ(info["visible"] == 1, row["visible"]);
        EXPECT_EQ(info["active"] == 1, row["active"]);
        EXPECT_EQ(info["messages"], own(row, "sends") + own(row, "recvs"));
        EXPECT_EQ(info["bytes"], own(row, "bytes_sent") + own(row, "bytes_received"));
        EXPECT_EQ(info["cells"], own(row.value("counters", Json::object()), "cells"));
    }
};

TEST_F(FieldsIn, Fortran) {
    build("gfortran $(pkg-config --variable=fortran_source spur) programs/fields.f90 $(pkg-config --libs spur)");
    must_record("spur record --memory -o t -- ./a.out");
    const Json summary = json_of("summary t");
    const Json &step = event_of(summary, "step");
    EXPECT_THAT(warning_codes(summary), ElementsAre("recording_paused"));
    EXPECT_EQ(summary["counter_units"]["cells"], "cell");
    EXPECT_EQ(sum_of(step["counters"], "cells"), 4321);
    const std::pair<const char *, double> sums[] = {{"count", 1},     {"cpu_to_gpu_bytes", 16}, {"gpu_to_cpu_bytes", 8},
                                                    {"gpu_flops", 5}, {"gpu_time_s", 0.5},      {"dof1", 9},
                                                    {"error2", 0.25}};
    for (auto [key, sum] : sums)
        EXPECT_EQ(sum_of(step, key), sum) << key;
    EXPECT_EQ(step["visible"], false);
    EXPECT_EQ(step["active"], true);
    EXPECT_EQ(summary["stages"][0]["visible"], false);
    if (!is_sanitized) {
        EXPECT_NEAR(sum_of(step, "malloc_space_bytes"), 8e6, 4200);
    }
}

TEST_F(FieldsIn, CxxNew) {
    build("g++ -std=c++17 programs/news.cc $(pkg-config --cflags --libs spur)");
    Outcome outcome = must_record("spur record --memory -o t -- ./a.out");
    const Json summary = json_of("summary t");
    const Json &event = event_of(summary, "new");
    if (is_sanitized) {
        EXPECT_THAT(outcome.err, HasSubstr("an allocator of its own"));
        EXPECT_FALSE(event.contains("malloc_space_bytes"));
    } else {
        EXPECT_NEAR(sum_of(event, "malloc_space_bytes"), 3e6, 3 * 4200);
        EXPECT_NEAR(sum_of(event, "malloc_increase_event_bytes"), 5e6, 4200);
    }
}

// Debian's Python is no PIE, and takes the address of malloc.
TEST_F(FieldsIn, Python) {
    must_record("spur record --memory -o t -- /usr/bin/python3 -B -c 'import spur\n"
                "cells = spur.counter(\"cells\", \"cell\")\n"
                "with spur.event(\"step\"):\n"
                "    cells.add(20); cells.add(); kept = bytearray(5000000)\n"
                "    with spur.paused(): cells.add(300)'");
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "step")["counters"], "cells"), 21);
    if (!is_sanitized) {
        EXPECT_NEAR(sum_of(event_of(json_of("summary t"), "step"), "malloc_space_bytes"), 5e6, 1e5);
    }
}

TEST_F(FieldsIn, CudaBuilds) {
    if (run("type nvcc || test -x /usr/local/cuda/bin/nvcc").status != 0 || is_sanitized)
        GTEST_SKIP() << "there is no nvcc, or spur is built with a sanitizer";
    build("PATH=$PATH:/usr/local/cuda/bin nvcc -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror "
          "$SOURCE/docs/examples/axpy.cu $(pkg-config --cflags --libs-only-L --libs-only-l spur) -o axpy");
    Outcome outcome = record("spur record -o t -- ./axpy");
    if (outcome.status == 3 && outcome.err.find("CUDA: ") == 0)
        GTEST_SKIP() << "it builds, but there is no GPU to run it: " << lines_of(outcome.err)[0];
    EXPECT_EQ(outcome.out, "21\n");
    const Json summary = json_of("summary t");
    EXPECT_EQ(sum_of(event_of(summary, "upload"), "cpu_to_gpu_bytes"), 2 * 8 << 22);
    EXPECT_EQ(sum_of(event_of(summary, "axpy"), "gpu_flops"), 10 * 2 << 22);
    EXPECT_GT(sum_of(event_of(summary, "axpy"), "gpu_time_s"), 0);
    EXPECT_LT(sum_of(event_of(summary, "axpy"), "gpu_time_s"), sum_of(event_of(summary, "axpy"), "time_s"));
}

TEST_F(FieldsIn, TheApiThatReadsAreThoseOfTheSummary) {
    build("gcc -std=c99 -Wall -Wextra -Wpedantic -Werror $RUNTIME programs/perf_info.c "
          "$(pkg-config --cflags --libs spur-analyze) -o perf_info");
    must_record("spur record -o t fields counters");
    expect_api_as_summary("Refine", "outer");
    expect_api_as_summary("Refine", "");
    expect_api_as_summary("Main Stage", "outer");
    EXPECT_EQ(Json::parse(output_of("./perf_info t 'Main Stage' inner"))["fields"]["count"], 0);
    EXPECT_EQ(run("./perf_info t Refine absent").status, 1);
    must_record("spur record --force --memory -o t fields memory");
    expect_api_as_summary("Main Stage", "outer");
    must_record("spur record --force -o t -- mpirun -np 4 planted slow_rank");
    expect_api_as_summary("Main Stage", "halo");
    expect_api_as_summary("Main Stage", "norm");

    must_record("spur record --force --profile -o t -- mpirun -np 4 planted slow_rank");
    EXPECT_THAT(output_of("./perf_info t 'Main Stage' norm"), HasSubstr("\"sync_s\": nan"));
    must_record("spur record --force -o t -- mpirun -np 4 planted slow_rank");

    build("gcc $RUNTIME examples/slowest.c $(pkg-config --cflags --libs spur-analyze) -o slowest");
    EXPECT_THAT(output_of("./slowest t"), ContainsRegex("Main Stage / assemble: rank 2, 8 calls"));
    Outcome refused = run("./slowest nowhere");
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("nowhere"));
}

// It is stopped as it starts a thread, after it has opened the journal and before it reads the records.
TEST_F(FieldsIn, TheApiThatReadsStartsOverIfItMeetsASeal) {
    if (run("strace true && [ $(OMP_NUM_THREADS= nproc) -gt 1 ]").status != 0)
        GTEST_SKIP() << "this needs strace and two cores";
    build("gcc $RUNTIME programs/perf_info.c $(pkg-config --cflags --libs spur-analyze) -o perf_info");
    must_record("spur record --no-seal --no-sample -o t sh -c 'for i in 1 2 3 4; do serial events 50000; done'");
    const Json info = Json::parse(output_of(R"sh(set -e
        ASAN_OPTIONS=detect_leaks=0 strace -o calls -e 'inject=/^clone:error=EAGAIN:signal=STOP:when=1' \
            sh -c 'echo $$ >pid; exec ./perf_info t "Main Stage" work' &
        await grep -qs stopped.by.SIGSTOP calls
        spur seal t; kill -CONT $(<pid); wait $!)sh"));
    EXPECT_EQ(info["fields"]["count"], 50000);
}
