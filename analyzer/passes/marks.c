/* Marks are settings of two known counters, which any thread may make. */
#include "analyzer/passes/marks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

struct mark_names find_mark_names(const struct definitions *definitions) {
    struct mark_names names = {definitions_find_known(definitions, KNOWN_STEP),
                               definitions_find_known(definitions, KNOWN_SNAPSHOT), NONE,
                               definitions_folded_span(definitions)};
    for (uint32_t i = (uint32_t)definitions->regions.count; i-- > 0;)
        if (definitions->regions.items[i].kind == REGION_MPI &&
            strcmp(definitions->regions.items[i].name, "MPI_Finalize") == 0)
            names.finalize_region = i;
    return names;
}

void find_marks(struct found_marks *found, struct mark_names names, const struct record *records, size_t count) {
    for (const struct record *record = records; record < records + count; record++) {
        if (record->kind == RECORD_ENTER && record->region == names.finalize_region && !found->has_finalize) {
            found->has_finalize = true;
            found->finalize_ticks = record->time_ticks;
        } else if (record->kind == RECORD_TALLY) {
            repeats_see(&found->repeats, record);
        } else if (record->kind == RECORD_SETTING) {
            struct mark mark = {record->time_ticks, 0, TAKES_SNAPSHOT, later(found->repeats.count, 1)};
            found->repeats.count = 0;
            if (record->counter == names.step_counter)
                mark.kind = record->value > 0 ? BEGINS_STEP : ENDS_STEPS;
            if (record->counter == names.step_counter || record->counter == names.snapshot_counter)
                *MUST_ADD(&found->list) = mark;
        }
    }
    if (count > 0)
        found->life = (struct span){found->has_records ? found->life.from_ticks : records[0].time_ticks,
                                    records[count - 1].time_ticks};
    found->has_records |= count > 0;
}

static int compare_marks(const void *left, const void *right) {
    const struct mark *a = left;
    const struct mark *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->number, b->number);
}

/* A step that reaches into the folded time is folded too. */
static void fold_open_step(struct marks *marks, struct span folded) {
    if (marks->last_step_is_open && marks->folded_steps.count == 0 &&
        marks->steps.items[marks->steps.count - 1].from_ticks < folded.from_ticks &&
        marks->steps.items[marks->steps.count - 1].to_ticks > folded.from_ticks) {
        marks->folded_steps = (struct folded_marks){--marks->steps.count, 1};
        marks->last_step_is_open = false;
    }
}

static void add_mark(struct marks *marks, const struct mark *mark, uint64_t finalize_ticks, struct span folded) {
    bool is_folded = folded.to_ticks > 0 && mark->ticks >= folded.from_ticks && mark->ticks <= folded.to_ticks;
    if (mark->kind == TAKES_SNAPSHOT) {
        if (is_folded)
            marks->folded_snapshots =
                (struct folded_marks){marks->snapshot_ticks.count, marks->folded_snapshots.count + mark->count};
        else
            *MUST_ADD(&marks->snapshot_ticks) = mark->ticks;
        return;
    }
    if (marks->last_step_is_open)
        marks->steps.items[marks->steps.count - 1].to_ticks = mark->ticks + is_folded;
    fold_open_step(marks, folded);
    marks->last_step_is_open = mark->kind == BEGINS_STEP && !is_folded;
    if (marks->last_step_is_open)
        *MUST_ADD(&marks->steps) =
            (struct span){mark->ticks, finalize_ticks > mark->ticks ? finalize_ticks : UINT64_MAX};
    else if (mark->kind == BEGINS_STEP)
        marks->folded_steps = (struct folded_marks){marks->steps.count, marks->folded_steps.count + mark->count};
}

struct marks join_marks(struct found_marks *threads, size_t count, struct span folded) {
    VECTOR(struct mark) all = {0};
    struct marks marks = {.life = {UINT64_MAX, 0}};
    uint64_t finalize_ticks = UINT64_MAX;
    for (struct found_marks *found = threads; found < threads + count; found++) {
        for (size_t i = 0; i < found->list.count; i++) {
            found->list.items[i].number = (uint32_t)all.count;
            *MUST_ADD(&all) = found->list.items[i];
        }
        finalize_ticks = found->has_finalize ? earlier(finalize_ticks, found->finalize_ticks) : finalize_ticks;
        if (found->has_records)
            marks.life = (struct span){earlier(marks.life.from_ticks, found->life.from_ticks),
                                       later(marks.life.to_ticks, found->life.to_ticks)};
        free(found->list.items);
        *found = (struct found_marks){0};
    }
    marks.life.from_ticks = earlier(marks.life.from_ticks, marks.life.to_ticks);
    if (count > 1)
        sort_items(all.items, all.count, sizeof *all.items, compare_marks);
    for (const struct mark *mark = all.items; mark < all.items + all.count; mark++)
        add_mark(&marks, mark, finalize_ticks, folded);
    fold_open_step(&marks, folded);
    free(all.items);
    return marks;
}

struct marks marks_of_rank(const struct trace *trace, uint32_t rank) {
    const struct rank *process = &trace->definitions.ranks.items[rank];
    struct mark_names names = find_mark_names(&trace->definitions);
    struct found_marks *threads = must_allocate(process->location_count, sizeof *threads);
    struct record records[CURSOR_BATCH];
    for (uint32_t i = 0; i < process->location_count; i++) {
        if (trace->definitions.locations.items[process->first_location + i].kind != LOCATION_THREAD)
            continue;
        struct cursor *cursor = trace->open_cursor(trace, process->first_location + i);
        for (size_t count; (count = cursor->read(cursor, records)) > 0;)
            find_marks(&threads[i], names, records, count);
        cursor->close(cursor);
    }
    struct marks marks = join_marks(threads, process->location_count, names.folded);
    free(threads);
    return marks;
}

void marks_free(struct marks *marks) {
    free(marks->steps.items);
    free(marks->snapshot_ticks.items);
    *marks = (struct marks){0};
}

bool settle_steps(struct selection *selection, uint64_t most, const char *path, struct error *error) {
    selection->last_step = earlier(selection->last_step, most);
    if (most == 0)
        return FAIL(error, "%s has no steps. OpenFOAM marks them by itself; other programs call spur_step()", path);
    return selection->first_step <= most ||
           FAIL(error, "--steps begins at %" PRIu64 ", but %s has only steps 1 to %" PRIu64, selection->first_step,
                path, most);
}
