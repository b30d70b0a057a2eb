/* How rows are stored, and how those of the ranks are merged. */
#include "analyzer/result/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

bool name_is(const char *name, const char *wanted) {
    name += strspn(name, WHITE_SPACE);
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && !name[length + strspn(name + length, WHITE_SPACE)];
}

bool name_adds_file_to(const char *name, const char *wanted) {
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && strncmp(name + length, " (", 2) == 0 && name[strlen(name) - 1] == ')';
}

enum { BLOCK_ROWS = 128 };

/* Each sum has these columns of 64 bits. One rank's rows have only the first two. The others are XORed with what they
 * would be if rank 0 alone had the row, so that they too cost nothing for a program without ranks. */
enum part { LOW, HIGH, MIN_LOW, MIN_HIGH, MAX_LOW, MAX_HIGH, RANKS, PER_RANK, PART_COUNT };

union cell {
    uint64_t bits;
    union amount *per_rank;
};

struct sheet_block {
    uint32_t sum_count, part_count;
    uint64_t in_use;       /* of one rank: a bit for each sum before the extras that has a column */
    uint32_t rank_count;   /* 0 until all are merged */
    union cell *columns[]; /* by sum and part; NULL while all cells are 0 */
};

_Static_assert(SUM_EXTRAS <= 64, "`in_use` needs more bits");

/* A real has only the low half. Beside that of a setting, this says that one rank made it. */
#define IS_SET ((uint128)1 << 64)

static struct sums find_sums(struct sheet *sheet, const struct extras *extras, size_t row, uint32_t part_count) {
    uint32_t sum_count = SUM_EXTRAS + (uint32_t)extras->list.count;
    while (sheet->blocks.count <= row / BLOCK_ROWS) {
        struct sheet_block *block = must_allocate(1, sizeof *block + sizeof(union cell *) * part_count * sum_count);
        *block = (struct sheet_block){.sum_count = sum_count, .part_count = part_count};
        *MUST_ADD(&sheet->blocks) = block;
    }
    return (struct sums){sheet->blocks.items[row / BLOCK_ROWS], row % BLOCK_ROWS};
}

struct sums sheet_row(struct sheet *sheet, const struct extras *extras, size_t row) {
    return find_sums(sheet, extras, row, HIGH + 1);
}

void sheet_free(struct sheet *sheet) {
    for (size_t i = 0; i < sheet->blocks.count; i++) {
        struct sheet_block *block = sheet->blocks.items[i];
        for (size_t k = 0; k < (size_t)block->part_count * block->sum_count; k++) {
            if (!block->columns[k])
                continue;
            for (size_t row = 0; k % block->part_count == PER_RANK && row < BLOCK_ROWS; row++)
                free(block->columns[k][row].per_rank);
            free(block->columns[k]);
        }
        free(block);
    }
    free(sheet->blocks.items);
    *sheet = (struct sheet){0};
}

/* One sum of one row. */
struct sum {
    union cell **columns; /* by part */
    uint32_t index;
};

static inline struct sum sum_at(struct sums sums, unsigned which) {
    return (struct sum){&sums.block->columns[(size_t)which * sums.block->part_count], sums.index};
}

static inline union cell get_cell(struct sum sum, enum part part) {
    return sum.columns[part] ? sum.columns[part][sum.index] : (union cell){0};
}

static inline void set_cell(struct sum sum, enum part part, union cell cell) {
    if (__builtin_expect(!sum.columns[part] && cell.bits, 0))
        sum.columns[part] = must_allocate(BLOCK_ROWS, sizeof cell);
    if (sum.columns[part])
        sum.columns[part][sum.index] = cell;
}

static inline uint128 get_bits(struct sum sum, enum part low) {
    return (uint128)get_cell(sum, low + 1).bits << 64 | get_cell(sum, low).bits;
}

static inline void set_bits(struct sum sum, enum part low, uint128 bits) {
    set_cell(sum, low, (union cell){(uint64_t)bits});
    set_cell(sum, low + 1, (union cell){(uint64_t)(bits >> 64)});
}

static inline void sums_set(struct sums sums, unsigned which, uint128 bits) {
    sums.block->in_use |= which < SUM_EXTRAS ? (uint64_t)1 << which : 0;
    set_bits(sum_at(sums, which), LOW, bits);
}

