/* Keeps the open records of threads as a stack. */
#include "analyzer/excerpt/open_teams.h"

#include "formats/base/must.h"
#include "formats/model/definitions.h"

static void end_innermost(struct open_teams *self, enum record_kind kind) {
    size_t count = self->list.count;
    while (count > 0 && self->list.items[count - 1].record.kind != kind)
        count--;
    self->list.count = count > 0 ? count - 1 : self->list.count;
}

void open_teams_take(struct open_teams *self, const struct record *record, size_t depth) {
    bool begins = record->kind == RECORD_FORK || record->kind == RECORD_TEAM_BEGIN || record->kind == RECORD_BLOCKED;
    if (begins && self->list.count < MAX_DEPTH)
        *MUST_ADD(&self->list) = (struct open_thread_record){*record, depth};
    else if (record->kind == RECORD_TEAM_END || record->kind == RECORD_JOIN)
        end_innermost(self, record->kind == RECORD_JOIN ? RECORD_FORK : RECORD_TEAM_BEGIN);
    if (record->kind == RECORD_TEAM_END && self->list.count == 0)
        self->last_end = *record;
    else if (record->kind == RECORD_TEAM_BEGIN || record->kind == RECORD_THREAD_END)
        self->last_end = (struct record){0};
}

void open_teams_leave(struct open_teams *self, size_t depth) {
    while (self->list.count > 0 && self->list.items[self->list.count - 1].record.kind == RECORD_BLOCKED &&
           self->list.items[self->list.count - 1].depth > depth)
        self->list.count--;
}

/* Only the end of a team says that a worker is idle, so an idle one is in its last team once more, for no time. */
bool open_teams_restate(const struct open_teams *self, size_t depth, size_t *next, struct record *record) {
    size_t idle_count = self->last_end.kind == RECORD_TEAM_END ? 2 : 0;
    if (*next < idle_count) {
        *record = self->last_end;
        record->kind = (*next)++ == 0 ? RECORD_TEAM_BEGIN : RECORD_TEAM_END;
        return true;
    }
    if (*next - idle_count == self->list.count || self->list.items[*next - idle_count].depth > depth)
        return false;
    *record = self->list.items[(*next)++ - idle_count].record;
    return true;
}

bool open_teams_close(const struct open_teams *self, size_t depth, size_t *left, struct record *record) {
    while (*left > 0 && self->list.items[*left - 1].record.kind == RECORD_BLOCKED)
        --*left;
    if (*left == 0 || self->list.items[*left - 1].depth < depth)
        return false;
    *record = self->list.items[--*left].record;
    record->kind = record->kind == RECORD_FORK ? RECORD_JOIN : RECORD_TEAM_END;
    return true;
}
