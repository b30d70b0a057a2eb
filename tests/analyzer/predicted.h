/* The prediction for a script. */
#pragma once

#include "tests/analyzer/thread_script.h"

using Changes = std::vector<proposed_change>;

inline proposed_change faster(const char *name, double factor = 2) {
    return {CHANGE_FASTER, name, factor};
}

inline proposed_change balanced(const char *name) {
    return {CHANGE_BALANCE, name, 1};
}

const proposed_change instant_network = {CHANGE_INSTANT_NETWORK, nullptr, 1};

struct Asking {
    analysis_options options = {};
    unsigned among = AMONG_RANKS | AMONG_THREADS;
    bool is_self = false;
};

/* In ticks. */
inline double predicted(const Script &script, Changes changes, Asking asking = {}) {
    const proposal asked = {{changes.data(), changes.size(), changes.size()}, asking.is_self, asking.among};
    asking.options.proposal = &asked;
    asking.options.names_code = true;
    const Analysis run(script, asking.options);
    return static_cast<double>(run.last_ticks - run.first_ticks) - run.advice.saving_ticks;
}

inline double predicted(const std::string &text, const Changes &changes, const Asking &asking = {}) {
    return predicted(ThreadScript(text), changes, asking);
}
