/* Predicts the changes that a user proposes: all together, and each by itself. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/advice/rules.h"
#include "analyzer/selection.h"
#include "formats/base/must.h"

bool proposal_check(const struct proposal *proposal, const struct vocabulary *vocabulary, bool with_functions,
                    struct error *error) {
    for (size_t i = 0; i < proposal->changes.count; i++) {
        const char *name = proposal->changes.items[i].name;
        uint32_t event = NONE;
        bool *functions = NULL;
        if (name && !selection_code(name, vocabulary, with_functions, &event, &functions, error))
            return false;
        free(functions);
    }
    return true;
}

static void add_to_scenario(struct scenario *scenario, const struct scripts *scripts, const struct proposal *proposal,
                            const struct proposed_change *change) {
    if (change->kind == CHANGE_INSTANT_NETWORK) {
        scenario_add_instant_network(scenario);
        return;
    }
    bool is_balanced = change->kind == CHANGE_BALANCE;
    *MUST_ADD(&scenario->changes) =
        (struct scenario_change){target_of_name(scripts->replay->vocabulary, change->name, proposal->is_self),
                                 is_balanced ? 1 : change->factor, is_balanced};
    scenario->balances |= is_balanced ? proposal->among : 0;
}

void predict_proposal(struct scripts *scripts, const struct proposal *proposal, struct result *result) {
    size_t count = proposal->changes.count;
    struct scenario *all = must_allocate(1 + count, sizeof *all);
    struct scenario **list = must_allocate(1 + count, sizeof(struct scenario *));
    for (size_t i = 0; i <= count; i++)
        list[i] = &all[i];
    for (size_t i = 0; i < count; i++) {
        add_to_scenario(all, scripts, proposal, &proposal->changes.items[i]);
        add_to_scenario(&all[1 + i], scripts, proposal, &proposal->changes.items[i]);
    }
    predict(scripts, list, 1 + count);
    result->advice.saving_ticks = all->saving_ticks;
    for (size_t i = 0; i < count; i++) {
        struct uses uses = survey(scripts, &all[1 + i].changes.items->target);
        double ticks = (double)uses.ticks;
        double saving_ticks = all[1 + i].saving_ticks;
        *MUST_ADD(&result->advice.changes) = (struct predicted_change){
            proposal->changes.items[i], ticks, saving_ticks,
            ticks > 0 ? fabs(saving_ticks) * sampling_margin_ticks(scripts, uses.sampled_ticks) / ticks : 0};
        uses_free(&uses);
    }
    find_blind_spots(scripts, result);
    for (size_t i = 0; i <= count; i++)
        scenario_free(&all[i]);
    free(all);
    free(list);
}
