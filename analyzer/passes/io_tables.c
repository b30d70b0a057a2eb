/* Sums each rank's tallies by file, by group of files and by call site. */
#include <stdlib.h>

#include "analyzer/passes/passes.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"

/* One rank's part of a row. */
struct own_part {
    uint32_t row;
    bool has_lookups;
    struct io_sums sums;
};

struct adding {
    struct result *result;
    const struct vocabulary *vocabulary;
    const struct context *contexts;
    VECTOR(struct own_part) parts[IO_TABLE_COUNT];
    struct map parts_by_row[IO_TABLE_COUNT];
    struct map openings; /* by file: all ways in which the rank opened it for writing */
    struct io_sums total;
    uint64_t costs[IO_PROBLEM_COUNT];
};

/* A new row has no frame, and else zeroes. */
static struct own_part *part_of(struct adding *self, enum io_table_kind kind, uint64_t key) {
    struct io_table *table = &self->result->io.of[kind];
    uint32_t row = MUST_FIND_OR_ADD(&table->by_key, key, &table->rows, (struct io_row){.frame = NONE});
    uint32_t part = MUST_FIND_OR_ADD(&self->parts_by_row[kind], row, &self->parts[kind], (struct own_part){.row = row});
    return &self->parts[kind].items[part];
}

static struct io_row *row_of(const struct adding *self, enum io_table_kind kind, const struct own_part *part) {
    return &self->result->io.of[kind].rows.items[part->row];
}

/* The vocabulary does not outlive the analysis. */
static const char *kept_name(struct adding *self, uint32_t region) {
    struct names *names = &self->result->io.names;
    uint32_t number = region == NONE ? NONE : names_add(names, 0, vocabulary_name(self->vocabulary, region));
    must_succeed(region == NONE || number != NONE);
    return region == NONE ? NULL : names->list.items[number].bytes;
}

static struct own_part *site_of(struct adding *self, const struct context *call, uint32_t file) {
    const struct result *result = self->result;
    const struct code *code = &result->code;
    const struct region_meaning *regions = self->vocabulary->regions;
    uint32_t frame = code_user(code, code_of_callers(code, call->callers));
    uint32_t around = frame == NONE && call->parent != NONE ? self->contexts[call->parent].region : NONE;
    uint64_t place = frame == NONE ? pair_key(NONE, around == NONE ? NONE : regions[around].event)
                                   : pair_key(code_function(code, frame), code->frames.items[frame].line);
    struct own_part *part =
        part_of(self, IO_BY_SITE,
                hash_number(hash_number(0, place), call->parent == NONE ? NONE : regions[call->region].event));
    struct io_row *row = row_of(self, IO_BY_SITE, part);
    if (!row->call) {
        row->frame = frame;
        row->is_mpi = activity_is_mpi(call->activity);
        row->call = call->parent == NONE ? OUTSIDE_NAME : kept_name(self, call->region);
        row->event = kept_name(self, around);
        row->files.file = file;
    }
    row->has_many_groups |= result->files.group_of_file[row->files.file] != result->files.group_of_file[file];
    file_choice_add(&row->files, (struct file_choice){file, false});
    return part;
}

/* `concerns` says which problems the tally would be a part of. */
static void add_use(struct adding *self, uint32_t site, uint32_t group, const struct file_tally *tally,
                    const bool *concerns) {
    struct io_tables *tables = &self->result->io;
    uint32_t index = MUST_FIND_OR_ADD(&tables->uses_by_key, pair_key(site, group), &tables->uses,
                                      (struct io_use){site, .group = group});
    for (int problem = 0; problem < IO_PROBLEM_COUNT; problem++) {
        if (!concerns[problem])
            continue;
        tables->uses.items[index].ticks[problem] += tally->ticks;
        self->costs[problem] += tally->ticks;
        tables->counts[problem] += tally->count;
        tables->is_above_tiniest[problem] |= tally->size_class > 0;
    }
}

