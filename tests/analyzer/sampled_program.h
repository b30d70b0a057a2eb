// A trace of spur's with callers and samples, from the work of each rank in each step.
#pragma once

#include "tests/analyzer/analysis.h"

extern "C" {
#include "formats/base/must.h"
}

// Functions are letters, and a stack has the outermost first. In capitals, the thread sleeps there.
struct Work {
    std::string stack;
    uint64_t ticks;
};

// Each rank does its work, and then all enter a barrier from that stack.
struct Step {
    std::vector<std::vector<Work>> ranks;
    std::string callers;
};

inline uint64_t length_of(const std::vector<Work> &list) {
    uint64_t ticks = 0;
    for (const Work &work : list)
        ticks += work.ticks;
    return ticks;
}

inline uint64_t length_of(const Step &step) {
    uint64_t ticks = 0;
    for (const auto &list : step.ranks)
        ticks = std::max(ticks, length_of(list));
    return ticks;
}

inline std::string text_of(const std::vector<Step> &steps) {
    std::string text = "spurs";
    for (size_t rank = 0; rank < steps[0].ranks.size(); rank++) {
        text += " rank 0 tick";
        uint64_t now = 0;
        for (const Step &step : steps) {
            text += " " + std::to_string(now + length_of(step.ranks[rank])) + ".." +
                    std::to_string(now + length_of(step)) + " MPI_Barrier barrier";
            now += length_of(step);
        }
        text += " thread";
    }
    return text;
}

// A tick is a microsecond. A period of 0 takes no samples.
class Program : public Script {
public:
    Program(const std::vector<Step> &steps, uint64_t period, uint64_t phase = 1) : Script(text_of(steps)) {
        definitions.ticks_per_second = 1000000;
        if (period > 0)
            *MUST_ADD(&definitions.sources) = {must_copy("perf"), 1000 * period, true};
        for (char name[] = "a"; *name <= 'z'; ++*name)
            *MUST_ADD(&definitions.functions) = {must_copy(name), must_copy("/app")};
        for (size_t rank = 0; rank < steps[0].ranks.size(); rank++) {
            definitions.locations.items[2 * rank + 1].kind = LOCATION_SAMPLES;
            definitions.locations.items[2 * rank + 1].sampled = 2 * rank;
            auto step = steps.begin();
            for (record &item : records[2 * rank])
                if (item.kind == RECORD_ENTER)
                    item.callers = context_of((step++)->callers) + 1;
            if (period > 0)
                take_samples(steps, rank, period, phase);
        }
    }

private:
    uint32_t context_of(const std::string &stack) {
        if (stack.empty())
            return NONE;
        if (!contexts.count(stack)) {
            const uint32_t parent = context_of(stack.substr(0, stack.size() - 1));
            contexts[stack] = definitions.contexts.count;
            *MUST_ADD(&definitions.contexts) = {parent, static_cast<uint32_t>(stack.back() - 'a'), NONE, false};
        }
        return contexts[stack];
    }

    void take_samples(const std::vector<Step> &steps, size_t rank, uint64_t period, uint64_t due) {
        uint64_t now = 0;
        for (const Step &step : steps) {
            std::vector<Work> list = step.ranks[rank];
            list.push_back({step.callers, length_of(step) - length_of(list)});
            for (const Work &work : list) {
                for (now += work.ticks; due < now; due += period) {
                    if (isupper(work.stack[0]))
                        continue;
                    record item{due, RECORD_SAMPLE};
                    item.context = context_of(work.stack);
                    records[2 * rank + 1].push_back(item);
                }
            }
        }
    }

    std::map<std::string, uint32_t> contexts;
};
