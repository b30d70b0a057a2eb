/* halo_trace FOLDER RANKS STEPS [PATHS]
 *
 * Writes the archive of a made-up run on a ring of ranks, with 28 records for each rank and step. A step takes 1 ms. In
 * it a rank computes for 400 to 600 us, exchanges 8 KiB with both neighbours, and joins a reduction. Rank RANKS / 3
 * computes for 800 us. The computing is spread over PATHS events with names of 4 kB, if that is given. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "tools/bench/made_up.h"

enum { STEP_NS = 1000000, CALL_NS = 500, LATENCY_NS = 3000, HALO_BYTES = 8192, MOST_RECORDS_A_STEP = 32 };
enum { SOLVE, EXCHANGE, IRECV, ISEND, WAITALL, ALLREDUCE, FIRST_KERNEL };
enum { FLOPS_COUNTER, STEP_COUNTER };

static uint32_t rank_count, step_count, kernel_count;

struct rank_cursor {
    struct cursor cursor;
    uint32_t rank, step;
    struct record *end;
    uint64_t now_ns;
};

/* Of any rank, so that each cursor knows by itself when its neighbours send. */
static uint64_t compute_ns(uint32_t rank, uint32_t step) {
    uint64_t hash = pair_key(rank, step) * 0x9E3779B97F4A7C15U;
    return rank == rank_count / 3 ? 800000 : 400000 + ((hash ^ hash >> 31) * 0x9E3779B97F4A7C15U >> 32) % 200000;
}

static void add(struct rank_cursor *self, struct record record) {
    record.time_ticks = self->now_ns;
    *self->end++ = record;
}

static void enter(struct rank_cursor *self, uint32_t region) {
    add(self, (struct record){.kind = RECORD_ENTER, .region = region});
}

static void leave(struct rank_cursor *self, uint32_t region) {
    add(self, (struct record){.kind = RECORD_LEAVE, .region = region});
}

static void add_exchange(struct rank_cursor *self, uint64_t start_ns) {
    const uint32_t peers[] = {(self->rank + 1) % rank_count, (self->rank + rank_count - 1) % rank_count};
    uint64_t done_ns = 0;
    enter(self, EXCHANGE);
    for (uint32_t request = 0; request < 4; request++) {
        uint32_t side = request % 2;
        enter(self, request < 2 ? IRECV : ISEND);
        add(self, (struct record){.kind = request < 2 ? RECORD_IRECV : RECORD_ISEND,
                                  .peer = peers[side],
                                  .tag = side,
                                  .bytes = HALO_BYTES,
                                  .request = request});
        self->now_ns += CALL_NS;
        leave(self, request < 2 ? IRECV : ISEND);
        uint64_t arrival_ns = start_ns + compute_ns(peers[side], self->step) + 4 * CALL_NS + LATENCY_NS;
        done_ns = arrival_ns > done_ns ? arrival_ns : done_ns;
    }
    enter(self, WAITALL);
    self->now_ns = (done_ns > self->now_ns ? done_ns : self->now_ns) + CALL_NS;
    for (uint32_t side = 0; side < 2; side++) {
        add(self,
            (struct record){
                .kind = RECORD_IRECV_DONE, .peer = peers[side], .tag = 1 - side, .bytes = HALO_BYTES, .request = side});
        add(self, (struct record){.kind = RECORD_ISEND_DONE, .request = 2 + side});
    }
    leave(self, WAITALL);
    leave(self, EXCHANGE);
}

static void add_step(struct rank_cursor *self) {
    uint64_t start_ns = self->now_ns;
    uint32_t kernel = FIRST_KERNEL + self->step % kernel_count;
    add(self,
        (struct record){.kind = RECORD_SETTING, .counter = STEP_COUNTER, .subject = NONE, .value = self->step + 1});
    enter(self, kernel);
    self->now_ns += compute_ns(self->rank, self->step);
    add(self, (struct record){.kind = RECORD_COUNTER, .counter = FLOPS_COUNTER, .value = 1e6 * (self->step + 1)});
    leave(self, kernel);
    add_exchange(self, start_ns);
    enter(self, ALLREDUCE);
    add(self, (struct record){.kind = RECORD_COLLECTIVE});
    self->now_ns = start_ns + STEP_NS;
    add(self, (struct record){.kind = RECORD_COLLECTIVE_DONE, .code = COLLECTIVE_ALLREDUCE, .peer = ROOT_NONE});
    leave(self, ALLREDUCE);
}

static size_t read_steps(struct cursor *cursor, struct record *records) {
    struct rank_cursor *self = (struct rank_cursor *)cursor;
    self->end = records;
    for (; self->step < step_count && self->end + MOST_RECORDS_A_STEP <= records + CURSOR_BATCH; self->step++) {
        if (self->step == 0)
            enter(self, SOLVE);
        add_step(self);
        if (self->step + 1 < step_count)
            continue;
        add(self, (struct record){.kind = RECORD_SETTING, .counter = STEP_COUNTER, .subject = NONE});
        leave(self, SOLVE);
    }
    return (size_t)(self->end - records);
}

static void close_cursor(struct cursor *cursor) {
    free(cursor);
}

static struct cursor *open_cursor(const struct trace *trace, uint32_t location) {
    (void)trace;
    struct rank_cursor *self = must(malloc(sizeof *self));
    *self = (struct rank_cursor){{read_steps, close_cursor, .is_waiting = false}, .rank = location};
    return &self->cursor;
}

static void define(struct definitions *all) {
    static const char *const names[] = {"Solve", "exchange", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"};
    for (uint32_t i = 0; i < FIRST_KERNEL; i++)
        *MUST_ADD(&all->regions) = (struct region){must_copy(names[i]), .kind = i == SOLVE      ? REGION_STAGE
                                                                                : i == EXCHANGE ? REGION_EVENT
                                                                                                : REGION_MPI};
    char brackets[4096] = "";
    memset(brackets, '<', sizeof brackets - 1);
    for (uint32_t i = 0; i < kernel_count; i++)
        *MUST_ADD(&all->regions) =
            (struct region){.name = kernel_count == 1 ? must_copy("relax") : must_format("kernel%u%s", i, brackets)};
    *MUST_ADD(&all->counters) = (struct counter){must_copy(FLOPS_NAME), must_copy("flop"), .mode = COUNTER_TOTAL};
    *MUST_ADD(&all->counters) =
        (struct counter){must_copy(known_counters[KNOWN_STEP].name), must_copy("1"), .mode = COUNTER_LEVEL};
}

int main(int count, char **arguments) {
    if (count < 4)
        return 2;
    rank_count = (uint32_t)strtoul(arguments[2], NULL, 10);
    step_count = (uint32_t)strtoul(arguments[3], NULL, 10);
    kernel_count = count > 4 ? (uint32_t)strtoul(arguments[4], NULL, 10) : 1;
    if (rank_count == 0 || kernel_count == 0)
        return 2;
    struct trace trace = made_up_trace(rank_count, open_cursor);
    define(&trace.definitions);
    return write_made_up(&trace, arguments[1]);
}
