/* The definitions of docs/metrics.md, computed in the most naive way: all in memory, one tick at a time. It shares no
 * code with the analyzer. Every operation must have its partners, and no two threads of a rank may share a tick. */
#pragma once

#include <array>
#include <map>

#include "tests/analyzer/analysis.h"

using Figures = std::array<double, QUANTITY_COUNT>;

/* By path (see analysis.h) and rank. */
using FiguresByRow = std::map<std::pair<std::string, uint32_t>, Figures>;

struct Reference {
    FiguresByRow table, tree;
    FiguresByRow in_stage;                      /* of events, with all ranks under rank 0 */
    std::map<pattern, PerRank> waits;           /* with those of all collectives that move data under PATTERN_BARRIER */
    std::map<std::string, uint64_t> file_bytes; /* read and written */
};

Reference compute_reference(const Script &script);
