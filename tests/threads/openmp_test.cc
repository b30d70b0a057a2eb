// OpenMP under a plain `spur record`: one program must give one picture, with GCC's runtime and with LLVM's.
#include "tests/threads/threads.h"

namespace {

class OpenMp : public Threads {
protected:
    bool has_openmp(const std::string &compiler) const {
        return run("echo '#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }' | " + compiler +
                   " -fopenmp -xc - -o probe && ./probe")
                   .status == 0;
    }
};

class Runtime : public OpenMp, public testing::WithParamInterface<const char *> {
protected:
    void SetUp() override {
        OpenMp::SetUp();
        if (!has_openmp(GetParam()))
            GTEST_SKIP() << "this machine lacks " << GetParam() << " or its OpenMP runtime";
    }

    void build_app() const { build(GetParam(), "-fopenmp programs/openmp.c -o app"); }

    std::string name_at(const std::string &start, const std::string &mark) const {
        return start + " @openmp.c:" + std::to_string(line_of("openmp.c", mark));
    }

    // Compilers differ in which line they give the runtime's call.
    static void expect_culprit(const Json &waits, const std::string &waiting, const std::string &late, int thread) {
        EXPECT_THAT(waits["waits"][0]["path"].back().get<std::string>(), StartsWith(waiting + " @openmp.c:"));
        EXPECT_THAT(waits["causes"][0]["path"].back().get<std::string>(), StartsWith(late + " @openmp.c:"));
        EXPECT_EQ(waits["causes"][0]["thread"], thread);
    }
};

INSTANTIATE_TEST_SUITE_P(, Runtime, testing::Values("gcc", "clang"), [](const auto &each) { return each.param; });

TEST_P(Runtime, FindsWaitsAtBarriers) {
    build_app();
    Json waits = expect_own_waits("./app closing_barrier");
    EXPECT_THAT(waits["waits"][0]["path"], ElementsAre(name_at("!$omp parallel relax", "relax"),
                                                       name_at("!$omp implicit barrier relax", "relax")));
    expect_culprit(waits, "!$omp implicit barrier relax", "!$omp parallel relax", 1);
    EXPECT_EQ(count_of("!$omp parallel"), 9);
    EXPECT_EQ(count_of("!$omp implicit barrier"), 9);
    EXPECT_THAT(warning_codes(waits), testing::Not(Contains("unfinished_events")));

    waits = expect_own_waits("./app inner_barrier");
    EXPECT_EQ(waits["waits"][0]["path"].back(), name_at("!$omp barrier inner_barrier", "inner barrier"));
    EXPECT_EQ(waits["waits"][0]["stack"][0]["function"], "inner_barrier");
    expect_culprit(waits, "!$omp barrier inner_barrier", "!$omp parallel inner_barrier", 1);

    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open, so no code is named";
    must_record("spur record -f -o t ./app busy_worker");
    // The time in which the worker had no core is a cause without code.
    const Json causes = json_of("waits t")["causes"];
    EXPECT_EQ(causes[causes[0].contains("code") ? 0 : 1]["code"]["function"], "compute_ms");
    const std::string site = name_at("busy_worker", "busy worker");
    const Json main = named(json_of("tree --functions t")["root"]["children"], "main");
    const Json region = named(named(named(main["children"], "run_mode")["children"], "busy_worker")["children"],
                              "!$omp parallel " + site);
    EXPECT_EQ(sum_of(region, "count"), 2) << "the worker's is under the master's callers";
    EXPECT_GT(sum_of(named(region["children"], "compute_ms"), "time_s"), 0.05);
    EXPECT_EQ(sum_of(named(region["children"], "!$omp implicit barrier " + site), "count"), 2);
}

TEST_P(Runtime, FindsWaitsForLocksTasksAndSerialCode) {
    build_app();
    expect_culprit(expect_own_waits("./app critical"), "!$omp critical critical", "!$omp critical sblock critical", 1);
    EXPECT_EQ(count_of("!$omp critical critical"), 1) << "the thread that found it free has no call";
    const Json waits = expect_own_waits("./app lock");
    expect_culprit(waits, "omp_set_lock lock", "!$omp parallel lock", 1);
    EXPECT_EQ(waits["waits"][0]["stack"][0]["line"], line_of("openmp.c", "lock"));
    expect_culprit(expect_own_waits("./app nest_lock"), "omp_set_nest_lock nest_lock", "!$omp parallel nest_lock", 1);
    EXPECT_EQ(count_of("omp_set_nest_lock"), 1);
    expect_culprit(expect_own_waits("./app ordered"), "!$omp ordered ordered", "!$omp ordered sblock ordered", 0);
    expect_culprit(expect_own_waits("./app taskwait"), "!$omp taskwait taskwait", "!$omp task taskwait", 1);
    EXPECT_EQ(count_of(name_at("!$omp task taskwait", "task")), 1);

    expect_own_waits("./app serial");
    EXPECT_GT(std::stod(output_of("spur dump t | awk '$3 == \"fork\" && !seen++ { print $2 }'")), 0.1)
        << "the main thread has the time before the first region";
}

TEST_P(Runtime, CountsConstructsAndKeepsThreadsFew) {
    build_app();
    must_record("spur record -f -o t ./app loops");
    EXPECT_EQ(count_of("!$omp for loops"), 6) << "the static loop has no region";
    EXPECT_EQ(count_of("!$omp sections loops"), 3);
    expect_valid_archive();

    must_record("spur record -f -o t ./app nested");
    EXPECT_EQ(count_of("!$omp parallel nested"), 20 * (2 + 4));
    EXPECT_EQ(thread_count(), 4);
    expect_valid_archive();

    must_record("spur record -f -o t ./app sizes");
    EXPECT_EQ(count_of("!$omp parallel sizes"), 500);
    EXPECT_EQ(thread_count(), 4);
    EXPECT_EQ(output_of("spur dump t | grep -o ' team_begin .*' | sort -u | wc -l"), "4\n");
    expect_valid_archive();

    must_record("spur record -f -o t ./app task_data");
    EXPECT_GE(count_of("!$omp task task_data"), 4 + 10 + 5 + 1 + 2) << "an untied task may run in parts";
    expect_valid_archive();

    must_record("spur record -f -o t --no-openmp ./app loops");
    EXPECT_EQ(count_of("!$omp"), 0);
    EXPECT_TRUE(is_sanitized || count_of("pthread_") == 0) << "the runtime's threads are not the program's";
}

// A busy machine makes instances long where threads wait for each other, and those are not folded.
TEST_P(Runtime, FoldsFloodsWithExactTotals) {
    build_app();
    for (const std::string options : {"", "--no-fold"}) {
        const Json bounds = Json::parse(must_record("spur record -f -o t " + options + " ./app lone_flood").out);
        const Json regions = json_of("summary t")["stages"][0]["events"][0];
        EXPECT_EQ(sum_of(regions, "count"), 50000);
        EXPECT_GE(sum_of(regions, "time_s"), 0.999 * bounds[0].get<double>());
        EXPECT_LE(sum_of(regions, "time_s"), 1.001 * bounds[1].get<double>());
        EXPECT_EQ(record_count() < 50000, options.empty());
    }

    must_record("spur record -f -o t ./app region_flood");
    EXPECT_EQ(count_of("!$omp parallel region_flood"), 20000);
    EXPECT_EQ(count_of("!$omp implicit barrier region_flood"), 20000);
    expect_valid_archive();

    expect_own_waits("./app barrier_flood");
    EXPECT_EQ(count_of("!$omp barrier barrier_flood"), 20000);

    must_record("spur record -f -o t ./app critical_flood");
    EXPECT_EQ(count_of("!$omp critical sblock"), 100000);
    EXPECT_LT(record_count(), 100000);
    expect_valid_archive();

    must_record("spur record -f -o t ./app task_flood");
    EXPECT_EQ(count_of("!$omp task task_flood"), 1000000);
    EXPECT_LT(record_count(), 200000);
    expect_valid_archive();

    must_record("spur record -f -o t ./app task_recursion");
    EXPECT_EQ(count_of("!$omp task fibonacci"), 2 * 28656);
    EXPECT_EQ(count_of("!$omp taskwait fibonacci"), 28656);
    expect_valid_archive();

    expect_deadlock("./app deadlock");
}

TEST_P(Runtime, BearsAwkwardPrograms) {
    build(GetParam(), "-fopenmp programs/awkward_openmp.c -o app");
    for (const std::string mode : {"cancelled", "exit_inside", "fork_inside", "league", "deep", "masters"}) {
        SCOPED_TRACE(mode);
        must_record("OMP_CANCELLATION=true spur record -f -o t ./app " + mode);
        EXPECT_EQ(count_of("!$omp parallel count_members"), mode == "masters" ? 120 : 20);
        EXPECT_EQ(output_of("spur summary t 2>&1").find("nested more than") != std::string::npos, mode == "deep");
        expect_valid_archive();
    }
    EXPECT_EQ(output_of("spur dump t | grep -c ' thread_end '"), "12\n")
        << "workers are not idle after their master's end";
}

// The instances under a node of a tree whose names start so.
double counts(const Json &node, const std::string &start) {
    double count = node["name"].get<std::string>().rfind(start, 0) == 0 ? sum_of(node, "count") : 0;
    for (const Json &child : node["children"])
        count += counts(child, start);
    return count;
}

TEST_F(OpenMp, FoldsStayWithinEventsAndStagesAndOutOfPauses) {
    build("mpicc.mpich", "-fopenmp programs/among_events.c -I$PREFIX/include -L$PREFIX/lib -Wl,-rpath,$PREFIX/lib "
                         "-Wl,--allow-shlib-undefined -lspur -o app");
    must_record("spur record -o t ./app");
    const Json root = json_of("tree --no-functions t")["root"];
    EXPECT_EQ(counts(named(root["children"], "step"), "!$omp parallel flood"), 100 * 50) << "the master's";
    EXPECT_EQ(counts(root, "!$omp parallel flood"), 2 * (100 * 60 + 700));
    EXPECT_EQ(counts(named(root["children"], "step"), "MPI_Barrier"), 100);
    EXPECT_EQ(counts(root, "rare"), 100);
    EXPECT_EQ(thread_count(), 2);
    const Json summary = json_of("summary t");
    for (const Json &event : named(summary["stages"], "late")["events"])
        EXPECT_THAT(event["name"].get<std::string>(), Not(HasSubstr("parallel main")));
    EXPECT_EQ(
        sum_of(event_of(summary,
                        "!$omp parallel flood @among_events.c:" + std::to_string(line_of("among_events.c", "flood")),
                        "late"),
               "count"),
        1400);
    expect_valid_archive();
}

TEST_F(OpenMp, FoldsAtTheSizeLimitAndWorksWithOtherOptions) {
    build("gcc", "-fopenmp programs/openmp.c -o app");
    must_record("spur record -f -o t --no-fold --max-size 6M ./app task_flood");
    const Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), ElementsAre("folded"));
    double tasks = 0;
    for (const Json &event : summary["stages"][0]["events"])
        tasks += event["name"].get<std::string>().rfind("!$omp task ", 0) == 0 ? sum_of(event, "count") : 0;
    EXPECT_EQ(tasks, 1000000);
    expect_valid_archive();
    for (const std::string start : {"SPUR_CLOCK=monotonic spur record", "SPUR_RINGS=memory spur record",
                                    "spur record --exclude nothing", "spur record --memory"}) {
        must_record(start + " -f -o t ./app sizes");
        EXPECT_EQ(count_of("!$omp implicit barrier"), 450) << start;
        EXPECT_THAT(warning_codes(json_of("summary t")), Not(Contains("unfinished_events"))) << start;
    }
}

