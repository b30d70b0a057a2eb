/* One read through all locations. */
#include "analyzer/passes/census.h"

#include <pthread.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/base/workers.h"

struct counting {
    const struct trace *trace;
    struct census *census;
    pthread_mutex_t lock;
};

static inline void count_record(struct census *census, const struct record *record) {
    census->by_kind[record->kind] += record->kind != RECORD_COUNTER || record->code == 0;
    if (record->kind == RECORD_POLLS)
        census->folded_calls += record->calls - 1;
    else if (record->kind == RECORD_THROTTLED)
        census->throttled_calls += record->calls;
    else if (record->kind == RECORD_FLUSH)
        census->longest_flush_ticks = later(census->longest_flush_ticks, record->end_ticks - record->time_ticks);
}

static bool count_location(void *shared, size_t location, struct error *error) {
    (void)error;
    struct counting *counting = shared;
    struct census own = {.first_ticks = UINT64_MAX};
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = counting->trace->open_cursor(counting->trace, (uint32_t)location);
    for (size_t count; (count = cursor->read(cursor, records)) > 0;) {
        for (size_t i = 0; i < count; i++)
            count_record(&own, &records[i]);
        if (own.first_ticks == UINT64_MAX && records[0].kind != RECORD_CUT)
            own.first_ticks = records[0].time_ticks;
        own.last_ticks = records[count - 1].time_ticks;
        own.damages += records[count - 1].kind == RECORD_CUT && records[count - 1].code == CUT_DAMAGED;
    }
    cursor->close(cursor);

    struct census *all = counting->census;
    pthread_mutex_lock(&counting->lock);
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        all->by_kind[kind] += own.by_kind[kind];
        /* Polls are stored as part of the Enter that follows them. */
        all->by_location[location] += kind == RECORD_POLLS ? 0 : own.by_kind[kind];
    }
    all->damages += own.damages + own.by_kind[RECORD_GAP];
    all->folded_calls += own.folded_calls;
    all->throttled_calls += own.throttled_calls;
    all->longest_flush_ticks = later(all->longest_flush_ticks, own.longest_flush_ticks);
    all->records += all->by_location[location];
    all->first_ticks = own.first_ticks < all->first_ticks ? own.first_ticks : all->first_ticks;
    all->last_ticks = own.last_ticks > all->last_ticks ? own.last_ticks : all->last_ticks;
    pthread_mutex_unlock(&counting->lock);
    return true;
}

void take_census(const struct trace *trace, unsigned jobs, struct census *census) {
    size_t count = trace->definitions.locations.count;
    *census = (struct census){.first_ticks = UINT64_MAX, .by_location = must_allocate(count, sizeof(uint64_t))};
    struct counting counting = {trace, census, PTHREAD_MUTEX_INITIALIZER};
    struct error unused;
    workers_run(&(struct work){.task_count = count, .shared = &counting, .run = count_location, .doing = "counting"},
                jobs, &unused);
    if (census->first_ticks > census->last_ticks)
        census->first_ticks = census->last_ticks;
}
