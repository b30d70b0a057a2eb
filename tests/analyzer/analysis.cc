/* Runs the analysis, and finds rows by their paths. */
#include "tests/analyzer/analysis.h"

#include <memory>

std::string path_of(const rows &list, uint32_t index) {
    const row &found = list.list.items[index];
    if (found.parent == NONE)
        return "";
    return found.parent == 0 ? found.name : path_of(list, found.parent) + "/" + found.name;
}

Analysis::Analysis(const Script &script, unsigned jobs, size_t memory_bytes)
    : Analysis(script, analysis_options{jobs, memory_bytes}) {}

Analysis::Analysis(const trace &source, analysis_options options) : result{} {
    options.jobs = options.jobs ? options.jobs : 1;
    options.memory_bytes = options.memory_bytes ? options.memory_bytes : 1U << 30;
    options.per_rank = true;
    error why{};
    if (!analyze(&source, &options, this, &why)) {
        result_free(this);
        throw std::runtime_error(why.message);
    }
}

Analysis::~Analysis() {
    result_free(this);
}

std::string Analysis::warning(finding_kind kind) const {
    if (findings.of[kind].count == 0)
        return "";
    std::unique_ptr<char, void (*)(void *)> text(result_warning(this, kind), free);
    return text.get();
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
        values[i] = statistic_of_rank(this, over_ranks, in, i);
    return values;
}

PerRank Analysis::table(const std::string &path, quantity wanted) const {
    return per_rank_of(row_statistic(view_of(threads.table, path).row, wanted), quantities[wanted].unit);
}

PerRank Analysis::tree(const std::string &path, quantity wanted) const {
    return per_rank_of(row_statistic(view_of(threads.tree, path).row, wanted), quantities[wanted].unit);
}

PerRank Analysis::waits(pattern wanted) const {
    return per_rank_of(patterns[wanted], UNIT_TICKS);
}

double Analysis::table(const std::string &path, measure wanted) const {
    return view_measure(view_of(threads.table, path), wanted);
}

static analysis_options explaining(analysis_options options) {
    options.explains = true;
    return options;
}

Explained::Explained(const Script &script, analysis_options options) : Analysis(script, explaining(options)) {}

std::string Explained::name_of(uint32_t index) const {
    if (index == NONE || index == ROOT_PATH)
        return index == NONE ? OTHER_NAME : "";
    const path &found = explanation->paths.list.items[index];
    return found.parent == ROOT_PATH ? found.name : name_of(found.parent) + "/" + found.name;
}

template <typename Visit>
static ByPath collect(const entries &list, Visit visit) {
    ByPath all;
    for (size_t i = 0; i < list.list.count; i++)
        if (auto [name, ticks] = visit(list.list.items[i]); ticks != 0)
            all[name] += ticks;
    return all;
}

ByPath Explained::causes() const {
    return collect(explanation->causes, [this](const entry_of_time &entry) {
        return std::pair(name_of(entry.path) + (entry.rank == NONE ? "" : "@" + std::to_string(entry.rank)),
                         entry.ticks);
    });
}

ByPath Explained::critical_path() const {
    return collect(explanation->critical_path,
                   [this](const entry_of_time &entry) { return std::pair(name_of(entry.path), entry.ticks); });
}

ByPath Explained::imbalances() const {
    return collect(explanation->critical_path, [this](const entry_of_time &entry) {
        return std::pair(name_of(entry.path), entry.imbalance_ticks);
    });
}

ByPath Explained::waits_by_path() const {
    return collect(explanation->waits, [this](const entry_of_time &entry) {
        return std::pair(name_of(entry.path) +
                             (entry.path == NONE ? "" : std::string(":") + ::patterns[entry.pattern].name),
                         entry.ticks);
    });
}

double Explained::factor_of(factor wanted, const std::string &stage) const {
    for (size_t i = 0; i < explanation->stages.count; i++)
        if (stage == explanation->stages.items[i].stage)
            return efficiency_factor(&explanation->stages.items[i], wanted);
    if (!stage.empty())
        throw std::out_of_range("no stage " + stage);
    return efficiency_factor(&explanation->efficiency, wanted);
}

std::string Explained::opening() const {
    std::string text;
    for (size_t i = 0; i < explanation->sentences.count; i++)
        text += (i ? " " : "") + std::string(explanation->sentences.items[i]);
    return text;
}

std::vector<std::vector<uint32_t>> Explained::deadlocks() const {
    std::vector<std::vector<uint32_t>> cycles;
    for (size_t i = 0; i < explanation->endings.deadlocks.count; i++) {
        const auto &ranks = explanation->endings.deadlocks.items[i].ranks;
        cycles.emplace_back(ranks.items, ranks.items + ranks.count);
    }
    return cycles;
}
