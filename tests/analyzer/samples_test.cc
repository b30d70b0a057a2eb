// The tables of samples, against worked arithmetic and against counting each stack by hand.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "tests/analyzer/analysis.h"

extern "C" {
#include "analyzer/analyze.h"
#include "formats/base/must.h"
}

using testing::ElementsAre;

namespace {

template <typename Vector, typename Item>
uint32_t append(Vector &vector, Item item) {
    vector.items = static_cast<Item *>(must(realloc(vector.items, (vector.count + 1) * sizeof item)));
    vector.items[vector.count] = item;
    vector.capacity = ++vector.count;
    return static_cast<uint32_t>(vector.count - 1);
}

// Functions are the letters of a stack, the outermost first. A sample stands for a second.
class Sampled : public Script {
public:
    explicit Sampled(const std::string &text) : Script(text) {
        append(definitions.sources, sample_source{must_copy("timer"), 1000000000, true});
        for (char name[] = "a"; *name <= 'z'; ++*name)
            append(definitions.functions, sampled_function{must_copy(name), must_copy("")});
    }

    void sample(uint32_t location, uint64_t ticks, const std::string &stack) {
        record item{};
        item.kind = RECORD_SAMPLE;
        item.context = NONE;
        for (const char letter : stack)
            item.context = append(definitions.contexts,
                                  calling_context{item.context, static_cast<uint32_t>(letter - 'a'), NONE, false});
        insert(location, ticks, item);
    }

    void count(uint64_t ticks, const char *name, double total) {
        record item{};
        item.kind = RECORD_COUNTER;
        item.value = total;
        while (item.counter < definitions.counters.count &&
               strcmp(definitions.counters.items[item.counter].name, name) != 0)
            item.counter++;
        if (item.counter == definitions.counters.count)
            append(definitions.counters, counter{must_copy(name), must_copy(""), COUNTER_TOTAL});
        insert(0, ticks, item);
    }

private:
    void insert(uint32_t location, uint64_t ticks, record item) {
        std::vector<record> &list = records[location];
        item.time_ticks = ticks;
        list.insert(
            std::find_if(list.begin(), list.end(), [&](const record &other) { return other.time_ticks > ticks; }),
            item);
    }
};

struct Tallied : samples {
    Tallied(const Sampled &trace, const sample_query &wanted, const analysis_options &options = {})
        : samples{nullptr, nullptr, wanted}, analysis(trace, filling(options)) {}
    analysis_options filling(analysis_options options) {
        options.samples = this;
        return options;
    }
    Tallied(const Tallied &) = delete;
    ~Tallied() { samples_free(this); }

    // "PATH SELF/INCLUSIVE", in order. The row for what is not shown is `*`.
    std::vector<std::string> lines() const {
        std::vector<std::string> paths{""}, list;
        for (size_t i = 1; i < all.rows.count; i++) {
            const sample_row &row = all.rows.items[i];
            paths.push_back(paths[row.parent] + (row.function == NONE ? '*' : static_cast<char>('a' + row.function)));
            list.push_back(paths.back() + " " + std::to_string(row.self.samples) + "/" +
                           std::to_string(row.inclusive.samples));
        }
        return list;
    }

