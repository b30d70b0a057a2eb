/* Runs the analysis, and finds rows by their paths. */
#include "tests/analyzer/analysis.h"

std::string path_of(const rows &list, uint32_t index) {
    const row &found = list.list.items[index];
    if (found.parent == NONE)
        return "";
    return found.parent == 0 ? found.name : path_of(list, found.parent) + "/" + found.name;
}

Analysis::Analysis(const Script &script, unsigned jobs, size_t memory_bytes) : result{} {
    analysis_options options = {jobs, memory_bytes, true};
    error failure{};
    if (!analyze(&script, &options, this, &failure)) {
        result_free(this);
        throw std::runtime_error(failure.message);
    }
}

Analysis::~Analysis() {
    result_free(this);
}

view Analysis::view_of(const rows &list, const std::string &path) const {
    for (uint32_t i = 0; i < list.list.count; i++)
        if (path_of(list, i) == path)
            return {this, &list, &list.list.items[i], NONE};
    throw std::out_of_range("no row " + path);
}

PerRank Analysis::per_rank_of(const statistic &over_ranks, unit in) const {
    PerRank values(rank_count);
    for (uint32_t i = 0; i < rank_count; i++)
        values[i] = statistic_of_rank(this, &over_ranks, in, i);
    return values;
}

PerRank Analysis::table(const std::string &path, quantity wanted) const {
    return per_rank_of(view_of(threads.table, path).row->statistics[wanted], quantities[wanted].unit);
}

PerRank Analysis::tree(const std::string &path, quantity wanted) const {
    return per_rank_of(view_of(threads.tree, path).row->statistics[wanted], quantities[wanted].unit);
}

PerRank Analysis::waits(pattern wanted) const {
    return per_rank_of(patterns[wanted], UNIT_TICKS);
}

double Analysis::table(const std::string &path, measure wanted) const {
    return view_measure(view_of(threads.table, path), wanted);
}
