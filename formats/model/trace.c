/* What can be asked of any trace through its cursors. */
#include "formats/model/trace.h"

uint64_t trace_first_ticks(const struct trace *trace, bool of_threads) {
    uint64_t first_ticks = UINT64_MAX;
    struct record records[CURSOR_BATCH];
    for (uint32_t i = 0; i < trace->definitions.locations.count; i++) {
        const struct location *location = &trace->definitions.locations.items[i];
        if (of_threads && (location->kind != LOCATION_THREAD || location->rank == NONE))
            continue;
        struct cursor *cursor = trace->open_cursor(trace, i);
        /* Damage before the first record gives a cut with no time. */
        if (cursor->read(cursor, records) > 0 && records[0].kind != RECORD_CUT && records[0].time_ticks < first_ticks)
            first_ticks = records[0].time_ticks;
        cursor->close(cursor);
    }
    return first_ticks;
}

bool trace_has_no_damage(const struct trace *trace, struct error *error) {
    struct record records[CURSOR_BATCH];
    error->message[0] = '\0';
    for (uint32_t i = 0; i < trace->definitions.locations.count && !error->message[0]; i++) {
        struct cursor *cursor = trace->open_cursor(trace, i);
        while (cursor->read(cursor, records) > 0) {
        }
        *error = cursor->damage;
        cursor->close(cursor);
    }
    return !error->message[0];
}