static uint64_t bits_of(double real) {
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static enum unit unit_of(unsigned which) {
    return which < SUM_INSTANCE_TICKS    ? quantities[which < SUM_IN_STAGE ? which : which - SUM_IN_STAGE].unit
           : which == SUM_INSTANCE_TICKS ? UNIT_TICKS
                                         : UNIT_REAL;
}

union amount sums_get(struct sums sums, unsigned which) {
    return (union amount){get_bits(sum_at(sums, which), LOW)};
}

void sums_add_whole(struct sums sums, unsigned which, uint128 more) {
    if (more != 0)
        sums_set(sums, which, sums_get(sums, which).whole + more);
}

void sums_add_real(struct sums sums, unsigned which, double more) {
    if (more != 0)
        sums_set(sums, which, bits_of(sums_get(sums, which).real + more));
}

void sums_add_extra(struct sums sums, const struct extras *extras, uint32_t extra, double more) {
    unsigned which = SUM_EXTRAS + extra;
    if (extras->list.items[extra].rule == EXTRA_SETTING)
        sums_set(sums, which, IS_SET | bits_of(more));
    else if (extras->list.items[extra].rule == EXTRA_SUM)
        sums_add_real(sums, which, more);
    else if (more > sums_get(sums, which).real)
        sums_set(sums, which, bits_of(more));
}

static inline bool has_column(struct sums sums, unsigned which) {
    return sum_at(sums, which).columns[LOW] || sum_at(sums, which).columns[HIGH];
}

static inline void add_amount(struct sums sums, unsigned which, union amount more) {
    if (more.whole == 0)
        return;
    if (unit_of(which) == UNIT_REAL)
        sums_add_real(sums, which, more.real);
    else
        sums_add_whole(sums, which, more.whole);
}

void sums_add_all(struct sums sums, const struct extras *extras, struct sums more) {
    for (uint64_t left = more.block->in_use; left; left &= left - 1) {
        unsigned which = (unsigned)__builtin_ctzll(left);
        add_amount(sums, which, sums_get(more, which));
    }
    for (unsigned k = 0; k < extras->list.count; k++)
        if (has_column(more, SUM_EXTRAS + k) && extras->list.items[k].rule != EXTRA_SETTING)
            sums_add_extra(sums, extras, k, sums_get(more, SUM_EXTRAS + k).real);
}

uint32_t rank_rows_find(struct rank_rows *rows, uint32_t parent, uint32_t key, const char *name,
                        enum region_kind kind) {
    uint32_t index = map_get(&rows->by_key, pair_key(parent, key));
    if (index == NONE) {
        index = (uint32_t)rows->list.count;
        must_succeed(map_put(&rows->by_key, pair_key(parent, key), index));
        *MUST_ADD(&rows->list) =
            (struct rank_row){parent, key, name, kind, .sums = sheet_row(&rows->sheet, rows->extras, index)};
    }
    return index;
}

void rank_row_add(const struct extras *extras, struct rank_row *sum, const struct rank_row *more) {
    sums_add_all(sum->sums, extras, more->sums);
    spread_merge(&sum->spread, &more->spread);
}

void rank_row_copy_settings(const struct extras *extras, struct rank_row *row, const struct rank_row *from) {
    for (unsigned k = 0; k < extras->list.count; k++)
        if (extras->list.items[k].rule == EXTRA_SETTING)
            sums_set(row->sums, SUM_EXTRAS + k, sums_get(from->sums, SUM_EXTRAS + k).whole);
}

void rank_rows_free(struct rank_rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++)
        free(rows->list.items[i].spread.bins);
    free(rows->list.items);
    map_free(&rows->by_key);
    sheet_free(&rows->sheet);
    *rows = (struct rank_rows){0};
}

static inline struct statistic get_statistic(struct sum cells) {
    uint128 sum = get_bits(cells, LOW);
    uint64_t ranks = get_cell(cells, RANKS).bits ^ (sum != 0);
    return (struct statistic){.min = {get_bits(cells, MIN_LOW) ^ sum},
                              .max = {get_bits(cells, MAX_LOW) ^ sum},
                              .sum = {sum},
                              .per_rank = get_cell(cells, PER_RANK).per_rank,
                              .max_rank = (uint32_t)(ranks >> 32),
                              .ranks_seen = (uint32_t)ranks};
}