TEST_F(OpenMp, NamesWhatItCanWithoutDebugInformation) {
    build("gcc", "-g0 -fopenmp programs/openmp.c -o app && strip app -o stripped");
    must_record("spur record -f -o t ./app closing_barrier");
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "!$omp parallel relax"), "count"), 9);
    must_record("spur record -f -o t ./stripped closing_barrier");
    EXPECT_EQ(count_of("!$omp parallel stripped+0x"), 9);
}

TEST_F(OpenMp, Fortran) {
    if (run("gfortran --version").status != 0)
        GTEST_SKIP() << "this machine lacks gfortran";
    output_of("gfortran -O2 -g -fopenmp programs/openmp.f90 -o app");
    expect_own_waits("./app");
    EXPECT_EQ(count_of("!$omp parallel uneven_threads::sweep @openmp.f90:"), 2);
    EXPECT_EQ(count_of("omp_set_lock uneven_threads::sweep @openmp.f90:"), 1);
}

// Each copy counts its own threads, so a call that reached the other one would not make a team.
TEST_F(OpenMp, TwoCopiesOfLibgompAndItsOldInterface) {
    output_of(R"sh(set -e; gomp=$(gcc -print-file-name=libgomp.so.1)
        LC_ALL=C sed 's/libgomp\.so\.1/libgomp-ab.1/' <"$gomp" >libgomp-ab.1)sh");
    build("gcc", "-shared -fPIC programs/old_interface.c -lgomp -o first.so");
    build("gcc", "-shared -fPIC programs/old_interface.c ./libgomp-ab.1 -Wl,-rpath,$PWD -o second.so");
    must_record(R"sh(spur record -o t /usr/bin/python3 -c '
from ctypes import CDLL
first, second = CDLL("./first.so"), CDLL("./second.so")
assert [first.count_threads(2), second.count_threads(3), first.count_threads(2)] == [2, 3, 2]
assert "libgomp-ab.1" in open("/proc/self/maps").read()')sh");
    EXPECT_EQ(count_of("!$omp parallel count_one"), 7);
    EXPECT_EQ(count_of("!$omp barrier count_one"), 7);
    expect_valid_archive();
}

TEST_F(OpenMp, GccsCodeOnLlvmsRuntimeIsRecordedOnce) {
    if (!has_openmp("clang"))
        GTEST_SKIP() << "this machine lacks clang or its OpenMP runtime";
    build("gcc", "-fopenmp -c programs/openmp.c && clang -fopenmp openmp.o -Wl,--unresolved-symbols=ignore-all -o app");
    expect_own_waits("./app inner_barrier");
    EXPECT_EQ(count_of("!$omp parallel inner_barrier"), 3);
    EXPECT_EQ(count_of("!$omp barrier inner_barrier"), 3);
    EXPECT_EQ(count_of("!$omp implicit barrier inner_barrier"), 3);
    expect_own_waits("./app lock");
}

TEST_F(OpenMp, StandsAsideForTheProgramsToolAndSaysSo) {
    if (!has_openmp("clang"))
        GTEST_SKIP() << "this machine lacks clang or its OpenMP runtime";
    build("clang", "-shared -fPIC programs/own_tool.c -o tool.so");
    build("clang", "-fopenmp -c programs/openmp.c && clang -fopenmp openmp.o -o app && "
                   "clang -fopenmp openmp.o ./tool.so -o linked");
    for (const std::string command : {"env OMP_TOOL_LIBRARIES=./tool.so ./app", "./linked"}) {
        EXPECT_EQ(must_record("spur record -f -o t " + command + " loops").out, "the tool runs\n");
        EXPECT_THAT(warning_codes(json_of("summary t")), Contains("calls_not_seen"));
        EXPECT_EQ(count_of("!$omp"), 0);
    }
}

} // namespace
