/* Marks are settings of two known counters. Any thread may make them. */
#include "analyzer/passes/marks.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

enum mark_kind { ENDS_STEPS, BEGINS_STEP, TAKES_SNAPSHOT };

struct mark {
    uint64_t ticks;
    size_t number; /* as it was read, which settles ties */
    enum mark_kind kind;
};

struct search {
    uint32_t step_counter, snapshot_counter, finalize_region;
    VECTOR(struct mark) found;
    uint64_t finalize_ticks, first_ticks, last_ticks;
};

static int compare_marks(const void *left, const void *right) {
    const struct mark *a = left;
    const struct mark *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->number, b->number);
}

static void search_thread(struct search *self, struct cursor *cursor) {
    struct record records[CURSOR_BATCH];
    for (size_t count; (count = cursor->read(cursor, records)) > 0;) {
        for (const struct record *record = records; record < records + count; record++) {
            if (record->kind == RECORD_ENTER && record->region == self->finalize_region)
                self->finalize_ticks = earlier(self->finalize_ticks, record->time_ticks);
            if (record->kind != RECORD_SETTING ||
                (record->counter != self->step_counter && record->counter != self->snapshot_counter))
                continue;
            struct mark mark = {record->time_ticks, self->found.count,
                                record->counter == self->snapshot_counter ? TAKES_SNAPSHOT
                                : record->value > 0                       ? BEGINS_STEP
                                                                          : ENDS_STEPS};
            *MUST_ADD(&self->found) = mark;
        }
        self->first_ticks = earlier(self->first_ticks, records[0].time_ticks);
        self->last_ticks = later(self->last_ticks, records[count - 1].time_ticks);
    }
    cursor->close(cursor);
}

static uint32_t finalize_region_of(const struct definitions *definitions) {
    for (uint32_t i = 0; i < definitions->regions.count; i++)
        if (definitions->regions.items[i].kind == REGION_MPI &&
            strcmp(definitions->regions.items[i].name, "MPI_Finalize") == 0)
            return i;
    return NONE;
}

struct marks marks_of_rank(const struct trace *trace, uint32_t rank) {
    const struct definitions *definitions = &trace->definitions;
    const struct rank *process = &definitions->ranks.items[rank];
    struct search self = {.step_counter = definitions_find_known(definitions, KNOWN_STEP),
                          .snapshot_counter = definitions_find_known(definitions, KNOWN_SNAPSHOT),
                          .finalize_region = finalize_region_of(definitions),
                          .finalize_ticks = UINT64_MAX,
                          .first_ticks = UINT64_MAX};
    for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++)
        if (definitions->locations.items[i].kind == LOCATION_THREAD)
            search_thread(&self, trace->open_cursor(trace, i));
    sort_items(self.found.items, self.found.count, sizeof(struct mark), compare_marks);

    struct marks marks = {.life = {earlier(self.first_ticks, self.last_ticks), self.last_ticks}};
    for (size_t i = 0; i < self.found.count; i++) {
        const struct mark *mark = &self.found.items[i];
        if (mark->kind == TAKES_SNAPSHOT) {
            *MUST_ADD(&marks.snapshot_ticks) = mark->ticks;
            continue;
        }
        if (marks.last_step_is_open)
            marks.steps.items[marks.steps.count - 1].to_ticks = mark->ticks;
        marks.last_step_is_open = mark->kind == BEGINS_STEP;
        if (marks.last_step_is_open)
            *MUST_ADD(&marks.steps) =
                (struct span){mark->ticks, self.finalize_ticks > mark->ticks ? self.finalize_ticks : UINT64_MAX};
    }
    free(self.found.items);
    return marks;
}

struct marks marks_of_leader(const struct trace *trace, bool for_steps) {
    bool has_any = definitions_find_known(&trace->definitions, for_steps ? KNOWN_STEP : KNOWN_SNAPSHOT) != NONE;
    for (uint32_t rank = 0; has_any && rank < trace->definitions.ranks.count; rank++) {
        struct marks marks = marks_of_rank(trace, rank);
        if ((for_steps ? marks.steps.count : marks.snapshot_ticks.count) > 0)
            return marks;
        marks_free(&marks);
    }
    return (struct marks){0};
}

void marks_free(struct marks *marks) {
    free(marks->steps.items);
    free(marks->snapshot_ticks.items);
    *marks = (struct marks){0};
}
