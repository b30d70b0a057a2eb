/* The result for a script, by name. A path is "" for the whole run, "STAGE" or "STAGE/EVENT" in the table, and
 * "A/B/C" in the tree. Asking for a row that does not exist throws. */
#pragma once

#include <map>

#include "tests/analyzer/script.h"

extern "C" {
#include "analyzer/analyze.h"
#include "analyzer/result/measures.h"
}

using PerRank = std::vector<double>;

std::string path_of(const rows &list, uint32_t index);

class Analysis : public result {
public:
    /* Throws spur's message if the analysis fails. */
    explicit Analysis(const Script &script, unsigned jobs = 1, size_t memory_bytes = 1U << 30);
    explicit Analysis(const std::string &text) : Analysis(Script(text)) {}
    /* `jobs` and `memory_bytes` may be 0 for the usual ones. */
    Analysis(const trace &source, analysis_options options);
    Analysis(const std::string &text, const analysis_options &options) : Analysis(Script(text), options) {}
    Analysis(const Analysis &) = delete;
    ~Analysis();

    std::string warning(finding_kind kind) const; /* empty if there is none */
    PerRank per_rank_of(const statistic &over_ranks, unit in) const;
    PerRank table(const std::string &path, quantity wanted) const;
    PerRank tree(const std::string &path, quantity wanted) const;
    PerRank waits(pattern wanted) const;
    double table(const std::string &path, measure wanted) const;
    view view_of(const rows &list, const std::string &path) const;
};

/* Ticks by "A/B", or by "A/B@RANK" for causes. What is cut is "other". */
using ByPath = std::map<std::string, double>;

inline double total_of(const ByPath &all) {
    double sum = 0;
    for (const auto &[name, value] : all)
        sum += value;
    return sum;
}

class Explained : public Analysis {
public:
    explicit Explained(const Script &script, analysis_options options = {});
    explicit Explained(const std::string &text, const analysis_options &options = {})
        : Explained(Script(text), options) {}

    std::string name_of(uint32_t index) const;
    ByPath causes() const;
    ByPath critical_path() const;
    ByPath imbalances() const;    /* those that are not 0 */
    ByPath waits_by_path() const; /* "A/B:PATTERN" */
    double factor_of(factor wanted, const std::string &stage = "") const;
    std::string opening() const;
    std::vector<std::vector<uint32_t>> deadlocks() const;
};
