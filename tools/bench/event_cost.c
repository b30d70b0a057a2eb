/* The CPU time of one enter or leave: event_cost TRACE REPEATS. It prints a line per repeat, in nanoseconds: a bare
 * clock read, spur, and libotf2's writer. Without SPUR_OUTPUT, spur's figure is that of not recording.
 *
 * A tight loop would compress unrealistically well. So the events are those of the trace's first thread, and each
 * one's gap in that real run is added to its timestamp. For spur, that is done in the ring, after the real API call;
 * the extra work counts against spur. */
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/otf2/library.h"
#include "formats/trace/open.h"
#include "recorder/core/host.h"

enum { EVENTS_PER_REPEAT = 10000000 };

struct step {
    uint32_t event, gap_ticks;
    bool enter;
};

static VECTOR(struct step) steps;
static size_t rounds;
static bool use_counter;

static void load_steps(const struct trace *trace) {
    struct record records[CURSOR_BATCH];
    uint64_t before = 0;
    struct cursor *cursor = trace->open_cursor(trace, 0);
    for (size_t count; (count = cursor->read(cursor, records)) > 0;) {
        for (const struct record *record = records; record < records + count; record++) {
            if (record->kind != RECORD_ENTER && record->kind != RECORD_LEAVE)
                continue;
            spur_event event = spur_event_register(trace->definitions.regions.items[record->region].name);
            uint32_t gap_ticks = before ? (uint32_t)(record->time_ticks - before) : 0;
            *MUST_ADD(&steps) = (struct step){event, gap_ticks, record->kind == RECORD_ENTER};
            before = record->time_ticks;
        }
    }
    cursor->close(cursor);
}

static void read_clock(void) {
    volatile uint64_t sink = 0;
    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < steps.count; i++)
            sink = clock_ticks(use_counter);
    (void)sink;
}

static void record_with_spur(void) {
    static uint64_t shift_ticks;
    struct recorder_thread *thread = spur_internal_host()->thread();
    struct ring *ring = thread ? thread->ring : NULL;
    uint64_t shift = shift_ticks;
    for (size_t round = 0; round < rounds; round++) {
        for (const struct step *step = steps.items, *end = step + steps.count; step < end; step++) {
            if (step->enter)
                spur_event_begin(step->event);
            else
                spur_event_end(step->event);
            if (ring)
                ring->slots.values[ring->state.used - 1] += shift += step->gap_ticks;
        }
    }
    shift_ticks = shift;
}

/* One chunk, written out whenever it is full, is the fastest way found to use libotf2. */
static void *lend(void *lent, OTF2_FileType type, OTF2_LocationRef location, void **chunk, uint64_t bytes) {
    (void)type, (void)location;
    if (*(bool *)lent)
        return NULL;
    *(bool *)lent = true;
    return *chunk = *chunk ? *chunk : malloc(bytes);
}

static void take_back(void *lent, OTF2_FileType type, OTF2_LocationRef location, void **chunk, bool final) {
    (void)type, (void)location;
    *(bool *)lent = false;
    if (final)
        free(*chunk);
}

static void record_with_libotf2(void) {
    static const OTF2_MemoryCallbacks memory = {lend, take_back};
    bool lent = false;
    OTF2_Archive *archive = must(otf2_create_archive("peer", OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX));
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, &lent);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_EvtWriter *writer = must(OTF2_Archive_GetEvtWriter(archive, 0));
    uint64_t shift = 0;
    for (size_t round = 0; round < rounds; round++) {
        for (const struct step *step = steps.items, *end = step + steps.count; step < end; step++) {
            uint64_t time = clock_ticks(use_counter) + (shift += step->gap_ticks);
            if (step->enter)
                OTF2_EvtWriter_Enter(writer, NULL, time, step->event);
            else
                OTF2_EvtWriter_Leave(writer, NULL, time, step->event);
        }
    }
    OTF2_Archive_CloseEvtWriter(archive, writer);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_Close(archive);
}

static double nanoseconds_per_event(void (*work)(void)) {
    uint64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    work();
    return (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / (double)(rounds * steps.count);
}

int main(int argc, char **argv) {
    struct error error = {"usage: event_cost TRACE REPEATS"};
    struct trace *trace = argc == 3 ? trace_open(argv[1], &error) : NULL;
    bool good = trace != NULL;
    if (good) {
        load_steps(trace);
        trace->close(trace);
        good = steps.count > 0 || FAIL(&error, "%s has no events", argv[1]);
    }
    rounds = good ? EVENTS_PER_REPEAT / steps.count + 1 : 0;
    use_counter = clock_counter_is_usable();
    for (long repeat = good ? strtol(argv[2], NULL, 10) : 0; good && repeat > 0; repeat--) {
        otf2_begin_work();
        printf("%f", nanoseconds_per_event(read_clock));
        printf(" %f", nanoseconds_per_event(record_with_spur));
        printf(" %f\n", nanoseconds_per_event(record_with_libotf2));
        good = otf2_went_well(&error) && tree_remove("peer", &error);
    }
    if (!good)
        fprintf(stderr, "%s\n", error.message);
    return !good;
}
