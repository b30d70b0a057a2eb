/* What spur could not see of a run, where that is more than a few percent of its time. */
#include <math.h>

#include "analyzer/advice/rules.h"
#include "formats/base/must.h"

#define FEW_PERCENT 0.03

static void add_spot(struct result *result, const char *key, double share, const char *text) {
    if (isnan(share) || share > FEW_PERCENT)
        *MUST_ADD(&result->advice.unseen) = (struct blind_spot){
            key, share, isnan(share) ? must_copy(text) : must_format("%.1f%% of the time %s", 100 * share, text)};
}

static double time_of(const struct scripts *scripts, struct target target) {
    struct uses uses = survey(scripts, &target);
    uses_free(&uses);
    return (double)uses.ticks;
}

static double share_of_event(const struct scripts *scripts, const struct result *result, const char *name) {
    uint32_t event = names_find(&scripts->replay->vocabulary->events, 0, name);
    return event == NONE ? 0
                         : time_of(scripts, (struct target){OWN_WORK, .event = event + 1}) /
                               (double)later((uint64_t)result->explanation->time_ticks, 1);
}

static double unsampled_share(const struct result *result) {
    const struct code_table *libraries = &result->code_tables.of[BY_LIBRARY];
    for (size_t i = 0; i < libraries->rows.count; i++)
        if (libraries->rows.items[i].library == LIBRARY_UNSAMPLED)
            return (double)libraries->rows.items[i].ticks.sum.whole / result->code_tables.all_ticks;
    return 0;
}

/* The calls of a hang have no end, and its finding says why. */
static double unexplained_ticks(const struct scripts *scripts, const struct advice *advice) {
    for (size_t i = 0; i < advice->findings.count; i++)
        if (advice->findings.items[i].kind == ADVICE_HANG)
            return 0;
    return time_of(scripts, (struct target){.kinds = WORK_BIT(WORK_UNEXPLAINED_WAIT)}) -
           time_of(scripts, (struct target){.kinds = WORK_BIT(WORK_ENDED_POLLS)});
}

void find_blind_spots(const struct scripts *scripts, struct result *result) {
    const struct finding *found = result->findings.of;
    const struct code_tables *tables = &result->code_tables;
    double all_ticks = (double)later((uint64_t)result->explanation->time_ticks, 1);
    add_spot(result, "paused", share_of_event(scripts, result, PAUSE_NAME), "lies where recording was paused.");
    add_spot(result, "lost", share_of_event(scripts, result, LOST_NAME), "is lost to damage.");
    if (found[FINDING_UNSEEN_CALLS].count > 0 || found[FINDING_UNSEEN_IO].count > 0 || found[FINDING_NO_MPI].count > 0)
        add_spot(result, "calls_not_seen", NAN,
                 "Some calls were not recorded, and count as compute; see the warnings.");
    if (!result->code.definitions)
        add_spot(result, "no_functions", NAN,
                 "The trace has no call paths or samples of spur's, so only its events can be named.");
    add_spot(
        result, "no_samples", unsampled_share(result),
        result->has_samples
            ? "has no samples: it lies in events too brief to get one, or threads slept, were blocked or had no core."
            : "has no samples, so its functions are not known. Record with --sample.");
    add_spot(result, "threads_without_records",
             tables->recordless_ticks > 0 ? tables->recordless_ticks / tables->all_ticks : 0,
             "is of threads that have only samples, and no prediction follows those.");
    add_spot(result, "unexplained_waits", unexplained_ticks(scripts, &result->advice) / all_ticks,
             "is waiting for something that the trace does not show, and stays in each prediction.");
    if (result->devices.location_count > 0)
        add_spot(result, "devices", NAN, "A wait for a device counts as compute.");
    if (!result->has_mpi_job && result->rank_count > 1 && result->matching.matched == 0)
        add_spot(result, "processes", NAN,
                 "Processes outside MPI may wait for each other in ways that are not recorded.");
}
