/* tree_trace FOLDER THREADS STEPS BRANCHES DEPTH
 *
 * Writes the archive of a made-up run of one rank. In each step every thread walks a tree of nested events, in which
 * each event above DEPTH calls BRANCHES others, and so each is a call path of its own. The main thread does that in one
 * of two stages, in turn, and then calls MPI_Allreduce. */
#include <stdlib.h>

#include "formats/base/hash.h"
#include "formats/base/must.h"
#include "tools/bench/made_up.h"

enum { SHORTEST_NS = 500, LONGEST_NS = 1500, MOST_RECORDS_A_MOVE = 8 };
enum { ASSEMBLE, SOLVE, ALLREDUCE, FIRST_EVENT };

static uint32_t step_count, branch_count, tree_depth;
static uint64_t step_ns;

struct thread_cursor {
    struct cursor cursor;
    uint32_t thread, step;
    uint32_t depth, next_branch, branches[MAX_DEPTH];
    struct record *end;
    uint64_t now_ns;
};

static void add(struct thread_cursor *self, enum record_kind kind, uint32_t region) {
    *self->end++ = (struct record){.time_ticks = self->now_ns, .kind = (uint8_t)kind, .region = region};
}

static void add_event(struct thread_cursor *self, enum record_kind kind) {
    self->now_ns += SHORTEST_NS + hash_number(self->thread, self->now_ns) % (LONGEST_NS - SHORTEST_NS);
    add(self, kind, FIRST_EVENT + self->depth * branch_count + self->branches[self->depth]);
}

static void end_step(struct thread_cursor *self) {
    if (self->thread == 0) {
        add(self, RECORD_ENTER, ALLREDUCE);
        add(self, RECORD_COLLECTIVE, 0);
    }
    self->now_ns = (self->step + 1) * step_ns;
    if (self->thread == 0) {
        *self->end++ = (struct record){.time_ticks = self->now_ns,
                                       .kind = RECORD_COLLECTIVE_DONE,
                                       .code = COLLECTIVE_ALLREDUCE,
                                       .peer = ROOT_NONE};
        add(self, RECORD_LEAVE, ALLREDUCE);
        add(self, RECORD_LEAVE, ASSEMBLE + self->step % 2);
    }
    self->step++;
    self->next_branch = 0;
}

static void move(struct thread_cursor *self) {
    if (self->thread == 0 && self->depth == 0 && self->next_branch == 0)
        add(self, RECORD_ENTER, ASSEMBLE + self->step % 2);
    if (self->depth < tree_depth && self->next_branch < branch_count) {
        self->branches[self->depth] = self->next_branch;
        add_event(self, RECORD_ENTER);
        self->depth++;
        self->next_branch = 0;
    } else if (self->depth > 0) {
        self->next_branch = self->branches[--self->depth] + 1;
        add_event(self, RECORD_LEAVE);
    } else {
        end_step(self);
    }
}

static size_t read_steps(struct cursor *cursor, struct record *records) {
    struct thread_cursor *self = (struct thread_cursor *)cursor;
    self->end = records;
    while (self->step < step_count && self->end + MOST_RECORDS_A_MOVE <= records + CURSOR_BATCH)
        move(self);
    return (size_t)(self->end - records);
}

static void close_cursor(struct cursor *cursor) {
    free(cursor);
}

static struct cursor *open_cursor(const struct trace *trace, uint32_t location) {
    (void)trace;
    struct thread_cursor *self = must_allocate(1, sizeof *self);
    self->cursor = (struct cursor){read_steps, close_cursor, .is_waiting = false};
    self->thread = location;
    return &self->cursor;
}

static void define(struct definitions *all, uint32_t thread_count) {
    *MUST_ADD(&all->regions) = (struct region){must_copy("Assemble"), .kind = REGION_STAGE};
    *MUST_ADD(&all->regions) = (struct region){must_copy("Solve"), .kind = REGION_STAGE};
    *MUST_ADD(&all->regions) = (struct region){must_copy("MPI_Allreduce"), .kind = REGION_MPI};
    for (uint32_t i = 0; i < tree_depth * branch_count; i++)
        *MUST_ADD(&all->regions) =
            (struct region){.name = must_format("level%u_%u", i / branch_count, i % branch_count)};
    for (uint32_t i = 1; i < thread_count; i++)
        *MUST_ADD(&all->locations) =
            (struct location){i, must_format("worker %u", i), LOCATION_THREAD, 0, .sampled = NONE};
    all->ranks.items[0].location_count = thread_count;
}

int main(int count, char **arguments) {
    if (count != 6)
        return 2;
    uint32_t thread_count = (uint32_t)strtoul(arguments[2], NULL, 10);
    step_count = (uint32_t)strtoul(arguments[3], NULL, 10);
    branch_count = (uint32_t)strtoul(arguments[4], NULL, 10);
    tree_depth = (uint32_t)strtoul(arguments[5], NULL, 10);
    if (thread_count == 0 || branch_count == 0 || tree_depth >= MAX_DEPTH)
        return 2;
    uint64_t call_count = 0;
    for (uint32_t level = 0; level < tree_depth; level++)
        call_count = (call_count + 1) * branch_count;
    step_ns = 2 * call_count * LONGEST_NS;
    struct trace trace = made_up_trace(1, open_cursor);
    define(&trace.definitions, thread_count);
    return write_made_up(&trace, arguments[1]);
}