    Analysis analysis;
};

sample_query query_of(sample_view view, const char *callee = nullptr, const char *inside = nullptr) {
    sample_query query{};
    query.view = view;
    query.callee = callee;
    query.inside = inside;
    return query;
}

TEST(Samples, ARecursionCountsOnce) {
    Sampled trace("rank 0 tick 9 tick");
    for (const char *stack : {"mff", "mff", "mffg", "mgf", "m"})
        trace.sample(0, 1, stack);
    EXPECT_THAT(Tallied(trace, query_of(SAMPLES_BY_FUNCTION)).lines(), ElementsAre("f 3/4", "m 1/5", "g 1/2"));
    EXPECT_THAT(Tallied(trace, query_of(SAMPLES_BY_PATH)).lines(),
                ElementsAre("m 1/5", "mf 0/3", "mff 2/3", "mffg 1/1", "mg 0/1", "mgf 1/1"));
    EXPECT_THAT(Tallied(trace, query_of(SAMPLES_BY_CALLER, "f")).lines(),
                ElementsAre("f 3/4", "fm 2/3", "fg 1/1", "fgm 1/1"));
    sample_query top = query_of(SAMPLES_BY_FUNCTION);
    top.shape.top = 1;
    EXPECT_THAT(Tallied(trace, top).lines(), ElementsAre("f 3/4", "* 2/2"));
}

// The second thread enters the event itself. The third never does, and so works for the main thread.
TEST(Samples, AHelperIsInsideWhileTheMainThreadIs) {
    Sampled trace("rank 0 tick 2..4 solve 9 tick  thread 0 tick 6..8 solve 9 tick  thread 0..9 kernel");
    for (uint32_t thread = 0; thread < 3; thread++) {
        trace.sample(thread, 3, std::string(1, static_cast<char>('a' + thread)));
        trace.sample(thread, 7, std::string(1, static_cast<char>('x' + thread)));
    }
    EXPECT_THAT(Tallied(trace, query_of(SAMPLES_BY_FUNCTION, nullptr, "solve")).lines(),
                ElementsAre("a 1/1", "c 1/1", "y 1/1"));
    analysis_options late{};
    late.selection.from_s = 5;
    EXPECT_THAT(Tallied(trace, query_of(SAMPLES_BY_FUNCTION), late).lines(), ElementsAre("x 1/1", "y 1/1", "z 1/1"));
}

TEST(Samples, FunctionsAndEventsGetFlopsPerCycle) {
    for (const char *stated : {"", " flops:7"}) {
        Sampled trace(std::string("rank 0 +A 9 -A") + stated);
        trace.count(0, "PAPI_FP_OPS", 0);
        trace.count(0, "PAPI_TOT_CYC", 0);
        trace.count(1, "PAPI_FP_OPS", 300);
        trace.count(1, "PAPI_TOT_CYC", 100);
        trace.sample(0, 1, "f");
        trace.count(2, "PAPI_FP_OPS", 400);
        trace.count(2, "PAPI_TOT_CYC", 500);
        trace.sample(0, 2, "g");
        const Tallied tallied(trace, query_of(SAMPLES_BY_FUNCTION));
        EXPECT_EQ(sample_flops_per_cycle(&tallied.all.rows.items[1].self), 3);
        EXPECT_EQ(sample_flops_per_cycle(&tallied.all.rows.items[2].self), 0.25);
        EXPECT_EQ(tallied.analysis.table("Main Stage/A", MEASURE_FLOPS_PER_CYCLE), 0.8);
    }
}

TEST(Samples, RandomStacksAddUp) {
    for (unsigned seed = 0; seed < 50; seed++) {
        std::mt19937 random(seed);
        Sampled trace("rank 0 tick 9 tick  thread 0 tick 9 tick  rank 0 tick 9 tick  rank 0 tick 9 tick");
        std::map<char, std::vector<double>> self, inclusive;
        for (int i = 0; i < 100; i++) {
            std::string stack(1 + random() % 6, 'a');
            for (char &letter : stack)
                letter = static_cast<char>('a' + random() % 12);
            const uint32_t location = random() % (3 + seed % 2);
            const uint32_t rank = trace.definitions.locations.items[location].rank;
            trace.sample(location, 1, stack);
            for (const char letter : std::set<char>(stack.begin(), stack.end())) {
                self.try_emplace(letter, 3).first->second[rank] += letter == stack.back();
                inclusive.try_emplace(letter, 3).first->second[rank]++;
            }
        }
        const Tallied flat(trace, query_of(SAMPLES_BY_FUNCTION));
        ASSERT_EQ(flat.all.rows.count, self.size() + 1);
        for (size_t i = 1; i < flat.all.rows.count; i++) {
            const sample_row &row = flat.all.rows.items[i];
            const char letter = static_cast<char>('a' + row.function);
            EXPECT_EQ(flat.analysis.per_rank_of(row.self_samples, UNIT_NUMBER), self[letter]);
            EXPECT_EQ(flat.analysis.per_rank_of(row.inclusive_samples, UNIT_NUMBER), inclusive[letter]);
            EXPECT_EQ(static_cast<double>(row.self_samples.min.whole),
                      *std::min_element(self[letter].begin(), self[letter].end()));
        }
        sample_query cut = query_of(SAMPLES_BY_PATH);
        cut.shape.top = 1 + seed % 5;
        cut.shape.depth = seed % 4;
        const Tallied tree(trace, cut);
        uint64_t sum = 0;
        for (size_t i = 1; i < tree.all.rows.count; i++)
            sum += tree.all.rows.items[i].self.samples;
        EXPECT_EQ(sum, 100U) << seed;
    }
}

} // namespace
