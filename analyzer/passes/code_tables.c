/* Sums each rank's estimates and calls by function, by call site and by library. */
#include "analyzer/passes/passes.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"
#include <stdlib.h>

/* One rank's part of a row. */
struct own_part {
    uint32_t row;
    uint64_t ticks, sync_ticks, calls, bytes;
};

struct adding {
    const struct code *code;
    struct code_tables *tables;
    VECTOR(struct own_part) parts[CODE_TABLE_COUNT];
    struct map parts_by_row[CODE_TABLE_COUNT];
};

static struct own_part *part_of(struct adding *self, enum code_table_kind kind, uint64_t key, struct code_row first) {
    struct code_table *table = &self->tables->of[kind];
    uint32_t row = MUST_FIND_OR_ADD(&table->by_key, key, &table->rows, first);
    uint32_t part = MUST_FIND_OR_ADD(&self->parts_by_row[kind], row, &self->parts[kind], (struct own_part){.row = row});
    return &self->parts[kind].items[part];
}

static void add_time(struct adding *self, enum code_table_kind kind, struct own_part *part,
                     const struct estimate *estimate) {
    struct code_row *row = &self->tables->of[kind].rows.items[part->row];
    double ticks = (double)estimate->ticks;
    part->ticks += estimate->ticks;
    row->samples += estimate->samples;
    row->variance += estimate->samples > 0 ? ticks * ticks / (double)estimate->samples : 0;
    row->doubt_ticks += ticks * (double)estimate->doubt_share;
}

static void add_to_library(struct adding *self, uint32_t library, const struct estimate *estimate) {
    struct code_row first = {NONE, library, .name = self->code->libraries.list.items[library].bytes};
    add_time(self, BY_LIBRARY, part_of(self, BY_LIBRARY, library, first), estimate);
    self->tables->all_ticks += (double)estimate->ticks;
}

/* A thread that MPI keeps for itself is no part of the program. */
static void add_estimate(struct adding *self, const struct estimate *estimate) {
    const struct code *code = self->code;
    uint32_t library = estimate->samples ? code->contexts[estimate->place].library : LIBRARY_UNSAMPLED;
    uint32_t frame = code_of_estimate(code, estimate);
    if (estimate->ticks == 0 ||
        (estimate->context == NONE && library == LIBRARY_MPI && code->frames.items[frame].user == NONE))
        return;
    add_to_library(self, library, estimate);
    add_time(self, BY_FUNCTION,
             part_of(self, BY_FUNCTION, pair_key(estimate->samples > 0, code_function(code, frame)),
                     (struct code_row){frame, NONE, .name = NULL}),
             estimate);
    self->tables->recordless_ticks += estimate->context == NONE && !estimate->is_folded ? (double)estimate->ticks : 0;
    self->tables->sampled_ticks += estimate->samples ? (double)estimate->ticks : 0;
}

/* `call` is the context of the outermost call that the other lies in. */
static void add_call(struct adding *self, const struct vocabulary *vocabulary, const struct context *context,
                     const struct context *call) {
    const struct code *code = self->code;
    uint32_t frame = code_user(code, code_of_callers(code, call->callers));
    uint64_t place = frame == NONE ? UINT64_MAX : pair_key(code_function(code, frame), code->frames.items[frame].line);
    const struct region *region = &vocabulary->definitions->regions.items[call->region];
    uint32_t library = region->kind == REGION_OPENMP ? LIBRARY_OPENMP
                       : region->kind == REGION_MPI  ? LIBRARY_MPI
                       : region->kind == REGION_IO   ? LIBRARY_IO
                                                     : LIBRARY_SYSTEM;
    uint64_t idle_ticks = context->activity == ACTIVITY_IDLE ? context->self_ticks : context->idle_ticks;
    if (idle_ticks > 0)
        add_to_library(self, LIBRARY_IDLE, &(struct estimate){.ticks = idle_ticks});
    if (context->activity == ACTIVITY_IDLE)
        return;
    self->tables->has_other_calls |= library != LIBRARY_MPI;
    /* A construct's name has its site. */
    place = library == LIBRARY_OPENMP ? 0 : place;
    struct code_row first = {frame, library, .name = region->name};
    struct own_part *part = part_of(self, BY_SITE, hash_number(place, vocabulary->regions[call->region].event), first);
    part->ticks += context->self_ticks;
    part->sync_ticks += context->sync_ticks;
    part->calls += context == call ? context->calls : 0;
    part->bytes += context->traffic.bytes_sent + context->traffic.collective_bytes;
    add_to_library(self, library, &(struct estimate){.ticks = context->self_ticks - idle_ticks});
}

static void merge_parts(struct adding *self, enum code_table_kind kind, uint32_t place, uint32_t kept) {
    for (size_t i = 0; i < self->parts[kind].count; i++) {
        const struct own_part *part = &self->parts[kind].items[i];
        struct code_row *row = &self->tables->of[kind].rows.items[part->row];
        statistic_add(&row->ticks, UNIT_TICKS, place, (union amount){.whole = part->ticks}, kept);
        if (kind != BY_SITE)
            continue;
        statistic_add(&row->sync_ticks, UNIT_TICKS, place, (union amount){.whole = part->sync_ticks}, kept);
        statistic_add(&row->calls, UNIT_NUMBER, place, (union amount){.whole = part->calls}, kept);
        statistic_add(&row->bytes, UNIT_NUMBER, place, (union amount){.whole = part->bytes}, kept);
    }
    free(self->parts[kind].items);
    map_free(&self->parts_by_row[kind]);
}

