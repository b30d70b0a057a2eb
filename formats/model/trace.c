/* What can be asked of any trace through its cursors. */
#include "formats/model/trace.h"

#include "formats/base/ticks.h"

uint64_t location_first_ticks(const struct trace *trace, uint32_t location) {
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = trace->open_cursor(trace, location);
    /* Damage before the first record gives a cut with no time. */
    bool has_time = cursor->read(cursor, records) > 0 && records[0].kind != RECORD_CUT;
    cursor->close(cursor);
    return has_time ? records[0].time_ticks : UINT64_MAX;
}

uint64_t trace_first_ticks(const struct trace *trace) {
    uint64_t first_ticks = UINT64_MAX;
    for (uint32_t i = 0; i < trace->definitions.locations.count; i++)
        first_ticks = earlier(first_ticks, location_first_ticks(trace, i));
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