static void add_tally(struct adding *self, struct file_tally tally) {
    const struct context *call = &self->contexts[tally.context];
    bool completes = tally.operation == IO_OPERATION_COUNT;
    unsigned operation = !completes                               ? tally.operation
                         : call->bytes_read > call->bytes_written ? IO_OPERATION_READ
                                                                  : IO_OPERATION_WRITE;
    struct io_sums sums = {0};
    sums.counts[operation] = tally.count;
    sums.ticks[operation] = tally.ticks;
    if (operation <= IO_OPERATION_WRITE) {
        sums.sizes[operation][tally.size_class] = tally.count;
        sums.bytes[operation] = tally.bytes;
        sums.has_background = tally.flags & MOVED_IN_BACKGROUND;
    }
    size_t known_files = self->result->io.of[IO_BY_FILE].rows.count;
    struct own_part *parts[IO_TABLE_COUNT] = {part_of(self, IO_BY_FILE, tally.file),
                                              part_of(self, IO_BY_GROUP, self->result->files.group_of_file[tally.file]),
                                              site_of(self, call, tally.file)};
    for (int kind = 0; kind < IO_TABLE_COUNT; kind++)
        io_sums_add(&parts[kind]->sums, &sums);
    io_sums_add(&self->total, &sums);
    for (int kind = IO_BY_FILE; kind <= IO_BY_GROUP && parts[IO_BY_FILE]->row == known_files; kind++) {
        file_choice_add(&row_of(self, kind, parts[kind])->files, (struct file_choice){tally.file, false});
        row_of(self, kind, parts[kind])->file_count += tally.file != UNKNOWN_FILE;
        row_of(self, kind, parts[kind])->has_more_files |= files_is_for_several(&self->result->files, tally.file);
    }
    bool is_lookup = (operation == IO_OPERATION_OPEN || operation == IO_OPERATION_STAT) &&
                     call->activity == ACTIVITY_IO && tally.file != UNKNOWN_FILE;
    if (is_lookup) {
        parts[IO_BY_FILE]->has_lookups = true;
        row_of(self, IO_BY_FILE, parts[IO_BY_FILE])->lookups += tally.count;
        row_of(self, IO_BY_FILE, parts[IO_BY_FILE])->lookup_ticks += tally.ticks;
    }
    bool is_write = operation == IO_OPERATION_WRITE;
    /* Calls that fail, or find the file's end, move nothing whatever they ask for. */
    bool is_tiny = !completes && tally.size_class < TINY_SIZE_CLASSES && 2 * tally.bytes >= tally.count;
    const bool concerns[IO_PROBLEM_COUNT] = {[IO_PROBLEM_ONE_WRITER] = is_write || operation == IO_OPERATION_FSYNC,
                                             [IO_PROBLEM_TINY_WRITES] = is_write && is_tiny,
                                             [IO_PROBLEM_TINY_READS] = operation == IO_OPERATION_READ && is_tiny,
                                             [IO_PROBLEM_FSYNC] = operation == IO_OPERATION_FSYNC,
                                             [IO_PROBLEM_SYNCHRONOUS_WRITES] =
                                                 is_write && map_get(&self->openings, tally.file) == OPENED_SYNCHRONOUS,
                                             [IO_PROBLEM_SHARED_PATHS] = is_lookup,
                                             [IO_PROBLEM_METADATA] = operation >= IO_OPERATION_OPEN};
    add_use(self, parts[IO_BY_SITE]->row, parts[IO_BY_GROUP]->row, &tally, concerns);
}

static void find_openings(struct adding *self, const struct contexts *contexts) {
    for (const struct file_tally *tally = contexts->tallies.items;
         tally < contexts->tallies.items + contexts->tallies.count; tally++) {
        uint32_t ways = map_get(&self->openings, tally->file);
        if (tally->operation == IO_OPERATION_OPEN && tally->flags)
            must_succeed(map_put(&self->openings, tally->file, (ways == NONE ? 0 : ways) | tally->flags));
    }
}

/* Of a context: what is left of its waits, with those of the contexts inside it, and of its tallies' time. */
struct waiting_left {
    uint64_t sync_ticks, ticks;
};

