/* Puts communicators together from what each member says of its own place in them. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/must.h"
#include "formats/base/names.h"
#include "formats/journal/unify.h"

/* A communicator while its members are collected: the first group's, then the second's. */
struct assembly {
    uint32_t *ranks;
    uint32_t first_size, second_size;
    uint32_t first_of_job, job_size;
    bool is_copy; /* it takes its parent's groups */
};

struct assemblies {
    VECTOR(struct assembly) list; /* in step with the definitions' communicators */
    struct map by_identity;
    int64_t absent_members;
};

static uint32_t find_or_add(struct assemblies *assemblies, struct definitions *definitions,
                            const struct journal_rank *owner, const struct communicator_numbers *numbers) {
    bool second = numbers->form == FORM_INTER_SECOND;
    uint32_t first_size = (uint32_t)(second ? numbers->remote_size : numbers->size);
    uint32_t second_size = (uint32_t)(second ? numbers->size : numbers->remote_size);
    if (numbers->form == FORM_SELF || numbers->is_copy)
        first_size = second_size = 0;
    uint64_t key = hash_number(hash_number(numbers->identity, owner->first_of_job), pair_key(first_size, second_size));
    uint32_t index = map_get(&assemblies->by_identity, key);
    if (index != NONE)
        return index;

    index = (uint32_t)assemblies->list.count;
    must_succeed(map_put(&assemblies->by_identity, key, index));
    size_t count = (size_t)first_size + second_size;
    assemblies->absent_members += (int64_t)count;
    uint32_t *ranks = memset(must_allocate(count, sizeof *ranks), 0xFF, count * sizeof *ranks);
    *MUST_ADD(&assemblies->list) =
        (struct assembly){ranks, first_size, second_size, owner->first_of_job, owner->job_size, numbers->is_copy != 0};
    *MUST_ADD(&definitions->communicators) =
        (struct communicator){.group = NONE,
                              .second_group = NONE,
                              .parent = numbers->parent ? owner->translation.communicators[numbers->parent - 1] : NONE};
    return index;
}

static bool collect_members(struct assemblies *assemblies, struct journal *journal, uint32_t rank) {
    struct definitions *definitions = &journal->trace.definitions;
    struct journal_rank *owner = &journal->ranks[rank];
    owner->translation.communicators = must_allocate(owner->process->communicators.count, sizeof(uint32_t));
    for (size_t id = 0; id < owner->process->communicators.count; id++) {
        if (assemblies->absent_members > MAX_ABSENT_MEMBERS)
            return false;
        const struct journal_communicator *own = &owner->process->communicators.items[id];
        uint32_t index = find_or_add(assemblies, definitions, owner, &own->numbers);
        owner->translation.communicators[id] = index;
        struct assembly *assembly = &assemblies->list.items[index];
        uint64_t place = own->numbers.rank + (own->numbers.form == FORM_INTER_SECOND ? assembly->first_size : 0);
        if (place < (uint64_t)assembly->first_size + assembly->second_size)
            assembly->ranks[place] = rank;
        if (*own->name && !definitions->communicators.items[index].name)
            definitions->communicators.items[index].name = must_copy(own->name);
    }
    return true;
}

/* A member that was killed before it could say so leaves a gap, and OTF2 allows none. It is filled with a rank that
 * has no records on this communicator, so nothing matches that should not. In MPI_COMM_WORLD that is the very rank
 * that is missing. */
static void fill_gaps(struct assembly *assembly) {
    size_t count = (size_t)assembly->first_size + assembly->second_size;
    size_t gap = 0;
    while (gap < count && assembly->ranks[gap] != NONE)
        gap++;
    if (gap == count)
        return;
    bool *present = must_allocate(assembly->job_size, sizeof *present);
    for (size_t i = 0; i < count; i++)
        if (assembly->ranks[i] != NONE)
            present[assembly->ranks[i] - assembly->first_of_job] = true;
    for (uint32_t absent = 0; gap < count; gap++) {
        if (assembly->ranks[gap] != NONE)
            continue;
        while (absent + 1 < assembly->job_size && present[absent])
            absent++;
        present[absent] = true;
        assembly->ranks[gap] = assembly->first_of_job + absent;
    }
    free(present);
}

static uint32_t find_group(struct definitions *definitions, struct names *groups, const uint32_t *ranks,
                           uint32_t size) {
    uint32_t index = names_add_bytes(groups, 0, ranks, size * sizeof *ranks);
    must_succeed(index != NONE);
    if (index == definitions->groups.count)
        *MUST_ADD(&definitions->groups) =
            (struct group){memcpy(must_allocate(size, sizeof *ranks), ranks, size * sizeof *ranks), size};
    return index;
}

static uint32_t share_group(struct definitions *definitions, struct names *groups, const uint32_t *ranks,
                            uint32_t size) {
    return size == 0 ? NONE : find_group(definitions, groups, ranks, size);
}

static void translate_groups(struct definitions *definitions, struct names *groups, struct journal_rank *owner) {
    const struct journal_process *process = owner->process;
    owner->translation.groups = must_allocate(process->groups.count, sizeof(uint32_t));
    for (size_t id = 0; id < process->groups.count; id++) {
        const struct group *own = &process->groups.items[id];
        uint32_t *ranks = must_allocate(own->size, sizeof *ranks);
        uint32_t size = 0;
        for (uint32_t i = 0; i < own->size; i++)
            if (own->ranks[i] < owner->job_size && size < owner->job_size)
                ranks[size++] = owner->first_of_job + own->ranks[i];
        owner->translation.groups[id] = find_group(definitions, groups, ranks, size);
        free(ranks);
    }
}

bool unify_communicators(struct journal *journal, struct error *error) {
    struct definitions *definitions = &journal->trace.definitions;
    struct assemblies assemblies = {0};
    for (size_t i = 0; i < journal->processes.list.count; i++)
        assemblies.absent_members -= (int64_t)journal->processes.list.items[i].communicators.count;
    bool good = true;
    for (uint32_t rank = 0; good && rank < definitions->ranks.count; rank++)
        good = !journal->ranks[rank].process || collect_members(&assemblies, journal, rank) ||
               FAIL(error,
                    "the communicators of %s lack more than %d members, which is spur's limit. Copy all of its folders",
                    journal->trace.path, MAX_ABSENT_MEMBERS);

    struct names groups = {0};
    for (size_t i = 0; good && i < assemblies.list.count; i++) {
        struct assembly *assembly = &assemblies.list.items[i];
        struct communicator *communicator = &definitions->communicators.items[i];
        fill_gaps(assembly);
        communicator->group = share_group(definitions, &groups, assembly->ranks, assembly->first_size);
        communicator->second_group =
            share_group(definitions, &groups, assembly->ranks + assembly->first_size, assembly->second_size);
        if (assembly->is_copy) {
            communicator->group = definitions->communicators.items[communicator->parent].group;
            communicator->second_group = definitions->communicators.items[communicator->parent].second_group;
        }
        if (!communicator->name)
            communicator->name = must_format("comm %zu", i);
    }
    for (uint32_t rank = 0; good && rank < definitions->ranks.count; rank++)
        if (journal->ranks[rank].process)
            translate_groups(definitions, &groups, &journal->ranks[rank]);
    for (size_t i = 0; i < assemblies.list.count; i++)
        free(assemblies.list.items[i].ranks);
    names_free(&groups);
    free(assemblies.list.items);
    map_free(&assemblies.by_identity);
    return good;
}
