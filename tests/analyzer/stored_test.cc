/* What must reach a result by way of the disk: the recorder's remarks, the order of processes, and the modes of other
 * tools' metrics. */
#include <gmock/gmock.h>
#include <otf2/otf2.h>

#include "tests/analyzer/analysis.h"
#include "tests/formats/support.h"

extern "C" {
#include "analyzer/excerpt/excerpt.h"
#include "formats/journal/folder.h"
#include "formats/journal/writer.h"
#include "formats/trace/open.h"
#include "formats/trace/rewrite.h"
}

namespace {

using testing::ElementsAre;
using testing::EndsWith;

struct Entry {
    entry_kind kind;
    std::string text;
    std::vector<uint64_t> numbers;
};

class Stored : public testing::Test {
protected:
    void must_work(bool good) const {
        if (!good)
            throw std::runtime_error(failure.message);
    }

    void write_rank(uint64_t rank, std::vector<Entry> entries) {
        entries.push_back({ENTRY_WORLD, "", {rank, 3}});
        write_process({100 + rank, 1, 1000, 0, 1000000000, 9, rank, 3}, entries);
    }

    // Each starts after the one before. A size of 0 is one that the launcher did not give.
    void write_launched(const std::string &program, uint64_t rank, uint64_t size, bool is_forked = false) {
        process_numbers numbers = {200 + launched, 1, 1000, 0, 1000000000 + launched, 9, rank, size};
        numbers.is_forked = is_forked;
        launched++;
        write_process(numbers, {{ENTRY_COMMAND, program + '\0'}});
    }

    std::vector<std::string> programs() {
        OpenTrace opened = open(folder);
        std::vector<std::string> names(opened->definitions.ranks.count);
        for (size_t i = 0; i < names.size(); i++)
            names[i] = opened->definitions.ranks.items[i].program;
        return names;
    }

    void write_process(const process_numbers &numbers, const std::vector<Entry> &entries) {
        auto writer = std::make_unique<journal_writer>();
        folder_claim(folder.c_str(), 1, &failure);
        must_work(journal_create(writer.get(), folder.c_str(), &numbers, &failure));
        for (const Entry &wanted : entries) {
            entry made{};
            made.kind = wanted.kind;
            std::copy(wanted.numbers.begin(), wanted.numbers.end(), made.numbers);
            made.text = wanted.text.data();
            made.text_bytes = wanted.text.size();
            must_work(journal_define(writer.get(), &made, &failure));
        }
        journal_end(writer.get(), JOURNAL_EXITED, {2000, 1000}, 0);
        journal_release(writer.get(), true);
    }

    OpenTrace open(const std::string &path) {
        OpenTrace opened(trace_open(path.c_str(), &failure));
        must_work(opened != nullptr);
        return opened;
    }

    OpenTrace rewritten(const trace &source) {
        std::string path = scratch.path + "/" + std::to_string(copies++);
        must_work(rewrite_trace(&source, path.c_str(), &sealing, &failure));
        return open(path);
    }

    OpenTrace excerpt_of(const trace &source, const selection &part) {
        analysis_options options = {1, 1U << 30};
        options.selection = part;
        result found{};
        excerpt *cut = excerpt_open(&source, &options, false, &found, &failure);
        result_free(&found);
        must_work(cut != nullptr);
        return rewritten(*OpenTrace(&cut->trace));
    }

