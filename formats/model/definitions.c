/* Questions about definitions, and their release. */
#include "formats/model/definitions.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/text.h"

void definitions_add_flaw(struct definitions *definitions, const char *file, const char *text, uint32_t rank,
                          bool loses) {
    *MUST_ADD(&definitions->flaws) = (struct flaw){must_copy(file), must_copy(text), rank, loses};
}

void definitions_add_remark(struct definitions *definitions, enum remark_kind kind, const char *text, uint32_t rank) {
    uint32_t number = names_add(&definitions->remark_texts, kind, text);
    must_succeed(number != NONE);
    *MUST_ADD(&definitions->remarks) = (struct remark){number, rank};
}

const struct flaw *definitions_first_loss(const struct definitions *definitions) {
    for (size_t i = 0; i < definitions->flaws.count; i++)
        if (definitions->flaws.items[i].loses)
            return &definitions->flaws.items[i];
    return NULL;
}

bool definitions_are_spurs(const struct definitions *definitions) {
    return definitions->creator && starts_with(definitions->creator, "spur ");
}

/* A launcher numbers its processes even if they never start MPI, but then there is no communicator. */
bool definitions_have_mpi_job(const struct definitions *definitions) {
    return definitions->mpi_rank_count > 0 && definitions->communicators.count > 0;
}

uint32_t definitions_job_rank_count(const struct definitions *definitions) {
    if (definitions_have_mpi_job(definitions))
        return definitions->mpi_rank_count;
    uint32_t count = (uint32_t)definitions->ranks.count;
    while (count > 1 && count > definitions->mpi_rank_count && definitions->ranks.items[count - 1].is_only_sampled)
        count--;
    return count;
}

uint32_t definitions_thread_number(const struct definitions *definitions, uint32_t location) {
    const struct location *all = definitions->locations.items;
    uint32_t first = definitions->ranks.items[all[location].rank].first_location;
    if (all[location].kind != LOCATION_SAMPLES || all[location].sampled != NONE)
        return (all[location].kind == LOCATION_SAMPLES ? all[location].sampled : location) - first;
    uint32_t number = 0;
    for (uint32_t other = first; other < first + definitions->ranks.items[all[location].rank].location_count; other++)
        number += all[other].kind == LOCATION_SAMPLES ? other < location && all[other].sampled == NONE : 0;
    for (uint32_t other = first + definitions->ranks.items[all[location].rank].location_count; other-- > first;)
        if (all[other].kind != LOCATION_SAMPLES)
            return other - first + 1 + number;
    return number;
}

bool definitions_have_kind(const struct definitions *definitions, enum region_kind kind) {
    for (size_t i = 0; i < definitions->regions.count; i++)
        if (definitions->regions.items[i].kind == kind)
            return true;
    return false;
}

uint32_t definitions_find_known(const struct definitions *definitions, enum known_counter known) {
    for (uint32_t i = 0; i < definitions->counters.count; i++)
        if (definitions->counters.items[i].mode == known_counters[known].mode &&
            strcmp(definitions->counters.items[i].name, known_counters[known].name) == 0)
            return i;
    return NONE;
}

static void free_sample_definitions(struct definitions *definitions) {
    for (size_t i = 0; i < definitions->functions.count; i++) {
        free(definitions->functions.items[i].name);
        free(definitions->functions.items[i].object);
        free(definitions->functions.items[i].identity);
    }
    for (size_t i = 0; i < definitions->lines.count; i++)
        free(definitions->lines.items[i].file);
    for (size_t i = 0; i < definitions->sources.count; i++)
        free(definitions->sources.items[i].name);
    free(definitions->functions.items);
    free(definitions->lines.items);
    free(definitions->contexts.items);
    free(definitions->renamed_contexts);
    free(definitions->sources.items);
}

void definitions_free(struct definitions *definitions) {
    free_sample_definitions(definitions);
    for (size_t i = 0; i < definitions->ranks.count; i++) {
        struct rank *process = &definitions->ranks.items[i];
        for (size_t team = 0; team < process->teams.count; team++)
            free(process->teams.items[team].threads);
        free(process->teams.items);
        process_placement_free(process->placement);
        free(process->host);
        free(process->program);
    }
    for (size_t i = 0; i < definitions->locations.count; i++)
        free(definitions->locations.items[i].name);
    for (size_t i = 0; i < definitions->regions.count; i++)
        free(definitions->regions.items[i].name);
    for (size_t i = 0; i < definitions->groups.count; i++)
        free(definitions->groups.items[i].ranks);
    for (size_t i = 0; i < definitions->communicators.count; i++)
        free(definitions->communicators.items[i].name);
    for (size_t i = 0; i < definitions->counters.count; i++) {
        free(definitions->counters.items[i].name);
        free(definitions->counters.items[i].unit);
    }
    for (int kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        for (size_t i = 0; i < definitions->resources[kind].count; i++)
            free(definitions->resources[kind].items[i].name);
        free(definitions->resources[kind].items);
    }
    for (size_t i = 0; i < definitions->flaws.count; i++) {
        free(definitions->flaws.items[i].file);
        free(definitions->flaws.items[i].text);
    }
    free(definitions->flaws.items);
    names_free(&definitions->remark_texts);
    free(definitions->remarks.items);
    free(definitions->ranks.items);
    free(definitions->locations.items);
    free(definitions->regions.items);
    free(definitions->groups.items);
    free(definitions->communicators.items);
    free(definitions->counters.items);
    free(definitions->command);
    free(definitions->creator);
    *definitions = (struct definitions){0};
}

struct span definitions_folded_span(const struct definitions *definitions) {
    struct span all = {UINT64_MAX, 0};
    for (size_t i = 0; i < definitions->locations.count; i++) {
        struct span own = definitions->locations.items[i].folded;
        if (own.to_ticks > 0)
            all = (struct span){earlier(all.from_ticks, own.from_ticks), later(all.to_ticks, own.to_ticks)};
    }
    return (struct span){earlier(all.from_ticks, all.to_ticks), all.to_ticks};
}
