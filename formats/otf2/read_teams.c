/* Gives each rank its teams: the communicators of OpenMP and POSIX threads whose members are all its own. */
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/otf2/stored_definitions.h"

/* Gives the rank, or NONE if the members are not threads of one. */
static uint32_t place_members(const struct definitions *definitions, const struct map *locations,
                              const struct stored_group *all, const struct stored_group *group, uint32_t *threads) {
    uint32_t rank = NONE;
    for (uint32_t i = 0; all->members && i < group->size; i++) {
        uint32_t location = group->members[i] < all->size ? map_get(locations, all->members[group->members[i]]) : NONE;
        if (location == NONE || (i > 0 && definitions->locations.items[location].rank != rank))
            return NONE;
        rank = definitions->locations.items[location].rank;
        threads[i] = location - definitions->ranks.items[rank].first_location;
    }
    return rank;
}

void read_teams(struct archive *archive, const struct stored_definitions *stored) {
    struct definitions *definitions = &archive->trace.definitions;
    struct map locations = {0};
    struct map teams_by_group = {0};
    for (uint32_t i = 0; (stored->threads[0].members || stored->threads[1].members) && i < definitions->locations.count;
         i++)
        if (definitions->locations.items[i].kind == LOCATION_THREAD && definitions->locations.items[i].rank != NONE)
            must_succeed(map_put(&locations, definitions->locations.items[i].id, i));
    /* A small file could give one large group to very many communicators. Real ones share a group only when nested. */
    enum { MOST_TEAMS_OF_A_GROUP = 64 };
    for (size_t i = 0; i < stored->communicators.count; i++) {
        const struct stored_communicator *communicator = &stored->communicators.items[i];
        uint32_t place = id_map_get(&stored->group_places, communicator->group);
        uint32_t uses = map_get(&teams_by_group, place) + 1;
        if (place == NONE || stored->groups.items[place].kind == REGION_MPI || uses >= MOST_TEAMS_OF_A_GROUP)
            continue;
        must_succeed(map_put(&teams_by_group, place, uses));
        const struct stored_group *group = &stored->groups.items[place];
        struct team team = {group->kind, group->size, must_allocate(group->size, sizeof *team.threads)};
        uint32_t rank = place_members(definitions, &locations, &stored->threads[group->kind == REGION_PTHREAD], group,
                                      team.threads);
        if (rank == NONE) {
            free(team.threads);
            continue;
        }
        id_map_put(&archive->indexes[ID_TEAM], communicator->id, (uint32_t)definitions->ranks.items[rank].teams.count);
        *MUST_ADD(&definitions->ranks.items[rank].teams) = team;
    }
    map_free(&teams_by_group);
    map_free(&locations);
}