    Scratch scratch;
    std::string folder = scratch.path + "/run";
    seal_options sealing = {false, 1};
    error failure{};
    int copies = 0;
    uint64_t launched = 0;
};

TEST_F(Stored, RemarksBecomeWarningsInAJournalAnArchiveAndAnExcerpt) {
    const Entry plugin = {ENTRY_UNSEEN, "A plugin calls MPI itself"};
    const Entry petsc = {ENTRY_UNSEEN, "PETSc is linked statically"};
    const Entry used = {ENTRY_PATTERN, "sol*"};
    const Entry unused = {ENTRY_PATTERN, "100%d"};
    write_rank(0, {used, unused, plugin, plugin});
    write_rank(1, {used, unused, {ENTRY_PATTERN, "sol*", {1}}, petsc});
    write_rank(2, {used, unused, plugin});
    for (bool is_sealed : {false, true}) {
        ASSERT_TRUE(!is_sealed || seal_folder(folder.c_str(), &sealing, nullptr, &failure) == SEAL_DONE)
            << failure.message;
        OpenTrace whole = open(folder);
        Analysis run(*whole, analysis_options{});
        EXPECT_THAT(run.warning(FINDING_UNSEEN_CALLS), EndsWith("compute. On ranks 0 and 2: A plugin calls MPI itself. "
                                                                "On rank 1: PETSc is linked statically."));
        EXPECT_THAT(run.warning(FINDING_UNUSED_PATTERN), EndsWith("matched no name: \"100%d\"."));

        const bool last_rank[] = {false, false, true};
        Analysis part(*excerpt_of(*whole, {nullptr, last_rank}), analysis_options{});
        EXPECT_THAT(part.warning(FINDING_UNSEEN_CALLS), EndsWith("compute. On rank 0: A plugin calls MPI itself."));
        EXPECT_EQ(part.warning(FINDING_UNUSED_PATTERN), run.warning(FINDING_UNUSED_PATTERN));
    }
}

TEST_F(Stored, AProcessThatKnowsOnlyItsNumberTakesThatPlace) {
    write_launched("child", 0, 0, true);
    write_launched("second", 1, 2);
    write_launched("first", 0, 0);
    EXPECT_THAT(programs(), ElementsAre("first", "second", "child"));
}

TEST_F(Stored, ProcessesOfAJobOfUnknownSizeKeepTheirOrder) {
    write_launched("third", 2, 0);
    write_launched("child", 2, 0, true);
    write_launched("first", 0, 0);
    write_launched("second", 1, 0);
    EXPECT_THAT(programs(), ElementsAre("first", "second", "third", "child"));
}

// Each value stands before the Enter or Leave of its moment, as OTF2 has it.
TEST_F(Stored, AMetricCountsForTheTimeThatItsModeNames) {
    const std::map<OTF2_MetricMode, std::vector<double>> flops_of_a_and_b = {
        {OTF2_METRIC_ACCUMULATED_START, {20, 80}}, {OTF2_METRIC_ACCUMULATED_POINT, {20, 80}},
        {OTF2_METRIC_ACCUMULATED_LAST, {30, 150}}, {OTF2_METRIC_ACCUMULATED_NEXT, {10, 70}},
        {OTF2_METRIC_ABSOLUTE_POINT, {0, 0}},      {OTF2_METRIC_ABSOLUTE_LAST, {0, 0}},
        {OTF2_METRIC_ABSOLUTE_NEXT, {0, 0}},       {OTF2_METRIC_RELATIVE_POINT, {0, 0}},
        {OTF2_METRIC_RELATIVE_LAST, {0, 0}},       {OTF2_METRIC_RELATIVE_NEXT, {0, 0}}};
    for (const auto &[mode, expected] : flops_of_a_and_b) {
        Script script("rank 1 flops:10 +A 2 flops:30 -A 3 flops:70 +B 4 flops:150 -B");
        script.definitions.creator = strdup("another tool");
        script.definitions.counters.items[0].mode = COUNTER_TOTAL;
        script.definitions.counters.items[0].otf2_mode = mode;
        OpenTrace stored = rewritten(script);
        OpenTrace cut = excerpt_of(*stored, {});
        for (const trace *source : {stored.get(), cut.get()}) {
            Analysis run(*source, analysis_options{});
            EXPECT_THAT(run.tree("A", QUANTITY_FLOPS), ElementsAre(expected[0])) << int{mode};
            EXPECT_THAT(run.tree("B", QUANTITY_FLOPS), ElementsAre(expected[1])) << int{mode};
            EXPECT_EQ(source->definitions.counters.items[0].otf2_mode, mode);
        }
    }
}

TEST_F(Stored, NextValuesKeepTheirPlacesAcrossBatches) {
    std::string text = "rank";
    for (int call = 1; call <= 1000; call++)
        text += " " + std::to_string(2 * call) + " flops:3 +A " + std::to_string(2 * call + 1) + " flops:1 -A";
    Script script(text);
    script.definitions.creator = strdup("another tool");
    script.definitions.counters.items[0].otf2_mode = OTF2_METRIC_ACCUMULATED_NEXT;
    Analysis run(*rewritten(script), analysis_options{});
    EXPECT_THAT(run.tree("A", QUANTITY_FLOPS), ElementsAre(3000));
    EXPECT_THAT(run.tree("", QUANTITY_FLOPS), ElementsAre(4000));
}

} // namespace
