/* What records of threads have begun and not ended: forks, teams, and the wait of the call that a thread is in. Where a
 * cut falls inside them, they are ended there, and said again where the kept time goes on. */
#pragma once

#include "formats/base/vector.h"
#include "formats/model/record.h"

struct open_thread_record {
    struct record record;
    size_t depth; /* how many regions were open at it */
};

/* All zeroes is none. Free the list's items. */
struct open_teams {
    VECTOR(struct open_thread_record) list;
    struct record last_end; /* of a worker that is idle: its TEAM_END */
};

void open_teams_take(struct open_teams *self, const struct record *record, size_t depth);

/* After a Leave, which left so many regions open. */
void open_teams_leave(struct open_teams *self, size_t depth);

/* Both give one record that belongs where so many regions are open, or false. The first goes inward, with `next` from
 * 0. The second goes outward, with `left` from the length of the list. */
bool open_teams_restate(const struct open_teams *self, size_t depth, size_t *next, struct record *record);
bool open_teams_close(const struct open_teams *self, size_t depth, size_t *left, struct record *record);
