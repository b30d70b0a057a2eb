/* Maxima and means over ranks. */
#include "analyzer/causes/efficiency.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

/* NULL for a rank that does not count. Beside an MPI job, other processes do not. */
static const struct history *counted_history(const struct inquiry *inquiry, uint32_t rank, bool only_mpi) {
    const struct post *post = inquiry->post;
    bool counts =
        post->scope.ranks[rank] && main_log_of(inquiry, rank) && (!only_mpi || post->job_of_rank[rank] != NONE);
    return counts ? &inquiry->histories[main_thread_of(inquiry, rank)] : NULL;
}

static bool has_time(const struct history *history) {
    return history && history->working.from_ticks < history->working.to_ticks;
}

static void add_rank(struct efficiency *sum, uint64_t elapsed_ticks, uint64_t instant_ticks, uint64_t useful_ticks) {
    sum->elapsed_ticks = fmax(sum->elapsed_ticks, (double)elapsed_ticks);
    sum->instant_ticks = fmax(sum->instant_ticks, (double)instant_ticks);
    sum->max_useful_ticks = fmax(sum->max_useful_ticks, (double)useful_ticks);
    sum->mean_useful_ticks += (double)useful_ticks;
}

void find_efficiencies(struct inquiry *inquiry, const struct vocabulary *vocabulary, struct explanation *explanation) {
    const struct post *post = inquiry->post;
    uint32_t rank_count = (uint32_t)post->definitions->ranks.count;
    bool only_mpi = false;
    for (uint32_t rank = 0; rank < rank_count; rank++)
        only_mpi |= counted_history(inquiry, rank, true) != NULL;
    uint64_t start_ticks = UINT64_MAX;
    uint32_t counted = 0;
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        const struct history *history = counted_history(inquiry, rank, only_mpi);
        counted += history != NULL;
        if (has_time(history))
            start_ticks = earlier(start_ticks, history->working.from_ticks);
    }
    if (start_ticks == UINT64_MAX)
        return;
    replay_instantly(inquiry, start_ticks);

    struct efficiency run = {0};
    struct efficiency *stages = must_allocate(vocabulary->stages.list.count, sizeof *stages);
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        const struct history *history = counted_history(inquiry, rank, only_mpi);
        if (!has_time(history))
            continue;
        uint64_t useful_ticks = 0;
        for (size_t i = 0; i < history->stages.count; i++) {
            const struct stage_times *times = &history->stages.items[i];
            add_rank(&stages[times->stage], times->elapsed_ticks, times->instant_ticks, times->useful_ticks);
            useful_ticks += times->useful_ticks;
        }
        add_rank(&run, history->working.to_ticks - start_ticks, history->instant_end_ticks - start_ticks, useful_ticks);
    }
    run.mean_useful_ticks /= counted;
    for (uint32_t stage = 0; stage < vocabulary->stages.list.count; stage++) {
        stages[stage].mean_useful_ticks /= counted;
        if (stages[stage].elapsed_ticks == 0 || !scope_has_stage(&post->scope, stage))
            continue;
        struct efficiency *kept = MUST_ADD(&explanation->stages);
        *kept = stages[stage];
        kept->stage = must_copy(vocabulary->stages.list.items[stage].bytes);
    }
    explanation->efficiency = post->scope.stage == NONE ? run : stages[post->scope.stage];
    free(stages);
}
