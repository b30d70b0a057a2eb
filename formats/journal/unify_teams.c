/* Puts each process's teams of threads together from the places that their members stored. */
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/journal/unify.h"

static int compare_members(const void *left, const void *right) {
    const struct member_numbers *a = left;
    const struct member_numbers *b = right;
    return a->team != b->team       ? COMPARE(a->team, b->team)
           : a->number != b->number ? COMPARE(a->number, b->number)
                                    : COMPARE(a->thread, b->thread);
}

static void add_all_threads(struct definitions *definitions, struct rank *owner,
                            const struct journal_process *process) {
    struct team all = {REGION_PTHREAD, 0, must_allocate(owner->location_count, sizeof *all.threads)};
    for (uint32_t place = 0; place < owner->location_count; place++) {
        struct location *location = &definitions->locations.items[owner->first_location + place];
        if (location->kind != LOCATION_THREAD)
            continue;
        all.threads[all.size++] = place;
        location->system_id = (uint32_t)process->threads.items[place].system_id;
    }
    *MUST_ADD(&owner->teams) = all;
}

static void add_teams(struct definitions *definitions, struct rank *owner, const struct journal_process *process) {
    size_t count = process->members.count;
    struct member_numbers *members = must_allocate(count, sizeof *members);
    for (size_t i = 0; i < count; i++)
        members[i] = process->members.items[i];
    sort_items(members, count, sizeof *members, compare_members);
    add_all_threads(definitions, owner, process);
    for (size_t first = 0, end = 0; owner->teams.count < process->team_count; first = end) {
        while (end < count && members[end].team == owner->teams.count)
            end++;
        struct team team = {REGION_OPENMP, 0, must_allocate(end - first, sizeof *team.threads)};
        for (size_t i = first; i < end; i++) {
            uint32_t place = process->places.items[members[i].thread];
            if (definitions->locations.items[owner->first_location + place].kind == LOCATION_THREAD &&
                (i == first || members[i].number != members[i - 1].number))
                team.threads[team.size++] = place;
        }
        *MUST_ADD(&owner->teams) = team;
    }
    free(members);
}

void unify_teams(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        if (journal->ranks[rank].process && journal->ranks[rank].process->team_count > 0)
            add_teams(definitions, &definitions->ranks.items[rank], journal->ranks[rank].process);
}