static struct waiting_left *find_waits(const struct contexts *contexts) {
    struct waiting_left *left = must_allocate(contexts->list.count, sizeof *left);
    for (size_t i = contexts->list.count; i-- > 0;) {
        const struct context *context = &contexts->list.items[i];
        if (context->activity != ACTIVITY_MPI_IO || context->sort == CONTEXT_OVERLAP)
            continue;
        left[i].sync_ticks += context->sync_ticks;
        left[context->parent].sync_ticks +=
            contexts->list.items[context->parent].activity == ACTIVITY_MPI_IO ? left[i].sync_ticks : 0;
    }
    for (size_t i = 0; i < contexts->tallies.count; i++)
        left[contexts->tallies.items[i].context].ticks += contexts->tallies.items[i].ticks;
    return left;
}

/* A context of MPI-IO has one file. Its tallies differ by size, and share its waits by their times. */
static uint64_t without_waits(struct waiting_left *left, uint64_t ticks) {
    uint64_t waited_ticks =
        ticks == 0 ? 0 : earlier((uint64_t)((uint128)left->sync_ticks * ticks / left->ticks), ticks);
    left->sync_ticks -= waited_ticks;
    left->ticks -= ticks;
    return ticks - waited_ticks;
}

static void add_to_row(const struct result *result, struct io_row *row, const struct io_sums *sums, uint32_t place) {
    io_sums_add(&row->sums, sums);
    if (sums->bytes[IO_OPERATION_WRITE] > row->over_ranks[IO_FIGURE_BYTES_WRITTEN].max.whole)
        row->writer_ticks = sums->ticks[IO_OPERATION_WRITE] + sums->ticks[IO_OPERATION_FSYNC];
    for (int figure = 0; figure < IO_FIGURE_COUNT; figure++)
        statistic_add(&row->over_ranks[figure], UNIT_NUMBER, place, (union amount){.whole = io_figure(sums, figure)},
                      kept_ranks(result));
    *MUST_ADD(&row->ranks.ranks) = result->rank_numbers[place];
}

static void add_selected_time(struct io_tables *tables, const struct scope *scope, const struct contexts *contexts) {
    for (const struct context *context = contexts->list.items; context < contexts->list.items + contexts->list.count;
         context++) {
        if (context->sort == CONTEXT_OVERLAP || !scope_has_stage(scope, context->current_stage))
            continue;
        tables->selected_ticks += (double)context->self_ticks;
        if (context->activity != ACTIVITY_MPI_OTHER)
            tables->working_ticks += (double)context->self_ticks;
        else
            tables->working_ticks += (double)context->sync_ticks;
    }
}

void io_tables_add_rank(struct result *result, const struct replay *replay, const struct contexts *contexts,
                        uint32_t place) {
    struct adding self = {result, replay->vocabulary, .contexts = contexts->list.items};
    struct io_tables *tables = &result->io;
    struct waiting_left *left = find_waits(contexts);
    add_selected_time(tables, &replay->scope, contexts);
    find_openings(&self, contexts);
    for (size_t i = 0; i < contexts->tallies.count; i++) {
        struct file_tally tally = contexts->tallies.items[i];
        bool is_in_window = tally.count > 0 || tally.ticks > 0;
        tally.ticks = without_waits(&left[tally.context], tally.ticks);
        if (is_in_window && scope_has_stage(&replay->scope, self.contexts[tally.context].current_stage))
            add_tally(&self, tally);
    }
    if (self.parts[IO_BY_FILE].count > 0)
        add_to_row(result, &tables->total, &self.total, place);
    for (int problem = 0; problem < IO_PROBLEM_COUNT; problem++)
        statistic_add(&tables->costs[problem], UNIT_TICKS, place, (union amount){.whole = self.costs[problem]}, 0);
    for (int kind = 0; kind < IO_TABLE_COUNT; kind++) {
        for (const struct own_part *part = self.parts[kind].items;
             part < self.parts[kind].items + self.parts[kind].count; part++) {
            add_to_row(result, row_of(&self, kind, part), &part->sums, place);
            row_of(&self, kind, part)->lookup_rank_count += part->has_lookups;
        }
        free(self.parts[kind].items);
        map_free(&self.parts_by_row[kind]);
    }
    map_free(&self.openings);
    free(left);
}
