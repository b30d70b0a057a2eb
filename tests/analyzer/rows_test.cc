// The compact forms of rows, histograms and paths, against plain containers.
#include <algorithm>
#include <array>
#include <map>
#include <random>

#include "tests/analyzer/analysis.h"

namespace {

TEST(Histogram, HasEveryCountAsAListAndAsARange) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 300; round++) {
        spread sum = {};
        std::map<unsigned, uint64_t> expected;
        for (int part = 0; part < 4; part++) {
            spread own = {};
            const uint64_t width = uint64_t{1} << random() % 64;
            for (uint64_t calls = random() % (2U << random() % 10); calls > 0; calls--) {
                const uint64_t ticks = random() % 2 ? random() % width : round % 2 ? UINT64_MAX : 0;
                spread_add(&own, ticks, {});
                expected[spread_bin(ticks)]++;
            }
            spread_merge(&sum, &own);
            free(own.bins);
        }
        histogram bins;
        spread_histogram(&sum, &bins);
        std::map<unsigned, uint64_t> found;
        for (unsigned i = 0; i < bins.bin_count; i++)
            if (bins.counts[i] > 0 || i == 0 || i + 1 == bins.bin_count)
                found[bins.first_bin + i] = bins.counts[i];
        EXPECT_EQ(found, expected);
        free(sum.bins);
    }
}

TEST(Histogram, OfFewCallsIsSmall) {
    spread few = {};
    for (uint64_t ticks = 1; ticks < 1000000000; ticks *= 10)
        spread_add(&few, ticks, {});
    EXPECT_LE(few.bin_count * sizeof *few.bins, 24U);
    free(few.bins);
}

TEST(Rows, MergeAsIfEveryRankHadEverySum) {
    constexpr uint32_t rank_count = 4;
    constexpr uint32_t row_count = 300;
    std::mt19937_64 random(2);
    extras defined;
    extras_init(&defined);
    const uint32_t counter = extras_add_own(&defined, "change", "");
    std::map<uint32_t, std::array<uint128, rank_count>> times;
    std::map<uint32_t, std::array<double, rank_count>> changes;
    rows all = {};
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        rank_rows own = {&defined};
        rank_rows_find(&own, NONE, 0, "all", REGION_STAGE);
        for (uint32_t i = 0; i < 2 * row_count; i++) {
            const auto key = static_cast<uint32_t>(1 + random() % row_count);
            const uint32_t index = rank_rows_find(&own, 0, key, "event", REGION_EVENT);
            const uint64_t ticks = random() % 2 ? random() : random() % 2;
            const double change = static_cast<double>(random() % 4) - 2;
            sums_add_whole(own.list.items[index].sums, QUANTITY_TIME, ticks);
            sums_add_extra(own.list.items[index].sums, &defined, counter, change);
            times[key][rank] += ticks;
            changes[key][rank] += change;
        }
        rows_merge(&all, &own, rank, rank_count);
        rank_rows_free(&own);
    }
    rows_finish(&all, rank_count, SORT_TIME, true);
    ASSERT_EQ(all.list.count, times.size() + 1);
    auto expect = [](const statistic &found, auto member, const auto &values) {
        const auto most = std::max_element(values.begin(), values.end());
        EXPECT_TRUE(found.min.*member == *std::min_element(values.begin(), values.end()));
        EXPECT_TRUE(found.max.*member == *most);
        EXPECT_TRUE(found.sum.*member == values[0] + values[1] + values[2] + values[3]);
        EXPECT_EQ(found.max_rank, most - values.begin());
        for (size_t rank = 0; rank < values.size(); rank++)
            EXPECT_TRUE((found.per_rank ? found.per_rank[rank].*member : 0) == values[rank]);
    };
    for (const row *at = all.list.items + 1; at < all.list.items + all.list.count; at++) {
        expect(row_statistic(at, QUANTITY_TIME), &amount::whole, times[at->key]);
        expect(row_extra(at, counter), &amount::real, changes[at->key]);
    }
    rows_free(&all);
    extras_free(&defined);
}

TEST(Rows, WithoutATreeStillListWhatWasThrottled) {
    analysis_options options = {};
    options.shape.without_tree = true;
    Analysis run("rank 0 +main +f throttled:f,calls=5,code=1 1 -f throttled:f,calls=2 2..3 g 4 -main", options);
    EXPECT_EQ(run.table("Main Stage/g", QUANTITY_TIME), PerRank{1});
    EXPECT_EQ(run.threads.tree.list.count, 2U);
    ASSERT_EQ(run.throttled.count, 1U);
    EXPECT_EQ(run.throttled.items[0].calls, 7U);
}

TEST(Paths, CompareAsTheirNamesDoAtAnyDepth) {
    std::mt19937 random(3);
    paths all = {};
    std::vector<std::string> texts = {""};
    paths_add(&all, NONE, 0, "");
    while (texts.size() < 2000) {
        const auto parent = static_cast<uint32_t>(texts.size() - 1 - random() % std::min<size_t>(texts.size(), 4));
        const std::string name(1, "abc"[random() % 3]);
        if (std::find(texts.begin(), texts.end(), texts[parent] + name) != texts.end())
            continue;
        paths_add(&all, parent, name[0], name.c_str());
        texts.push_back(texts[parent] + name);
    }
    for (int i = 0; i < 5000; i++) {
        const auto left = static_cast<uint32_t>(random() % texts.size());
        const auto right = static_cast<uint32_t>(random() % texts.size());
        EXPECT_EQ(paths_compare(&all, left, right) < 0, texts[left] < texts[right]);
        const auto depth = static_cast<uint32_t>(texts[right].size());
        EXPECT_EQ(texts[path_ancestor(&all, left, depth)], texts[left].substr(0, depth));
    }
    paths_free(&all);
}

} // namespace