static void add_rank(struct sums sums, unsigned which, uint32_t rank, union amount value, uint32_t rank_count) {
    enum unit unit = unit_of(which);
    if (unit == UNIT_REAL && isnan(value.real))
        return;
    value.whole &= unit == UNIT_REAL ? ~IS_SET : ~(uint128)0;
    struct sum cells = sum_at(sums, which);
    struct statistic own = get_statistic(cells);
    statistic_add(&own, unit, rank, value, rank_count);
    set_bits(cells, LOW, own.sum.whole);
    set_bits(cells, MIN_LOW, own.min.whole ^ own.sum.whole);
    set_bits(cells, MAX_LOW, own.max.whole ^ own.sum.whole);
    set_cell(cells, RANKS, (union cell){pair_key(own.max_rank, own.ranks_seen) ^ (own.sum.whole != 0)});
    set_cell(cells, PER_RANK, (union cell){.per_rank = own.per_rank});
}

static struct statistic finished_statistic(const struct row *row, unsigned which) {
    struct statistic statistic = get_statistic(sum_at(row->sums, which));
    statistic_finish(&statistic, unit_of(which), row->sums.block->rank_count);
    return statistic;
}

struct statistic row_statistic(const struct row *row, enum quantity quantity) {
    return finished_statistic(row, quantity);
}

struct statistic row_extra(const struct row *row, uint32_t extra) {
    return finished_statistic(row, SUM_EXTRAS + extra);
}

static uint32_t find_row(struct rows *rows, const struct extras *extras, uint32_t parent, const struct rank_row *own) {
    uint32_t index = map_get(&rows->by_key, pair_key(parent, own->key));
    if (index != NONE)
        return index;
    index = (uint32_t)rows->list.count;
    uint32_t name = names_add(&rows->names, 0, own->name);
    must_succeed(name != NONE && map_put(&rows->by_key, pair_key(parent, own->key), index));
    uint32_t depth = parent == NONE ? 0 : rows->list.items[parent].depth + 1;
    *MUST_ADD(&rows->list) = (struct row){parent,
                                          depth,
                                          own->key,
                                          own->hidden_count,
                                          rows->names.list.items[name].bytes,
                                          own->kind,
                                          .sums = find_sums(&rows->sheet, extras, index, PART_COUNT)};
    return index;
}

/* A rank with a value of 0 is the same to a statistic as one that lacks the row, so only what is there costs time. */
void rows_merge(struct rows *rows, const struct rank_rows *own, uint32_t rank, uint32_t rank_count) {
    uint32_t *merged = must_allocate(own->list.count, sizeof *merged);
    for (size_t i = 0; i < own->list.count; i++) {
        const struct rank_row *from = &own->list.items[i];
        merged[i] = find_row(rows, own->extras, from->parent == NONE ? NONE : merged[from->parent], from);
        spread_merge(&rows->list.items[merged[i]].spread, &from->spread);
    }
    for (size_t first = 0; first < own->list.count; first += BLOCK_ROWS) {
        struct sums from = own->list.items[first].sums;
        size_t count = earlier(own->list.count - first, BLOCK_ROWS);
        for (unsigned which = 0; which < from.block->sum_count; which++) {
            for (from.index = has_column(from, which) ? 0 : BLOCK_ROWS; from.index < count; from.index++) {
                union amount value = {get_bits(sum_at(from, which), LOW)};
                if (value.whole == 0)
                    continue;
                struct sums into = rows->list.items[merged[first + from.index]].sums;
                if (which < QUANTITY_COUNT || which >= SUM_EXTRAS)
                    add_rank(into, which, rank, value, rank_count);
                else
                    add_amount(into, which, value);
            }
        }
    }
    free(merged);
}

void rows_count_ranks(struct rows *rows, uint32_t rank_count) {
    for (size_t i = 0; i < rows->sheet.blocks.count; i++)
        rows->sheet.blocks.items[i]->rank_count = rank_count;
}

void rows_free(struct rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++)
        free(rows->list.items[i].spread.bins);
    free(rows->list.items);
    map_free(&rows->by_key);
    sheet_free(&rows->sheet);
    names_free(&rows->names);
    *rows = (struct rows){0};
}
