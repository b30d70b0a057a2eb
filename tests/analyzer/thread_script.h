/* A script (script.h) with threads. Beyond that notation:
 *
 *   omp_parallel omp_barrier omp_critical omp_block omp_task omp_taskwait, and any other omp_ or pthread_ name
 *                              are regions of threads, with the role that the name suggests
 *   team_begin,tag=1           a record of a team. Team 0 has all threads of the rank, and team 1 too. Team 2 has
 *                              threads 1 and 2
 *   acquire,req=7              `req` is the object, or the count
 *   blocked:101,code=0,req=7   thread N has the system id 100 + N
 */
#pragma once

#include <map>

#include "tests/analyzer/analysis.h"

extern "C" {
#include "formats/base/must.h"
}

class ThreadScript : public Script {
public:
    explicit ThreadScript(const std::string &text, size_t batch = CURSOR_BATCH) : Script(text, batch) {
        for (size_t i = 0; i < definitions.regions.count; i++)
            describe(definitions.regions.items[i]);
        *MUST_ADD(&definitions.regions) = {must_copy(IDLE_NAME), REGION_OPENMP, ROLE_FUNCTION};
        *MUST_ADD(&definitions.regions) = {must_copy(FORK_NAME), REGION_OPENMP, ROLE_FUNCTION};
        for (size_t i = 0; i < definitions.ranks.count; i++)
            add_teams(definitions.ranks.items[i]);
        for (std::vector<record> &own : records) {
            for (record &each : own) {
                each.team = record_kinds[each.kind].fields & FIELD_TEAM ? each.tag : each.team;
                each.peer = is_thread_kind(each.kind) && each.peer == NONE ? 0 : each.peer;
                if (each.kind == RECORD_FOLD)
                    each.shortest_ticks = each.longest_ticks = 0;
            }
        }
    }

private:
    static void describe(region &named) {
        static const std::map<std::string, region_role> roles = {{"omp_parallel", ROLE_PARALLEL},
                                                                 {"omp_barrier", ROLE_IMPLICIT_BARRIER},
                                                                 {"omp_critical", ROLE_CRITICAL},
                                                                 {"omp_block", ROLE_CRITICAL_BLOCK},
                                                                 {"omp_task", ROLE_TASK},
                                                                 {"omp_taskwait", ROLE_TASK_WAIT},
                                                                 {"pthread_barrier_wait", ROLE_BARRIER}};
        const std::string name = named.name;
        if (name.rfind("omp_", 0) != 0 && name.rfind("pthread_", 0) != 0)
            return;
        named.kind = name[0] == 'o' ? REGION_OPENMP : REGION_PTHREAD;
        named.role = roles.count(name) ? roles.at(name) : ROLE_THREAD_CALL;
    }

    void add_teams(rank &owner) {
        for (uint32_t number = 0; number < 3; number++) {
            team added = {number ? REGION_OPENMP : REGION_PTHREAD, 0,
                          static_cast<uint32_t *>(must_allocate(owner.location_count, sizeof(uint32_t)))};
            for (uint32_t place = 0; place < owner.location_count; place++) {
                definitions.locations.items[owner.first_location + place].system_id = 100 + place;
                if (number == 0 || (uses(owner, number) && (number == 1 || place == 1 || place == 2)))
                    added.threads[added.size++] = place;
            }
            *MUST_ADD(&owner.teams) = added;
        }
    }

    bool uses(const rank &owner, uint32_t number) const {
        for (uint32_t place = 0; place < owner.location_count; place++)
            for (const record &each : records[owner.first_location + place])
                if (each.kind == RECORD_TEAM_BEGIN && each.tag == number)
                    return true;
        return false;
    }
};

/* A member's part in a parallel region of team 1, up to and from its own code. */
#define BEGIN " team_begin,tag=1 +omp_parallel "
#define END " -omp_parallel team_end,tag=1 "

/* By "A/B" alone, of one level or of the idle time. */
inline ByPath costs_of(const Explained &run, const entries &all, level wanted = LEVEL_RANKS) {
    ByPath costs;
    for (size_t i = 0; i < all.list.count; i++)
        if (all.list.items[i].level == wanted)
            costs[run.name_of(all.list.items[i].path)] += all.list.items[i].ticks;
    return costs;
}
