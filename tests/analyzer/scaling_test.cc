/* Speed-ups and what stops them, on runs whose figures are worked out by hand. */
#include <gmock/gmock.h>

#include "tests/analyzer/thread_script.h"

extern "C" {
#include "analyzer/scaling/scaling.h"
}

using testing::HasSubstr;

namespace {

class Scaled : public scaling {
public:
    Scaled(const std::vector<std::string> &texts, bool weak = false) : scaling{weak} {
        for (const std::string &text : texts) {
            const ThreadScript script(text);
            const Explained run(script);
            scaling_add(this, "run", &run, &script.definitions);
        }
        error why{};
        is_good = scaling_finish(this, &why);
    }
    Scaled(const Scaled &) = delete;
    ~Scaled() { scaling_free(this); }

    double last(enum scaling_measure wanted) const {
        return scaling_measure(this, &runs.items[runs.count - 1], wanted);
    }

    ByPath lost(scaled_kind kind) const {
        ByPath all;
        for (size_t i = 0; i < rows[kind].list.count; i++)
            all[rows[kind].list.items[i].name] = rows[kind].list.items[i].lost_s;
        return all;
    }

    bool is_good;
};

/* After MPI_Init, each has that much work. Then the first has 4 more, and the others wait. */
std::string amdahl(int ranks, int work) {
    std::string text;
    const std::string shared = std::to_string(3 + work);
    const std::string end = std::to_string(3 + work + 4);
    const std::string coarse = shared + ".." + end + " coarse " + end;
    for (int rank = 0; rank < ranks; rank++) {
        text += " rank 0..3 MPI_Init 3.." + shared + " work ";
        text += rank == 0 ? coarse : shared;
        text += ".." + end + " MPI_Barrier barrier";
    }
    return text;
}

TEST(StrongScaling, NamesTheSerialCodeAndWhereItIsWaitedFor) {
    const Scaled runs({amdahl(4, 4), amdahl(1, 16), amdahl(2, 8)});
    EXPECT_DOUBLE_EQ(runs.last(SCALING_SPEED_UP), 20.0 / 8);
    EXPECT_DOUBLE_EQ(runs.last(SCALING_SCALING), 20.0 / 8 / 4);
    EXPECT_DOUBLE_EQ(runs.last(SCALING_COMPUTATION), 1);
    EXPECT_DOUBLE_EQ(runs.last(SCALING_GLOBAL), 20.0 / 32);
    EXPECT_EQ(runs.lost(SCALED_CODE), (ByPath{{"coarse", 4 - 1}}));
    EXPECT_EQ(runs.lost(SCALED_SITE), (ByPath{{"MPI_Barrier", 3 * 4 / 4}}));
    EXPECT_THAT(runs.sentences.items[1], HasSubstr("load balance, from 100.0% to 62.5%"));
}

TEST(WeakScaling, HoldsEachRunToTheFirstOnesTime) {
    const Scaled runs({amdahl(2, 8), amdahl(8, 12)}, true);
    EXPECT_DOUBLE_EQ(runs.last(SCALING_SCALING), 12.0 / 16);
    EXPECT_DOUBLE_EQ(runs.last(SCALING_SPEED_UP), 4 * 12.0 / 16);
    EXPECT_DOUBLE_EQ(runs.last(SCALING_COMPUTATION), (20.0 / 2) / (100.0 / 8));
    EXPECT_EQ(runs.lost(SCALED_CODE), (ByPath{{"work", 4}}));
}

TEST(Threads, CountAsCores) {
    const Scaled runs({"rank 0..4 serial 4..12 work",
                       "rank 0..4 serial 4 fork,req=2" BEGIN "4..8 work 8..8 omp_barrier 8" END "join thread 4" BEGIN
                       "4..8 work 8..8 omp_barrier 8" END});
    EXPECT_DOUBLE_EQ(runs.last(SCALING_SCALING), 12.0 / 8 / 2);
    EXPECT_EQ(runs.lost(SCALED_CODE), (ByPath{{"serial", 2}}));
}

TEST(Runs, OnTheSameCoresAreRefused) {
    EXPECT_TRUE(Scaled({amdahl(1, 8), amdahl(2, 4), amdahl(2, 5)}).is_good);
    EXPECT_FALSE(Scaled({amdahl(2, 4), amdahl(2, 5)}).is_good);
}

} // namespace