static bool lies_in_call(unsigned activity, unsigned outer_activity) {
    return activity_is_mpi(outer_activity) || (activity == ACTIVITY_IO && outer_activity == ACTIVITY_IO);
}

/* They stand for compute that has no other estimate, and for no more than there is. Gives the time that they take. */
static uint64_t add_folded_estimates(struct adding *self, const struct contexts *contexts, uint64_t most_ticks) {
    const struct estimate *end = contexts->estimates.items + contexts->estimates.count;
    uint64_t all_ticks = 0;
    uint64_t added_ticks = 0;
    for (const struct estimate *each = contexts->estimates.items; each < end; each++)
        all_ticks += each->is_folded ? each->ticks : 0;
    for (const struct estimate *each = contexts->estimates.items; each < end && all_ticks > 0; each++) {
        if (!each->is_folded)
            continue;
        struct estimate estimate = *each;
        estimate.ticks = (uint64_t)((uint128)each->ticks * earlier(most_ticks, all_ticks) / all_ticks);
        add_estimate(self, &estimate);
        added_ticks += estimate.ticks;
    }
    return added_ticks;
}

void code_tables_add_rank(struct result *result, const struct replay *replay, const struct contexts *contexts,
                          uint32_t place) {
    struct adding self = {.code = &result->code, .tables = &result->code_tables};
    const struct context *all = contexts->list.items;
    uint64_t unknown_ticks = 0;
    for (const struct context *context = all; context < all + contexts->list.count; context++) {
        if (context->sort == CONTEXT_OVERLAP || !scope_has_stage(&replay->scope, context->current_stage))
            continue;
        const struct context *call = context;
        while (call->parent != NONE && lies_in_call(call->activity, all[call->parent].activity))
            call = &all[call->parent];
        if (context->activity == ACTIVITY_COMPUTE)
            unknown_ticks += context->self_ticks;
        else if (context->self_ticks > 0 || context->calls > 0)
            add_call(&self, replay->vocabulary, context, call);
    }
    for (size_t i = 0; i < contexts->estimates.count; i++) {
        const struct estimate *estimate = &contexts->estimates.items[i];
        if (estimate->is_folded || !scope_has_stage(&replay->scope, estimate->stage))
            continue;
        add_estimate(&self, estimate);
        unknown_ticks -= estimate->context == NONE ? 0 : estimate->ticks;
    }
    if (replay->scope.stage == NONE)
        unknown_ticks -= add_folded_estimates(&self, contexts, unknown_ticks);
    add_estimate(&self, &(struct estimate){0, NONE, .ticks = unknown_ticks});
    for (int kind = 0; kind < CODE_TABLE_COUNT; kind++)
        merge_parts(&self, kind, place, kept_ranks(result));
}

enum { NOTABLE_PERCENT = 10 };

/* Less is a few samples. */
#define NOTABLE_S 0.1

/* Of calls only the waiting counts, or a stripped main with its MPI_Init would be worth a warning. */
void code_tables_note_doubts(struct result *result, const struct replay *replay) {
    const struct definitions *definitions = replay->definitions;
    double unnamed_ticks = 0;
    double most_ticks = 0;
    const char *object = "";
    for (int kind = BY_FUNCTION; kind <= BY_SITE; kind++) {
        const struct code_table *table = &result->code_tables.of[kind];
        for (const struct code_row *row = table->rows.items; row < table->rows.items + table->rows.count; row++) {
            const struct sampled_function *function =
                row->frame == NONE ? NULL : &definitions->functions.items[code_function(&result->code, row->frame)];
            bool is_users = function && result->code.frames.items[row->frame].user != NONE;
            double ticks = is_users && strstr(function->name, OFFSET_MARK)
                               ? (double)(kind == BY_SITE ? row->sync_ticks : row->ticks).sum.whole
                               : 0;
            unnamed_ticks += ticks;
            object = function && ticks > most_ticks ? function->object : object;
            most_ticks = ticks > most_ticks ? ticks : most_ticks;
        }
    }
    double percent = 100 * unnamed_ticks / result->code_tables.all_ticks;
    char *example = must_format("%.0f%% of the time, most of all in %.200s", percent, object);
    if (percent >= NOTABLE_PERCENT && result_real_seconds(result, unnamed_ticks) >= NOTABLE_S)
        findings_note(&result->findings, FINDING_UNNAMED_FUNCTIONS, 1, example);
    free(example);
    double queued_share = 0;
    for (uint32_t place = 0; place < result->rank_count; place++) {
        uint32_t main = main_track_of(replay, result->rank_numbers[place]);
        queued_share += main == NONE ? 0 : replay->tracks[main].queued_share / result->rank_count;
    }
    note_skew(&result->findings, definitions, queued_share);
}
